#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/loops/evidence.h"

// The parts of a verdict on a loop. Times are cycles an iteration.
namespace sonde::model {

// Up to this many times its replay's time, a loop is bound by the core if nothing else explains the difference.
inline constexpr double kLooseAgreement = 1.6;

struct Diagnosis {
  document::LoopLimit limit = document::LoopLimit::kThroughput;
  double without = 0;  // the loop's time with this limit removed
  std::string evidence;
  std::string remedy;
  std::vector<document::LoopInstruction> culprits;
  std::optional<double> without_any;  // where the limit is the work itself: its time with none of the busiest kind
};

// For a loop that runs as fast as its replay: latency or throughput.
Diagnosis diagnose_core(const LoopEvidence& loop);
// The least time that any variant of its replay took.
double fastest_variant(const LoopEvidence& loop);

// For one that loses `lost` cycles to its misses.
Diagnosis diagnose_memory(const LoopEvidence& loop, const LoopMachine& machine, double lost);
// Whether it streams, but too slowly for the bandwidth of memory, let alone of a cache, to be what holds it.
bool is_far_below_bandwidth(const LoopEvidence& loop, const LoopMachine& machine);
// The most that its misses can cost.
double most_miss_cycles(const LoopEvidence& loop, const LoopMachine& machine);
// What the misses that do not walk memory in order are likely to cost.
double scattered_miss_cycles(const LoopEvidence& loop, const LoopMachine& machine);
// The least time in which its data can arrive in order: from where it is, or from L2 once the work is in blocks.
double streaming_cycles(const LoopEvidence& loop, const LoopMachine& machine, bool in_blocks);
// The least time once it is interchanged, tiled for L2 and vectorised.
double reordered_cycles(const LoopEvidence& loop, const LoopMachine& machine);

// Arithmetic on narrow integers usually has to widen them.
inline constexpr double kMostLanes = 8;

// How many times as much its instructions could do at once, or why they cannot.
struct VectorRoom {
  std::optional<bool> possible;
  double lanes = 1;
  std::string reason;
  bool after_reordering = false;  // only the order of its accesses is in the way
};
VectorRoom room_for_vectors(const LoopEvidence& loop, const LoopMachine& machine);

// Sets what its remedy, vectors and both together would gain.
void add_gains(const LoopEvidence& evidence, const LoopMachine& machine, const Diagnosis& found, document::Loop& loop);
Finding gain_from_sse(const LoopEvidence& loop, const LoopMachine& machine, document::LoopLimit limit);

// "`addsd xmm0, xmm1` (heat.c:12)", and the same for a few in a row.
std::string cite(const document::LoopInstruction& instruction);
std::string cite(std::span<const document::LoopInstruction> instructions);
// With two significant digits, or as a whole number.
std::string roughly(double value);

}  // namespace sonde::model
