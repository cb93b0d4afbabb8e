#include "model/profile_diff/unsteady_counts.h"

#include <algorithm>
#include <map>
#include <optional>

namespace sonde::model {
namespace {

constexpr double kInstructionsPerPoll = 8;
constexpr double kMostInstructionsPerPoll = 32;

bool is_yield(const document::ProfileRow& row) { return row.function.find("sched_yield") != std::string::npos; }

// A program's first thread reads the clock to time its work, and a runtime's workers to know when to go to sleep.
double polls_in(const document::ProfileRow& row) {
  double polls = 0;
  if (!row.counts) return polls;
  for (const document::NamedCount& mnemonic : row.counts->mnemonics) {
    const std::string_view name = mnemonic.name;
    if (name == "pause" || name == "tpause" || name == "umwait" || name == "mwaitx" ||
        (row.tid != row.pid && (name == "rdtsc" || name == "rdtscp"))) {
      polls += static_cast<double>(mnemonic.count);
    }
  }
  return polls;
}

}  // namespace

void add_spinners(const document::Profile& profile, FunctionsByModule& spinners) {
  for (const document::ProfileRow& row : profile.rows) {
    if (row.counts && (is_yield(row) || kMostInstructionsPerPoll * polls_in(row) > row.instructions()))
      spinners.emplace(row.module, row.function);
  }
}

std::vector<bool> spinning_frames(const document::CallGraph& graph, const FunctionsByModule& spinners) {
  std::vector<bool> spins(graph.frames.size());
  for (document::FrameId id = 0; id < spins.size(); ++id) {
    const document::Frame& frame = graph.frames[id];
    const document::Function& function = graph.functions[frame.function];
    spins[id] = frame.inlined ? spins[frame.caller] : spinners.contains({function.module, function.name});
  }
  return spins;
}

UnsteadyCounts unsteady_counts(const document::Profile& profile, const FunctionsByModule& spinners) {
  UnsteadyCounts counts;
  std::map<std::pair<std::optional<int>, int>, std::map<int, double>> by_process;
  for (const document::ProfileRow& row : profile.rows) {
    if (!row.counts) continue;
    if (spinners.contains({row.module, row.function})) {
      counts.spun += row.instructions();
      // The loop around a yield is about twice its size. A worker's reads the clock, and is a spinner itself.
      if (is_yield(row) && row.tid == row.pid) counts.in_waits += 2 * row.instructions();
      continue;
    }
    counts.all += row.instructions();
    counts.in_waits += kInstructionsPerPoll * polls_in(row);
    by_process[{row.rank, row.pid}][row.tid] += row.instructions();
  }
  counts.in_other_threads = counts.all;
  for (const auto& [process, threads] : by_process) {
    counts.in_other_threads -=
        std::ranges::max_element(threads, {}, [](const auto& thread) { return thread.second; })->second;
  }
  return counts;
}

bool compiled_modules(const document::Profile& profile) {
  const auto ran = [&](std::string_view function) {
    return std::ranges::any_of(profile.rows,
                               [&](const document::ProfileRow& row) { return row.counts && row.function == function; });
  };
  // From 3.13 Python marshals through a function without a symbol, and then moves the new file into place.
  return ran("PyMarshal_WriteObjectToString") || (ran("Py_CompileStringObject") && ran("rename"));
}

}  // namespace sonde::model
