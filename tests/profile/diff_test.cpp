#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "core/error.h"
#include "document/compare.h"
#include "document/gpu_work.h"
#include "document/stored.h"
#include "invented_graph.h"
#include "model/profile_diff/function_match.h"
#include "model/profile_diff/gate.h"
#include "model/profile_diff/line_match.h"
#include "model/profile_diff/profile_diff.h"
#include "profile/narrowing.h"
#include "profile/run_collector.h"
#include "report/views.h"
#include "report/writers.h"

namespace sonde::test {
namespace {

using document::Metric;
using testing::HasSubstr;
using CostedStacks = std::vector<std::pair<std::vector<Call>, double>>;

// In instructions if it is `counted`, and else in seconds.
document::Profile profile_costing(const CostedStacks& stacks, bool counted = false) {
  document::Profile made{.mode = counted ? document::ProfileMode::kCount : document::ProfileMode::kSample};
  InventedGraph invented;
  made.wall_seconds = 0;
  for (const auto& [stack, cost] : stacks) {
    document::ProfileRow& row =
        made.rows.emplace_back(document::ProfileRow{.module = stack.back().module, .function = stack.back().function});
    if (counted) {
      invented.add(stack, {.instructions = static_cast<std::uint64_t>(cost)});
      row.counts = document::ExactCounts{.instructions = static_cast<std::uint64_t>(cost)};
    } else {
      invented.run(stack, cost);
      row.time = document::SampledTime{cost, static_cast<std::uint64_t>(1000 * cost)};
      *made.wall_seconds += cost;
    }
  }
  if (!counted) made.sampling = {.frequency = 1000, .stacks = true};
  made.graph = invented.graph();
  return made;
}

document::ProfileDiff gated_diff(document::Profile before, document::Profile after, double tolerance = 0.01) {
  std::vector<std::string> warnings;
  document::ProfileDiff diff = model::diff_profiles({"old", std::move(before)}, {"new", std::move(after)}, warnings);
  diff.gate = model::hold_to_tolerance(diff, tolerance);
  return diff;
}

std::vector<std::string> significant_names(const std::vector<document::Change>& changes) {
  std::vector<std::string> names;
  for (const document::Change& change : changes) {
    if (change.shift.significant) names.push_back(change.function);
  }
  return names;
}

TEST(ProfileDiff, NamesLoseWhatChangesFromBuildToBuild) {
  for (const char* name :
       {"f(int)", "f(int) [clone .isra.0]", "f(int) [clone .part.1] [clone .cold]", "_Z1fi.constprop.3"}) {
    EXPECT_EQ(model::stable_name(name), "f(int)") << name;
  }
  EXPECT_EQ(model::stable_name("solve._omp_fn.2"), "solve");
  EXPECT_EQ(model::stable_name("app::run::h0123456789abcdef"), "app::run");
  EXPECT_EQ(model::stable_name("main.func1"), "main.func1");
}

TEST(ProfileDiff, MatchesFunctionsAcrossBuildsAndListsTheOthers) {
  const document::ProfileDiff diff = gated_diff(
      profile_costing({{{{"step.isra.0", "app", "/a/x.c", 5}}, 5e8},
                       {{{"(anonymous namespace)::help(int)", "app", "/a/x.c", 9}}, 3e8},
                       {{{"size", "app", "/usr/include/vector", 7}}, 1e8},
                       {{{"app+0x100"}}, 1e8},
                       {{{"dropped", "app", "/a/x.c", 30}}, 2e7}},
                      true),
      profile_costing({{{{"step", "app", "/b/x.c", 5}}, 5e8},
                       {{{"step", "app", "/b/x.c", 6}, {"help", "app", "/b/x.c", 9, true}}, 3e8},
                       {{{"step", "app", "/b/x.c", 7}, {"size", "app", "/usr/include/vector", 7, true}}, 1e8},
                       {{{"app+0x140"}}, 1e8},
                       {{{"added", "app", "/b/x.c", 40}}, 5e7}},
                      true));
  ASSERT_THAT(significant_names(diff.main.functions), testing::ElementsAre("added", "dropped"));
  EXPECT_EQ(diff.main.functions[0].presence, document::Presence::kNew);
  EXPECT_EQ(diff.main.functions[1].presence, document::Presence::kGone);
  ASSERT_EQ(diff.gate->regressions.size(), 1U);
  EXPECT_NEAR(diff.gate->regressions[0].share, 3e7 / 1.02e9, 1e-9);
}

TEST(ProfileDiff, DoesNotBlameARenamedFunction) {
  const auto with = [](const char* name, double cost, double other) {
    return profile_costing({{{{name}}, cost}, {{{"other"}}, other}}, true);
  };
  const document::Profile before = with("longest", 5e8, 1e8);
  EXPECT_EQ(gated_diff(before, with("best", 5e8, 1.1e8)).gate->regressions.at(0).place->function, "other");
  const document::Change grown = *gated_diff(before, with("best", 5.2e8, 1.1e8)).gate->regressions.at(0).place;
  EXPECT_EQ(grown.function, "best");
  EXPECT_EQ(grown.shift.difference(), 2e7);
  const document::Compare compare{.profiles = gated_diff(before, with("best", 5e8, 1.0001e8))};
  const std::string comment = report::to_markdown({report::view(compare, {report::Medium::kMarkdown})});
  EXPECT_THAT(comment, HasSubstr("longest is gone and best is new"));
  EXPECT_THAT(comment, testing::Not(HasSubstr("largest change")));
}

TEST(ProfileDiff, SeesInliningWithoutDebugInformationByTheCallers) {
  const document::ProfileDiff diff =
      gated_diff(profile_costing({{{{"main"}}, 2}, {{{"main"}, {"leaf"}}, 6}, {{{"main"}, {"other"}}, 4}}),
                 profile_costing({{{{"main"}}, 8}, {{{"main"}, {"other"}}, 4}}));
  EXPECT_THAT(significant_names(diff.main.functions), testing::IsEmpty());
}

TEST(ProfileDiff, FollowsLinesByTheirTextOrElseByTheirCosts) {
  document::SourceFile before{
      "x.c", {{10, "int solve() {"}, {11, "  first_step();"}, {12, "  x++;"}, {13, "  last_step(1);"}}};
  document::SourceFile after{
      "x.c", {{20, "int solve() {"}, {21, "first_step();"}, {22, "check_all();"}, {23, "x++;"}, {24, "last_step(1);"}}};
  const model::FileVersions versions{
      {&before, &after}, {{{{11, 5}, {12, 40}, {13, 9}}, {{21, 5}, {22, 3}, {23, 40}, {24, 9}}}}, {{10, 20}}};
  for (const bool stale : {false, true}) {
    before.changed = stale;
    const model::LineNumbers moved = model::match_lines(versions);
    EXPECT_EQ(std::vector({moved.at(11), moved.at(12), moved.at(13)}), std::vector<std::uint32_t>({21, 23, 24}))
        << stale;
  }
}

TEST(ProfileDiff, OneRunEachSettlesSharesButNotTheMachinesSpeed) {
  const auto taking = [](double a, double b) { return profile_costing({{{{"a"}}, a}, {{{"b"}}, b}}); };
  const document::ProfileDiff slower_machine = gated_diff(taking(10, 30), taking(12, 36));
  EXPECT_THAT(significant_names(slower_machine.main.functions), testing::IsEmpty());
  EXPECT_TRUE(slower_machine.passed());
  const document::ProfileDiff slower_function = gated_diff(taking(10, 30), taking(13, 30));
  EXPECT_THAT(significant_names(slower_function.main.functions), testing::ElementsAre("a"));
  EXPECT_FALSE(slower_function.passed());
  EXPECT_TRUE(gated_diff(taking(10, 30), taking(20, 20)).passed());
  EXPECT_TRUE(gated_diff(taking(0.010, 0.030), taking(0.016, 0.030)).passed());
}

// Sampled runs of 30 lines on a machine whose speed wanders by a third and jumps by a tenth from run to run.
document::ProfileDiff diff_of_invented_turns(std::mt19937& random, double extra_seconds) {
  std::array<profile::RunCollector, 2> runs;
  for (int turn = 0; turn < 12; ++turn) {
    const double drift = std::uniform_real_distribution(1.0, 1.33)(random);
    for (const std::size_t side : {0, 1}) {
      const double slowness = drift * std::uniform_real_distribution(1.0, 1.1)(random);
      CostedStacks stacks;
      for (std::uint32_t line = 1; line <= 30; ++line) {
        const double seconds = slowness * (0.25 / line + (side == 1 && line == 7 ? extra_seconds : 0));
        stacks.push_back({{{"f" + std::to_string(line / 3), "app", "x.c", line}},
                          std::poisson_distribution(1000 * seconds)(random) / 1000.0});
      }
      runs[side].add(profile_costing(stacks));
    }
  }
  std::array both = {std::move(runs[0]).finish(), std::move(runs[1]).finish()};
  for (document::Profile& side : both) side.repeats->turns = "same";
  return gated_diff(std::move(both[0]), std::move(both[1]));
}

TEST(ProfileDiff, RunsInTurnsFindASmallLineAndRarelyCryWolf) {
  constexpr int kTries = 40;
  std::mt19937 random(1);
  int alarms = 0;
  int found = 0;
  int failed = 0;
  int covered = 0;
  for (int trial = 0; trial < kTries; ++trial) {
    const document::ProfileDiff equal = diff_of_invented_turns(random, 0);
    alarms += !equal.passed() || !significant_names(equal.main.lines).empty() ? 1 : 0;
    covered += equal.total(Metric::kCpuSeconds)->low <= 0 && equal.total(Metric::kCpuSeconds)->high >= 0 ? 1 : 0;
    const document::ProfileDiff worse = diff_of_invented_turns(random, 0.03);
    found += worse.main.lines[0].line == 7 && worse.main.lines[0].shift.significant ? 1 : 0;
    failed += worse.passed() ? 0 : 1;
  }
  EXPECT_LE(alarms, 2);
  EXPECT_GE(found, kTries - 2);
  EXPECT_GE(failed, kTries * 3 / 4);
  EXPECT_GE(covered, kTries - 5);
}

TEST(ProfileDiff, FailsForALongerWaitOrKernelAndNamesIt) {
  const auto with = [](double wait, double kernel) {
    document::Profile made = profile_costing({{{{"main", "app", "x.c", 3}}, 1}});
    InventedGraph invented;
    invented.run({{"main", "app", "x.c", 3}}, 1)
        .run({{"nap", "app", "x.c", 9}, {"usleep", "libc.so.6"}}, wait, document::State::kSleep);
    made.graph = invented.graph();
    made.wall_seconds = 1 + wait;
    made.gpu = std::make_shared<document::GpuWork>();
    made.gpu->kernels = {{.name = "gemm", .seconds = kernel}, {.name = "relu", .seconds = 0.1}};
    return made;
  };
  const document::ProfileDiff waits = gated_diff(with(0.1, 0.5), with(0.4, 0.5));
  ASSERT_EQ(waits.gate->regressions.size(), 1U);
  EXPECT_EQ(waits.gate->regressions[0].metric, Metric::kWallSeconds);
  EXPECT_EQ(waits.gate->regressions[0].place->line, 9U);
  const document::ProfileDiff kernels = gated_diff(with(0.1, 0.5), with(0.1, 0.6));
  ASSERT_EQ(kernels.gate->regressions.size(), 1U);
  EXPECT_EQ(kernels.gate->regressions[0].place->function, "gemm");
}

TEST(ProfileDiff, DoesNotBlameOneRunForABusyMachineOrAColdCache) {
  for (const document::State kind : {document::State::kRunnable, document::State::kIo, document::State::kOther}) {
    const document::Profile before = profile_costing({{{{"main"}}, 1}});
    document::Profile after = before;
    after.graph->weights.push_back({0, 0, kind, 3, 1, 0, 3});
    after.wall_seconds = 4;
    const document::ProfileDiff diff = gated_diff(before, after);
    EXPECT_TRUE(diff.passed());
    EXPECT_LE(diff.total(Metric::kWallSeconds)->low, 0);
  }
}

TEST(ProfileDiff, DoesNotBlameTurnsForWaitingLongerForACore) {
  const auto waiting = [](document::State kind, double seconds) {
    document::Profile made = profile_costing({{{{"main"}}, 1}});
    made.graph->weights.push_back({0, 0, kind, seconds, 1, 0, seconds});
    made.wall_seconds = 1 + seconds;
    profile::RunCollector runs;
    for (int run = 0; run < 6; ++run) runs.add(made);
    made = std::move(runs).finish();
    made.repeats->turns = "same";
    return made;
  };
  using enum document::State;
  EXPECT_TRUE(gated_diff(waiting(kRunnable, 0.5), waiting(kRunnable, 0.7)).passed());
  EXPECT_FALSE(gated_diff(waiting(kSleep, 0.5), waiting(kSleep, 0.7)).passed());
}

TEST(ProfileDiff, ALineThatTookItsNeighboursSamplesIsNoRegression) {
  document::ProfileDiff diff{.totals = {{Metric::kCpuSeconds, {100, 101.5, -2, 5, false}}}};
  diff.main.lines = {{{0, 3, 2, 4, true}, "pack"}, {{9, 7, -5, 1, false}, "pack"}};
  EXPECT_THAT(model::hold_to_tolerance(diff, 0.02).regressions, testing::IsEmpty());
  diff.main.lines[1].function = "other";
  EXPECT_THAT(model::hold_to_tolerance(diff, 0.02).regressions, testing::SizeIs(1));
}

TEST(ProfileDiff, NeverPassesWhatCannotBeCompared) {
  using enum document::Obstacle::Kind;
  const auto with_kernel = [](const char* kernel) {
    document::Profile made = profile_costing({{{{kernel, "libopenblas.so.0"}}, 1e9}}, true);
    made.cpu = "one model";
    return made;
  };
  const document::Profile good = with_kernel("dgemm_kernel_HASWELL");
  EXPECT_TRUE(gated_diff(good, good).passed());
  std::vector<document::Profile> bad(5, good);
  bad[static_cast<int>(kFailedRun)].exit_status = 3;
  bad[static_cast<int>(kIncomplete)].complete = false;
  bad[static_cast<int>(kNothingRan)] = profile_costing({}, true);
  bad[static_cast<int>(kOtherCpu)].cpu = "another";
  bad[static_cast<int>(kOtherKernels)] = with_kernel("dgemm_kernel_SKYLAKEX");
  for (std::size_t kind = 0; kind < bad.size(); ++kind) {
    for (const document::ProfileDiff& diff : {gated_diff(good, bad[kind]), gated_diff(bad[kind], good)}) {
      EXPECT_FALSE(diff.passed());
      ASSERT_EQ(diff.obstacles.size(), 1U) << kind;
      EXPECT_EQ(static_cast<std::size_t>(diff.obstacles[0].kind), kind);
    }
  }
  EXPECT_THROW(gated_diff(good, profile_costing({{{{"main"}}, 1}})), Error);
}

// `work` in the first thread, and `wait` in another one, with a pause in every `per_pause` instructions.
document::Profile profile_with_worker(double work, double wait, double per_pause) {
  document::Profile made = profile_costing({{{{"work"}}, work}, {{{"barrier", "libgomp.so.1"}}, wait}}, true);
  made.rows[1].tid = 1;
  made.rows[1].counts->mnemonics = {{"pause", static_cast<std::uint64_t>(wait / per_pause)}};
  return made;
}

TEST(ProfileDiff, CountsLeaveOutSpinning) {
  const document::ProfileDiff equal = gated_diff(profile_with_worker(1e8, 4e7, 7), profile_with_worker(1e8, 6e8, 7));
  EXPECT_TRUE(equal.passed());
  EXPECT_EQ(equal.total(Metric::kInstructions)->after, 1e8);
  EXPECT_THAT(significant_names(equal.main.functions), testing::IsEmpty());
  const document::ProfileDiff worse =
      gated_diff(profile_with_worker(1e8, 6e8, 7), profile_with_worker(1.002e8, 4e7, 7), 0.001);
  ASSERT_EQ(worse.gate->regressions.size(), 1U);
  EXPECT_EQ(worse.gate->regressions[0].place->function, "work");
}

TEST(ProfileDiff, OneCountOfThreadsSettlesOnlyLargerChanges) {
  constexpr double kNever = 1e12;
  const document::Profile before = profile_with_worker(1e8, 9e7, kNever);
  EXPECT_TRUE(gated_diff(before, profile_with_worker(1e8, 9.05e7, kNever), 0.001).passed());
  EXPECT_FALSE(gated_diff(before, profile_with_worker(1e8, 9.5e7, kNever), 0.001).passed());
  // A contended lock, inlined among the work.
  EXPECT_TRUE(gated_diff(before, profile_with_worker(1e8, 9.5e7, 100), 0.001).passed());
}

TEST(ProfileDiff, NarrowsEveryRunOfASavedProfile) {
  const auto repeated = [](double start_up) {
    profile::RunCollector runs;
    for (const double solve : {1.0, 3.0, 2.0}) {
      runs.add(profile_costing({{{{"main"}, {"load"}}, start_up}, {{{"main"}, {"solve"}, {"dot"}}, solve}}));
    }
    auto made = document::parse_as<document::Profile>(text_of(std::move(runs).finish()), "saved");
    profile::narrow_to("solve", made, "saved");
    return made;
  };
  const document::Profile before = repeated(1);
  EXPECT_EQ(before.repeats->shown, 2U);
  ASSERT_EQ(before.rows.size(), 1U);
  EXPECT_DOUBLE_EQ(before.rows[0].seconds(), 2);
  const document::ProfileDiff diff = gated_diff(before, repeated(9));
  EXPECT_DOUBLE_EQ(diff.total(Metric::kWallSeconds)->after, 2);
  EXPECT_TRUE(diff.passed());
}

TEST(ProfileDiff, ComparesNoLoopsWhereTheSecondSearchFailed) {
  document::Profile before = profile_costing({{{{"main", "app", "x.c", 3}}, 9}});
  before.loop_search = document::LoopSearch{};
  document::Profile after = before;
  before.loops = {{.function = "main", .seconds = 9}};
  EXPECT_EQ(gated_diff(before, after).loops.size(), 1);
  after.loop_search->reason = "ptrace is denied";
  EXPECT_TRUE(gated_diff(before, after).loops.empty());
}

TEST(ProfilePage, GivesALoopsGainInCpuTimeWhereTheProgramWaits) {
  const auto page_with = [](double sleep) {
    document::Profile made = profile_costing({{{{"main", "app", "x.c", 3}}, 1}});
    document::Weight wait = made.graph->weights.at(0);
    wait = {.frame = wait.frame, .state = document::State::kSleep, .seconds = sleep, .wall_seconds = sleep};
    made.graph->weights.push_back(wait);
    *made.wall_seconds += sleep;
    made.loop_search = document::LoopSearch{};
    document::Loop& loop = made.loops.emplace_back(document::Loop{.function = "main", .seconds = 1});
    loop.limit = document::LoopLimit::kLatency;
    loop.gain = loop.program_gain = Finding::modelled({3, 2, 4}, "");
    return report::to_markdown({report::view(made, {report::Medium::kMarkdown})});
  };
  for (const char* words : {"4.0 times as fast in CPU time only", "program 2.0 to 4.0 in CPU time only", "CPU gain"}) {
    EXPECT_THAT(page_with(6), HasSubstr(words));
    EXPECT_THAT(page_with(0.01), testing::Not(HasSubstr(words)));
  }
}

TEST(ProfileDiff, ThePageKeepsNamesAsTextAndSurvivesSaving) {
  const auto with = [](double cost) {
    document::Profile made = profile_costing(
        {{{{"main", "app", "x.c", 2}, {"<b>|evil", "app", "x.c", 5}}, cost}, {{{"main", "app", "x.c", 3}}, 9}});
    made.graph->files[0].lines[5] = "if (a </script> b)";
    return made;
  };
  const document::Compare compare{.profiles = gated_diff(with(1), with(3))};
  const auto read = document::parse_as<document::Compare>(text_of(compare), "saved");
  EXPECT_EQ(text_of(read), text_of(compare));
  const std::string html = report::to_html({report::view(read, {report::Medium::kHtml})});
  EXPECT_THAT(html, testing::ContainsRegex("class=\"grew\"[^>]*--start:0.000000;--width:0.250000[^>]*>&lt;b&gt;"));
  EXPECT_THAT(html, HasSubstr("if (a &lt;/script&gt; b)"));
  EXPECT_THAT(report::to_markdown({report::view(read, {report::Medium::kMarkdown})}),
              HasSubstr("x.c:5 in \\<b\\>\\|evil"));
}

}  // namespace
}  // namespace sonde::test
