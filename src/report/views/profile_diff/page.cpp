#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>
#include <utility>

#include "core/units.h"
#include "report/views/profile/names.h"
#include "report/views/profile_diff/parts.h"

namespace sonde::report {
namespace {

using ChangeList = std::vector<document::Change>;

std::string capitalised_label(document::Metric metric) {
  std::string label = metric_label(metric);
  label.front() = static_cast<char>(std::toupper(label.front()));
  return label;
}

Tone tone_of_shift(const document::Shift& shift) {
  return !shift.significant ? Tone::kFaint : shift.difference() > 0 ? Tone::kBad : Tone::kGood;
}

// Within the noise, and too small to show as a share.
bool is_negligible(const document::Shift& shift, double whole) {
  return shift.difference() == 0 || (!shift.significant && std::abs(shift.difference()) < kLeastShownShare * whole);
}

void add_shift_columns(Table& table, std::string share_title) {
  table.columns.insert(table.columns.end(), {{"Before", true},
                                             {"After", true},
                                             {"Change", true},
                                             {std::move(share_title), true},
                                             {"95% interval", true},
                                             {"Verdict"}});
}

void add_shift_cells(Row& row, const document::Shift& shift, document::Metric metric, double whole,
                     std::string_view remark = {}) {
  const Tone tone = tone_of_shift(shift);
  const auto bound = [&](double amount) {
    return whole > 0 ? signed_share(amount, whole) : signed_amount(amount, metric);
  };
  std::string verdict = shift.difference() > 0 ? "more" : "less";
  if (!remark.empty()) verdict = remark;
  if (!shift.significant) verdict = is_negligible(shift, whole) ? "same" : "unsettled";
  row.cells.insert(row.cells.end(),
                   {quantity_cell(shift.before, unit_of(metric)), quantity_cell(shift.after, unit_of(metric)),
                    Cell{signed_amount(shift.difference(), metric), shift.difference(), tone},
                    Cell{signed_share(shift.difference(), whole), whole > 0 ? shift.difference() / whole : 0, tone},
                    text_cell(bound(shift.low) + " to " + bound(shift.high), Tone::kFaint), text_cell(verdict, tone)});
}

class DiffSections {
 public:
  DiffSections(const document::ProfileDiff& diff, const ViewOptions& options, Page& page)
      : diff_(diff), page_(page), is_html_(options.medium == Medium::kHtml), details_(options.details) {}

  void add_totals() {
    Table table{.columns = {{""}}};
    add_shift_columns(table, "By");
    for (const auto& [metric, shift] : diff_.totals) {
      const bool is_wait = metric == document::Metric::kWaitSeconds;
      const document::Shift* wall = diff_.total(document::Metric::kWallSeconds);
      if (is_wait && wall != nullptr && std::max(shift.before, shift.after) < 0.01 * wall->before) continue;
      add_shift_cells(table.rows.emplace_back(Row{{text_cell(capitalised_label(metric))}}), shift, metric,
                      shift.before);
    }
    page_.sections.push_back({"In all, for one run", {std::move(table)}});
  }

  void add_breakdown(const document::Breakdown& breakdown) {
    const document::Metric metric = breakdown.metric;
    const std::string subject = capitalised_label(metric);
    if (is_html_) add_flame_graphs(breakdown);
    add_list(subject + " by function", "Function", breakdown.functions, metric, metric, 3);
    add_list(subject + " by line, with the libraries that it calls", "Line", breakdown.lines, metric, metric);
    const auto is_settled = [](const document::Change& change) { return change.shift.significant; };
    if (std::ranges::any_of(breakdown.lines, is_settled) && std::ranges::none_of(breakdown.functions, is_settled))
      std::iter_swap(page_.sections.rbegin(), page_.sections.rbegin() + 1);
    // With one caller each, it would only repeat the functions.
    add_list(subject + " by caller", "Function", breakdown.callers, metric, metric).detail =
        !splits_a_function(breakdown);
    ChangeList one_sided;
    for (const document::Change& change : breakdown.functions) {
      if (change.presence != document::Presence::kBoth && change.shift.significant && one_sided.size() <= most_rows()) {
        one_sided.push_back(change);
      }
    }
    if (&breakdown != &diff_.main) return;
    add_list("New and vanished functions", "Function", one_sided, metric, metric).detail =
        all_shown(breakdown.functions, one_sided);
  }

  // The significant rows, and then the largest others up to `least` rows. Shares are of the old total of `whole`.
  Section& add_list(std::string title, std::string name, const ChangeList& changes, document::Metric metric,
                    document::Metric whole, std::size_t least = 0) {
    const double all = diff_.total(whole) != nullptr ? diff_.total(whole)->before : 0;
    Table table{.columns = {{std::move(name)}, {"In"}, {"Called by"}, {"Kind"}}};
    add_shift_columns(table, "Of all");
    table.columns.insert(table.columns.end(), {{"Source"}, {"Was"}});
    std::size_t left_out = 0;
    for (const bool significant : {true, false}) {
      const std::size_t most = significant ? most_rows() : is_html_ || details_ ? kRowsWithDetails : least;
      for (const document::Change& change : changes) {
        if (change.shift.significant != significant || is_negligible(change.shift, all)) continue;
        if (table.rows.size() < most) {
          table.rows.push_back(row_of(change, metric, all));
        } else if (significant) {
          ++left_out;
        }
      }
    }
    drop_empty_columns(table);
    Section& section = page_.sections.emplace_back(Section{std::move(title)});
    if (!table.rows.empty()) section.blocks.emplace_back(std::move(table));
    if (left_out > 0)
      section.blocks.emplace_back(Paragraph{fmt::format("{} more changed beyond the noise.", left_out), Tone::kFaint});
    return section;
  }

