#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"
#include "core/units.h"
#include "document/net_changes.h"
#include "report/views/profile/names.h"
#include "report/views/profile_diff/parts.h"

namespace sonde::report {
namespace {

using document::Metric;

std::string share_interval(const document::Shift& shift) {
  if (shift.before <= 0) return "";
  return fmt::format("{} to {}", signed_share(shift.low, shift.before), signed_share(shift.high, shift.before));
}

std::string place_phrase(const document::Change& change, Metric metric) {
  std::string place = profile::short_name(change.function, 70);
  if (change.line != 0) place = fmt::format("{} in {}", line_label(change), place);
  if (change.kind) place = fmt::format("a wait ({}) at {}", name_of(*change.kind), place);
  return fmt::format("{}, {}", place, signed_amount(change.shift.difference(), metric));
}

std::string regression_sentence(const document::ProfileRegression& regression, const document::Gate& gate) {
  std::string sentence = fmt::format(
      "FAILED: {} {}{}, over the tolerance of {}%.", metric_label(regression.metric), signed_share(regression.share, 1),
      regression.by_places ? " in places that surely changed" : "", format_number(100 * gate.tolerance));
  if (regression.place)
    sentence += fmt::format(" The largest part is {}.", place_phrase(*regression.place, regression.metric));
  return sentence;
}

void add_verdict(const document::ProfileDiff& diff, const document::Gate& gate, std::vector<std::string>& sentences) {
  for (const document::ProfileRegression& regression : gate.regressions)
    sentences.push_back(regression_sentence(regression, gate));
  if (!diff.passed()) return;
  sentences.push_back(
      fmt::format("Passed: nothing is surely worse by more than {}%.", format_number(100 * gate.tolerance)));
  for (const Metric metric : {Metric::kInstructions, Metric::kCpuSeconds, Metric::kGpuSeconds, Metric::kWallSeconds}) {
    const document::Shift* total = diff.total(metric);
    if (total == nullptr || total->before <= 0 || total->high <= gate.tolerance * total->before) continue;
    sentences.back() += fmt::format(" The noise could hide up to {} in {}.", signed_share(total->high, total->before),
                                    metric_label(metric));
    return;
  }
}

std::string totals_sentence(const document::ProfileDiff& diff) {
  std::vector<std::string> changed;
  for (const auto& [metric, shift] : diff.totals) {
    if (!shift.significant) continue;
    changed.push_back(shift.before > 0 && metric != Metric::kWaitSeconds
                          ? fmt::format("{} {} ({})", metric_label(metric),
                                        signed_share(shift.difference(), shift.before), share_interval(shift))
                          : fmt::format("{} {}", metric_label(metric), signed_amount(shift.difference(), metric)));
  }
  return changed.empty() ? "No total changed beyond the noise."
                         : fmt::format("Changed beyond the noise: {}.", join(changed));
}

void add_largest_change(const document::NetChanges& net, Metric metric, std::vector<std::string>& sentences) {
  if (net.rows.empty() || net.rows.front().kind == document::State::kRunnable) return;
  sentences.push_back(
      fmt::format("The largest change in {} is {}.", metric_label(metric), place_phrase(net.rows.front(), metric)));
}

// A line says more than its function, if it has most of the change.
void add_largest_change(const document::Breakdown& breakdown, std::vector<std::string>& sentences) {
  const auto largest = [](const document::NetChanges& net) {
    return net.rows.empty() ? 0 : std::abs(net.rows.front().shift.difference());
  };
  const document::NetChanges lines = document::net_changes(breakdown.lines);
  const document::NetChanges functions = document::net_changes(breakdown.functions);
  add_largest_change(2 * largest(lines) > largest(functions) ? lines : functions, breakdown.metric, sentences);
}

void add_replacement(const std::vector<document::Change>& changes, std::vector<std::string>& sentences) {
  const document::NetChanges net = document::net_changes(changes);
  if (net.replaced.empty()) return;
  const auto [gone, added] = net.replaced.front();
  sentences.push_back(fmt::format("{} is gone and {} is new at about the same cost, so only their difference counts.",
                                  profile::short_name(gone->function, 70), profile::short_name(added->function, 70)));
}

}  // namespace

std::string metric_label(Metric metric) {
  static constexpr std::array<const char*, 6> kLabels = {"wall time",    "CPU time", "waits",
                                                         "instructions", "FLOPs",    "GPU time"};
  return kLabels.at(static_cast<std::size_t>(metric));
}

std::string signed_amount(double amount, Metric metric) {
  return (amount > 0 ? "+" : amount < 0 ? "-" : "") + format_quantity(std::abs(amount), unit_of(metric));
}

std::string signed_share(double amount, double whole) {
  if (whole <= 0) return "";
  const double percent = 100 * amount / whole;
  if (std::abs(amount) < kLeastShownShare * whole) return "0%";
  return fmt::format("{:+.{}f}%", percent,
                     std::abs(percent) >= 100   ? 0
                     : std::abs(percent) >= 1   ? 1
                     : std::abs(percent) >= 0.1 ? 2
                                                : 3);
}

std::string line_label(const document::Change& change) {
  return change.line == 0 ? "" : fmt::format("{}:{}", change.file.substr(change.file.rfind('/') + 1), change.line);
}

bool is_void(const document::ProfileDiff& diff) {
  const auto failed =
      std::ranges::count(diff.obstacles, document::Obstacle::Kind::kFailedRun, &document::Obstacle::kind);
  // Some commands, such as diff, end well with a status of 1 on both sides.
  return failed == 1 || (failed > 0 && diff.gate);
}

std::vector<std::string> profile_diff_conclusions(const document::ProfileDiff& diff) {
  std::vector<std::string> sentences;
  sentences.reserve(diff.obstacles.size());
  for (const document::Obstacle& obstacle : diff.obstacles) {
    sentences.push_back((diff.gate ? "FAILED: " : "This is no fair comparison. ") + obstacle.reason);
  }
  if (is_void(diff)) return sentences;
  if (diff.gate) add_verdict(diff, *diff.gate, sentences);
  sentences.push_back(totals_sentence(diff));
  if (!diff.gate || diff.gate->regressions.empty()) {
    add_largest_change(diff.main, sentences);
    if (diff.time) add_largest_change(*diff.time, sentences);
    add_largest_change(document::net_changes(diff.waits), Metric::kWaitSeconds, sentences);
    add_largest_change(document::net_changes(diff.kernels), Metric::kGpuSeconds, sentences);
  }
  add_replacement(diff.main.functions, sentences);
  add_replacement(diff.kernels, sentences);
  if (diff.total(Metric::kCpuSeconds) == nullptr || diff.in_turns || !diff.obstacles.empty()) return sentences;
  sentences.emplace_back(
      std::min(diff.before.runs, diff.after.runs) == 1
          ? "One run does not show the machine's noise, so only large changes in time are settled. For "
            "smaller ones, profile with --repeat, or use --old and --new."
          : "The intervals allow for the machine's drift between the two profiles, which --old and --new "
            "would cancel.");
  return sentences;
}

}  // namespace sonde::report
