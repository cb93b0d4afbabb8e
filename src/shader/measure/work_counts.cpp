#include "shader/measure/work_counts.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/error.h"
#include "os/clock.h"
#include "shader/source/variants.h"

namespace sonde::shader {
namespace {

constexpr int kCountedTiles = 32;
constexpr double kCountedSeconds = 0.1;

}  // namespace

WorkCounts count_work(const std::shared_ptr<const Program>& counting, const Settings& settings, Extent size,
                      Resources resources, const Heartbeat& progress) {
  const auto is_storage = [](const auto& resource) { return resource->slot().target == GL_SHADER_STORAGE_BUFFER; };
  const auto counters =
      std::make_shared<const Resource>(Slot{.name = "sonde_counters",
                                            .role = Slot::Role::kBuffer,
                                            .target = GL_SHADER_STORAGE_BUFFER,
                                            .format = &wide_format(Scalar::kUint, 1),
                                            .size = {kCounters, 1},
                                            .binding = static_cast<int>(std::ranges::count_if(resources, is_storage))});
  Staging staging;
  counters->initialise(staging);
  resources.push_back(counters);
  Pass pass(counting, settings, size, std::move(resources));
  pass.warm_up(progress);

  const Grid grid{pass.domain(), pass.smallest_tile()};
  const double start = os::now();
  // A second count must cover the same tiles, so only a slow shader's is cut short, and at a fixed place.
  for (int n = 0; n < kCountedTiles && (n != 4 || os::now() - start < kCountedSeconds); ++n) {
    progress(0, Step::kDrawing);
    pass.draw(grid.scattered(n));
  }
  std::array<std::uint32_t, kCounters> counts{};
  std::memcpy(counts.data(), counters->read_back(staging).data(), sizeof counts);
  const double each = 1.0 / std::max(counts[kEnded], 1U);
  return {.fetches = counts[kSamplerFetches] * each,
          .loads = counts[kImageLoads] * each,
          .accesses = counts[kAccesses] * each,
          .atomics = counts[kAtomics] * each,
          .iterations = counts[kIterations] * each,
          .branches = counts[kBranchesTaken] * each,
          .most_iterations = counts[kMostIterations],
          .none_ended = counts[kStarted] > 0 && counts[kEnded] == 0,
          .cut_short = counts[kCutShort] > 0};
}

}  // namespace sonde::shader
