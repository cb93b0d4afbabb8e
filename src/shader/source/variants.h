#pragma once

#include <cstdint>
#include <optional>

#include "shader/source/unit.h"

// Copies of a shader that tell what it does.
namespace sonde::shader {

// What the counting copy adds up in its buffer, sonde_counters.
enum Counter {
  kStarted,
  kEnded,
  kSamplerFetches,
  kImageLoads,
  kIterations,
  kMostIterations,
  kBranchesTaken,
  kAccesses,
  kAtomics,
  kCutShort,
  kAlwaysZero,
  kCounters
};

// A copy that counts its fetches, loops, branches and accesses to storage, on top of the changes of `base`. Nothing if
// the source has no loop, fetch or access.
std::optional<Variant> counting_variant(const StageSource& source, const Variant& base = {});

// A copy in which a few operations on the coordinate stand in for each fetch from a sampler. The compiler can merge,
// hoist and drop those as it does the fetches, so the time saved is what the compiled fetches cost.
Variant fetchless_variant(const StageSource& source);

// A copy in which each invocation uses only its own element of each storage buffer, and stores only to its own texel,
// as the references do. So the time saved is what scattered accesses cost. A loop that follows links would never end in
// it, so accesses after the first `most_moved` stay where they were. Nothing if the source has no such access.
std::optional<Variant> ordered_variant(const StageSource& source, std::int64_t width, std::uint32_t most_moved);

}  // namespace sonde::shader
