#include <gmock/gmock.h>

#include "document/stored.h"
#include "model/catalogue/card_search.h"
#include "model/comparison/baseline.h"
#include "model/comparison/faults.h"
#include "model/comparison/fleet.h"
#include "model/comparison/stored_devices.h"
#include "model/invented_device.h"
#include "support/process.h"

namespace sonde::model {
namespace {

using document::Fault;
using testing::ElementsAre;
using testing::Field;

document::BaselineCheck held_against(const ComparedDevice& today, const ComparedDevice& accepted) {
  return check_baseline({{accepted}}, std::vector<DeviceSet>{{{today}}}, 0.05);
}

ComparedDevice healthy_h100() { return card_named("h100 measured"); }

ComparedDevice healthy_cpu() {
  return devices_in(document::read_as<document::Probe>(test::source_path("tests/document/released/probe.json")), "cpu")
      .front();
}

// Withholds one of every `step` probed findings.
ComparedDevice after_losing(ComparedDevice device, int step, Cause cause) {
  int seen = 0;
  for (auto& [name, finding] : device.findings) {
    if (is_probed(finding) && seen++ % step == 0) finding = Finding::withheld(cause, "some words");
  }
  return device;
}

auto is_fault(Fault fault) { return Field(&document::NodeFailure::fault, fault); }

TEST(Baseline, KnowsWhichWayIsWorse) {
  const auto passes = [](const char* name, const Estimate& now) {
    ComparedDevice today = invented_device("gpu", {{name, 0}, {"clock", 1}});
    today.findings[name].estimate = now;
    return held_against(today, invented_device("gpu", {{name, 100}, {"clock", 1}})).passed();
  };
  EXPECT_FALSE(passes("memory.read", Estimate::exact(94)));
  EXPECT_TRUE(passes("memory.read", Estimate::exact(95)));
  EXPECT_TRUE(passes("memory.read", {94, 85, 101}));
  EXPECT_FALSE(passes("memory.latency", Estimate::exact(106)));
  EXPECT_TRUE(passes("memory.latency", Estimate::exact(50)));
  EXPECT_TRUE(passes("cache.l2.size", Estimate::exact(75)));
  EXPECT_FALSE(passes("cache.l2.size", Estimate::exact(50)));
  EXPECT_TRUE(passes("op.f32.fma.in_flight", Estimate::exact(50)));
}

TEST(Baseline, ASustainedRateVouchesOnlyForALoadOfTheSameLength) {
  const auto held_for = [](std::optional<double> seconds) {
    ComparedDevice device = healthy_h100();
    if (!seconds) return device;
    device.findings["sustained.f32"] = Finding::measured(Estimate::exact(6e13), "FLOP/s");
    device.findings["sustained.f32.duration"] = Finding::from_system(*seconds, "s");
    return device;
  };
  EXPECT_TRUE(held_against(held_for(600), held_for(600)).passed());
  EXPECT_TRUE(held_against(held_for(1), held_for({})).passed());
  for (const std::optional<double> seconds : {std::optional(1.0), std::optional<double>()}) {
    const auto failures = held_against(held_for(seconds), held_for(600)).failures;
    ASSERT_THAT(failures, ElementsAre(is_fault(Fault::kNothingChecked)));
    EXPECT_THAT(failures.front().reason, testing::HasSubstr("--sustain 600"));
  }
}

// The first reading is 80 for a baseline of 100, and the later ones are these.
document::BaselineCheck measured_again_as(const std::vector<Finding>& later, int& asked) {
  const auto next = [&](const ComparedDevice&, std::span<const std::string> names, int repeat) {
    EXPECT_THAT(std::vector(names.begin(), names.end()), ElementsAre("memory.read"));
    ++asked;
    return std::optional(Findings{{"memory.read", later.at(repeat)}});
  };
  return check_baseline({{invented_device("gpu", {{"memory.read", 100}, {"clock", 1}})}},
                        {{{invented_device("gpu", {{"memory.read", 80}, {"clock", 1}})}}}, 0.05, next);
}

Finding read_rate(double value) { return Finding::measured(Estimate::exact(value), "B/s"); }

TEST(Baseline, ASuspectThatRecoversPassesAndIsListed) {
  int asked = 0;
  const document::BaselineCheck check = measured_again_as({read_rate(70), read_rate(99)}, asked);
  EXPECT_TRUE(check.passed());
  EXPECT_EQ(asked, 2);
  EXPECT_THAT(check.unconfirmed, ElementsAre(Field(&document::Regression::value, 80)));
}

TEST(Baseline, ASuspectThatStaysWorseFailsWithItsBestReading) {
  int asked = 0;
  const document::BaselineCheck check =
      measured_again_as({read_rate(82), Finding::withheld(Cause::kDisturbed, "busy"), read_rate(79)}, asked);
  EXPECT_EQ(asked, 3);
  EXPECT_THAT(check.regressions, ElementsAre(Field(&document::Regression::value, 82)));
}

TEST(Baseline, AWrongResultInARepeatFailsAtOnce) {
  int asked = 0;
  EXPECT_THAT(measured_again_as({Finding::withheld(Cause::kWrongResult, "7 for 8")}, asked).failures,
              testing::Contains(is_fault(Fault::kWrongResult)));
  EXPECT_EQ(asked, 1);
}

TEST(Baseline, FindingsLostToANeighbourAreMeasuredAgain) {
  const auto healthy_again = [](const ComparedDevice&, std::span<const std::string>, int) {
    return std::optional(healthy_h100().findings);
  };
  const ComparedDevice busy = after_losing(healthy_h100(), 2, Cause::kDisturbed);
  EXPECT_FALSE(held_against(busy, healthy_h100()).passed());
  EXPECT_TRUE(check_baseline({{healthy_h100()}}, {{{busy}}}, 0.05, healthy_again).passed());
}

TEST(Baseline, WhatTheHostMovesBetweenRunsIsNoAlarm) {
  for (const auto& [name, factor] : {std::pair{"transfer.to_device.pageable", 0.6},
                                     {"launch.latency", 1.25},
                                     {"op.i32.atomic_global.latency", 1.2}}) {
    ComparedDevice today = healthy_h100();
    today.findings.at(name).estimate = *today.findings.at(name).estimate * factor;
    EXPECT_TRUE(held_against(today, healthy_h100()).passed()) << name;
  }
  ComparedDevice smaller = invented_device("cpu", {{"tlb.l2.reach", 0}});
  ComparedDevice larger = smaller;
  smaller.findings["tlb.l2.reach"].estimate = {4, 4, 6};
  larger.findings["tlb.l2.reach"].estimate = {8, 5, 12};
  EXPECT_TRUE(held_against(smaller, larger).passed());
}

TEST(Baseline, NothingCheckedIsNoPass) {
  const ComparedDevice today = invented_device("gpu", {{"clock", 1}});
  EXPECT_FALSE(held_against(today, invented_device("gpu", {{"memory.read", 1}})).passed());
  EXPECT_FALSE(held_against(today, invented_device("cpu", {{"clock", 1}})).passed());
}

// What is a rate or a latency is told here by its unit, and not by the vocabulary that the check uses.
TEST(Baseline, HalvingAnyRateOrDoublingAnyLatencyFails) {
  for (const ComparedDevice& healthy : {healthy_h100(), healthy_cpu()}) {
    EXPECT_TRUE(held_against(healthy, healthy).passed());
    int tried = 0;
    for (const auto& [name, finding] : healthy.findings) {
      const bool is_rate = finding.unit.ends_with("/s") || finding.unit.ends_with("/cycle") || finding.unit == "Hz";
      const bool is_latency = finding.unit == "cycles" || finding.unit == "s";
      if (!finding.estimate || finding.estimate->value <= 0 || (!is_rate && !is_latency)) continue;
      ComparedDevice damaged = healthy;
      damaged.findings[name].estimate = *finding.estimate * (is_rate ? 0.5 : 2);
      EXPECT_THAT(held_against(damaged, healthy).regressions, ElementsAre(Field(&document::Regression::finding, name)))
          << encode(finding);
      ++tried;
    }
    EXPECT_GT(tried, 80);
  }
}

TEST(Baseline, TheDriversFiguresAloneAreNoPass) {
  const document::BaselineCheck check =
      held_against(after_losing(healthy_h100(), 1, Cause::kWrongResult), healthy_h100());
  EXPECT_EQ(check.checked, 0);
  EXPECT_THAT(check.failures, ElementsAre(is_fault(Fault::kWrongResult), is_fault(Fault::kLostFindings)));
  EXPECT_EQ(check.failures.front().source, healthy_h100().source);
}

TEST(Baseline, OneWrongResultOrCrashFails) {
  const auto failures = [](Cause cause) {
    return held_against(after_losing(healthy_h100(), 1000, cause), healthy_h100()).failures;
  };
  EXPECT_THAT(failures(Cause::kWrongResult), ElementsAre(is_fault(Fault::kWrongResult)));
  EXPECT_THAT(failures(Cause::kCrashed), ElementsAre(is_fault(Fault::kCrashed)));
  EXPECT_THAT(failures(Cause::kDisturbed), ElementsAre());
  const ComparedDevice broken = after_losing(healthy_h100(), 1000, Cause::kWrongResult);
  EXPECT_FALSE(held_against(broken, broken).passed());
}

TEST(Baseline, LosingALargePartFailsWhateverTheCause) {
  for (const Cause cause : {Cause::kUnsupported, Cause::kDisturbed, Cause::kUnsettled, Cause::kInterrupted}) {
    EXPECT_TRUE(held_against(after_losing(healthy_h100(), 10, cause), healthy_h100()).passed());
    EXPECT_THAT(held_against(after_losing(healthy_h100(), 3, cause), healthy_h100()).failures,
                ElementsAre(is_fault(Fault::kLostFindings)));
  }
}

TEST(Baseline, LosingTheRatesAloneFails) {
  ComparedDevice busy = healthy_h100();
  for (auto& [name, finding] : busy.findings) {
    if (is_measured(finding) && finding.unit.ends_with("/s")) finding = Finding::withheld(Cause::kDisturbed, "busy");
  }
  EXPECT_THAT(held_against(busy, healthy_h100()).failures, ElementsAre(is_fault(Fault::kLostFindings)));
}

// As on a GPU that has no cycle counter. Version 0.1.0 called these measured.
ComparedDevice with_modelled_cycles(ComparedDevice device) {
  for (auto& [name, finding] : device.findings) {
    if (name.starts_with("op.")) finding.origin = Origin::kModelled;
  }
  return device;
}

TEST(Baseline, AFindingThatIsNowCalledModelledIsNotLost) {
  EXPECT_THAT(held_against(with_modelled_cycles(healthy_h100()), healthy_h100()).failures, ElementsAre());
}

TEST(Baseline, LosingTheModelledFindingsFails) {
  const ComparedDevice healthy = with_modelled_cycles(healthy_h100());
  ComparedDevice broken = healthy;
  std::erase_if(broken.findings, [](const auto& entry) { return entry.second.origin == Origin::kModelled; });
  EXPECT_THAT(held_against(broken, healthy).failures, ElementsAre(is_fault(Fault::kLostFindings)));
  EXPECT_THAT(check_fleet(std::vector{healthy, healthy, healthy, broken}).failures,
              ElementsAre(is_fault(Fault::kLostFindings)));
}

TEST(Fleet, ALossThatAllNodesShareIsNamed) {
  const auto failures = [](int step, Cause cause) {
    return check_fleet(std::vector(3, after_losing(healthy_h100(), step, cause))).failures.size();
  };
  EXPECT_EQ(failures(2, Cause::kDisturbed), 3U);
  EXPECT_EQ(failures(2, Cause::kInterrupted), 3U);
  EXPECT_EQ(failures(1, Cause::kUnsettled), 3U);
  EXPECT_EQ(failures(10, Cause::kDisturbed), 0U);
  EXPECT_EQ(failures(2, Cause::kUnsupported), 0U);
}

std::vector<ComparedDevice> nodes_with_two_gpus(int nodes) {
  std::vector<ComparedDevice> devices;
  for (int node = 0; node < nodes; ++node) {
    for (const char* id : {"cuda:0", "cuda:1"}) {
      devices.push_back(healthy_h100());
      devices.back().source = std::to_string(node);
      devices.back().id = id;
    }
  }
  return devices;
}

TEST(Fleet, NamesTheNodeThatLostItsFindings) {
  std::vector<ComparedDevice> devices = nodes_with_two_gpus(4);
  EXPECT_THAT(check_fleet(devices).failures, ElementsAre());
  devices[5] = after_losing(devices[5], 2, Cause::kUnsettled);
  const FleetCheck check = check_fleet(devices);
  EXPECT_THAT(check.failures, ElementsAre(is_fault(Fault::kLostFindings)));
  ASSERT_EQ(check.fleet.outliers.size(), 1U);
  EXPECT_EQ(check.fleet.outliers[0].source, "2");
  EXPECT_EQ(check.fleet.outliers[0].device, "cuda:1");
}

TEST(Fleet, ANodeWhoseDevicesAreAllSlowIsOneOutlier) {
  std::vector<ComparedDevice> devices = nodes_with_two_gpus(16);
  for (ComparedDevice& device : std::span(devices).first(8)) {
    device.source = "slow";
    auto& read = device.findings.at("memory.read").estimate;
    read = *read / 2;
  }
  EXPECT_THAT(check_fleet(devices).fleet.outliers,
              testing::AllOf(testing::SizeIs(8), testing::Each(Field(&document::Outlier::source, "slow"))));
}

TEST(Baseline, SaysWhichRatesItCannotVouchFor) {
  ComparedDevice disturbed = healthy_h100();
  disturbed.findings["memory.read"] = Finding::withheld(Cause::kDisturbed, "some words");
  EXPECT_THAT(held_against(healthy_h100(), disturbed).not_in_baseline, ElementsAre("memory.read"));
}

TEST(Fleet, NamesTheNodeThatLostACardButNotOneThatHasAnother) {
  std::vector<ComparedDevice> devices = nodes_with_two_gpus(4);
  devices.back().name = "another card";
  EXPECT_THAT(check_fleet(devices).failures, ElementsAre());
  devices.pop_back();
  EXPECT_THAT(check_fleet(devices).failures,
              ElementsAre(testing::AllOf(is_fault(Fault::kMissingDevice), Field(&document::NodeFailure::source, "3"))));
}

}  // namespace
}  // namespace sonde::model
