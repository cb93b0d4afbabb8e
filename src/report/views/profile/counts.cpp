#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "core/units.h"
#include "report/views/profile/parts.h"

namespace sonde::report::profile {
namespace {

Cell cell_unless_zero(double value, std::string_view unit) { return value > 0 ? quantity_cell(value, unit) : Cell{}; }

std::vector<Cell> count_cells(const Contents& contents, const Tally& tally) {
  // A few moves do not make it vector code.
  const double width =
      tally.vector_instructions > 0.02 * tally.instructions ? tally.vector_bits / tally.vector_instructions : 0;
  return {quantity_cell(tally.instructions, ""),
          percent_cell(tally.instructions / contents.whole.tally().instructions),
          cell_unless_zero(tally.flops, ""),
          cell_unless_zero(tally.bytes_loaded, "B"),
          cell_unless_zero(tally.bytes_stored, "B"),
          width > 0 ? Cell{fmt::format("{:.0f}", width), width} : Cell{},
          mix_cell(tally.classes)};
}

// "mov 31%, add 12%".
Cell leaders_cell(const Sums& sums, double total, std::size_t most) {
  std::vector<std::string> parts;
  for (const auto& [name, sum] : sums) {
    if (parts.size() == most || sum < 0.005 * total) break;
    parts.push_back(fmt::format("{} {}", name, whole_percent(sum / total)));
  }
  return text_cell(join(parts));
}

// Classes, extensions, mnemonics and precisions side by side, each the largest first.
Section mix_section(const Contents& contents, const Limits& limits) {
  const Tally& tally = contents.whole.tally();
  Sums classes;
  for (const ClassLabel& label : kClasses) {
    if (tally.classes[label.kind] > 0) classes.emplace_back(name_of(label.kind), tally.classes[label.kind]);
  }
  std::ranges::sort(classes, std::greater(), &Sums::value_type::second);

  Table table{.rows = std::vector<Row>(std::max(classes.size(), std::min<std::size_t>(limits.listed, 40)))};
  const auto add_list = [&](std::string title, const Sums& sums, double total) {
    table.columns.insert(table.columns.end(), {{std::move(title)}, {"Count", true}, {"Share", true}});
    for (std::size_t index = 0; index < std::min(sums.size(), table.rows.size()); ++index) {
      std::vector<Cell>& cells = table.rows[index].cells;
      const auto& [name, sum] = sums[index];
      cells.resize(table.columns.size() - 3);
      cells.insert(cells.end(), {text_cell(std::string(name)), quantity_cell(sum, ""), percent_cell(sum / total)});
    }
  };
  add_list("Class", classes, tally.instructions);
  add_list("ISA extension", contents.whole.sum_of(Breakdown::kExtensions), tally.instructions);
  add_list("Mnemonic", contents.whole.sum_of(Breakdown::kMnemonics), tally.instructions);
  add_list("FLOPs", contents.whole.sum_of(Breakdown::kPrecisions), tally.flops);
  std::erase_if(table.rows, [](const Row& row) { return row.cells.empty(); });
  for (Row& row : table.rows) row.cells.resize(table.columns.size());
  return {"Instruction mix", {table}};
}

Section mix_by_part_section(const Contents& contents, const Limits& limits) {
  Table table{.columns = {{""}, {"Instructions", true}, {"FLOPs by precision"}, {"ISA extensions"}, {"Top mnemonics"}}};
  table.rows = tree_rows(contents.whole, Measure::kInstructions, limits, [](const Part& part, std::optional<Level>) {
    const double instructions = part.tally().instructions;
    return std::vector{quantity_cell(instructions, ""),
                       leaders_cell(part.sum_of(Breakdown::kPrecisions), part.tally().flops, 3),
                       leaders_cell(part.sum_of(Breakdown::kExtensions), instructions, 3),
                       leaders_cell(part.sum_of(Breakdown::kMnemonics), instructions, 5)};
  });
  return {.title = "Instruction mix by process, thread, module and function", .blocks = {table}, .detail = true};
}

}  // namespace

void add_count_sections(const Contents& contents, const Limits& limits, Page& page) {
  const std::vector<Column> columns = {{"Instructions", true}, {"Share", true},  {"FLOPs", true},
                                       {"Loaded", true},       {"Stored", true}, {"Vector bits", true},
                                       {"By class", true}};
  add_drill_down(
      contents, Measure::kInstructions, limits, "Instructions", columns,
      [&](const Part& part, std::optional<Level>) { return count_cells(contents, part.tally()); }, page);
  page.sections.push_back(mix_section(contents, limits));
  if (limits.folded_sections) page.sections.push_back(mix_by_part_section(contents, limits));
}

}  // namespace sonde::report::profile
