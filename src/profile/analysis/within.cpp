#include "profile/analysis/within.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <string_view>

#include "core/text.h"
#include "core/units.h"
#include "profile/listing.h"

namespace sonde::profile {
namespace {

// "step" of "Solver::step(int)" and of Python's "Trainer.step".
std::string_view unqualified_name(std::string_view name, document::Language language) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  if (const std::size_t at = name.find(kAnonymous); at < name.find('(') + 1) name.remove_prefix(at + kAnonymous.size());
  name = name.substr(0, name.find('('));
  return name.substr(name.rfind(language == document::Language::kPython ? '.' : ':') + 1);
}

// A thread that waits for others gives them its wall time, and their stacks need not match. The part still lasts as
// long as its leading thread is in it, so that thread takes back what is missing.
void restore_wall_time(const document::CallGraph& graph, std::vector<document::Weight>& kept) {
  std::vector<std::pair<double, double>> wall_and_own(graph.tasks.size());
  double wall_seconds = 0;
  for (const document::Weight& weight : kept) {
    wall_seconds += weight.wall_seconds;
    // A thread's id is 0 where it stands for many.
    if (graph.tasks[weight.task].tid == 0) continue;
    wall_and_own[weight.task].first += weight.wall_seconds;
    wall_and_own[weight.task].second += weight.seconds;
  }
  const auto leader = std::ranges::max_element(wall_and_own);
  if (leader == wall_and_own.end() || leader->second <= wall_seconds) return;
  const double share = (leader->second - wall_seconds) / (leader->second - leader->first);
  for (document::Weight& weight : kept) {
    if (&wall_and_own[weight.task] == &*leader) weight.wall_seconds += share * (weight.seconds - weight.wall_seconds);
  }
}

bool knows_wall_time(const std::vector<document::Weight>& weights) {
  return std::ranges::any_of(weights, [](const document::Weight& weight) { return weight.wall_seconds > 0; });
}

}  // namespace

bool matches_within(std::string_view pattern, std::string_view name, document::Language language) {
  // GCC and Clang name the body of a parallel region after its function. Other threads' stacks have only that.
  const std::string_view outer =
      name.substr(0, std::min({name.find(" [clone ."), name.find("._omp_fn."), name.find(".omp_outlined")}));
  return function_matches(pattern, name) || function_matches(pattern, outer) ||
         function_matches(pattern, unqualified_name(outer, language));
}

bool WithinFilter::keeps(document::FrameId frame) {
  if (pattern_.empty() || frame == document::kNone) return pattern_.empty();
  while (functions_.size() < graph_.functions.size()) {
    const document::Function& function = graph_.functions[functions_.size()];
    functions_.push_back(function.language == document::Language::kMarker
                             ? function.name == kRangeName
                             : matches_within(pattern_, function.name, function.language));
  }
  while (frames_.size() < graph_.frames.size()) {
    const document::Frame& next = graph_.frames[frames_.size()];
    frames_.push_back(functions_[next.function] || (next.caller != kNone && frames_[next.caller]));
  }
  return frames_[frame];
}

std::vector<document::Weight> WithinFilter::inside(const std::vector<document::Weight>& weights) {
  std::vector<document::Weight> kept;
  std::ranges::copy_if(weights, std::back_inserter(kept), [&](const auto& weight) { return keeps(weight.frame); });
  if (knows_wall_time(weights)) restore_wall_time(graph_, kept);
  return kept;
}

std::vector<document::WeightId> WithinFilter::drop_outside(document::CallGraph& graph) {
  std::vector<WeightId> new_ids(graph.weights.size(), kNone);
  WeightId kept = 0;
  for (WeightId id = 0; id < new_ids.size(); ++id) {
    if (keeps(graph.weights[id].frame)) new_ids[id] = kept++;
  }
  graph.weights = inside(graph.weights);
  for (document::Slice& slice : graph.slices) slice.weight = new_ids[slice.weight];
  std::erase_if(graph.slices, [](const document::Slice& slice) { return slice.weight == kNone; });
  return new_ids;
}

void WithinFilter::describe(document::Profile& result) {
  if (pattern_.empty()) return;
  std::vector<bool> callers_unknown;
  callers_unknown.reserve(graph_.frames.size());
  for (const document::Frame& frame : graph_.frames) {
    callers_unknown.push_back(frame.caller != kNone
                                  ? callers_unknown[frame.caller]
                                  : graph_.functions[frame.function].language == document::Language::kMarker);
  }
  double kept = 0;
  double doubtful = 0;
  std::vector<double> kept_by_task(graph_.tasks.size());
  for (const document::Weight& weight : graph_.weights) {
    const double cpu_seconds = uses_cpu(weight.state) ? weight.seconds : 0;
    if (keeps(weight.frame)) {
      kept += cpu_seconds;
      if (graph_.tasks[weight.task].tid != 0) kept_by_task[weight.task] += cpu_seconds;
    } else if (callers_unknown[weight.frame]) {
      doubtful += cpu_seconds;
    }
  }
  result.within = pattern_;
  if (knows_wall_time(graph_.weights)) {
    double wall_seconds = 0;
    for (const document::Weight& weight : inside(graph_.weights)) wall_seconds += weight.wall_seconds;
    // The run need not wait for the part, which still lasts as long as any thread works in it.
    wall_seconds = std::max(wall_seconds, std::ranges::max(kept_by_task));
    result.left_out_seconds = std::max(result.wall_seconds.value_or(0) - wall_seconds, 0.0);
    result.wall_seconds = wall_seconds;
  }
  result.activity.reset();
  if (std::ranges::find(functions_, true) == functions_.end()) {
    std::vector<std::string> names;
    names.reserve(graph_.functions.size());
    for (const document::Function& function : graph_.functions) {
      names.push_back(function.name.substr(0, function.name.find('(')));
    }
    const std::vector<std::string> similar = nearest(pattern_, names, 3);
    result.warnings.push_back(fmt::format("No sampled stack has a function that matches \"{}\".{}", pattern_,
                                          similar.empty() ? "" : " The nearest: " + join(similar) + "."));
  } else if (doubtful > 0.02 * kept) {
    result.warnings.push_back(
        fmt::format("{} of CPU time is left out because its callers are unknown; some may belong.",
                    format_quantity(doubtful, "s")));
  }
}

}  // namespace sonde::profile
