#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/loops/diagnosis.h"

namespace sonde::model {
namespace {

using document::LoopLimit;
using document::WorkKind;

// A variant has to be this many times as fast to show a limit. Cuts within an iteration always gain a little.
constexpr double kTellingGain = 1.25;
constexpr double kTellingInnerGain = 1.5;

// The arithmetic itself is the loop's job.
bool is_avoidable(WorkKind kind) { return kind <= WorkKind::kConversions; }

double gain_of(const VariantEvidence& variant, const LoopEvidence& loop) {
  return variant.cycles ? loop.core.value / *variant.cycles : 1;
}

std::string takes_instead(const VariantEvidence& variant, const LoopEvidence& loop) {
  return fmt::format("an iteration takes {} cycles instead of {}", roughly(*variant.cycles), roughly(loop.core.value));
}

Diagnosis carried_chain(const LoopEvidence& loop) {
  const bool divides = std::ranges::any_of(loop.kinds, [&](const KindEvidence& kind) {
    return kind.kind == WorkKind::kDivides && gain_of(kind.without, loop) >= kTellingGain;
  });
  const std::string_view remedy =
      loop.shape.only_reductions && loop.chain_through_memory
          ? "Keep the running value in a local variable, or in several, and store it after the loop."
      : loop.shape.only_reductions ? "Use several accumulators."
      : divides ? "Take the divide out of the chain, as by a reciprocal, and add the carried value last."
                : "Shorten the chain by computing all else first, or interleave several independent chains.";
  return {LoopLimit::kLatency, *loop.cut.cycles,
          fmt::format("Each iteration waits for the last{}: {}. With that chain cut, {}.",
                      loop.chain_through_memory ? ", through memory" : "", cite(loop.cut.instructions),
                      takes_instead(loop.cut, loop)),
          std::string(remedy), loop.cut.instructions};
}

std::string_view remedy_for(WorkKind kind) {
  switch (kind) {
    case WorkKind::kAtomics:
      return "Accumulate in a private variable, and publish it once.";
    case WorkKind::kDivides:
      return "Multiply by a reciprocal, divide by a constant, or share one divide among several values.";
    case WorkKind::kGathers:
      return "Store the data in the order in which it is used.";
    case WorkKind::kShuffles:
      return "Lay the data out as the vectors need it: a structure of arrays.";
    case WorkKind::kConversions:
      return "Keep the values in one type.";
    case WorkKind::kLoads:
    case WorkKind::kStores:
      return "Keep values in registers, by unrolling the outer loop or with `restrict`.";
    default:
      return "Do less work in each iteration.";
  }
}

Diagnosis busiest_kind(const LoopEvidence& loop) {
  const std::string pace = fmt::format("It runs {} instructions an iteration at {} a cycle", roughly(loop.instructions),
                                       roughly(loop.instructions / loop.core.value));
  Diagnosis found{LoopLimit::kThroughput, loop.core.value, pace + ".", std::string(remedy_for(WorkKind::kIntegers))};
  if (loop.kinds.empty()) return found;
  const KindEvidence* kind =
      &*std::ranges::max_element(loop.kinds, {}, [&](const KindEvidence& one) { return gain_of(one.without, loop); });
  if (gain_of(kind->without, loop) >= kTellingGain) {
    if (is_avoidable(kind->kind)) found.without = *kind->without.cycles;
    found.evidence = fmt::format("{}, and is busiest with {}: {} an iteration, such as {}. Without them, {}.", pace,
                                 name_of(kind->kind), roughly(kind->count), cite(kind->without.instructions),
                                 takes_instead(kind->without, loop));
  } else {
    // A core does about half as many stores in a cycle as anything else.
    const auto load_of = [](const KindEvidence& one) {
      return one.count * (one.kind == WorkKind::kStores ? 2 : one.kind == WorkKind::kIntegers ? 0.6 : 1);
    };
    kind = &*std::ranges::max_element(loop.kinds, {}, load_of);
    found.evidence = fmt::format("{}, and no chain holds it up. It is busiest with {}: {} an iteration.", pace,
                                 name_of(kind->kind), roughly(kind->count));
  }
  const double others = std::max(1 - kind->count / loop.instructions, 0.4);
  found.without_any = std::min(kind->without.cycles.value_or(INFINITY), others * loop.core.value);
  found.remedy = remedy_for(kind->kind);
  found.culprits = kind->without.instructions;
  return found;
}

}  // namespace

double fastest_variant(const LoopEvidence& loop) {
  double cycles = loop.core.value;
  for (const VariantEvidence* variant : {&loop.cut, &loop.inner_cut, &loop.forwarded, &loop.flushed, &loop.tuned}) {
    cycles = std::min(cycles, variant->cycles.value_or(cycles));
  }
  for (const KindEvidence& kind : loop.kinds) {
    if (is_avoidable(kind.kind)) cycles = std::min(cycles, kind.without.cycles.value_or(cycles));
  }
  return cycles;
}

Diagnosis diagnose_core(const LoopEvidence& loop) {
  const double cut_gain = gain_of(loop.cut, loop);
  if (gain_of(loop.flushed, loop) >= kTellingGain) {
    return {LoopLimit::kThroughput, *loop.flushed.cycles,
            fmt::format("It computes with denormals, as in {}. With those flushed to zero, {}.",
                        cite(loop.flushed.instructions), takes_instead(loop.flushed, loop)),
            "Set flush-to-zero and denormals-are-zero, or keep the values away from 0.", loop.flushed.instructions};
  }
  if (gain_of(loop.forwarded, loop) >= std::max(kTellingGain, 0.8 * cut_gain)) {
    return {LoopLimit::kLatency, *loop.forwarded.cycles,
            fmt::format("{} waits for narrower stores to reach the cache, since they cannot be forwarded to it. "
                        "Without that wait, {}.",
                        cite(loop.forwarded.instructions.front()), takes_instead(loop.forwarded, loop)),
            "Store and load at the same width, or build the value in a register.", loop.forwarded.instructions};
  }
  if (cut_gain >= kTellingGain) return carried_chain(loop);
  if (gain_of(loop.inner_cut, loop) >= kTellingInnerGain) {
    return {LoopLimit::kLatency, *loop.inner_cut.cycles,
            fmt::format("Each iteration is a chain too long for the core to overlap with the next: {}. With it cut "
                        "into pieces, {}.",
                        cite(loop.inner_cut.instructions), takes_instead(loop.inner_cut, loop)),
            "Work on several elements at once, or regroup the expression into a tree.", loop.inner_cut.instructions};
  }
  return busiest_kind(loop);
}

}  // namespace sonde::model
