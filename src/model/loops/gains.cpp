#include <algorithm>
#include <cmath>

#include "model/loops/diagnosis.h"

namespace sonde::model {
namespace {

using document::LoopLimit;

// A choice, not a measured scatter: a range of more than 2.5 from bottom to top would be of little use.
constexpr double kHalfWidthOfRange = 1.578;
// A fix may also bring a little that no replay has.
constexpr double kBonusOfFix = 1.25;
// What takes the place of a branch, a miss, a divide or a reduction has a cost of its own.
constexpr double kCostOfReplacement = 1.2;
constexpr double kLeastVectorGain = 1.3;

bool is_of_core(LoopLimit limit) { return limit == LoopLimit::kLatency || limit == LoopLimit::kThroughput; }

bool is_of_memory(LoopLimit limit) {
  return limit == LoopLimit::kCache || limit == LoopLimit::kMemoryLatency || limit == LoopLimit::kMemoryBandwidth;
}

// The core's work and the arrival of its data overlap, but not fully.
double overlapped(double core, double data) { return std::hypot(core, data); }

Finding range_around(double gain, double ceiling) {
  const double high = std::max(1.0, std::min(gain * kHalfWidthOfRange, ceiling));
  const double low = std::max(1.0, high / (kHalfWidthOfRange * kHalfWidthOfRange));
  return Finding::modelled({std::clamp(gain, low, std::max(low, high / kBonusOfFix)), low, high}, "");
}

Finding gain_of_program(const Estimate& gain, double share) {
  const auto whole = [share](double part) { return 1 / (1 - share + share / part); };
  return Finding::modelled({whole(gain.value), whole(gain.low), whole(gain.high)}, "");
}

// The core's cycles after the usual remedy.
double remedied_cycles(const LoopEvidence& loop, const Diagnosis& found, const VectorRoom& room) {
  const double tuned = std::min(loop.tuned.cycles.value_or(INFINITY), loop.cut.cycles.value_or(loop.core.value));
  if (room.after_reordering && (is_of_core(found.limit) || found.limit == LoopLimit::kCache)) {
    // An interchange turns a reduction into loads and stores. Other loops a compiler may then vectorise, with SSE2.
    const double sse_lanes = std::clamp(16.0 / loop.shape.operand_bytes, 1.0, 4.0);
    return loop.cut.cycles ? kCostOfReplacement * std::min(*loop.cut.cycles, loop.core.value)
                           : tuned / std::sqrt(sse_lanes);
  }
  // Where outcomes pick the next address, as in a search, a select waits for the same load that the branch did.
  if (found.limit == LoopLimit::kBranches && loop.shape.scattered_access && loop.shape.has_varying_branch)
    return std::sqrt(kBonusOfFix * found.without * loop.observed.value);
  if (found.limit != LoopLimit::kLatency) return kCostOfReplacement * found.without;
  if (found.without != loop.cut.cycles) return found.without;
  if (loop.shape.only_reductions) return tuned;
  // A recurrence that is regrouped keeps a part of its chain, and several that are interleaved keep none.
  const double interleaved = kBonusOfFix * std::min(tuned, loop.inner_cut.cycles.value_or(tuned));
  return std::max(interleaved, loop.lasting_chain_share * loop.core.value / kCostOfReplacement);
}

// GCC keeps one accumulator in a vector, and so the chain. Clang keeps several, and unrolls.
double vectorised_cycles(const LoopEvidence& loop, double lanes) {
  const double plain = loop.chain_through_memory ? loop.cut.cycles.value_or(loop.core.value) : loop.core.value;
  const double tuned = std::min(loop.tuned.cycles.value_or(INFINITY), loop.cut.cycles.value_or(plain));
  // On many cores a divider is narrower than the vectors.
  const bool divides = std::ranges::any_of(loop.kinds, [](const KindEvidence& kind) {
    return kind.kind == document::WorkKind::kDivides && kind.count > 0.5;
  });
  return std::pow(plain, 0.75) * std::pow(tuned, 0.25) / (divides ? 0.7 * lanes : lanes);
}

}  // namespace

void add_gains(const LoopEvidence& evidence, const LoopMachine& machine, const Diagnosis& found, document::Loop& loop) {
  const VectorRoom room = room_for_vectors(evidence, machine);
  const double core = evidence.core.value;
  const double stream = streaming_cycles(evidence, machine, false);
  // A replay is steadier than the samples, as far as it and the stream account for the time.
  const double now =
      is_of_core(found.limit) ? std::clamp(evidence.observed.value, core, core + stream) : evidence.observed.value;
  // Whatever is fixed, the data still has to arrive.
  const bool in_blocks = is_of_memory(found.limit) && !room.after_reordering;
  const double data = std::min(in_blocks ? streaming_cycles(evidence, machine, true) : stream, now);
  const double lanes = room.possible.value_or(false) || room.after_reordering ? room.lanes : 1;
  const double least = std::min({fastest_variant(evidence) / lanes, found.without, found.without_any.value_or(now)});
  loop.ceiling = kBonusOfFix * now / std::max(least, data);

  loop.vectors = {room.possible, room.reason, Finding::withheld(Cause::kUnsupported, room.reason)};
  if (room.possible.value_or(false)) {
    const double vectorised = vectorised_cycles(evidence, lanes);
    const bool waits = std::ranges::count(evidence.misses, document::AccessOrder::kSequential, &MissEvidence::order) <
                       std::ssize(evidence.misses);
    const double arrival = is_of_memory(found.limit) && waits ? now : stream;
    if (now < kLeastVectorGain * std::max(vectorised, arrival)) {
      loop.vectors = {false, "memory leaves no room"};
      loop.vectors.gain = Finding::withheld(Cause::kUnsupported, loop.vectors.reason);
    } else {
      loop.vectors.gain = range_around(now / overlapped(vectorised, stream), *loop.ceiling);
    }
  }

  // Where nothing but the amount of work limits it, vectors are the fix, or else unrolling.
  const bool is_all_work = found.limit == LoopLimit::kThroughput && found.without >= core && !room.after_reordering;
  if (!is_all_work) {
    loop.gain = range_around(now / overlapped(remedied_cycles(evidence, found, room), data), *loop.ceiling);
  } else if (loop.vectors.helps.value_or(false)) {
    loop.gain = loop.vectors.gain;
    loop.remedy = "Vectorise it, as with -O3 -march=native or `#pragma omp simd`.";
  } else {
    const double unrolled = now / overlapped(std::min(evidence.tuned.cycles.value_or(core), core), data);
    loop.gain = range_around(std::max(unrolled, std::pow(*loop.ceiling, 0.25)), *loop.ceiling);
    if (unrolled >= kLeastVectorGain) loop.remedy = "Unroll it, as with -funroll-loops. " + loop.remedy;
  }
  if (room.after_reordering) {
    loop.ceiling = std::max(*loop.ceiling, kBonusOfFix * now / reordered_cycles(evidence, machine));
    if (is_of_core(found.limit))
      loop.remedy = "Interchange the loops so that the inner one walks memory in order. " + loop.remedy;
  }
  loop.program_gain = gain_of_program(*loop.gain.estimate, evidence.share);
}

Finding gain_from_sse(const LoopEvidence& loop, const LoopMachine& machine, LoopLimit limit) {
  if (!loop.sse) {
    return Finding::withheld(Cause::kUnsupported,
                             loop.sse_failure.empty() ? "its replay with SSE failed" : loop.sse_failure);
  }
  const double core = loop.core.value;
  const double observed = std::max(loop.observed.value, core);
  // Misses that x87 arithmetic hides show once it is faster. Near the replay's time, the samples are too noisy for
  // them.
  const double seen = std::sqrt(observed * observed - core * core);
  const double stream = std::min(streaming_cycles(loop, machine, false), std::max(seen, core / 2));
  const double likely = std::clamp(seen, stream, stream + scattered_miss_cycles(loop, machine));
  const double data = is_of_memory(limit) && observed > kLooseAgreement * core ? seen : likely;
  const auto gain = [&](double sse, double waiting) {
    if (!is_of_core(limit) && !is_of_memory(limit)) return observed / (observed - core + sse);
    return overlapped(core, waiting) / overlapped(sse, waiting);
  };
  const Estimate& sse = *loop.sse;
  const auto [low, high] = std::minmax({gain(sse.high, data), gain(sse.low, data), gain(sse.low, likely)});
  const Estimate estimate{gain(sse.value, data), low, high};
  // Only without misses or other waits is it the plain ratio of two replays.
  const bool is_plain = (is_of_core(limit) || is_of_memory(limit)) && std::max(data, likely) <= 0;
  return is_plain ? Finding::measured(estimate, "") : Finding::modelled(estimate, "");
}

}  // namespace sonde::model
