#pragma once

#include <string_view>

#include "document/shader.h"

namespace sonde::shader {

using document::ShaderRun;

// The series of a run's draws, against pixels. Draws are recorded by both clocks: see timing.h.
inline constexpr std::string_view kDraw = "draw";
inline constexpr std::string_view kUpload = "upload";
inline constexpr std::string_view kReadBack = "read-back";
inline constexpr std::string_view kCompile = "compile";
inline constexpr std::string_view kLongestTile = "longest tile";
// On a software device, the share of the time that its threads waited for a CPU.
inline constexpr std::string_view kWaiting = "waiting for a CPU";
// On a GPU, the wall time of draws that do next to nothing, just before and just after the samples.
inline constexpr std::string_view kEmptyDraw = "empty draw";
// Where this has a point, each sample of the draw is one tile's time multiplied by the number of tiles.
inline constexpr std::string_view kSampledTiles = "sampled tiles";
// The two members of a Joining, at places drawn in proportion to their time.
inline constexpr std::string_view kJoinedTiles = "joined tiles";
inline constexpr std::string_view kLastJoin = "last join";

// The series of a run's references, against their own amounts of work. That sweep's context has "fetches" for each
// pixel, and "fill_scale" and "fetch_scale": how many times the references' traffic the shader has; "load_scale" is the
// part of that which does not come from samplers. "overlap" is 1 where the device's units work side by side.
// "further_accesses" are those to buffers and images beyond one of each, for each pixel. "unpriced_accesses" is 1 if
// the shader has atomics, or accesses that could not be timed in order.
inline constexpr std::string_view kFillOnly = "fill only";
inline constexpr std::string_view kFillAndFetch = "fill and fetch";
inline constexpr std::string_view kArithmeticOnly = "arithmetic only";
inline constexpr std::string_view kRealInputs = "a tile with the real inputs";
inline constexpr std::string_view kCachedInputs = "that tile with inputs that fit in cache";
inline constexpr std::string_view kNoFetches = "that tile with arithmetic for its fetches";
inline constexpr std::string_view kOrderedAccesses = "that tile with its accesses to storage in order";

}  // namespace sonde::shader
