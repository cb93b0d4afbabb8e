#include "profile/loops/evidence.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/stats.h"

namespace sonde::profile {
namespace {

using x86::CoreReading;
using x86::LoopStudy;

constexpr double kQuietCrowding = 1.12;
// What repetition does not show: a window is a small part of the loop's life.
constexpr double kReplayError = 0.03;
// Another thread on the core slows a variant more than the chain that it is free of.
constexpr double kVariantQuantile = 0.35;

// A window's cycles for each step.
struct WindowCycles {
  const StudiedWindow* studied = nullptr;
  double core = 0;
  double unrolled = 0;  // 0 without that replay
  double slowest = 0;
  bool in_place = false;
  bool quiet = false;
};

std::optional<WindowCycles> cycles_of(const StudiedWindow& studied, double quiet_crowding) {
  const LoopStudy& study = studied.study;
  const auto is_quiet = [&](const CoreReading& reading) { return reading.crowding <= kQuietCrowding * quiet_crowding; };
  WindowCycles cycles{.studied = &studied, .quiet = std::ranges::count_if(study.readings, is_quiet) >= 2};
  const auto figure = [&](std::optional<double> CoreReading::* replay, bool only_quiet, double fraction) {
    std::vector<double> values;
    for (const CoreReading& reading : study.readings) {
      if ((reading.*replay).value_or(0) > 0 && (!only_quiet || is_quiet(reading))) values.push_back(*(reading.*replay));
    }
    return values.empty() ? 0 : quantile(values, fraction);
  };
  const double in_place = figure(&CoreReading::in_place, cycles.quiet, 0.25);
  cycles.unrolled = figure(&CoreReading::unrolled, cycles.quiet, 0.4);
  // In place, the predictor may not learn all outcomes.
  const bool mispredicts =
      cycles.unrolled > 0 && cycles.unrolled < in_place && study.mispredict_cycles > 0.3 * in_place;
  cycles.in_place = in_place > 0 && !mispredicts;
  cycles.core = cycles.in_place ? in_place : cycles.unrolled;
  cycles.slowest = figure(cycles.in_place ? &CoreReading::in_place : &CoreReading::unrolled, false, 0.75);
  return cycles.core > 0 ? std::optional(cycles) : std::nullopt;
}

// Keeps those, unless there is none.
void prefer(std::vector<WindowCycles>& windows, const auto& is_better) {
  if (std::ranges::any_of(windows, is_better)) std::erase_if(windows, std::not_fn(is_better));
}

class ReplaySummary {
 public:
  ReplaySummary(const EvidenceSources& sources, std::vector<WindowCycles> windows)
      : sources_(sources), unrolled_(windows), best_(std::move(windows)) {
    std::erase_if(unrolled_, [](const WindowCycles& window) { return window.unrolled == 0; });
    prefer(unrolled_, [](const WindowCycles& window) { return window.quiet; });
    for (const WindowCycles& window : best_) slowest_.push_back(window.slowest);
    prefer(best_, [](const WindowCycles& window) { return window.quiet; });
    prefer(best_, [](const WindowCycles& window) { return window.in_place; });
  }

  Estimate core() const {
    std::vector<double> values(best_.size());
    std::ranges::transform(best_, values.begin(), &WindowCycles::core);
    const Estimate per_step{median(values), quantile(values, 0.1),
                            std::max(quantile(values, 0.9), quantile(slowest_, 0.75))};
    return (per_step * sources_.instructions).widened(kReplayError);
  }

  // A variant that most windows lack is not the loop's.
  model::VariantEvidence variant(const std::function<const x86::VariantStudy*(const LoopStudy&)>& of) const {
    std::vector<double> ratios;
    const StudiedWindow* example = nullptr;
    std::size_t present = 0;
    for (const WindowCycles& window : unrolled_) {
      const x86::VariantStudy* found = of(window.studied->study);
      if (found == nullptr || found->instructions.empty()) continue;
      ++present;
      if (example == nullptr || (found->time && ratios.empty())) example = window.studied;
      // Whatever straight-line code gains or loses over the loop in place, a variant gets no credit for.
      if (found->time) ratios.push_back(*found->time * std::max(window.unrolled / window.core, 1.0));
    }
    model::VariantEvidence evidence;
    if (example == nullptr || present * 2 < unrolled_.size()) return evidence;
    if (!ratios.empty()) evidence.cycles = quantile(ratios, kVariantQuantile) * core().value;
    for (const std::uint64_t address : of(example->study)->instructions) {
      evidence.instructions.push_back(sources_.name(*example->window, address));
    }
    return evidence;
  }

  model::VariantEvidence variant(x86::VariantStudy LoopStudy::* member) const {
    return variant([member](const LoopStudy& study) { return &(study.*member); });
  }

  std::vector<model::KindEvidence> kinds() const {
    std::map<document::WorkKind, double> shares;
    for (const WindowCycles& window : unrolled_) {
      for (const x86::KindStudy& kind : window.studied->study.kinds) shares[kind.kind] += kind.share / unrolled_.size();
    }
    std::vector<model::KindEvidence> kinds;
    kinds.reserve(shares.size());
    for (const auto& [kind, share] : shares) {
      kinds.push_back({kind, share * sources_.instructions, variant([kind](const LoopStudy& study) {
                         const auto found = std::ranges::find(study.kinds, kind, &x86::KindStudy::kind);
                         return found == study.kinds.end() ? nullptr : &found->without;
                       })});
    }
    return kinds;
  }

