#pragma once

#include <cstdint>
#include <span>

#include "x86/replay/window.h"

namespace sonde::x86 {

struct BranchCost {
  double ticks = 0;              // that mispredictions take over the loop's steps of the trace
  double most_misses = 0;        // that its outcomes allow, which bounds the noise in that
  std::uint64_t worst = 0;       // the address of the branch that is hardest to predict, or 0
  double worst_taken = 0;        // the share of its runs; 1 for an indirect one
  std::size_t most_targets = 0;  // of one indirect jump or call
};

// Replays the outcomes of a loop's branches alone, each at a site of its own: once on a predictor that has not seen
// them, and then in pieces that it has learnt by heart.
BranchCost cost_of_branches(const Trace& trace, std::span<const Membership> members);

}  // namespace sonde::x86
