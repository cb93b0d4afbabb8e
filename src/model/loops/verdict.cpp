#include "model/loops/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/loops/diagnosis.h"

namespace sonde::model {
namespace {

using document::LoopLimit;

// Up to this many times its replay's time, a loop is bound by the core whatever else it meets.
constexpr double kAgreement = 1.3;
// A misprediction costs more in the loop, where the branch waits for its operands, than in the replay of outcomes.
constexpr double kMispredictInLoop = 1.6;
constexpr double kDearestMispredict = 5;
// Times differ by this much from run to run.
constexpr double kBorderWidth = 1.08;

std::string_view remedy_for_branch(const BranchEvidence& branch) {
  constexpr double kRareShare = 0.15;
  if (branch.is_indirect) return "Group the items by their kind, so that the same target comes in runs.";
  if (std::min(branch.taken_share, 1 - branch.taken_share) < kRareShare) {
    return "If it ends a short loop, make that loop longer or of a fixed length; else handle the rare case apart.";
  }
  return "Select with arithmetic or a conditional move, or sort the data so that outcomes come in runs.";
}

Diagnosis mispredictions(const LoopEvidence& loop, double lost) {
  const BranchEvidence& branches = loop.branches;
  return {LoopLimit::kBranches,
          loop.observed.value - lost,
          fmt::format(
              "{} is hard to predict{}. Its branches' outcomes, replayed alone, cost {} cycles an iteration; "
              "with them predicted, an iteration takes {} instead of {}.",
              cite(*branches.worst),
              branches.is_indirect ? "" : fmt::format(", and taken {:.0f}% of the time", 100 * branches.taken_share),
              roughly(branches.cycles), roughly(loop.observed.value - lost), roughly(loop.observed.value)),
          std::string(remedy_for_branch(branches)),
          {*branches.worst}};
}

Diagnosis contention(const LoopEvidence& loop) {
  const SharedLineEvidence& line = *loop.shared_line;
  return {LoopLimit::kContention,
          loop.core.value,
          fmt::format("Threads fight over the line at {:#x}, in which they use {}: {}. Alone, an iteration takes {} "
                      "cycles instead of {}.",
                      line.address, line.same_bytes ? "the same bytes" : "different bytes (false sharing)",
                      cite(line.instruction), roughly(loop.core.value), roughly(loop.observed.value)),
          line.same_bytes ? "Give each thread its own copy, and combine them at the end."
                          : "Pad or align each thread's data to a line of its own, 64 bytes or better 128.",
          {line.instruction}};
}

// Where the time beyond the replay's goes. Nothing if what was seen cannot cost that much.
std::optional<Diagnosis> diagnose_excess(const LoopEvidence& loop, const LoopMachine& machine) {
  const double excess = loop.observed.value - loop.core.value;
  const double alone = loop.branches.worst ? loop.branches.cycles : 0;
  const double most_misses = most_miss_cycles(loop, machine);
  const double rest = std::max(excess - kMispredictInLoop * alone, 0.0);
  if (loop.shared_line && rest > excess / 2 && most_misses < 4 * excess) return contention(loop);
  const double misses = std::min(rest, most_misses);
  // Branches get less benefit of the doubt where the replay came near, or was at times as slow beside another thread.
  const double dearest = loop.observed.low <= loop.core.high                        ? 1
                         : loop.observed.value <= kLooseAgreement * loop.core.value ? kMispredictInLoop
                                                                                    : kDearestMispredict;
  const double mispredicts = std::min(excess - misses, dearest * alone);
  if (misses + mispredicts < 0.7 * excess) return std::nullopt;
  const double scale = excess / (misses + mispredicts);
  if (mispredicts >= misses) return mispredictions(loop, scale * mispredicts);
  if (is_far_below_bandwidth(loop, machine)) return std::nullopt;
  return diagnose_memory(loop, machine, scale * misses);
}

std::optional<Diagnosis> diagnose(const LoopEvidence& loop, const LoopMachine& machine) {
  const double core = loop.core.value;
  const double counting = loop.may_run_for_set_time ? most_counting_cycles(core) : 0;
  if (loop.observed.value > std::max(kAgreement * core, core + counting)) {
    if (std::optional<Diagnosis> found = diagnose_excess(loop, machine)) return found;
  }
  const bool is_near = loop.observed.low <= std::max(kLooseAgreement * core, kAgreement * loop.core.high) &&
                       loop.core.low <= kLooseAgreement * loop.observed.high;
  return is_near ? std::optional(diagnose_core(loop)) : std::nullopt;
}

// The other limit that a run with slightly different times would find.
std::optional<Diagnosis> diagnose_across_border(const LoopEvidence& loop, const LoopMachine& machine, LoopLimit limit) {
  for (const double factor : {kBorderWidth, 1 / kBorderWidth}) {
    LoopEvidence nudged = loop;
    nudged.observed = loop.observed * factor;
    nudged.branches.cycles *= factor * factor;
    for (VariantEvidence* variant : {&nudged.cut, &nudged.inner_cut, &nudged.forwarded}) {
      if (variant->cycles) *variant->cycles *= factor;
    }
    std::optional<Diagnosis> other = diagnose(nudged, machine);
    if (other && other->limit != limit) return other;
  }
  // Another thread on the core slows a cut replay until it hides a short chain, but the tuned one less.
  if (limit == LoopLimit::kThroughput && loop.cut.cycles && loop.core.high > kAgreement * loop.core.value) {
    LoopEvidence alone = loop;
    alone.cut.cycles = loop.tuned.cycles;
    if (Diagnosis other = diagnose_core(alone); other.limit != limit) return other;
  }
  return std::nullopt;
}

}  // namespace

void withhold_verdict(const Withheld& why, document::Loop& loop) {
  loop.reason = loop.vectors.reason = why.reason;
  loop.gain = loop.program_gain = loop.vectors.gain = Finding::withheld(why);
}

void judge_loop(const LoopEvidence& evidence, const LoopMachine& machine, document::Loop& loop) {
  const double observed = evidence.observed.value;
  const double core = evidence.core.value;
  const bool agrees = evidence.observed.low <= kAgreement * core && core <= kAgreement * evidence.observed.high;
  const std::optional<Diagnosis> found = diagnose(evidence, machine);

  if (!evidence.doubt.empty() && !(agrees && observed <= kAgreement * core)) {
    withhold_verdict({Cause::kUnsettled, evidence.doubt}, loop);
  } else if (!found) {
    withhold_verdict(
        {Cause::kUnsettled,
         fmt::format("the times do not add up: an iteration takes {} cycles in the program and {} in its replay{}",
                     roughly(observed), roughly(core),
                     observed > core ? ", and neither its branches nor its misses explain that" : "")},
        loop);
  } else {
    loop.limit = found->limit;
    loop.evidence = found->evidence;
    loop.remedy = found->remedy;
    loop.culprits = found->culprits;
    add_gains(evidence, machine, *found, loop);
    if (const std::optional<Diagnosis> other = diagnose_across_border(evidence, machine, found->limit)) {
      loop.second_limit = other->limit;
      const std::string name = in_words(other->limit);
      loop.evidence += fmt::format(" This is borderline: the limit may as well be {}.", name);
      loop.remedy += fmt::format(" For {}: {}", name, other->remedy);
    }
  }
  if (evidence.has_x87) loop.x87_gain = loop.limit ? gain_from_sse(evidence, machine, *loop.limit) : loop.gain;
}

}  // namespace sonde::model
