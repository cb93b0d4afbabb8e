#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/text.h"
#include "core/units.h"
#include "report/views/profile/names.h"
#include "report/views/profile/parts.h"

namespace sonde::report::profile {
namespace {

using document::Loop;

// The terminal explains this many loops, and lists the rest.
constexpr std::size_t kLoopsExplainedAtFirst = 3;

std::string gain_figure(double gain) { return fmt::format("{:.{}f}", gain, gain >= 9.95 ? 0 : gain >= 1.195 ? 1 : 2); }

std::string gain_range(const Estimate& gain) {
  const std::string low = gain_figure(gain.low);
  const std::string high = gain_figure(gain.high);
  return low == high ? low : fmt::format("{} to {}", low, high);
}

std::string loop_name(const Loop& loop) {
  const std::string function = cut_name(loop.function.substr(0, loop.function.find('(', 1)), 40);
  if (loop.line == 0) return fmt::format("{} at {:#x}", function, loop.address);
  return fmt::format("{} {}:{}{}", function, loop.file.substr(loop.file.rfind('/') + 1), loop.line,
                     loop.last_line > loop.line ? fmt::format("-{}", loop.last_line) : "");
}

// A function that was inlined in several places has a loop in each, on the same lines.
std::string loop_name(const Loop& loop, const std::vector<Loop>& loops) {
  const std::string name = loop_name(loop);
  const bool has_twin = loop.line != 0 && std::ranges::any_of(loops, [&](const Loop& other) {
                          return other.address != loop.address && other.line == loop.line && loop_name(other) == name;
                        });
  return has_twin ? fmt::format("{} at {:#x}", name, loop.address) : name;
}

std::string limit_name(const Loop& loop) {
  if (!loop.limit) return "no verdict";
  return in_words(*loop.limit) + (loop.second_limit ? " or " + in_words(*loop.second_limit) : "");
}

Cell gain_cell(const Finding& gain) {
  if (!gain.estimate) return finding_cell(gain);
  return {.text = gain_range(*gain.estimate), .value = gain.estimate->value};
}

Cell cell_if_known(const std::optional<double>& value, std::string_view unit) {
  return value.value_or(0) > 0 ? quantity_cell(*value, unit) : Cell{};
}

// Waits stay after a fix, so even short ones take much from a large gain.
bool gains_only_cpu_time(const Contents& contents) { return !mostly_runs(contents, 0.1); }

Table loops_table(const std::vector<Loop>& loops, bool is_wide, bool waits) {
  Table table{.columns = {{"Loop"},
                          {waits ? "CPU" : "Time", true},
                          {"Iterations", true},
                          {"Cycles each", true},
                          {"IPC", true},
                          {"FLOP/s", true},
                          {"Limit"},
                          {"Gain", true},
                          {waits ? "CPU gain" : "Program", true}}};
  if (is_wide) table.columns.push_back({"Vectors"});
  for (std::size_t index = 0; index < loops.size(); ++index) {
    const Loop& loop = loops[index];
    Cell cycles = finding_cell(loop.cycles_per_iteration);
    if (loop.cycles_per_iteration.estimate) cycles.text = format_number(loop.cycles_per_iteration.estimate->value);
    Row row{{{.text = loop_name(loop, loops), .hint = loop.function, .link = fmt::format("loop-{}", index + 1)},
             percent_cell(loop.share),
             cell_if_known(loop.iterations, ""),
             cycles,
             loop.ipc ? Cell{fmt::format("{:.2f}", *loop.ipc), loop.ipc} : Cell{},
             cell_if_known(loop.flop_rate(), ""),
             {.text = limit_name(loop), .tone = loop.limit ? Tone::kStrong : Tone::kFaint, .hint = loop.reason},
             gain_cell(loop.gain),
             gain_cell(loop.program_gain)}};
    const std::optional<bool>& helps = loop.vectors.helps;
    if (is_wide)
      row.cells.push_back({.text = !helps   ? (loop.limit ? "maybe" : "")
                                   : *helps ? "would help"
                                            : "no",
                           .hint = loop.vectors.reason});
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::string vector_sentence(const document::VectorVerdict& vectors) {
  if (!vectors.helps) return fmt::format("Vectors may not help: {}.", vectors.reason);
  if (!*vectors.helps || !vectors.gain.estimate)
    return fmt::format("Vectors alone would not help: {}.", vectors.reason);
  return fmt::format("Vectors would help, for {} times in all: {}.", gain_range(*vectors.gain.estimate),
                     vectors.reason);
}

Section loop_section(const std::vector<Loop>& loops, std::size_t index, bool waits) {
  const Loop& loop = loops[index];
  Section section{.title = fmt::format("{}: {}", loop_name(loop, loops), limit_name(loop)),
                  .id = fmt::format("loop-{}", index + 1)};
  const auto say = [&](std::string text, Tone tone = Tone::kPlain) {
    section.blocks.emplace_back(Paragraph{std::move(text), tone});
  };
  if (!loop.limit) {
    say(fmt::format("It takes {} of the {}time, but {}.", whole_percent(loop.share), waits ? "CPU " : "", loop.reason));
    return section;
  }
  say(loop.evidence);
  std::string outlook = loop.remedy;
  if (loop.gain.estimate && loop.program_gain.estimate) {
    outlook +=
        fmt::format(" The loop would run {} times as fast, and the program {}{}.", gain_range(*loop.gain.estimate),
                    gain_range(*loop.program_gain.estimate), waits ? " in CPU time only" : "");
    if (loop.ceiling > 1.5 * loop.gain.estimate->high) {
      outlook +=
          fmt::format(" With every limit removed, the loop could run {} times as fast.", gain_figure(*loop.ceiling));
    }
  }
  say(outlook + " " + vector_sentence(loop.vectors));
  if (loop.x87_gain) {
    say(loop.x87_gain->estimate
            ? fmt::format("It is x87 code. Replayed with scalar SSE, it runs {} times as fast.",
                          gain_range(*loop.x87_gain->estimate))
            : fmt::format("It is x87 code. The gain from SSE is unknown: {}.", loop.x87_gain->reason));
  }
  return section;
}

Section culprits_section(const std::vector<Loop>& loops) {
  Table table{.columns = {{"Loop"}, {"Address", true}, {"Instruction"}, {"Line"}}};
  for (const Loop& loop : loops) {
    for (const document::LoopInstruction& instruction : loop.culprits) {
      table.rows.push_back(
          {{text_cell(&instruction == loop.culprits.data() ? loop_name(loop, loops) : ""),
            text_cell(fmt::format("{:x}", instruction.address)), text_cell(instruction.text),
            text_cell(instruction.line == 0 ? "" : fmt::format("{}:{}", instruction.file, instruction.line))}});
    }
  }
  Section section{.title = "The instructions behind each limit", .detail = true};
  if (!table.rows.empty()) section.blocks.emplace_back(std::move(table));
  return section;
}

std::string generated_code_note(const document::Profile& profile) {
  constexpr double kLeastNotedShare = 0.02;
  double generated = 0;
  double total = 0;
  for (const document::ProfileRow& row : profile.rows) {
    total += row.seconds();
    if (row.module == "[jit]") generated += row.seconds();
  }
  if (generated <= kLeastNotedShare * total) return {};
  return fmt::format(
      " {} of the time is in generated code, whose loops are not listed: a JIT compiles other code in the "
      "second run, so their iterations cannot be counted.",
      whole_percent(generated / total));
}

std::string search_note(const document::Profile& profile) {
  const document::LoopSearch& search = *profile.loop_search;
  if (!search.reason.empty()) return fmt::format("No loop can be explained: {}.", search.reason);
  if (profile.loops.empty()) {
    const int status = profile.exit_status.value_or(0);
    return (status != 0 ? fmt::format("No loop takes 2% of the time, and the command failed with status {}.", status)
                        : "No loop in a file's machine code takes 2% of the time.") +
           generated_code_note(profile);
  }
  double explained = 0;
  for (const Loop& loop : profile.loops) explained += loop.limit ? loop.share : 0;
  return fmt::format(
      "A gain is how many times as fast the code would run after the usual fix. {} of the CPU time has a "
      "verdict. Recording {} held threads for {}, which the profile leaves out.{}",
      whole_percent(explained), format_count(search.windows, "window"), format_quantity(search.held_seconds, "s"),
      generated_code_note(profile));
}

}  // namespace

std::string loop_sentence(const Contents& contents) {
  const document::Profile& profile = contents.profile;
  if (profile.loops.empty()) return {};
  const Loop& loop = profile.loops.front();
  if (!loop.limit || !loop.program_gain.estimate || loop.program_gain.estimate->high < 1.1) return {};
  return fmt::format(
      "The loop with most to gain, {}, is limited by {}: a fix would make the program {} times as fast{}.",
      loop_name(loop), limit_name(loop), gain_range(*loop.program_gain.estimate),
      gains_only_cpu_time(contents) ? " in CPU time only, as its waits stay" : "");
}

void add_loop_sections(const Contents& contents, const ViewOptions& options, Page& page) {
  const document::Profile& profile = contents.profile;
  if (!profile.loop_search) return;
  const bool waits = gains_only_cpu_time(contents);
  Section overview{.title = "What limits the hot loops", .id = "loops"};
  if (!profile.loops.empty())
    overview.blocks.emplace_back(loops_table(profile.loops, options.medium != Medium::kTerminal, waits));
  overview.blocks.emplace_back(Paragraph{search_note(profile), profile.loops.empty() ? Tone::kPlain : Tone::kFaint});
  page.sections.push_back(std::move(overview));
  for (std::size_t index = 0; index < profile.loops.size(); ++index) {
    page.sections.emplace_back(loop_section(profile.loops, index, waits)).detail = index >= kLoopsExplainedAtFirst;
  }
  page.sections.push_back(culprits_section(profile.loops));
}

}  // namespace sonde::report::profile
