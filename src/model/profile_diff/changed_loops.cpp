#include "model/profile_diff/changed_loops.h"

#include <algorithm>
#include <map>
#include <string>

namespace sonde::model {
namespace {

struct LoopsOfFunction {
  double seconds = 0;
  Estimate fixed_seconds;
  bool has_gain = false;
  const document::Loop* hottest = nullptr;
};

// A profile does not say whether the change was the usual fix or vectors.
Estimate gain_of_either_fix(const document::Loop& loop) {
  const Estimate usual = loop.gain.estimate.value_or(Estimate::exact(1));
  const Estimate vectors = loop.vectors.gain.estimate.value_or(usual);
  return {usual.value, std::min(usual.low, vectors.low), std::max(usual.high, vectors.high)};
}

std::map<std::string, LoopsOfFunction> loops_by_function(std::span<const document::Loop> loops) {
  std::map<std::string, LoopsOfFunction> functions;
  for (const document::Loop& loop : loops) {
    LoopsOfFunction& function = functions[loop.function];
    const Estimate gain = gain_of_either_fix(loop);
    function.seconds += loop.seconds;
    function.fixed_seconds.value += loop.seconds / gain.value;
    function.fixed_seconds.low += loop.seconds / gain.high;
    function.fixed_seconds.high += loop.seconds / gain.low;
    function.has_gain = function.has_gain || (loop.gain.estimate && loop.seconds > 0);
    if (function.hottest == nullptr || loop.seconds > function.hottest->seconds) function.hottest = &loop;
  }
  return functions;
}

}  // namespace

std::vector<document::LoopChange> changed_loops(std::span<const document::Loop> before,
                                                std::span<const document::Loop> after) {
  const std::map<std::string, LoopsOfFunction> now = loops_by_function(after);
  std::vector<document::LoopChange> changes;
  changes.reserve(before.size());
  for (const auto& [name, old] : loops_by_function(before)) {
    const Estimate& fixed = old.fixed_seconds;
    const auto found = now.find(name);
    changes.push_back(
        {name, old.seconds, found == now.end() ? 0 : found->second.seconds, old.hottest->limit,
         found == now.end() ? std::nullopt : found->second.hottest->limit,
         old.has_gain
             ? Finding::modelled({old.seconds / fixed.value, old.seconds / fixed.high, old.seconds / fixed.low}, "")
             : Finding::withheld(Cause::kUnsupported, "its loops had no verdict")});
  }
  std::ranges::sort(changes, std::greater(), &document::LoopChange::seconds_before);
  return changes;
}

}  // namespace sonde::model
