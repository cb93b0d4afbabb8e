// Constructed records stand in for what a test cannot have: hardware counters, the whole system, exact times.
#include "profile/sample/recorder.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <map>

#include "profile/sample/counters.h"

namespace sonde::profile {
namespace {

using RecordKind = os::PerfRecord::Kind;
using document::State;
using testing::HasSubstr;

constexpr std::uint64_t kMillisecond = 1'000'000;
// Above any real one, so that nothing is read from /proc.
constexpr pid_t kMadeUpPid = 5'000'000;

class Recording {
 public:
  explicit Recording(Sampling sampling = Sampling::kUserTicks) : recorder_(profile, {0, kMillisecond, sampling}) {
    add({.kind = RecordKind::kExec, .name = "solver"}, 0);
    add({.kind = RecordKind::kMapping, .address = 0x1000, .name = "/absent/libone.so", .length = 0x1000}, 0);
    add({.kind = RecordKind::kMapping, .address = 0x2000, .name = "/absent/libtwo.so", .length = 0x1000}, 0);
  }

  void add(os::PerfRecord record, double milliseconds, pid_t tid = kMadeUpPid) {
    if (record.pid == 0) record.pid = kMadeUpPid;
    record.tid = tid;
    record.time = static_cast<std::uint64_t>(milliseconds * kMillisecond);
    recorder_.consume(record);
  }
  void fork(pid_t pid, pid_t tid, double milliseconds) {
    add({.kind = RecordKind::kFork, .pid = pid, .parent_pid = kMadeUpPid, .parent_tid = kMadeUpPid}, milliseconds, tid);
  }
  void finish(double milliseconds, double stolen_share = 0, std::optional<os::ChildExit> exit = {}) {
    profile.wall_seconds = milliseconds / 1000;
    recorder_.finish(
        {static_cast<std::uint64_t>(milliseconds * kMillisecond), false, milliseconds / 1000, stolen_share, exit});
  }
  // CPU time, by "process module".
  std::map<std::string, double> milliseconds() const {
    std::map<std::string, double> sums;
    for (const Weight& weight : profile.weights) {
      if (weight.state != State::kUser && weight.state != State::kKernel) continue;
      const std::string& module = profile.modules[profile.frames[weight.frame].module].name();
      sums[profile.tasks[weight.task].process + " " + (weight.state == State::kKernel ? "[kernel]" : module)] +=
          weight.seconds;
    }
    for (auto& [where, time] : sums) time = std::round(time * 1e6) / 1000;
    return sums;
  }
  double total_milliseconds(pid_t tid, State state, double Weight::* field = &Weight::seconds) const {
    double sum = 0;
    for (const Weight& weight : profile.weights) {
      if (profile.tasks[weight.task].tid == tid && weight.state == state) sum += weight.*field;
    }
    return std::round(sum * 1e6) / 1000;
  }

  Profile profile;

