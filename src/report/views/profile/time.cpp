#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/units.h"
#include "report/views/profile/parts.h"

namespace sonde::report::profile {
namespace {

std::vector<Cell> time_cells(const Contents& contents, double seconds, double samples = 0) {
  return {quantity_cell(seconds, "s"), percent_cell(contents.time.share_of(seconds).value),
          interval_cell(contents, seconds, samples)};
}

// Cycles and instructions come from two runs or from sampled counters, so a small row's ratio is noise.
std::vector<Cell> ipc_cells(const Contents& contents, const Part& part, std::optional<Level> level) {
  const Tally& tally = part.tally();
  const bool matched = !contents.profile.ipc || contents.profile.ipc->threads_matched || level != Level::kThread;
  if (tally.cycles <= 0) return {{}, {}, {}};
  if (tally.instructions <= 0) return {quantity_cell(tally.cycles, ""), {}, {}};
  Cell ratio{fmt::format("{:.2f}", tally.instructions / tally.cycles), tally.instructions / tally.cycles};
  const double samples_needed = contents.counted ? kFewSamples : 15 * kFewSamples;
  // No core retires more. Samples land a few instructions late, and so miss a short function.
  constexpr double kHighestIpc = 8;
  if (ratio.value > kHighestIpc) ratio = {.text = "-", .tone = Tone::kFaint, .hint = "its samples went to its caller"};
  if (tally.samples < samples_needed) ratio = {.text = "-", .tone = Tone::kFaint, .hint = "too few samples"};
  if (!matched) ratio = {.text = "-", .tone = Tone::kFaint, .hint = "the two runs' threads could not be matched"};
  return {quantity_cell(tally.cycles, ""), quantity_cell(tally.instructions, ""), ratio};
}

Section class_time_section(const Contents& contents, const Limits& limits) {
  const ByClass& seconds = contents.whole.tally().class_seconds;
  Table table{.columns = {{"Class"}, {"CPU time", true}, {"Share", true}, {"95% interval", true}, {"Holds"}}};
  for (const ClassLabel& label : kClasses) {
    if (seconds[label.kind] <= limits.least_share / 2 * contents.time.seconds) continue;
    Row& row = table.rows.emplace_back(Row{time_cells(contents, seconds[label.kind])});
    row.cells.insert(row.cells.begin(), text_cell(std::string(name_of(label.kind))));
    row.cells.push_back(text_cell(std::string(label.description), Tone::kFaint));
  }
  std::ranges::sort(table.rows, std::greater(), [](const Row& row) { return *row.cells[1].value; });
  return {
      "Time by instruction class",
      {table, Paragraph{"Shares of time, not of instructions. The intervals cover sampling, but not how a block's time "
                        "is divided among its instructions.",
                        Tone::kFaint}}};
}

Section counter_section(const Contents& contents, const Limits& limits) {
  if (!contents.has_counters) return {};
  const auto totals = contents.whole.sum_of(Breakdown::kCounters);
  Table table{.columns = {{""}}};
  for (const auto& [name, total] : totals) table.columns.push_back({std::string(name), true});
  table.rows = tree_rows(contents.whole, Measure::kSeconds, limits, [&](const Part& part, std::optional<Level>) {
    std::vector<Cell> cells(totals.size());
    for (const auto& [name, sum] : part.sum_of(Breakdown::kCounters)) {
      const auto column = std::ranges::find(totals, name, [](const auto& total) { return total.first; });
      cells[column - totals.begin()] = quantity_cell(sum, "");
    }
    return cells;
  });
  return {"Hardware counters", {table}};
}

Section activity_section(const Contents& contents) {
  const std::optional<document::Activity>& activity = contents.profile.activity;
  if (!activity || activity->busy_cores.size() < 2) return {};
  Curve curve{.name = "busy cores", .style = Curve::Style::kSteps};
  const double step = activity->step_seconds;
  for (const double cores : activity->busy_cores) {
    curve.dots.push_back({step * static_cast<double>(curve.dots.size()), Estimate::exact(cores)});
  }
  return {.title = "Busy cores over time",
          .blocks = {Plot{.x = {"time", "s"}, .y = {"cores"}, .curves = {curve}, .marks = {{"", 0, false}}}},
          .detail = true};
}

}  // namespace

void add_time_sections(const Contents& contents, const Limits& limits, Page& page) {
  const std::vector<Column> columns = {{"CPU time", true},     {"Share", true},        {"95% interval", true},
                                       {"Cycles", true},       {"Instructions", true}, {"IPC", true},
                                       {"Time by class", true}};
  const std::size_t first = page.sections.size();
  add_drill_down(
      contents, Measure::kSeconds, limits, "Time", columns,
      [&](const Part& part, std::optional<Level> level) {
        std::vector<Cell> cells = time_cells(contents, part.tally().seconds, part.tally().samples);
        for (Cell& cell : ipc_cells(contents, part, level)) cells.push_back(std::move(cell));
        cells.push_back(mix_cell(part.tally().class_seconds));
        return cells;
      },
      page);
  // The hot paths have said where the time went, but have no cycles.
  const bool has_paths = contents.digest && contents.profile.sampling && contents.profile.sampling->stacks;
  const bool tree_adds_little =
      has_paths && contents.profile.mode != document::ProfileMode::kIpc && contents.whole.tally().cycles <= 0;
  for (Section& section : std::span(page.sections).subspan(first)) section.detail = tree_adds_little;
  page.sections.emplace_back(class_time_section(contents, limits)).detail = has_paths;
  page.sections.push_back(counter_section(contents, limits));
  page.sections.push_back(activity_section(contents));
}

Section busiest_threads_section(const Contents& contents, const Limits& limits) {
  constexpr double kNearlyAll = 0.95;
  Level level = Level::kProcess;
  std::vector<Part> parts = contents.whole.split(level, Measure::kSeconds);
  const auto one_has_all = [&] { return parts.empty() || parts.front().size() > kNearlyAll * contents.time.seconds; };
  if (one_has_all()) parts = contents.whole.split(level = Level::kThread, Measure::kSeconds);
  if (one_has_all()) return {};

  // A build's hundred compilers, or a pool's threads, say more together than the first few of them do.
  const bool by_name = parts.size() > limits.children && contents.profile.ranks.empty();
  struct Kin {
    const document::ProfileRow* first = nullptr;
    std::size_t members = 0;
    Tally tally;
  };
  std::vector<Kin> kins;
  std::map<std::string_view, std::size_t> named;
  for (const Part& part : parts) {
    const std::string& name = level == Level::kProcess ? part.first().process : part.first().thread;
    const std::size_t place = by_name ? named.try_emplace(name, kins.size()).first->second : kins.size();
    if (place == kins.size()) kins.push_back({&part.first()});
    ++kins[place].members;
    for (const Entry* entry : part.entries()) kins[place].tally.add(*entry->row);
  }
  if (kins.size() == 1) return {};
  std::ranges::stable_sort(kins, std::greater(), [](const Kin& kin) { return kin.tally.seconds; });
  const std::string_view plural = level == Level::kProcess ? "processes" : "threads";
  Table table{.columns = {{""}, {"CPU time", true}, {"Share", true}, {"Spinning", true}}};
  for (const Kin& kin : std::span(kins).first(std::min(kins.size(), limits.children))) {
    const double share = kin.tally.seconds / contents.time.seconds;
    if (share < limits.least_share && !table.rows.empty()) break;
    const std::string name =
        cut_name(level == Level::kProcess ? kin.first->process : kin.first->thread, limits.name_length);
    table.rows.push_back({{text_cell(kin.members == 1 ? label_of(*kin.first, level, limits.name_length)
                                                      : fmt::format("{} ({} {})", name, kin.members, plural)),
                           quantity_cell(kin.tally.seconds, "s"), percent_cell(share),
                           kin.tally.spin_seconds > 0 ? quantity_cell(kin.tally.spin_seconds, "s") : Cell{}}});
  }
  return {fmt::format("The busiest of {} {}", parts.size(), plural), {std::move(table)}};
}

}  // namespace sonde::report::profile