  // Both sides are straight-line code, whose errors then cancel.
  void add_sse(model::LoopEvidence& evidence) const {
    std::vector<double> ratios;
    for (const WindowCycles& window : unrolled_) {
      const LoopStudy& study = window.studied->study;
      if (study.sse.time) ratios.push_back(*study.sse.time);
      if (!study.sse_failure.empty()) evidence.sse_failure = study.sse_failure;
    }
    if (ratios.empty()) return;
    evidence.sse = (Estimate{median(ratios), quantile(ratios, 0.1), quantile(ratios, 0.9)} * core().value).widened(0.1);
  }

  bool mostly(bool LoopStudy::* member) const {
    return 2 * std::ranges::count_if(unrolled_,
                                     [&](const WindowCycles& window) { return window.studied->study.*member; }) >
           std::ssize(unrolled_);
  }

  double usual(double LoopStudy::* member) const {
    std::vector<double> values(unrolled_.size());
    std::ranges::transform(unrolled_, values.begin(),
                           [&](const WindowCycles& window) { return window.studied->study.*member; });
    return median(values);
  }

  bool has_variants() const { return !unrolled_.empty(); }

 private:
  const EvidenceSources& sources_;
  std::vector<WindowCycles> unrolled_;
  std::vector<WindowCycles> best_;
  std::vector<double> slowest_;
};

model::BranchEvidence branch_evidence(const EvidenceSources& sources) {
  double steps = 0;
  double cycles = 0;
  std::map<std::uint64_t, double> blame;
  for (const auto& [window, study] : sources.studies.windows) {
    steps += study.steps;
    cycles += study.mispredict_cycles * study.steps;
    if (study.worst_branch != 0) blame[study.worst_branch] += study.mispredict_cycles * study.steps;
  }
  model::BranchEvidence evidence{cycles / steps * sources.instructions};
  if (blame.empty()) return evidence;
  const std::uint64_t worst =
      std::ranges::max_element(blame, {}, [](const auto& entry) { return entry.second; })->first;
  const auto example = std::ranges::find(sources.studies.windows, worst,
                                         [](const StudiedWindow& one) { return one.study.worst_branch; });
  evidence.worst = sources.name(*example->window, worst);
  evidence.taken_share = example->study.worst_taken;
  evidence.is_indirect = evidence.taken_share == 1;
  return evidence;
}

model::ShapeEvidence shape_evidence(const EvidenceSources& sources) {
  const TimedLoop& loop = sources.loop;
  const auto& [window, study] =
      *std::ranges::max_element(sources.studies.windows, {}, [](const StudiedWindow& one) { return one.study.steps; });
  const auto iterations = static_cast<double>(loop.iterations);
  model::ShapeEvidence shape{
      .has_calls = study.calls > 0.05 * study.iterations,
      .has_inner_loops = loop.has_inner_loops,
      .operand_bytes = study.arithmetic_bytes != 0 ? study.arithmetic_bytes : study.accesses.element_bytes,
      .element_bytes = study.accesses.element_bytes,
      .trips = iterations / loop.visits};
  shape.has_varying_branch = std::ranges::any_of(loop.instructions, [&](const CountedInstruction* instruction) {
    const double share = static_cast<double>(instruction->count) / iterations;
    return share > 0.03 && share < 0.97 && (1 - share) * iterations > 2 * loop.visits;
  });
  if (study.accesses.scattered != 0) shape.scattered_access = sources.name(*window, study.accesses.scattered);
  return shape;
}

}  // namespace

double least_crowding(const std::map<HotLoops::LoopId, LoopStudies>& studies) {
  std::vector<double> all;
  for (const auto& [loop, of_loop] : studies) {
    for (const StudiedWindow& studied : of_loop.windows) {
      for (const CoreReading& reading : studied.study.readings) all.push_back(reading.crowding);
    }
  }
  return all.empty() ? 0 : quantile(all, 0.04);
}

std::optional<model::LoopEvidence> evidence_from_replays(const EvidenceSources& sources) {
  std::vector<WindowCycles> windows;
  for (const StudiedWindow& studied : sources.studies.windows) {
    if (const std::optional<WindowCycles> cycles = cycles_of(studied, sources.quiet_crowding))
      windows.push_back(*cycles);
  }
  const ReplaySummary summary(sources, std::move(windows));
  if (!summary.has_variants()) return std::nullopt;
  model::LoopEvidence evidence{
      .core = summary.core(),
      .instructions = sources.instructions,
      .cut = summary.variant(&LoopStudy::cut),
      .chain_through_memory = summary.mostly(&LoopStudy::chain_through_memory),
      .lasting_chain_share = summary.usual(&LoopStudy::lasting_chain_share),
      .inner_cut = summary.variant(&LoopStudy::inner_cut),
      .forwarded = summary.variant(&LoopStudy::forwarded),
      .flushed = summary.variant(&LoopStudy::flushed),
      .tuned = summary.variant(&LoopStudy::tuned),
      .kinds = summary.kinds(),
      .has_x87 = std::ranges::any_of(sources.studies.windows,
                                     [](const StudiedWindow& one) { return one.study.x87_share > 0.02; }),
      .branches = branch_evidence(sources),
      .misses = miss_evidence(sources),
      .shared_line = shared_line_evidence(sources),
      .shape = shape_evidence(sources)};
  evidence.shape.only_reductions = summary.mostly(&LoopStudy::only_reductions);
  // Few windows may reach from one visit into the next.
  evidence.shape.restarts_in_next_column = std::ranges::any_of(
      sources.studies.windows, [](const StudiedWindow& one) { return one.study.restarts_in_next_column; });
  summary.add_sse(evidence);
  return evidence;
}

}  // namespace sonde::profile
