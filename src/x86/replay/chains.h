#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "x86/replay/unrolled.h"

namespace sonde::x86 {

// Instructions that each wait for the one before.
struct DependencyChain {
  std::vector<std::uint64_t> instructions;  // without mere moves between registers
  bool through_memory = false;              // from a store to a load
  double lasting_share = 0;                 // of its latency, that stays once floating-point work on it is regrouped
  bool is_reduction = false;  // one associative operation whose running value nothing else uses, or a counter
};

// Where a window waits for its own results. Typical latencies only find the candidates: replays say what they cost.
struct Dependences {
  std::vector<DependencyChain> carried;  // from iteration to iteration, the longest first; without plain counters
  Variant carried_cut;
  DependencyChain inner;  // the longest within one iteration, if that is long
  Variant inner_cut;
  std::set<std::uint64_t> stalled_loads;  // of more than one recent store, which the core cannot forward
};

Dependences dependences_in(const Trace& trace);

// Whether the trace shows that an interchange would remove the recurrence of these instructions: a visit to the loop
// walks the column beside that of the last visit, and uses none of that one's results.
bool restarts_in_next_column(const Snapshot& snapshot, const Trace& trace, std::span<const Membership> members,
                             const std::set<std::uint64_t>& recurrence);

}  // namespace sonde::x86