 private:
  static constexpr std::size_t kRowsWithDetails = 20;

  std::size_t most_rows() const { return is_html_ ? 300 : details_ ? 50 : 8; }

  static bool splits_a_function(const document::Breakdown& breakdown) {
    const ChangeList& calls = breakdown.callers;
    return !calls.empty() && std::ranges::count(calls, calls.front().function, &document::Change::function) > 1;
  }

  bool all_shown(const ChangeList& functions, const ChangeList& one_sided) const {
    std::size_t rows = 0;
    std::size_t shown = 0;
    for (const document::Change& row : functions) {
      if (row.shift.significant && rows++ < most_rows() && row.presence != document::Presence::kBoth) ++shown;
    }
    return shown >= std::min(one_sided.size(), most_rows());
  }

  static void drop_empty_columns(Table& table) {
    for (std::size_t column = table.columns.size(); column-- > 0;) {
      if (std::ranges::any_of(table.rows, [&](const Row& row) { return !row.cells[column].text.empty(); })) continue;
      table.columns.erase(table.columns.begin() + static_cast<std::ptrdiff_t>(column));
      for (Row& row : table.rows) row.cells.erase(row.cells.begin() + static_cast<std::ptrdiff_t>(column));
    }
  }

  Cell name_cell(const std::string& name) const {
    return {.text = profile::short_name(name, is_html_ || details_ ? 120 : 48), .hint = name};
  }

  Row row_of(const document::Change& change, document::Metric metric, double whole) const {
    const bool has_line = change.line != 0;
    Cell line{.text = line_label(change), .hint = change.file};
    if (change.old_line != 0 && change.old_line != change.line)
      line.hint += fmt::format(", was line {}", change.old_line);
    Row row{{has_line ? line : name_cell(change.function), has_line ? name_cell(change.function) : Cell{},
             name_cell(change.caller), text_cell(change.kind ? std::string(name_of(*change.kind)) : "")}};
    add_shift_cells(row, change.shift, metric, whole,
                    change.presence == document::Presence::kBoth ? "" : name_of(change.presence));
    const std::size_t width = is_html_ ? 400 : 80;
    row.cells.push_back(text_cell(profile::cut_name(change.source, width)));
    row.cells.push_back(text_cell(profile::cut_name(change.old_source, width), Tone::kFaint));
    return row;
  }

  void add_flame_graphs(const document::Breakdown& breakdown) {
    if (breakdown.paths.empty()) return;
    const std::string subject = metric_label(breakdown.metric);
    const Paragraph key{"Red grew and blue shrank beyond the noise, with all that it calls. Click a frame to zoom.",
                        Tone::kFaint};
    page_.sections.push_back(
        {"Flame graph of the new " + subject, {key, flame_graph(breakdown, &document::Shift::after)}});
    page_.sections.push_back({.title = "Flame graph of the old " + subject + ", with what vanished",
                              .blocks = {flame_graph(breakdown, &document::Shift::before)},
                              .detail = true});
  }

  static FlameGraph flame_graph(const document::Breakdown& breakdown, double document::Shift::* size) {
    const document::Metric metric = breakdown.metric;
    double all = 0;
    for (const document::PathChange& path : breakdown.paths) all += path.depth == 0 ? path.shift.*size : 0;
    FlameGraph graph{{{"all", 0, 0, 1}}};
    std::vector<double> next_start = {0};
    for (const auto& [shift, function, depth] : breakdown.paths) {
      const double start = next_start[depth];
      const double width = all > 0 ? shift.*size / all : 0;
      next_start.resize(depth + 2);
      next_start[depth] = start + width;
      next_start[depth + 1] = start;
      if (width <= 0) continue;
      const double change = shift.significant ? shift.difference() / std::max(shift.before, shift.after) : 0;
      graph.frames.push_back(
          {profile::short_name(function, 80), depth + 1, start, width, change,
           fmt::format("{}: {} to {}, {}{}", profile::cut_name(function, 300),
                       format_quantity(shift.before, unit_of(metric)), format_quantity(shift.after, unit_of(metric)),
                       signed_amount(shift.difference(), metric), shift.significant ? "" : ", within the noise")});
    }
    return graph;
  }

