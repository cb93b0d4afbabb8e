#include "document/profile_diff.h"

#include <algorithm>
#include <array>

#include "core/fields.h"

namespace sonde::document {

std::span<const std::string_view> names_of(Presence /*presence*/) {
  static constexpr std::array<std::string_view, 3> kNames = {"both", "new", "gone"};
  return kNames;
}

std::span<const std::string_view> names_of(Metric /*metric*/) {
  static constexpr std::array<std::string_view, 6> kNames = {"wall_seconds", "cpu_seconds", "wait_seconds",
                                                             "instructions", "flops",       "gpu_seconds"};
  return kNames;
}

std::span<const std::string_view> names_of(Obstacle::Kind /*kind*/) {
  static constexpr std::array<std::string_view, 5> kNames = {"failed_run", "incomplete", "nothing_ran", "other_cpu",
                                                             "other_kernels"};
  return kNames;
}

std::string_view unit_of(Metric metric) {
  if (metric == Metric::kInstructions) return "";
  return metric == Metric::kFlops ? "FLOP" : "s";
}

const Shift* ProfileDiff::total(Metric metric) const {
  const auto found = std::ranges::find(totals, metric, &TotalChange::metric);
  return found == totals.end() ? nullptr : &found->shift;
}

void fields(Fields& list, Shift& shift) {
  list.required("before", shift.before);
  list.required("after", shift.after);
  list.check(shift.before >= 0, "before", "is negative");
  list.check(shift.after >= 0, "after", "is negative");
  list.optional("low", shift.low);
  list.optional("high", shift.high);
  list.required("significant", shift.significant);
}

void fields(Fields& list, Change& change) {
  list.required("function", change.function);
  fields(list, change.shift);
  list.sparse("presence", change.presence);
  list.sparse("module", change.module);
  list.sparse("caller", change.caller);
  list.sparse("kind", change.kind);
  list.sparse("file", change.file);
  list.sparse("line", change.line);
  list.sparse("old_line", change.old_line);
  list.sparse("source", change.source);
  list.sparse("old_source", change.old_source);
}

void fields(Fields& list, PathChange& path) {
  list.required("function", path.function);
  list.required("depth", path.depth);
  fields(list, path.shift);
}

void fields(Fields& list, Breakdown& breakdown) {
  list.optional("metric", breakdown.metric);
  list.required("changes", breakdown.functions);
  list.optional("lines", breakdown.lines);
  list.optional("callers", breakdown.callers);
  list.optional("paths", breakdown.paths);
  for (std::size_t index = 0; list.reading() && index < breakdown.paths.size(); ++index) {
    if (breakdown.paths[index].depth > (index == 0 ? 0 : breakdown.paths[index - 1].depth + 1)) {
      list.refuse("paths", index, "depth", "leaves it without a caller");
    }
  }
}

void fields(Fields& list, LoopChange& change) {
  list.required("function", change.function);
  list.required("seconds_before", change.seconds_before);
  list.required("seconds_after", change.seconds_after);
  list.optional("limit_before", change.limit_before);
  list.optional("limit_after", change.limit_after);
  list.required("predicted_gain", change.predicted_gain);
}

void fields(Fields& list, TotalChange& total) {
  list.required("metric", total.metric);
  fields(list, total.shift);
}

void fields(Fields& list, ComparedProfile& profile) {
  list.required("source", profile.source);
  list.sparse("command", profile.command);
  list.sparse("cpu", profile.cpu);
  list.optional("runs", profile.runs);
}

void fields(Fields& list, Obstacle& obstacle) {
  list.required("kind", obstacle.kind);
  list.required("reason", obstacle.reason);
}

void fields(Fields& list, ProfileRegression& regression) {
  list.required("metric", regression.metric);
  list.required("share", regression.share);
  list.optional("by_places", regression.by_places);
  list.sparse("place", regression.place);
}

void fields(Fields& list, ProfileDiff& diff) {
  list.optional("before", diff.before);
  list.optional("after", diff.after);
  list.sparse("within", diff.within);
  list.optional("in_turns", diff.in_turns);
  list.optional("obstacles", diff.obstacles);
  if (list.has("tolerance")) diff.gate.emplace();
  if (diff.gate) {
    list.derived("passed", diff.passed());
    list.required("tolerance", diff.gate->tolerance);
    list.optional("regressions", diff.gate->regressions);
  }
  list.optional("totals", diff.totals);
  fields(list, diff.main);
  list.sparse("time", diff.time);
  list.sparse("flops", diff.flops);
  list.sparse("waits", diff.waits);
  list.sparse("kernels", diff.kernels);
  list.sparse("loops", diff.loops);
}

}  // namespace sonde::document
