#include "profile/narrowing.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/error.h"
#include "core/text.h"
#include "profile/analysis/rows.h"
#include "profile/analysis/within.h"

namespace sonde::profile {
namespace {

// The function whose row has a frame's time: the innermost native one that was not inlined.
const document::Function& host_function(const document::CallGraph& graph, document::FrameId id) {
  const auto is_host = [&](const document::Frame& frame) {
    return frame.caller == kNone ||
           (!frame.inlined && graph.functions[frame.function].language != document::Language::kPython);
  };
  while (!is_host(graph.frames[id])) id = graph.frames[id].caller;
  return graph.functions[graph.frames[id].function];
}

// Stacks do not record instruction classes, so a row keeps its mix only if nearly all of its time is kept.
std::vector<document::ProfileRow> rows_of_weights(const document::Profile& profile, const document::CallGraph& graph) {
  constexpr double kNearlyAll = 0.95;
  std::vector<document::ProfileRow> rows;
  std::map<std::tuple<std::optional<int>, int, std::string_view, std::string_view>, std::size_t> places;
  for (const document::Weight& weight : graph.weights) {
    if (!uses_cpu(weight.state)) continue;
    const document::Task& task = graph.tasks[weight.task];
    const document::Function& host = host_function(graph, weight.frame);
    const auto [place, is_new] = places.try_emplace({task.rank, task.tid, host.module, host.name}, rows.size());
    if (is_new) rows.push_back({task.rank, task.pid, task.tid, task.process, task.thread, host.module, host.name});
    std::optional<document::SampledTime>& row_time = rows[place->second].time;
    document::SampledTime& time = row_time ? *row_time : row_time.emplace(document::SampledTime{});
    const bool in_kernel = weight.state == document::State::kKernel;
    time.seconds += weight.seconds;
    time.samples += in_kernel ? 0 : weight.samples;
    time.spin_seconds += weight.state == document::State::kSpin ? weight.seconds : 0;
    time.class_seconds[in_kernel ? x86::InstructionClass::kKernel : x86::InstructionClass::kUnknown] += weight.seconds;
  }
  for (const document::ProfileRow& whole : profile.rows) {
    const auto place = places.find({whole.rank, whole.tid, whole.module, whole.function});
    if (place == places.end() || !whole.time || whole.time->seconds <= 0) continue;
    std::optional<document::SampledTime>& time = rows[place->second].time;
    if (!time || time->seconds < kNearlyAll * whole.time->seconds) continue;
    time->class_seconds = whole.time->class_seconds;
    for (double& seconds : time->class_seconds.amounts) seconds *= time->seconds / whole.time->seconds;
  }
  return rows;
}

void narrow_runs(WithinFilter& within, document::Repeats& repeats) {
  for (document::Run& run : repeats.runs) {
    run.weights = within.inside(run.weights);
    run.wall_seconds = 0;
    for (const document::Weight& weight : run.weights) run.wall_seconds += weight.wall_seconds;
    run.gpu_kernels.clear();
  }
}

}  // namespace

void narrow_to(const std::string& pattern, document::Profile& profile, std::string_view source) {
  if (pattern.empty() || pattern == profile.within) return;
  if (profile.mode != document::ProfileMode::kSample) {
    throw Error("the counts in {} have no callers: record them with `sonde profile --within {}`", source,
                shell_quoted(pattern));
  }
  if (!profile.graph || !profile.sampling || !profile.sampling->stacks) {
    throw Error("{} has no stacks, which --within needs: record it again", source);
  }
  const std::string outer = profile.within;
  const double left_out = profile.left_out_seconds.value_or(0);
  WithinFilter within(*profile.graph, pattern);
  within.describe(profile);
  if (!outer.empty()) profile.within += " within " + outer;
  if (profile.left_out_seconds) *profile.left_out_seconds += left_out;
  within.drop_outside(*profile.graph);
  if (profile.repeats) narrow_runs(within, *profile.repeats);
  profile.rows = rows_of_weights(profile, *profile.graph);
  // These were of the whole run, and cannot be divided by caller.
  if (profile.gpu)
    profile.warnings.emplace_back("The GPU's work is left out: give --within to `sonde profile` to keep its part.");
  profile.gpu.reset();
  profile.listings.clear();
  profile.loops.clear();
  profile.loop_search.reset();
  profile.conclusions.clear();
  profile.sampling->fault_seconds = 0;
  finish_rows(profile);
}

}  // namespace sonde::profile