 private:
  Recorder recorder_;
};

using Milliseconds = std::map<std::string, double>;

TEST(Recorder, GivesTicksWithoutASampleToTheKernel) {
  Recording recording;
  for (int tick = 1; tick <= 6; ++tick) recording.add({.address = 0x1100}, tick);
  recording.add({.kind = RecordKind::kSwitchOut}, 10);
  recording.finish(50);
  EXPECT_EQ(recording.milliseconds(), (Milliseconds{{"solver libone.so", 6}, {"solver [kernel]", 4}}));
}

TEST(Recorder, CountsAThreadThatEndsBeforeItsFirstTick) {
  Recording recording;
  recording.add({.kind = RecordKind::kFork, .parent_pid = kMadeUpPid, .parent_tid = kMadeUpPid}, 0, kMadeUpPid + 1);
  recording.add({.kind = RecordKind::kSwitchIn, .cpu = 1}, 0.25, kMadeUpPid + 1);
  recording.add({.kind = RecordKind::kExit, .cpu = 1}, 0.75, kMadeUpPid + 1);
  recording.add({.address = 0x1100}, 1);
  recording.finish(1.5);
  EXPECT_EQ(recording.milliseconds(), (Milliseconds{{"solver libone.so", 1.5}, {"solver [unsampled]", 0.5}}));
}

TEST(Recorder, AChildHasItsParentsMappingsUntilItExecs) {
  constexpr pid_t kChild = kMadeUpPid + 1;
  Recording recording;
  recording.add({.kind = RecordKind::kFork, .pid = kChild, .parent_pid = kMadeUpPid, .parent_tid = kMadeUpPid}, 0,
                kChild);
  recording.add({.kind = RecordKind::kSwitchOut}, 0);
  recording.add({.kind = RecordKind::kSwitchIn, .pid = kChild}, 0, kChild);
  recording.add({.pid = kChild, .address = 0x2100}, 1, kChild);
  recording.add({.kind = RecordKind::kExec, .pid = kChild, .name = "a_very_long_nam"}, 1, kChild);
  recording.add({.kind = RecordKind::kMapping,
                 .pid = kChild,
                 .address = 0x1000,
                 .name = "/absent/a_very_long_name",
                 .length = 0x1000},
                1, kChild);
  recording.add({.pid = kChild, .address = 0x1100}, 2, kChild);
  recording.add({.pid = kChild, .address = 0x2100}, 3, kChild);
  recording.finish(3);
  EXPECT_EQ(recording.milliseconds(),
            (Milliseconds{
                {"solver libtwo.so", 1}, {"a_very_long_name a_very_long_name", 1}, {"a_very_long_name [unknown]", 1}}));
}

TEST(Recorder, SetsLostTimeApart) {
  Recording recording;
  recording.add({.address = 0x1100}, 1);
  recording.add({.kind = RecordKind::kLost, .lost = 99}, 8);
  recording.add({.address = 0x1100}, 9);
  recording.add({.address = 0x1100}, 10);
  recording.finish(10);
  EXPECT_EQ(recording.profile.sampling->lost, 8U);
  EXPECT_EQ(recording.milliseconds().at("[lost] [unsampled]"), 8);
}

TEST(Recorder, DoesNotCallThrottledTimeTheKernels) {
  Recording recording;
  recording.add({.address = 0x1100}, 1);
  recording.add({.kind = RecordKind::kThrottled}, 1);
  recording.finish(5);
  EXPECT_THAT(recording.profile.warnings, testing::ElementsAre(HasSubstr("throttled")));
  EXPECT_EQ(recording.milliseconds(), (Milliseconds{{"solver libone.so", 1}, {"solver [unsampled]", 4}}));
}

TEST(Recorder, DoesNotCallStolenTimeTheKernels) {
  Recording recording;
  for (int tick = 1; tick <= 6; ++tick) recording.add({.address = 0x1100}, tick);
  recording.finish(10, 0.3);
  EXPECT_THAT(recording.profile.warnings, testing::ElementsAre(HasSubstr("hypervisor")));
  EXPECT_EQ(recording.milliseconds(),
            (Milliseconds{{"solver libone.so", 6}, {"solver [kernel]", 1}, {"solver [unsampled]", 3}}));
}

TEST(Recorder, TakesTheWholeSystemsSamplesAtOnePeriodEach) {
  Recording recording(Sampling::kSystemTicks);
  recording.add({.address = 0x1100}, 10);
  recording.add({.in_kernel = true}, 20);
  recording.add({.in_kernel = true}, 30);
  recording.finish(100);
  EXPECT_EQ(recording.milliseconds(), (Milliseconds{{"solver libone.so", 1}, {"solver [kernel]", 2}}));
}

TEST(Recorder, ShowsTheBusyCoresOverTime) {
  Recording recording;
  recording.add({.kind = RecordKind::kSwitchIn, .cpu = 1}, 500, kMadeUpPid + 1);
  recording.finish(1000);
  const SamplingFacts& facts = *recording.profile.sampling;
  EXPECT_NEAR(facts.step_seconds * static_cast<double>(facts.busy_cores.size()), 1, 0.01);
  EXPECT_EQ(facts.busy_cores.front(), 1);
  EXPECT_EQ(facts.busy_cores.back(), 2);
}

TEST(Recorder, DoesNotLetOneSampleStandForAThreadsKernelTime) {
  Recording recording;
  // Each short thread takes the timer along, and gets a sample that is not its due.
  for (int turn = 0; turn < 100; ++turn) {
    const pid_t worker = kMadeUpPid + 1 + turn;
    if (turn == 50) recording.add({.address = 0x2100}, turn + 0.1);
    recording.fork(kMadeUpPid, worker, turn + 0.5);
    recording.add({.kind = RecordKind::kPreempted}, turn + 0.5);
    recording.add({.kind = RecordKind::kSwitchIn}, turn + 0.5, worker);
    recording.add({.address = 0x1100}, turn + 0.7, worker);
    recording.add({.kind = RecordKind::kExit}, turn + 1, worker);
    recording.add({.kind = RecordKind::kSwitchIn}, turn + 1);
  }
  recording.finish(100);
  EXPECT_LE(recording.milliseconds().at("solver libtwo.so"), 2);
  EXPECT_GT(recording.milliseconds().at("solver [kernel]"), 40);
  EXPECT_EQ(recording.total_milliseconds(kMadeUpPid, State::kRunnable), 50);
}

TEST(Recorder, KeepsTheCpuTimeThatOnlyTheExitShows) {
  Recording recording;
  for (int tick = 1; tick <= 10; ++tick) recording.add({.address = 0x1100}, tick);
  recording.add({.kind = RecordKind::kExit}, 10);
  recording.finish(30, 0, os::ChildExit{.cpu_seconds = 0.03});
  EXPECT_EQ(recording.milliseconds(), (Milliseconds{{"solver libone.so", 10}, {"solver [unsampled]", 20}}));
}

TEST(Recorder, DoesNotCallTheLaunchOfAShortCommandAWait) {
  Recording recording;
  recording.add({.kind = RecordKind::kExit}, 0.5);
  recording.finish(2);
  EXPECT_EQ(recording.total_milliseconds(kMadeUpPid, State::kOther), 0);
  EXPECT_EQ(recording.total_milliseconds(kMadeUpPid, State::kUser, &Weight::wall_seconds), 2);
}

TEST(Recorder, GivesWallTimeToTheThreadThatTheRunWaitsFor) {
  constexpr pid_t kWorker = kMadeUpPid + 1;
  constexpr pid_t kIdle = kMadeUpPid + 2;
  Recording recording(Sampling::kAllTicks);
  for (const pid_t tid : {kIdle, kWorker}) {
    recording.fork(kMadeUpPid, tid, 0);
    recording.add({.kind = RecordKind::kSwitchIn, .cpu = 1}, 0, tid);
    if (tid == kIdle) recording.add({.kind = RecordKind::kSwitchOut, .cpu = 1}, 0, tid);
  }
  // Both work for 4 ms, then the worker alone for 6, then nobody for 5.
  for (int tick = 1; tick <= 10; ++tick) {
    if (tick <= 4) recording.add({.address = 0x1100}, tick);
    recording.add({.cpu = 1, .address = 0x2100}, tick, kWorker);
    if (tick == 4) recording.add({.kind = RecordKind::kSwitchOut}, tick);
  }
  recording.add({.kind = RecordKind::kSwitchOut, .cpu = 1}, 10, kWorker);
  recording.finish(15);
  EXPECT_EQ(recording.total_milliseconds(kMadeUpPid, State::kUser, &Weight::wall_seconds), 4);
  EXPECT_EQ(recording.total_milliseconds(kWorker, State::kUser, &Weight::wall_seconds), 6);
  EXPECT_EQ(recording.total_milliseconds(kMadeUpPid, State::kOther, &Weight::wall_seconds), 5);
  EXPECT_EQ(recording.total_milliseconds(kIdle, State::kOther, &Weight::wall_seconds), 0);
  EXPECT_EQ(recording.total_milliseconds(kIdle, State::kOther), 15);
}

TEST(Recorder, SumsThreadsByNameOnceThousandsHaveEndedButNotOneThatMatters) {
  constexpr int kThreads = 20'000;
  Recording recording;
  recording.add({.kind = RecordKind::kSwitchOut}, 0);
  for (int index = 1; index <= kThreads; ++index) {
    recording.fork(kMadeUpPid, kMadeUpPid + index, index);
    recording.add({.kind = RecordKind::kSwitchIn}, index, kMadeUpPid + index);
    for (int tick = 1; index == kThreads && tick <= 100; ++tick) {
      recording.add({.address = 0x1100}, index + tick, kMadeUpPid + index);
    }
    if (index < kThreads) recording.add({.kind = RecordKind::kExit}, index + 0.5, kMadeUpPid + index);
  }
  recording.finish(kThreads + 100);
  EXPECT_LT(recording.profile.tasks.size(), 5000U);
  std::size_t threads = 0;
  for (const Task& task : recording.profile.tasks) threads += task.threads;
  EXPECT_EQ(threads, kThreads + 1U);
  double cpu = 0;
  for (const auto& [where, time] : recording.milliseconds()) cpu += time;
  EXPECT_NEAR(cpu, (kThreads - 1) * 0.5 + 100, 0.01);
  EXPECT_GT(recording.total_milliseconds(kMadeUpPid + kThreads, State::kUser), 70);
}

TEST(WaitMemory, GivesUnseenWaitsTheKindOfAGlimpseLessTheirDelays) {
  constexpr FrameId kNoStack = 0;
  constexpr FrameId kGlimpsed = 1;
  Profile profile;
  Ledger ledger(profile);
  WaitMemory waits;
  for (int count = 0; count < 100; ++count) waits.book(ledger, 0, {0, 100e-6}, 100e-6, std::nullopt);
  waits.book(ledger, 0, {0, 0.004}, 0.004, std::nullopt);
  waits.glimpse(150e-6, {kGlimpsed, State::kIo});
  waits.book_as_runnable(ledger, 0, 0.005, kNoStack);
  waits.close(ledger, 0, kNoStack);
  EXPECT_NEAR(profile.weights.at(ledger.find(0, kGlimpsed, State::kIo)).wall_seconds, 0.009, 1e-9);
  EXPECT_NEAR(profile.weights.at(ledger.find(0, kNoStack, State::kRunnable)).seconds, 0.005, 1e-9);
  EXPECT_EQ(ledger.find(0, kNoStack, State::kOther), kNone);
}

TEST(WaitMemory, DoesNotVouchForASiteThatWasSeenLongAgo) {
  Profile profile;
  Ledger ledger(profile);
  WaitMemory waits;
  EXPECT_FALSE(waits.has_fresh_site({0, 0.001}));
  waits.book(ledger, 0, {1, 1.001}, 0.001, WaitSite{1, State::kIo});
  EXPECT_TRUE(waits.has_fresh_site({1.01, 1.011}));
  EXPECT_FALSE(waits.has_fresh_site({1.01, 1.0101}));
  waits.book(ledger, 0, {3, 3.001}, 0.001, std::nullopt);
  EXPECT_FALSE(waits.has_fresh_site({3, 3.001}));
}

TEST(WaitMemory, CallsUnseenWaitsIoOnlyIfMajorFaultsExplainThem) {
  for (const auto& [faults, kind] : {std::pair{90, State::kIo}, {10, State::kOther}}) {
    Profile profile;
    Ledger ledger(profile);
    WaitMemory waits;
    for (int count = 0; count < 100; ++count) waits.book(ledger, 0, {0, 20e-6}, 0, std::nullopt);
    waits.note_major_faults(faults);
    waits.close(ledger, 0, 0);
    EXPECT_EQ(profile.weights.at(0).state, kind);
  }
}

TEST(Ledger, GrowsSlowlyOnceCrowdedAndKeepsItsShares) {
  // Each sample is at a new place.
  constexpr FrameId kSamples = 1'000'000;
  Profile profile;
  Ledger ledger(profile);
  double scattered = 0;
  for (FrameId frame = 0; frame < kSamples; ++frame) {
    const double times = ledger.admit();
    if (times > 0) ledger.weight(0, frame, State::kUser);
    scattered += times;
  }
  EXPECT_LT(profile.weights.size(), 400'000U);
  EXPECT_NEAR(scattered / kSamples, 1, 0.02);
}

TEST(Timeline, StaysSmallAndKeepsEachTasksTimeInEachStep) {
  std::vector<Weight> weights;
  weights.reserve(1000);
  for (FrameId frame = 0; frame < 1000; ++frame) weights.push_back({frame % 2, frame});
  TimelineBuilder builder(weights, 2000);
  // The first task runs for all 20 seconds, and the second for the last 10.
  for (int tick = 0; tick < 20'000; ++tick) {
    for (int task = 0; task < (tick < 10'000 ? 1 : 2); ++task) {
      const WeightId id = tick * 14 % 1000 + task;
      weights[id].seconds += 0.001;
      builder.add(id, tick * 0.001, (tick + 1) * 0.001, 0.001);
    }
  }
  const Timeline timeline = builder.finish({{}, {}});
  EXPECT_LE(timeline.slices.size(), 2000U);
  std::map<std::pair<std::uint32_t, TaskId>, double> busy;
  for (const document::Slice& slice : timeline.slices) busy[{slice.step, weights[slice.weight].task}] += slice.seconds;
  for (const auto& [where, seconds] : busy) {
    const double start = where.first * timeline.step_seconds;
    const double expected = std::min(start + timeline.step_seconds, 20.0) - std::max(start, 10.0 * where.second);
    EXPECT_NEAR(seconds, expected, 1e-4) << start;
  }
}

TEST(HardwareCounters, AreDividedByTheirSamplesAndScaledWhenMultiplexed) {
  Recording recording;
  for (std::size_t counter = 0; counter < 4; ++counter) {
    for (const std::uint64_t address : {0x1100, 0x1100, 0x1100, 0x2100}) {
      recording.add({.address = address, .counter = counter}, 1);
    }
  }
  recording.add({.address = 0x1100}, 1);
  recording.finish(1);
  Profile& profile = recording.profile;
  weigh_counter(profile, {"cycles", "CYCLES", {{}, 1000}}, {4000, 2}, 2);
  weigh_counter(profile, {"instructions", "INSTRUCTIONS", {{}, 1000}}, {4000, 1}, 2);
  // Most of these were in threads too short to leave a sample.
  weigh_counter(profile, {"x87_uops", "X87", {{}, 1000}}, {9000, 2}, 2);
  weigh_counter(profile, {"sse_avx_flops", "FLOPS", {{}, 1000}}, {5, 0.01}, 2);

  std::vector<std::pair<double, double>> weighed;
  weighed.reserve(profile.counters.size());
  for (const Counter& counter : profile.counters)
    weighed.emplace_back(counter.events_per_sample, counter.unsampled_events);
  EXPECT_EQ(weighed, (decltype(weighed){{1000, 0}, {2000, 0}, {1000, 5000}, {0, 0}}));
  EXPECT_EQ(profile.tasks[0].counter_samples[0].entries()[0].count, 3U);
  EXPECT_THAT(profile.sources["instructions"], HasSubstr("scaled from 50.0%"));
  EXPECT_THAT(profile.warnings, testing::ElementsAre(HasSubstr("sse_avx_flops is left out")));
}

TEST(HardwareCounters, HaveRawCodesForNewProcessorsButOnlyGenericOnesForEfficientCores) {
  CounterAccess access{[](const std::string& name) -> std::optional<os::EventCode> {
                         if (name == "PERF_COUNT_HW_INSTRUCTIONS") return os::EventCode{.config = 10};
                         return name == "r30c7" ? std::optional(os::EventCode{.config = 8}) : std::nullopt;
                       },
                       [](const os::EventCode& code, x86::KnownLoop loop) {
                         return code.config == 8 && loop != x86::KnownLoop::k256 ? 0 : static_cast<double>(code.config);
                       },
                       true};
  std::vector<std::string> warnings;
  EXPECT_EQ(choose_counters(access, warnings).back().column, "fp_256_operations");
  EXPECT_THAT(warnings, testing::IsEmpty());
  access.uses_efficient_cores = true;
  EXPECT_EQ(choose_counters(access, warnings).back().column, "instructions");
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("taskset")));
}

TEST(HardwareCounters, AreUsedOnlyIfTheyCountAKnownLoopRight) {
  // Events for each pass through the integer loop, and through any other.
  const std::map<std::string, std::pair<double, double>> machine = {
      {"PERF_COUNT_HW_CPU_CYCLES", {0, 0}},
      {"PERF_COUNT_HW_INSTRUCTIONS", {10.01, 10.01}},
      {"INST_RETIRED:X87", {0, 8}},
      {"UOPS_EXECUTED:X87", {9, 9}},
      {"FP_ARITH_INST_RETIRED:SCALAR_SINGLE:SCALAR_DOUBLE", {0, 16}}};
  const CounterAccess access{
      [&](const std::string& name) -> std::optional<os::EventCode> {
        if (!machine.contains(name)) return std::nullopt;
        return os::EventCode{.config = static_cast<std::uint64_t>(std::distance(machine.begin(), machine.find(name)))};
      },
      [&](const os::EventCode& code, x86::KnownLoop loop) {
        const auto& counts = std::next(machine.begin(), static_cast<std::ptrdiff_t>(code.config))->second;
        return loop == x86::KnownLoop::kInteger ? counts.first : counts.second;
      }};
  std::vector<std::string> warnings;
  std::vector<std::string> columns;
  for (const ChosenCounter& counter : choose_counters(access, warnings)) columns.push_back(counter.column);
  EXPECT_THAT(columns, testing::ElementsAre("instructions", "x87_instructions"));
  EXPECT_THAT(warnings,
              testing::ElementsAre(HasSubstr("counted 0 for a loop of 8"), HasSubstr("integer instructions too"),
                                   HasSubstr("counted 16 for a loop of 8")));
}

RC_GTEST_PROP(AddressSpace, TheLatestMappingOfAnAddressWins,
              (const std::vector<std::pair<std::uint8_t, std::uint8_t>>& ranges)) {
  AddressSpace space;
  std::vector<std::uint64_t> owners(256);
  std::uint64_t number = 0;
  for (const auto& [one, other] : ranges) {
    const std::uint64_t start = std::min(one, other);
    const std::uint64_t end = std::max(one, other) + 1;
    space.map({.start = start, .end = end, .inode = ++number});
    std::fill_n(&owners[start], end - start, number);
  }
  for (std::uint64_t address = 0; address < owners.size(); ++address) {
    const Mapping* found = space.find(address);
    RC_ASSERT((found != nullptr ? found->inode : 0) == owners[address]);
  }
}

RC_GTEST_PROP(Histogram, CountsAsAMapDoes, (const std::vector<std::uint8_t>& ids)) {
  Histogram histogram;
  std::map<std::uint32_t, std::uint32_t> expected;
  for (const std::uint8_t id : ids) {
    histogram.add(id % 40);
    ++expected[id % 40];
  }
  RC_ASSERT(histogram.entries().size() == expected.size());
  for (const Histogram::Entry entry : histogram.entries()) RC_ASSERT(expected[entry.id] == entry.count);
}

}  // namespace
}  // namespace sonde::profile
