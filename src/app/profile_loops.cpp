#include "app/profile_loops.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "app/named_devices.h"
#include "core/error.h"
#include "model/loops/verdict.h"
#include "os/system_call_filter.h"
#include "os/topology.h"
#include "profile/loops/loop_finder.h"
#include "x86/replay/stream_rate.h"
#include "x86/timing/features.h"

namespace sonde::app {
namespace {

model::LoopMachine machine_of_loops(double hertz) {
  // Compilers stop at 256 bits unless they are told otherwise.
  model::LoopMachine machine{.hertz = hertz, .vector_bytes = std::min(x86::widest_vector_bytes(), 32)};
  const os::CoreKind& cores = os::host_topology().kinds.front();
  for (int level = 1; cores.data_cache(level) != nullptr; ++level) {
    machine.cache_bytes.push_back(static_cast<double>(cores.data_cache(level)->bytes));
  }
  return machine;
}

void probe_memory(const std::vector<profile::MeasuredLoop>& loops, const Progress& progress,
                  model::LoopMachine& machine) {
  double stream_bytes = 0;
  for (const profile::MeasuredLoop& one : loops) {
    if (one.evidence) stream_bytes = std::max(stream_bytes, model::longest_stream_bytes(*one.evidence));
  }
  machine.stream_rates = x86::measure_stream_rates(stream_bytes);
  std::vector<std::string> only;
  for (const auto& [name, needs] : {std::pair{"memory.read", &model::needs_memory_bandwidth},
                                    std::pair{"memory.latency", &model::needs_memory_latency}}) {
    const auto is_needed = [&](const profile::MeasuredLoop& one) {
      return one.evidence && needs(*one.evidence, machine);
    };
    if (std::ranges::any_of(loops, is_needed)) only.emplace_back(name);
  }
  if (only.empty()) return;
  const std::vector<std::string> names{"cpu"};
  const Findings findings = resolve_devices(names, only, progress).front().devices.front().findings;
  machine.memory_bytes_per_second = value_of(findings, "memory.read");
  machine.memory_latency_cycles = value_of(findings, "memory.latency");
}

}  // namespace

document::Profile profile_with_loops(const profile::SampleOptions& sampling, const profile::AnalysisOptions& analysis,
                                     profile::RepeatedInput& input, bool with_ipc, const Progress& progress) {
  const Progress shown = progress ? progress : no_progress;
  os::can_filter_system_calls();  // once, for all workers
  profile::LoopFinder finder(analysis.debug_folders, shown);
  document::Profile result = profile::observe_two_runs(sampling, analysis, input, finder, with_ipc);
  result.loop_search = finder.search();
  if (finder.loops().empty()) return result;

  model::LoopMachine machine = machine_of_loops(finder.search().clock.estimate->value);
  try {
    probe_memory(finder.loops(), shown, machine);
  } catch (const Error& error) {
    result.warnings.push_back(fmt::format("The loops are not compared with the memory's speed: {}.", error.what()));
  }
  result.loops.reserve(finder.loops().size());
  for (profile::MeasuredLoop& measured : finder.loops()) {
    if (measured.evidence) model::judge_loop(*measured.evidence, machine, measured.loop);
    result.loops.push_back(std::move(measured.loop));
  }
  std::ranges::sort(result.loops, std::greater(),
                    [](const document::Loop& loop) { return std::pair(loop.seconds_saved(), loop.seconds); });
  return result;
}

}  // namespace sonde::app
