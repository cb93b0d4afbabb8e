#include "x86/replay/study.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "core/error.h"
#include "core/stats.h"
#include "x86/replay/branches.h"
#include "x86/replay/chains.h"
#include "x86/replay/in_place.h"
#include "x86/replay/unrolled.h"

namespace sonde::x86 {
namespace {

using document::WorkKind;

// Of an iteration. In a longer one, its test and counters are too small a part to matter.
constexpr double kLongestUnrolledSteps = 60;
// On any core, with the replay's own loads before the branch.
constexpr double kDearestMispredictCycles = 40;

WorkKind kind_of_work(const Operation& operation) {
  using enum InstructionClass;
  const Decoded& traits = operation.traits;
  const std::string_view name = operation.name();
  if (operation.is_locked() || name == "mfence") return WorkKind::kAtomics;
  if (operation.is_divide()) return WorkKind::kDivides;
  if (operation.lanes.count > 0) return WorkKind::kGathers;
  if (traits.kind == kShuffle) return WorkKind::kShuffles;
  if (name.find("cvt") != std::string_view::npos) return WorkKind::kConversions;
  if (traits.flops > 0 || traits.kind == kFpOther) return WorkKind::kArithmetic;
  if (traits.kind == kSimdInteger) return WorkKind::kVectorIntegers;
  if (name.find("mul") != std::string_view::npos) return WorkKind::kMultiplies;
  if (traits.kind == kBranch) return WorkKind::kBranches;
  if (traits.bytes_stored > 0) return WorkKind::kStores;
  return traits.bytes_loaded > 0 ? WorkKind::kLoads : WorkKind::kIntegers;
}

// Whether loading its result in its place takes load off the core.
bool can_be_skipped(WorkKind kind, const Operation& operation) {
  if (operation.is_x87()) return kind == WorkKind::kDivides;
  return kind == WorkKind::kAtomics || (kind <= WorkKind::kVectorIntegers && operation.traits.bytes_stored == 0);
}

// Also in the loops of its callees, one of which may be an interpreter's.
std::uint32_t count_indirect_jumps(const Trace& trace, std::span<const Membership> members) {
  std::set<std::uint64_t> jumps;
  int depth = 0;
  for (std::size_t at = 0; at < members.size(); ++at) {
    if (members[at] == Membership::kOutside && depth == 0) continue;
    const Operation& operation = *trace.steps[at].operation;
    if (operation.role == Role::kCall) ++depth;
    if (operation.role == Role::kReturn && depth > 0) --depth;
    const bool has_fixed_target = operation.distance || (operation.memory && !operation.memory->has_registers());
    if (operation.role == Role::kJump && !has_fixed_target) jumps.insert(trace.steps[at].address);
  }
  return static_cast<std::uint32_t>(jumps.size());
}

void count_work(const Trace& trace, std::span<const Membership> members, LoopStudy& study) {
  std::map<std::uint16_t, std::size_t> widths;
  for (std::size_t at = 0; at < members.size(); ++at) {
    if (members[at] == Membership::kOutside) continue;
    const Operation& operation = *trace.steps[at].operation;
    study.steps += 1;
    study.iterations += members[at] == Membership::kStartsIteration ? 1 : 0;
    study.flops += operation.traits.flops;
    study.bytes += operation.traits.bytes_loaded + operation.traits.bytes_stored;
    study.x87_share += operation.is_x87() ? 1 : 0;
    study.calls += operation.role == Role::kCall ? 1 : 0;
    // Scalar code too clears whole registers.
    if (operation.traits.vector_bits > 0 && !operation.reads.empty()) ++widths[operation.traits.vector_bits / 8];
  }
  study.x87_share /= study.steps;
  study.indirect_jumps = count_indirect_jumps(trace, members);
  if (widths.empty()) return;
  study.arithmetic_bytes = std::ranges::max_element(widths, {}, [](const auto& entry) { return entry.second; })->first;
}

class LoopReplays {  // NOLINT(clang-analyzer-optin.performance.Padding): there are only a few
 public:
  LoopReplays(const CoreGauge& gauge, LoopStudy& study, const std::function<void(const LoopStudy&)>& report)
      : gauge_(gauge), study_(study), report_(report) {}

  void prepare_in_place(const Snapshot& snapshot, const Trace& trace, std::span<const Membership> members) try {
    if (const std::optional<Stretch> stretch = stretch_to_keep(trace, members)) {
      in_place_ = replay_in_place(snapshot, *stretch);
    } else if (const std::optional<Stretch> iterations = iterations_to_keep(trace, members)) {
      in_place_ = replay_cut_short(snapshot, trace, *iterations);
    }
    if (in_place_ && !in_place_->reproduces(false)) {
      study_.wrong_registers = true;
      in_place_.reset();
    }
  } catch (const Error&) {
    in_place_.reset();
  }