  const document::ProfileDiff& diff_;
  Page& page_;
  bool is_html_;
  bool details_;
};

Table all_changes_table(const document::ProfileDiff& diff) {
  Table table{.columns = {{"list"},
                          {"metric"},
                          {"function"},
                          {"module"},
                          {"caller"},
                          {"kind"},
                          {"file"},
                          {"line"},
                          {"presence"},
                          {"before"},
                          {"after"},
                          {"low"},
                          {"high"},
                          {"significant"}}};
  const auto add = [&](const char* list, document::Metric metric, const ChangeList& changes) {
    for (const document::Change& change : changes) {
      const document::Shift& shift = change.shift;
      table.rows.push_back({{{list},
                             {std::string(name_of(metric))},
                             {change.function},
                             {change.module},
                             {change.caller},
                             {change.kind ? std::string(name_of(*change.kind)) : ""},
                             {change.file},
                             {change.line != 0 ? std::to_string(change.line) : ""},
                             {std::string(name_of(change.presence))},
                             {"", shift.before},
                             {"", shift.after},
                             {"", shift.low},
                             {"", shift.high},
                             {shift.significant ? "true" : "false"}}});
    }
  };
  for (const auto& [metric, shift] : diff.totals) add("totals", metric, {{shift}});
  for (const document::Breakdown* breakdown : {&diff.main, diff.time ? &*diff.time : nullptr}) {
    if (breakdown == nullptr) continue;
    add("changes", breakdown->metric, breakdown->functions);
    add("lines", breakdown->metric, breakdown->lines);
    add("callers", breakdown->metric, breakdown->callers);
  }
  add("flops", document::Metric::kFlops, diff.flops);
  add("waits", document::Metric::kWaitSeconds, diff.waits);
  add("kernels", document::Metric::kGpuSeconds, diff.kernels);
  return table;
}

Section changed_loops_section(const std::vector<document::LoopChange>& changes) {
  Table table{.columns = {{"Function"},
                          {"Before", true},
                          {"After", true},
                          {"Gain", true},
                          {"Predicted", true},
                          {"Limit before"},
                          {"Limit after"}}};
  const auto limit_cell = [](std::optional<document::LoopLimit> limit) {
    return text_cell(limit ? in_words(*limit) : "");
  };
  table.rows.reserve(changes.size());
  for (const document::LoopChange& change : changes) {
    const std::optional<Estimate>& predicted = change.predicted_gain.estimate;
    const bool remains = change.seconds_after > 0;
    table.rows.push_back(
        {{text_cell(profile::cut_name(change.function, 40)), quantity_cell(change.seconds_before, "s"),
          remains ? quantity_cell(change.seconds_after, "s") : text_cell("not hot", Tone::kFaint),
          text_cell(remains ? fmt::format("{:.1f}", change.seconds_before / change.seconds_after) : ""),
          text_cell(predicted ? fmt::format("{:.1f} to {:.1f}", predicted->low, predicted->high) : ""),
          limit_cell(change.limit_before), limit_cell(change.limit_after)}});
  }
  return {"Hot loops by function, in one run of each",
          {std::move(table),
           Paragraph{"A prediction spans the gain of the usual fix and, where they would help, that of vectors.",
                     Tone::kFaint}}};
}

std::string runs_sentence(const document::ProfileDiff& diff) {
  const auto runs = [](std::size_t count) { return format_count(static_cast<std::int64_t>(count), "run"); };
  const std::string counts = diff.before.runs == diff.after.runs
                                 ? runs(diff.after.runs) + " each"
                                 : fmt::format("{} before and {} after", runs(diff.before.runs), runs(diff.after.runs));
  return counts + (diff.in_turns ? ", in turns" : "") + (diff.within.empty() ? "" : ", within " + diff.within);
}

}  // namespace

Page profile_diff_page(const document::ProfileDiff& diff, const std::vector<std::string>& warnings,
                       const ViewOptions& options) {
  using enum document::Metric;
  Page page{fmt::format("From {} to {}", profile::cut_name(diff.before.source, 60),
                        profile::cut_name(diff.after.source, 60))};
  if (options.medium == Medium::kCsv) {
    page.sections.emplace_back().blocks.emplace_back(all_changes_table(diff));
    return page;
  }
  page.summary = profile_diff_conclusions(diff);
  page.sections.push_back({.blocks = {Paragraph{runs_sentence(diff)}}});
  DiffSections sections(diff, options, page);
  sections.add_totals();
  sections.add_breakdown(diff.main);
  if (diff.time) sections.add_breakdown(*diff.time);
  sections.add_list("FLOPs by function", "Function", diff.flops, kFlops, kFlops);
  sections.add_list("Waits, as part of the wall time", "Where", diff.waits, kWaitSeconds, kWallSeconds);
  sections.add_list("GPU kernels and copies", "Kernel", diff.kernels, kGpuSeconds, kGpuSeconds, 3);
  if (!diff.loops.empty()) page.sections.push_back(changed_loops_section(diff.loops));
  if (is_void(diff)) {
    for (Section& section : page.sections) section.detail = true;
  }
  Section& notes = page.sections.emplace_back(Section{"Warnings"});
  for (const std::string& warning : warnings) notes.blocks.emplace_back(Paragraph{warning});
  // Markdown cannot fold.
  if (options.medium == Medium::kMarkdown && !options.details)
    std::erase_if(page.sections, std::mem_fn(&Section::detail));
  return page;
}

}  // namespace sonde::report
