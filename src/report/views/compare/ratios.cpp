#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/text.h"
#include "core/units.h"
#include "report/views/compare/parts.h"

namespace sonde::report {
namespace {

constexpr std::size_t kMostUnfolded = 12;

constexpr std::array<std::pair<const char*, const char*>, 9> kHeadlines{
    {{"peak.f32", "f32 arithmetic"},
     {"peak.f64", "f64 arithmetic"},
     {"sustained.f32", "sustained f32 arithmetic"},
     {"sustained.matrix.bf16", "sustained bf16 matrix rate"},
     {"sustained.memory", "sustained memory bandwidth"},
     {"memory.read", "measured memory bandwidth"},
     {"memory.bandwidth", "rated memory bandwidth"},
     {"texture.bilinear_rate", "texel rate"},
     {"clock", "clock"}}};

// One device against each of the others that it is paired with.
struct SideBySide {
  std::vector<const document::ComparedDevice*> devices;
  std::vector<std::string> labels;
  std::vector<const document::Ratios*> ratios;
};

Cell side_cell(const document::ComparedDevice& device, const std::string& name) {
  const auto found = device.findings.find(name);
  if (found == device.findings.end()) return text_cell("missing", Tone::kFaint);
  const Finding& finding = found->second;
  Cell cell = finding_cell(finding);
  if (!finding.estimate) cell.text = "missing";
  const std::optional<double> clock = value_of(device.findings, "clock");
  if (finding.estimate && finding.unit == "cycles" && name.ends_with("latency") && clock > 0) {
    cell.text += fmt::format(" ({})", format_quantity(finding.estimate->value / *clock, "s"));
  }
  return cell;
}

std::string ratio_remark(const document::Ratio& ratio, const std::string& name, const document::ComparedDevice& first,
                         const document::ComparedDevice& second) {
  const Finding& finding = ratio.finding;
  if (!finding.estimate) {
    // That a side does not have the finding at all, its own cell says.
    const document::ComparedDevice& lacking = value_of(first.findings, name) ? second : first;
    return lacking.findings.contains(name) ? finding.reason : "";
  }
  std::vector<std::string> remarks;
  if (ratio.within_noise)
    remarks.emplace_back(finding.estimate->low == finding.estimate->high ? "same" : "within noise");
  if (!finding.note.empty()) remarks.push_back(finding.note);
  return join(remarks, "; ");
}

Row side_by_side_row(const SideBySide& sides, const std::string& name) {
  const document::Ratio absent{Finding::withheld(Cause::kUnsupported, "missing on each device")};
  Row row{{text_cell(name)}};
  for (const document::ComparedDevice* device : sides.devices) row.cells.push_back(side_cell(*device, name));
  std::vector<std::string> remarks;
  for (std::size_t other = 1; other < sides.devices.size(); ++other) {
    const auto found = sides.ratios[other - 1]->find(name);
    const document::Ratio& ratio = found == sides.ratios[other - 1]->end() ? absent : found->second;
    Cell& cell = row.cells.emplace_back(finding_cell(ratio.finding));
    if (cell.value) cell.tone = ratio.within_noise ? Tone::kFaint : Tone::kStrong;
    if (cell.value && ratio.within_noise && *cell.value != 1) cell.text.insert(0, "~");
    const std::string remark = ratio_remark(ratio, name, *sides.devices.front(), *sides.devices[other]);
    // Beside several ratios, ~ and the cells themselves say as much in less room.
    const bool is_evident = sides.ratios.size() > 1 && (!cell.value || ratio.finding.note.empty());
    if (remark.empty() || is_evident) continue;
    remarks.push_back(sides.ratios.size() == 1 ? remark
                                               : fmt::format("{}: {}", static_cast<char>('A' + other), remark));
  }
  row.cells.push_back(text_cell(join(remarks, "; "), Tone::kFaint));
  return row;
}

Table empty_side_by_side(const SideBySide& sides) {
  Table table{.columns = {{"Finding"}}};
  const bool lettered = sides.ratios.size() > 1;
  for (std::size_t i = 0; i < sides.labels.size(); ++i) {
    table.columns.push_back(
        {lettered ? fmt::format("{}: {}", static_cast<char>('A' + i), sides.labels[i]) : sides.labels[i], true});
  }
  for (std::size_t i = 1; i < sides.labels.size(); ++i) {
    table.columns.push_back({lettered ? fmt::format("A/{}", static_cast<char>('A' + i)) : "Ratio", true});
  }
  table.columns.push_back({"Remarks"});
  return table;
}

// Moves rows to a section of the details, if they are so many that they would bury the rest.
void fold_rows(std::vector<Section>& sections, Table rows, const char* title, std::string_view words) {
  auto& main = std::get<Table>(sections.front().blocks.front()).rows;
  if (rows.rows.size() <= kMostUnfolded) {
    main.insert(main.end(), rows.rows.begin(), rows.rows.end());
    return;
  }
  const std::string count = fmt::format("{} more findings {}; the details list them.", rows.rows.size(), words);
  sections.front().blocks.emplace_back(Paragraph{count, Tone::kFaint});
  sections.push_back({.title = title, .blocks = {std::move(rows)}, .detail = true});
}

void add_side_by_side(Page& page, const SideBySide& sides, bool asked_for) {
  std::set<std::string, decltype(&natural_less)> names(&natural_less);
  for (const document::Ratios* ratios : sides.ratios) {
    for (const auto& [name, ratio] : *ratios) names.insert(name);
  }
  Table main = empty_side_by_side(sides);
  Table alike = main;
  Table one_sided = main;
  for (const std::string& name : names) {
    Row row = side_by_side_row(sides, name);
    const auto values = std::span(row.cells).subspan(1, sides.devices.size());
    const bool comparable = std::ranges::count_if(values, [](const Cell& cell) { return cell.value.has_value(); }) > 1;
    const bool differs = std::ranges::count(row.cells, Tone::kStrong, &Cell::tone) > 0;
    const std::string_view family = split(name, '.').front();
    const bool minor =
        family == "op" || family == "ports" || sides.devices.front()->type == document::Subject::kInstructions;
    (!comparable ? one_sided : minor && !differs ? alike : main).rows.push_back(std::move(row));
  }
  std::vector<Section> sections{{.title = join(sides.labels, " against "), .blocks = {main}, .detail = !asked_for}};
  fold_rows(sections, std::move(alike), "The same, within the noise", "about single operations agree within the noise");
  fold_rows(sections, std::move(one_sided), "Missing on one side", "are missing on one side");
  page.sections.insert(page.sections.end(), sections.begin(), sections.end());
}

// One row for each finding of each pair, in plain numbers.
Table flat_ratios(const document::Compare& compare, const std::vector<std::string>& labels) {
  Table table{.columns = {{"Finding"},
                          {"First"},
                          {"Second"},
                          {"Unit"},
                          {"First value", true},
                          {"Second value", true},
                          {"Ratio", true},
                          {"Remarks"}}};
  for (const document::DevicePair& pair : compare.pairs) {
    for (const auto& [name, ratio] : pair.ratios) {
      Row row{{text_cell(name), text_cell(labels[pair.first]), text_cell(labels[pair.second]), text_cell("")}};
      for (const std::size_t side : {pair.first, pair.second}) {
        row.cells.push_back(side_cell(compare.devices[side], name));
        if (row.cells.back().value) row.cells[3].text = compare.devices[side].findings.at(name).unit;
      }
      row.cells.push_back(finding_cell(ratio.finding));
      row.cells.push_back(
          text_cell(ratio_remark(ratio, name, compare.devices[pair.first], compare.devices[pair.second])));
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

std::string headline_claim(const document::Ratio& ratio, std::string_view what) {
  const double value = ratio.finding.estimate->value;
  const bool is_close = std::max(value, 1 / value) < 1.1;
  if ((ratio.within_noise && is_close) || format_number(value) == "1")
    return fmt::format("{}the same {}", value == 1 ? "" : "about ", what);
  // Wide intervals overlap even where the values are far apart.
  return fmt::format("{} times the {}{}", format_number(value), what,
                     ratio.within_noise ? " (not settled: the intervals overlap)" : "");
}

void summarise_pair(Page& page, const document::Ratios& ratios, const std::string& first, const std::string& second) {
  std::vector<std::string> claims;
  for (const auto& [name, words] : kHeadlines) {
    const auto found = ratios.find(name);
    if (found == ratios.end() || !found->second.finding.estimate || claims.size() == 3) continue;
    claims.push_back(headline_claim(found->second, words));
  }
  if (!claims.empty()) page.summary.push_back(fmt::format("Against {}, {} has {}.", second, first, listed(claims)));
  const auto compared =
      std::ranges::count_if(ratios, [](const auto& entry) { return entry.second.finding.estimate.has_value(); });
  const auto alike = std::ranges::count_if(ratios, [](const auto& entry) { return entry.second.within_noise; });
  if (compared == 0) page.summary.push_back(fmt::format("{} and {} have no finding in common.", first, second));
  if (compared > 12) {
    page.summary.push_back(
        fmt::format("{} of the {} findings that both have differ beyond the noise.", compared - alike, compared));
  }
}

void add_provenance(Page& page, const std::vector<document::ComparedDevice>& devices,
                    const std::vector<std::string>& labels) {
  using document::Basis;
  std::map<Basis, std::vector<std::string>> by_basis;
  Table table{.columns = {{"Device"}, {"Figures"}, {"From"}}};
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const document::ComparedDevice& device = devices[i];
    by_basis[device.basis].push_back(labels[i]);
    table.rows.push_back({{text_cell(device.name), text_cell(std::string(name_of(device.basis))),
                           text_cell(device.citation.empty() ? device.source : device.citation)}});
    for (const std::string& warning : device.warnings) page.summary.push_back(labels[i] + ": " + warning);
  }
  page.sections.push_back({.title = "Where the figures come from", .blocks = {table}, .detail = true});
  if (by_basis.contains(Basis::kMeasured) && by_basis.size() > 1) {
    std::vector<std::string> kinds;
    kinds.reserve(by_basis.size());
    for (const auto& [basis, names] : by_basis) kinds.push_back(fmt::format("{} ({})", name_of(basis), join(names)));
    page.summary.push_back(
        fmt::format("This mixes {} figures. Rated ones are ceilings, so they flatter their side.", listed(kinds)));
  } else if (!by_basis.contains(Basis::kMeasured)) {
    page.summary.emplace_back(by_basis.contains(Basis::kTyped)
                                  ? "These are typed or data-sheet figures; none was measured."
                                  : "These are data-sheet figures; none was measured.");
  }
}

}  // namespace

void add_ratios(Page& page, const document::Compare& compare, const ViewOptions& options) {
  const std::vector<std::string> labels = device_labels(compare.devices);
  if (options.medium == Medium::kCsv) {
    page.sections.push_back({"Ratios", {flat_ratios(compare, labels)}});
    return;
  }
  // A long table would push the answer to a more particular question off the screen.
  const bool other_question = compare.pairs.front().prediction || compare.pairs.front().explanation || compare.headroom;
  const bool like_nodes = compare.fleet && compare.fleet->groups.size() == 1 &&
                          compare.fleet->groups.front().can_be_judged() &&
                          compare.fleet->groups.front().sources.size() == compare.devices.size();
  std::map<std::size_t, SideBySide> by_first;
  for (const document::DevicePair& pair : compare.pairs) {
    SideBySide& sides =
        by_first.try_emplace(pair.first, SideBySide{{&compare.devices[pair.first]}, {labels[pair.first]}})
            .first->second;
    sides.devices.push_back(&compare.devices[pair.second]);
    sides.labels.push_back(labels[pair.second]);
    sides.ratios.push_back(&pair.ratios);
    if (!like_nodes) summarise_pair(page, pair.ratios, labels[pair.first], labels[pair.second]);
  }
  for (const auto& [first, sides] : by_first) {
    const bool leads = !like_nodes && (!other_question || sides.ratios.front()->size() <= 20);
    add_side_by_side(page, sides, leads || options.medium != Medium::kTerminal);
  }
  add_provenance(page, compare.devices, labels);
  if (!compare.left_out.empty()) {
    page.summary.push_back(fmt::format("Left out, for want of a like device: {}.", join(compare.left_out)));
  }
}

}  // namespace sonde::report
