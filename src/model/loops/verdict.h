#pragma once

#include "document/loops.h"
#include "model/loops/evidence.h"

namespace sonde::model {

// Fills in the loop's limit with its evidence, remedy and gains, or the reason why it has none.
void judge_loop(const LoopEvidence& evidence, const LoopMachine& machine, document::Loop& loop);

// Leaves it without a limit and without gains.
void withhold_verdict(const Withheld& why, document::Loop& loop);

// What counting may add to an iteration that keeps the core busy for that long.
inline double most_counting_cycles(double cycles) { return 0.5 + cycles / 4; }

// The most data that it walks through, of what may fit a cache. `stream_rates` has to reach that far.
double longest_stream_bytes(const LoopEvidence& evidence);
// Whether the verdict would use the machine's memory bandwidth or latency, which take a while to measure.
bool needs_memory_bandwidth(const LoopEvidence& evidence, const LoopMachine& machine);
bool needs_memory_latency(const LoopEvidence& evidence, const LoopMachine& machine);

}  // namespace sonde::model
