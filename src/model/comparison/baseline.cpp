#include "model/comparison/baseline.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "core/error.h"
#include "core/units.h"
#include "document/sustained.h"
#include "model/comparison/expectation.h"
#include "model/comparison/faults.h"

namespace sonde::model {
namespace {

constexpr double kDisturbedSlack = 0.25;
constexpr int kMostRepeats = 3;

const ComparedDevice* counterpart_of(const ComparedDevice& device, const DeviceSet& baseline) {
  const ComparedDevice* best = nullptr;
  const auto likeness = [&](const ComparedDevice& other) {
    return 2 * static_cast<int>(other.id == device.id) + static_cast<int>(other.name == device.name);
  };
  for (const ComparedDevice& other : baseline.devices) {
    if (other.type == device.type && (best == nullptr || likeness(other) > likeness(*best))) best = &other;
  }
  return best;
}

// The errors of two runs are independent, so their margins add in squares.
bool within_joint_margin(const Estimate& a, const Estimate& b) {
  const auto& [lower, upper] =
      std::minmax(a, b, [](const Estimate& x, const Estimate& y) { return x.value < y.value; });
  const auto margin = [](const Estimate& of, double bound) {
    return std::min(std::abs(bound - of.value), of.high - of.low);
  };
  return upper.value - lower.value <= std::hypot(margin(lower, lower.high), margin(upper, upper.low));
}

// Returns how many of the findings that it compared were measured. The driver's figures say nothing of health.
int compare_findings(const ComparedDevice& device, const ComparedDevice& expected, document::BaselineCheck& check) {
  int measured = 0;
  for (const auto& [name, before] : expected.findings) {
    const Expectation rule = expectation_of(name, before);
    if (!before.estimate || before.estimate->value <= 0 || rule.better == Better::kNeither) continue;
    const auto found = device.findings.find(name);
    if (found == device.findings.end() || !found->second.estimate) {
      ++check.unchecked[name];
      continue;
    }
    const Estimate& now = *found->second.estimate;
    measured += is_measured(found->second) ? 1 : 0;
    const double change = now.value / before.estimate->value - 1;
    if ((rule.better == Better::kHigher ? -change : change) <= check.tolerance + 1e-12) continue;
    const bool was_disturbed = before.disturbed || found->second.disturbed;
    const double slack = std::max({rule.slack, drift_of(name), was_disturbed ? kDisturbedSlack : 0});
    // The interval of a capacity is the slope of a curve, anywhere on which the next run may put it.
    const bool on_one_slope = meaning_of(name, before.unit).is_capacity && now.overlaps(*before.estimate);
    const bool noise = within_joint_margin(now, *before.estimate) || on_one_slope || std::abs(change) <= slack;
    (noise ? check.unconfirmed : check.regressions)
        .push_back({{device.source, device.id, name, before.unit, now.value, before.estimate->value, change}});
  }
  return measured;
}

// A baseline that was itself disturbed, or is a data sheet, must not seem to vouch for these.
void note_rates_without_baseline(const ComparedDevice& device, const ComparedDevice& expected,
                                 std::vector<std::string>& names) {
  for (const auto& [name, finding] : device.findings) {
    const bool is_rate = is_measured(finding) && finding.unit.ends_with("/s");
    if (is_rate && !estimate_of(expected.findings, name) && std::ranges::count(names, name) == 0) names.push_back(name);
  }
}

// Heat builds up over minutes, so a load says nothing of one that lasts longer.
std::optional<document::NodeFailure> unlike_load(const ComparedDevice& device, const ComparedDevice& expected) {
  for (const SustainedRate& rate : kSustainedRates) {
    if (!value_of(expected.findings, rate.name)) continue;
    const std::string duration = fmt::format("{}.duration", rate.name);
    const auto wanted = value_of(expected.findings, duration);
    const auto held = value_of(device.findings, duration);
    if (device.findings.contains(rate.name) && (!wanted || !held || held == wanted)) continue;
    return document::NodeFailure{
        device.source, device.id, document::Fault::kNothingChecked,
        fmt::format("{} {}, so it cannot be held against the baseline's. Probe it with --sustain {}", rate.name,
                    held ? "lasted " + format_quantity(*held, "s") : "was not measured",
                    wanted ? fmt::format("{:g}", *wanted) : "SECONDS")};
  }
  return std::nullopt;
}

void check_device(const ComparedDevice& device, const ComparedDevice& expected, document::BaselineCheck& check) {
  const int measured = compare_findings(device, expected, check);
  check.checked += measured;
  ++check.devices;
  note_rates_without_baseline(device, expected, check.not_in_baseline);
  std::vector<std::string_view> names;
  for (const auto& [name, finding] : expected.findings) {
    if (is_probed(finding)) names.push_back(name);
  }
  if (const auto unlike = unlike_load(device, expected)) {
    check.failures.push_back(*unlike);
  } else if (const auto loss = loss_of_findings(device, names, "the baseline")) {
    check.failures.push_back(*loss);
  } else if (measured == 0) {
    check.failures.push_back({device.source, device.id, document::Fault::kNothingChecked,
                              fmt::format("{} has no measured finding that the baseline has too", device.name)});
  }
}

void check_node(const DeviceSet& node, const DeviceSet& baseline, document::BaselineCheck& check) {
  const std::string& source = node.devices.front().source;
  bool matched = false;
  for (const ComparedDevice& device : node.devices) {
    std::ranges::move(faults_of(device), std::back_inserter(check.failures));
    const ComparedDevice* expected = counterpart_of(device, baseline);
    if (expected != nullptr) check_device(device, *expected, check);
    matched = matched || expected != nullptr;
  }
  if (!matched) {
    check.failures.push_back({source, "", document::Fault::kNothingChecked, "the baseline has no device of its kind"});
  }
  if (!matched || !node.whole_document) return;
  for (const ComparedDevice& expected : baseline.devices) {
    const auto of_its_type = [&](const DeviceSet& in) {
      return std::ranges::count(in.devices, expected.type, &ComparedDevice::type);
    };
    const bool absent = std::ranges::count(node.devices, expected.id, &ComparedDevice::id) == 0;
    if (absent && of_its_type(node) < of_its_type(baseline)) {
      check.failures.push_back({source, expected.id, document::Fault::kMissingDevice,
                                fmt::format("{} ({}) is missing", expected.id, expected.name)});
    }
  }
}

// The findings for which a device would fail, and that another measurement could clear.
std::vector<std::string> suspects_of(const ComparedDevice& device, const document::BaselineCheck& check) {
  const auto is_own = [&](const auto& entry) { return entry.source == device.source && entry.device == device.id; };
  std::vector<std::string> names;
  bool lost_many = false;
  for (const document::NodeFailure& failure : check.failures) {
    if (!is_own(failure)) continue;
    if (failure.fault == document::Fault::kWrongResult || failure.fault == document::Fault::kCrashed) return {};
    lost_many = true;
  }
  for (const auto& [name, finding] : device.findings) {
    const auto names_it = [&](const document::Regression& each) { return is_own(each) && each.finding == name; };
    const bool may_return = lost_many && !finding.estimate && finding.cause == Cause::kDisturbed;
    if (may_return || (is_probed(finding) && std::ranges::any_of(check.regressions, names_it))) names.push_back(name);
  }
  return names;
}

// A disturbance only makes a figure worse, so the better of two is the truer. A fault is kept, whatever it was in.
void keep_better(Findings& findings, const Findings& again, std::span<const std::string> suspects) {
  for (const auto& [name, fresh] : again) {
    if (!fresh.estimate) {
      if (fresh.cause == Cause::kWrongResult || fresh.cause == Cause::kCrashed) findings[name] = fresh;
    } else if (std::ranges::count(suspects, name) > 0) {
      const std::optional<double> first = value_of(findings, name);
      const bool higher_is_better = meaning_of(name, fresh.unit).better == Better::kHigher;
      if (!first || (fresh.estimate->value > *first) == higher_is_better) findings[name] = fresh;
    }
  }
}

bool lists(const std::vector<document::Regression>& list, const document::Regression& one) {
  return std::ranges::any_of(list, [&](const document::Regression& each) {
    return each.source == one.source && each.device == one.device && each.finding == one.finding;
  });
}

}  // namespace

document::BaselineCheck check_baseline(const DeviceSet& baseline, std::span<const DeviceSet> candidates,
                                       double tolerance) {
  document::BaselineCheck check{baseline.devices.front().source, baseline.devices.front().basis, tolerance};
  for (const DeviceSet& node : candidates) check_node(node, baseline, check);
  std::ranges::stable_sort(check.regressions, std::greater(), [](const auto& each) { return std::abs(each.change); });
  return check;
}

document::BaselineCheck check_baseline(const DeviceSet& baseline, std::vector<DeviceSet> candidates, double tolerance,
                                       const MeasureAgain& measure_again) {
  document::BaselineCheck check = check_baseline(baseline, candidates, tolerance);
  const std::vector<document::Regression> first = check.regressions;
  for (int repeat = 0; repeat < kMostRepeats; ++repeat) {
    bool measured = false;
    for (DeviceSet& node : candidates) {
      for (ComparedDevice& device : node.devices) {
        const std::vector<std::string> suspects = suspects_of(device, check);
        const std::optional<Findings> again = suspects.empty() ? std::nullopt : measure_again(device, suspects, repeat);
        if (again) keep_better(device.findings, *again, suspects);
        measured = measured || again;
      }
    }
    if (!measured) break;
    check = check_baseline(baseline, candidates, tolerance);
  }
  for (const document::Regression& suspect : first) {
    if (!lists(check.regressions, suspect) && !lists(check.unconfirmed, suspect)) check.unconfirmed.push_back(suspect);
  }
  return check;
}

}  // namespace sonde::model
