#include "tune/capture/block_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace sonde::tune {
namespace {

struct BlockStep {
  std::array<double, 3> doublings{};  // of each side
  bool is_round = false;
  std::string keep;
};

BlockStep step_from_own(const Problem& problem, Configuration configuration) {
  const gpu::Extent own = problem.shape(kOwnLaunch).block;
  const gpu::Extent block = problem.shape(configuration).block;
  const auto doublings = [](std::size_t from, std::size_t to) {
    return std::log2(static_cast<double>(to) / static_cast<double>(from));
  };
  return {{doublings(own.x, block.x), doublings(own.y, block.y), doublings(own.z, block.z)},
          std::has_single_bit(block.count()),
          problem.space.named(configuration).at(kKeepName).text()};
}

}  // namespace

double distance_from_own(const Problem& problem, Configuration configuration) {
  constexpr double kAfterAllRound = 100;
  const BlockStep step = step_from_own(problem, configuration);
  const double distance = std::abs(step.doublings[0]) + std::abs(step.doublings[1]) + std::abs(step.doublings[2]);
  if (distance == 0) return 0;
  return distance + (step.is_round ? 0 : kAfterAllRound) + (step.keep == "grid" ? kAfterAllRound / 2 : 0);
}

bool lies_beyond(const Problem& problem, Configuration crashed, Configuration other) {
  if (problem.shape(kOwnLaunch).range.driver_picks_block || distance_from_own(problem, crashed) == 0) return false;
  const BlockStep near = step_from_own(problem, crashed);
  const BlockStep far = step_from_own(problem, other);
  const auto goes_on = [](double first, double second) { return first * (second - first) >= 0; };
  // A smaller block that is not round may have crashed only because its threads were rounded up.
  const bool dooms_grid = near.is_round || std::ranges::min(near.doublings) >= 0;
  return (near.keep == far.keep || (near.keep == "threads" && dooms_grid)) && (near.is_round || !far.is_round) &&
         std::ranges::equal(near.doublings, far.doublings, goes_on);
}

}  // namespace sonde::tune