  void prepare_unrolled(const Snapshot& snapshot, const Stretch& stretch) try {
    window_ = window_of(snapshot, stretch.begin, stretch.end);
    split_ = stretch.split - stretch.begin;
    unrolled_ = replay_unrolled(window_, split_, {});
    if (unrolled_->reproduces(false)) return;
    study_.wrong_registers = true;
    unrolled_.reset();
  } catch (const Error& error) {
    study_.failure = error.what();
  }

  void read_core(double warm_up_seconds) {
    if (!in_place_ && !unrolled_) return;
    (in_place_ ? in_place_ : unrolled_)->warm_up(warm_up_seconds, gauge_.ticks_per_cycle());
    for (int round = 0; round < 4; ++round) {
      CoreReading& reading = study_.readings.emplace_back();
      const double crowding = gauge_.crowding_ticks();
      const auto cycles_of = [this](Replay& replay) {
        const double ticks = replay.ticks_per_step();
        return ticks / gauge_.ticks_per_cycle();
      };
      if (in_place_) reading.in_place = cycles_of(*in_place_);
      if (unrolled_) reading.unrolled = cycles_of(*unrolled_);
      reading.crowding = std::max(crowding, gauge_.crowding_ticks()) / gauge_.ticks_per_cycle();
    }
  }

  void run_variants() {
    if (!unrolled_) return;
    const Dependences dependences = dependences_in(window_.trace);
    study_.only_reductions = std::ranges::all_of(dependences.carried, &DependencyChain::is_reduction);
    for (const DependencyChain& chain : dependences.carried) {
      if (!chain.is_reduction) recurrence_.insert(chain.instructions.begin(), chain.instructions.end());
    }
    if (!dependences.carried.empty()) {
      study_.chain_through_memory = dependences.carried[0].through_memory;
      study_.lasting_chain_share = dependences.carried[0].lasting_share;
      study_.cut = {time_with_cuts(dependences.carried_cut), dependences.carried[0].instructions};
    }
    if (!dependences.inner.instructions.empty()) {
      study_.inner_cut = {time_of(dependences.inner_cut), dependences.inner.instructions};
    }
    if (const std::set<std::uint64_t>& loads = dependences.stalled_loads; !loads.empty()) {
      study_.forwarded = {time_of({.private_loads = loads}), {loads.begin(), loads.end()}};
    }
    run_without_kinds();
    const std::vector<Step>& steps = window_.trace.steps;
    if (const auto slow = std::ranges::find_if(steps, &Step::met_denormal); slow != steps.end()) {
      study_.flushed = {time_of({.flushes_denormals = true}), {slow->address}};
    }
    if (study_.x87_share > 0) study_.sse.time = time_of({.sse_for_x87 = true});
    if (study_.steps > kLongestUnrolledSteps * study_.iterations) return;
    if (study_.sse.time) {
      // Straight-line code of a short loop is slower to fetch than the loop, and unrolled it is faster.
      const double unrolled = time_of({.sse_for_x87 = true, .unrolls = true}).value_or(*study_.sse.time);
      study_.sse.time = std::sqrt(*study_.sse.time * unrolled);
    }
    Variant tuned = dependences.carried_cut;
    tuned.unrolls = true;
    tuned.flushes_denormals = tuned.hoists = study_.only_reductions && study_.calls == 0;
    study_.tuned = {time_with_cuts(tuned), {steps.front().address}};
  }

  // The instructions of its chains that are no reductions, once the variants have run.
  const std::set<std::uint64_t>& recurrence() const { return recurrence_; }

 private:
  // In a short loop, a reload in every iteration can take as long as the chain did.
  std::optional<double> time_with_cuts(Variant variant) {
    const std::optional<double> every = time_of(variant);
    if (variant.reloaded.empty() || study_.steps > 40 * study_.iterations) return every;
    variant.reload_period = 4;
    const std::optional<double> some = time_of(variant);
    return every && some ? std::min(every, some) : every;
  }

  void run_without_kinds() {
    std::map<WorkKind, std::vector<const Step*>> by_kind;
    for (const Step& step : window_.trace.steps) by_kind[kind_of_work(*step.operation)].push_back(&step);
    for (const auto& [kind, steps] : by_kind) {
      KindStudy found{kind, static_cast<double>(steps.size()) / static_cast<double>(window_.trace.steps.size())};
      found.without.instructions = {steps[steps.size() / 2]->address};
      Variant variant;
      for (const Step* step : steps) {
        if (can_be_skipped(kind, *step->operation)) variant.skipped.insert(step->address);
      }
      if (kind == WorkKind::kAtomics) variant.private_loads = variant.skipped;
      if (!variant.is_plain() && (kind <= WorkKind::kGathers || found.share >= 0.1))
        found.without.time = time_of(variant);
      study_.kinds.push_back(std::move(found));
    }
  }

