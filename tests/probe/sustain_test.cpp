#include "probe/sustain.h"

#include <gmock/gmock.h>

#include <thread>

#include "probe/selection.h"

namespace sonde::probe {
namespace {

using testing::HasSubstr;

Experiment toy_load() { return sustained_experiment({"sustained.f32", "peak.f32", ""}); }

// Ten seconds in which the rate falls from 100 to 80 GFLOP/s, and then stays or goes on falling.
Sweep falling_load(double later_fall_per_second) {
  Sweep sweep{.context = {{"seconds", 10}}};
  for (int tenth = 1; tenth <= 100; ++tenth) {
    const double time = tenth / 10.0;
    sweep.curve("rate", "FLOP/s").add(time, time < 4 ? 100e9 : 80e9 - later_fall_per_second * time);
    sweep.curve("power", "W").add(time, time < 4 ? 50 : 40);
    sweep.curve("throttled", "").add(time, time < 4 ? 0 : 1);
    sweep.curve("throttled by heat", "").add(time, time < 4 ? 0 : 1);
    sweep.curve("throttled by the power limit", "").add(time, time < 1 ? 1 : 0);
  }
  return sweep;
}

TEST(Sustain, FindingsAreOfTheSettledHalf) {
  const Findings findings = toy_load().findings_from(falling_load(0));
  EXPECT_NEAR(value_of(findings, "sustained.f32").value(), 80e9, 1);
  EXPECT_THAT(findings.at("sustained.f32").note, testing::Not(HasSubstr("falling")));
  EXPECT_NEAR(value_of(findings, "sustained.f32.energy").value(), 0.5e-9, 1e-15);
  EXPECT_EQ(findings.at("sustained.f32.energy").unit, "J/FLOP");
  EXPECT_EQ(findings.at("sustained.f32.power").origin, Origin::kReported);
  EXPECT_EQ(findings.at("sustained.f32.throttled").note, "throttled by heat for 100.0% of the time");
  EXPECT_EQ(value_of(findings, "sustained.f32.duration"), 10);
  EXPECT_FALSE(findings.contains("sustained.f32.temperature"));
}

TEST(Sustain, ARateThatHasNotSettledSaysSo) {
  EXPECT_THAT(toy_load().findings_from(falling_load(1e9)).at("sustained.f32").note, HasSubstr("still falling"));
}

TEST(Sustain, AStallCountsForAsLongAsItLasted) {
  Sweep sweep = falling_load(0);
  // From 6 s to 8.5 s, one window does a tenth of a second's work.
  std::erase_if(sweep.series.front().points, [](const Point& point) { return point.x > 6.01 && point.x < 8.51; });
  sweep.series.front().add(8.5, 80e9 / 25);
  EXPECT_NEAR(value_of(toy_load().findings_from(sweep), "sustained.f32").value(), 80e9 * 2.6 / 5, 1e6);
}

TEST(Sustain, SensorsAreReadMeanwhile) {
  const auto lap = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return Lap{.work = 1};
  };
  const Sweep sweep = hold_load(0.3, "FLOP/s", lap, [] { return SensorReading{7, std::nullopt, {{"heat"}}}; });
  EXPECT_GE(sweep.find("rate")->points.back().x, 0.3);
  EXPECT_THAT(sweep.find("power")->points.at(0).samples, testing::ElementsAre(7));
  EXPECT_THAT(sweep.find("throttled by heat")->points.at(0).samples, testing::ElementsAre(1));
  EXPECT_EQ(sweep.find("temperature"), nullptr);
}

TEST(Sustain, ALaterFailureDoesNotHideAWrongResult) {
  int laps = 0;
  const auto lap = [&] {
    if (++laps == 2) throw Unmeasurable(Cause::kDisturbed, "another process came");
    return Lap{.work = 1, .wrong = {"CPU 3"}};
  };
  EXPECT_THAT([&] { hold_load(100, "FLOP/s", lap); }, testing::ThrowsMessage<Unmeasurable>(HasSubstr("from CPU 3")));
}

TEST(Sustain, ALoadRunsOnlyWhenSecondsAreGivenAndIsAlsoChosenByItsBurst) {
  const auto runs = [](const std::vector<std::string>& only, double seconds) {
    return !plan_steps({toy_load()}, only, seconds).empty();
  };
  EXPECT_FALSE(runs({}, 0));
  EXPECT_FALSE(runs({"peak"}, 0));
  EXPECT_FALSE(runs({"memory"}, 5));
  EXPECT_TRUE(runs({}, 5));
  EXPECT_TRUE(runs({"peak"}, 5));
  EXPECT_TRUE(runs({"*.power"}, 5));
}

}  // namespace
}  // namespace sonde::probe
