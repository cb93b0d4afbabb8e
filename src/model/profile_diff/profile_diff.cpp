#include "model/profile_diff/profile_diff.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "model/profile_diff/breakdown.h"
#include "model/profile_diff/changed_loops.h"
#include "model/profile_diff/obstacles.h"

namespace sonde::model {
namespace {

void require_comparable(const SourcedProfile& before, const SourcedProfile& after) {
  const bool counted = was_counted(before.profile) && was_counted(after.profile);
  if (!counted && !(was_timed(before.profile) && was_timed(after.profile))) {
    const bool old_has_counts = was_counted(before.profile);
    throw Error("{} has only counts and {} only times: record both with --count, both without, or either with --ipc",
                old_has_counts ? before.source : after.source, old_has_counts ? after.source : before.source);
  }
  if (before.profile.within == after.profile.within) return;
  const auto part = [](const document::Profile& profile) {
    return profile.within.empty() ? "a whole run" : "what ran within " + profile.within;
  };
  throw Error("{} holds {}, and {} holds {}: give both the same --within", before.source, part(before.profile),
              after.source, part(after.profile));
}

// Amounts by name, for each run of each side.
using NamedAmounts = FunctionRef<std::map<std::string, double>(std::size_t side, std::size_t run)>;

std::vector<document::Change> changes_by_name(const RunDesign& design, NamedAmounts amounts_of,
                                              FunctionRef<RowNoise(const RowRuns&)> noise_of) {
  OldAndNew<std::vector<std::map<std::string, double>>> runs;
  std::map<std::string, std::size_t> rows;
  for (const std::size_t side : {0, 1}) {
    for (std::size_t run = 0; run < design.runs[side]; ++run) {
      for (const auto& [name, amount] : runs[side].emplace_back(amounts_of(side, run)))
        rows.try_emplace(name, rows.size());
    }
  }
  const auto add = [&](std::size_t side, std::size_t run, std::span<double> amounts) {
    for (const auto& [name, amount] : runs[side][run]) amounts[rows[name]] = std::max(amount, 0.0);
  };
  const std::vector<document::Shift> shifts = judge_rows(design, tally_runs(design, rows.size(), add), noise_of);
  std::vector<document::Change> changes;
  changes.reserve(rows.size());
  for (const auto& [name, row] : rows) {
    using enum document::Presence;
    changes.push_back({shifts[row], name, "", shifts[row].before == 0 ? kNew : shifts[row].after == 0 ? kGone : kBoth});
  }
  sort_changes(changes);
  return changes;
}

void add_total_of_runs(const ProfilePair& pair, const NoiseModel& noise, document::Metric metric,
                       FunctionRef<double(const document::Run&)> amount_in, document::ProfileDiff& diff) {
  const auto add = [&](std::size_t side, std::size_t run, std::span<double> sum) {
    sum[0] = amount_in(pair.run(side, run));
  };
  const std::vector<RowRuns> all = tally_runs(pair.design(), 1, add);
  if (all[0].middle() <= 0) return;
  diff.totals.push_back(
      {metric, judge_rows(pair.design(), all, [&](const RowRuns& row) { return noise.of_place(metric, row); })[0]});
}

// Only rows have FLOPs, so these are of one run, and inlined code belongs to its host.
void add_flop_changes(const ProfilePair& pair, const NoiseModel& noise, document::ProfileDiff& diff) {
  constexpr document::Metric kMetric = document::Metric::kFlops;
  add_total_of_runs(
      pair, noise, kMetric, [](const document::Run& run) { return static_cast<double>(run.flops); }, diff);
  const auto by_function = [&](std::size_t side, std::size_t /*run*/) {
    std::map<std::string, double> flops;
    for (const document::ProfileRow& row : pair.profile(side).rows) {
      if (!row.counts || row.counts->flops == 0) continue;
      const bool by_offset = row.function.starts_with(row.module + "+0x");
      flops[by_offset ? std::string(document::kUnnamedFunction) : stable_name(row.function)] +=
          static_cast<double>(row.counts->flops);
    }
    return flops;
  };
  diff.flops = changes_by_name({}, by_function, [&](const RowRuns& row) { return noise.of_place(kMetric, row); });
}

void add_kernel_changes(const ProfilePair& pair, const NoiseModel& noise, document::ProfileDiff& diff) {
  constexpr document::Metric kMetric = document::Metric::kGpuSeconds;
  const auto all_kernels = [](const document::Run& run) {
    double sum = 0;
    for (const auto& [name, seconds] : run.gpu_kernels) sum += std::max(seconds, 0.0);
    return sum;
  };
  add_total_of_runs(pair, noise, kMetric, all_kernels, diff);
  diff.kernels = changes_by_name(
      pair.design(), [&](std::size_t side, std::size_t run) { return pair.run(side, run).gpu_kernels; },
      [&](const RowRuns& row) { return noise.of_place(kMetric, row); });
}

// By kind and by the user's function that waits. Time without a CPU is others' doing, and is one row.
std::vector<document::Change> changed_waits(const ProfilePair& pair, const NoiseModel& noise) {
  constexpr document::Metric kMetric = document::Metric::kWaitSeconds;
  using WaitKey = std::pair<document::State, std::uint32_t>;
  const auto frame_of = [&](std::size_t side, const document::Weight& weight) {
    const document::Charge& charge = pair.charge(side, weight.frame);
    if (charge.own != document::kNone) return charge.own;
    const document::CallGraph& graph = pair.graph(side);
    for (document::FrameId id = charge.code; id != document::kNone; id = graph.frames[id].caller) {
      if (!graph.functions[graph.frames[id].function].library) return id;
    }
    return charge.code;
  };
  std::map<WaitKey, std::size_t> rows;
  std::vector<document::Change> changes;
  std::vector<double> longest;
  const auto row_of = [&](std::size_t side, const document::Weight& weight) {
    const bool runnable = weight.state == document::State::kRunnable;
    const document::FrameId id = runnable ? weight.frame : frame_of(side, weight);
    const std::uint32_t function = runnable ? document::kNone : pair.function_at(side, id);
    const auto [entry, is_new] = rows.try_emplace({weight.state, function}, rows.size());
    if (is_new) {
      changes.push_back(runnable ? document::Change{} : pair.change_of(function, {}));
      changes.back().kind = weight.state;
      longest.push_back(0);
    }
    const document::Frame& frame = pair.graph(side).frames[id];
    if (side == 1 && !runnable && frame.file != document::kNone && weight.wall_seconds > longest[entry->second]) {
      longest[entry->second] = weight.wall_seconds;
      changes[entry->second].file = pair.graph(side).files[frame.file].path;
      changes[entry->second].line = frame.line;
    }
    return entry->second;
  };
  const auto add = [&](std::size_t side, std::size_t run, std::span<double> amounts) {
    for (const document::Weight& weight : pair.weights(side, run)) {
      if (pair.amount(side, weight, kMetric) <= 0) continue;
      const std::size_t row = row_of(side, weight);
      if (row < amounts.size()) amounts[row] += weight.wall_seconds;
    }
  };
  tally_runs(pair.design(), 0, add);  // finds the rows
  const std::vector<document::Shift> shifts =
      judge_rows(pair.design(), tally_runs(pair.design(), rows.size(), add),
                 [&](const RowRuns& row) { return noise.of_place(kMetric, row); });
  for (std::size_t row = 0; row < shifts.size(); ++row) {
    document::Shift& shift = changes[row].shift = shifts[row];
    if (pair.design().in_turns || !noise.may_be_imposed(changes[row].kind.value_or(document::State::kOther))) continue;
    shift = {shift.before, shift.after, -shift.before, std::max(shift.high, shift.after), false};
  }
  sort_changes(changes);
  return changes;
}

}  // namespace

document::ProfileDiff diff_profiles(const SourcedProfile& before, const SourcedProfile& after,
                                    std::vector<std::string>& warnings) {
  using enum document::Metric;
  require_comparable(before, after);
  const ProfilePair pair(before.profile, after.profile);
  const NoiseModel noise(pair);
  document::ProfileDiff diff{{before.source, before.profile.command, before.profile.cpu, pair.design().runs[0]},
                             {after.source, after.profile.command, after.profile.cpu, pair.design().runs[1]},
                             after.profile.within,
                             pair.design().in_turns};
  const bool counted = was_counted(before.profile) && was_counted(after.profile);
  const bool timed = was_timed(before.profile) && was_timed(after.profile);
  if (timed) {
    if (before.profile.wall_seconds && after.profile.wall_seconds)
      diff.totals.push_back({kWallSeconds, noise.wall_time()});
    diff.totals.push_back({kCpuSeconds, noise.total(kCpuSeconds)});
    if (pair.has_graphs()) {
      diff.totals.push_back({kWaitSeconds, noise.total(kWaitSeconds)});
      diff.waits = changed_waits(pair, noise);
    }
    add_kernel_changes(pair, noise, diff);
  }
  if (counted) {
    diff.totals.push_back({kInstructions, noise.total(kInstructions)});
    add_flop_changes(pair, noise, diff);
  }
  diff.main = break_down(pair, noise, counted ? kInstructions : kCpuSeconds);
  if (counted && timed) diff.time = break_down(pair, noise, kCpuSeconds);
  if (after.profile.loop_search && after.profile.loop_search->reason.empty())
    diff.loops = changed_loops(before.profile.loops, after.profile.loops);
  diff.obstacles = obstacles_of(pair, diff);
  const std::vector<std::string> cautions = cautions_of(pair, diff);
  warnings.insert(warnings.end(), cautions.begin(), cautions.end());
  return diff;
}

}  // namespace sonde::model