  std::optional<double> time_of(const Variant& variant) try {
    report_(study_);
    Replay replay = replay_unrolled(window_, split_, variant);
    // These change the values, and so may change what is computed from them.
    const bool is_exact = !variant.sse_for_x87 && !variant.flushes_denormals && !variant.hoists;
    if (!replay.reproduces(true) && is_exact) return std::nullopt;
    replay.warm_up(0.002, gauge_.ticks_per_cycle());
    std::array<double, 5> ratios{};
    for (double& ratio : ratios) ratio = replay.ticks_per_step() / unrolled_->ticks_per_step();
    const double ratio = median(ratios);
    return ratio > 0 && ratio < 1e3 ? std::optional(ratio) : std::nullopt;
  } catch (const Error& error) {
    if (variant.sse_for_x87) study_.sse_failure = error.what();
    return std::nullopt;
  }

  const CoreGauge& gauge_;
  LoopStudy& study_;
  const std::function<void(const LoopStudy&)>& report_;
  std::optional<Replay> in_place_;
  std::optional<Replay> unrolled_;
  Window window_;
  std::set<std::uint64_t> recurrence_;
  std::size_t split_ = 0;
};

}  // namespace

void study_loop(const Snapshot& snapshot, const Trace& trace, std::span<const Membership> members, std::size_t l1_bytes,
                const CoreGauge& gauge, const std::function<void(const LoopStudy&)>& report) {
  LoopStudy study;
  count_work(trace, members, study);
  study.accesses = study_accesses(trace, members, l1_bytes);
  const BranchCost branches = cost_of_branches(trace, members);
  study.mispredict_cycles =
      std::min(branches.ticks / gauge.ticks_per_cycle(), kDearestMispredictCycles * branches.most_misses) / study.steps;
  study.worst_branch = branches.worst;
  study.worst_taken = branches.worst_taken;
  study.most_targets = static_cast<std::uint32_t>(branches.most_targets);

  LoopReplays replays(gauge, study, report);
  replays.prepare_in_place(snapshot, trace, members);
  if (const std::optional<Stretch> stretch = stretch_to_unroll(trace, members)) {
    replays.prepare_unrolled(snapshot, *stretch);
  } else {
    study.failure = "it runs only a few instructions at a time, between other loops or calls to the system";
  }
  replays.read_core(0.008);
  replays.run_variants();
  replays.read_core(0.004);
  study.restarts_in_next_column =
      !replays.recurrence().empty() && restarts_in_next_column(snapshot, trace, members, replays.recurrence());
  report(study);
}

void fields(Fields& list, VariantStudy& study) {
  list.sparse("time", study.time);
  list.sparse("instructions", study.instructions);
}

void fields(Fields& list, KindStudy& study) {
  list.required("kind", study.kind);
  list.required("share", study.share);
  list.required("without", study.without);
}

void fields(Fields& list, CoreReading& reading) {
  list.sparse("in_place", reading.in_place);
  list.sparse("unrolled", reading.unrolled);
  list.required("crowding", reading.crowding);
}

void fields(Fields& list, LoopStudy& study) {
  list.required("steps", study.steps);
  list.required("iterations", study.iterations);
  list.required("flops", study.flops);
  list.required("bytes", study.bytes);
  list.required("x87_share", study.x87_share);
  list.required("calls", study.calls);
  list.required("arithmetic_bytes", study.arithmetic_bytes);
  list.required("accesses", study.accesses);
  list.required("mispredict_cycles", study.mispredict_cycles);
  list.required("worst_branch", study.worst_branch);
  list.required("worst_taken", study.worst_taken);
  list.required("most_targets", study.most_targets);
  list.required("indirect_jumps", study.indirect_jumps);
  list.required("readings", study.readings);
  list.required("failure", study.failure);
  list.required("wrong_registers", study.wrong_registers);
  list.required("cut", study.cut);
  list.required("chain_through_memory", study.chain_through_memory);
  list.required("lasting_chain_share", study.lasting_chain_share);
  list.required("only_reductions", study.only_reductions);
  list.required("restarts_in_next_column", study.restarts_in_next_column);
  list.required("inner_cut", study.inner_cut);
  list.required("forwarded", study.forwarded);
  list.required("flushed", study.flushed);
  list.required("tuned", study.tuned);
  list.required("sse", study.sse);
  list.required("sse_failure", study.sse_failure);
  list.required("kinds", study.kinds);
}

}  // namespace sonde::x86
