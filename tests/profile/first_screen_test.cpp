// What the terminal says of invented call graphs.
#include <gmock/gmock.h>

#include "document/profile.h"
#include "model/sampled_share.h"
#include "profile/invented_graph.h"
#include "report/views.h"
#include "report/writers.h"

namespace sonde::test {
namespace {

using document::State;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string first_screen(InventedGraph& invented, bool details = false,
                         const std::vector<document::ModuleFile>& modules = {}) {
  document::Profile profile{.wall_seconds = 0,
                            .sampling = {{.frequency = 1000, .stacks = true}},
                            .modules = modules,
                            .graph = invented.graph()};
  for (const document::Weight& weight : profile.graph->weights) {
    *profile.wall_seconds += weight.wall_seconds;
    if (!uses_cpu(weight.state)) continue;
    const document::Function& function = profile.graph->functions[profile.graph->frames[weight.frame].function];
    profile.rows.push_back(
        {{},
         100,
         profile.graph->tasks[weight.task].tid,
         "app",
         "app",
         function.module,
         function.name,
         document::SampledTime{weight.seconds, weight.samples, {}, is_wait(weight.state) ? weight.seconds : 0}});
  }
  return report::to_terminal({report::view(profile, {.details = details})}, {.details = details});
}

Call own_call(const std::string& function, std::uint32_t line) { return {function, "app", "/src/app.c", line}; }

TEST(FirstScreen, IsNotDrownedByAnIdlePool) {
  InventedGraph invented;
  invented.run({own_call("main", 1), own_call("load", 2), {"read", "libc.so.6"}}, 1, State::kIo)
      .run({own_call("main", 3)}, 1);
  for (document::TaskId task = 1; task <= 200; ++task) {
    invented.add({own_call("worker", 9), {"pthread_cond_wait", "libc.so.6"}}, {task, 0, State::kLock, 2, 1});
  }
  const std::string text = first_screen(invented);
  EXPECT_THAT(
      text,
      HasSubstr("waits for 50% of its run, for I/O. It waits most in main > load > read, at app.c:2: 1 s in all."));
  EXPECT_THAT(text, HasSubstr("main, takes 100% of the CPU time (99.6-100.0%) and 50.0% of the run"));
  EXPECT_THAT(text, Not(HasSubstr("worker")));
  EXPECT_THAT(first_screen(invented, true), ContainsRegex("400 s .* 200 threads .* worker > pthread_cond_wait"));
}

TEST(FirstScreen, SaysWhatTheWorkersWaitForWhileTheRunWaitsForThem) {
  InventedGraph invented;
  invented.run({own_call("main", 1), {"sem_wait", "libc.so.6"}}, 2, State::kLock).run({own_call("main", 2)}, 0.01);
  for (document::TaskId task = 1; task <= 4; ++task) {
    invented.add({own_call("look_up", 7), {"pthread_mutex_lock", "libc.so.6"}}, {task, 0, State::kLock, 1.5, 50})
        .add({own_call("look_up", 8), own_call("fetch", 3), {"recv", "libc.so.6"}}, {task, 0, State::kIo, 0.5, 50})
        .add({own_call("idler", 9), {"pthread_cond_wait", "libc.so.6"}}, {task + 4, 0, State::kLock, 2, 1});
  }
  const std::string text = first_screen(invented);
  EXPECT_THAT(text, HasSubstr("Its other threads wait 6 s for a lock or a thread in look_up (app.c:7), and 2 s for I/O "
                              "in fetch (app.c:3)."));
  EXPECT_THAT(text, ContainsRegex("2 s .* 4 threads .* look_up > fetch > recv"));
  EXPECT_THAT(text, Not(HasSubstr("idler")));
}

TEST(FirstScreen, GivesTheGainFromBalancingAndDoesNotCallSpinningHot) {
  InventedGraph invented;
  invented.run({own_call("work", 5)}, 9).add({own_call("work", 5)}, {1, 0, State::kUser, 1, 1000});
  invented.add({{"libgomp.so.1+0x10", "libgomp.so.1"}}, {1, 0, State::kSpin, 8, 8000});
  const std::string text = first_screen(invented);
  EXPECT_THAT(text, ContainsRegex("spin for 44% of the CPU time, in libgomp.so.1.* up to 1.8 times as fast"));
  EXPECT_THAT(text, HasSubstr("1.11 cores worked, and 0.89 spun"));
  EXPECT_THAT(text, Not(HasSubstr("libgomp.so.1 takes")));
}

TEST(FirstScreen, DoesNotPromiseWhatSpinningForAThreadWithoutACpuCosts) {
  InventedGraph invented;
  invented.run({own_call("work", 5)}, 1)
      .run({own_call("main", 1)}, 9, State::kSpin)
      .run({own_call("main", 1)}, 10, State::kRunnable);
  invented.add({own_call("work", 5)}, {1, 0, State::kUser, 1, 1000})
      .add({own_call("main", 1)}, {1, 0, State::kSpin, 9, 9000});
  EXPECT_THAT(first_screen(invented), HasSubstr("not work. They were short of CPUs"));
}

TEST(FirstScreen, DoesNotAskToBalanceWhatABlasPoolWaitsFor) {
  InventedGraph invented;
  invented.run({own_call("parse", 5)}, 1)
      .add({{"blas_thread_server", "libopenblas.so.0"}}, {1, 0, State::kSpin, 1, 1000});
  const std::string text = first_screen(invented);
  EXPECT_THAT(text, HasSubstr("Its workers spin for a while after each call"));
  EXPECT_THAT(text, Not(HasSubstr("balanced")));
}

TEST(FirstScreen, DoesNotSayThatAProgramWaitsWhileItsOtherThreadsWork) {
  InventedGraph invented;
  invented.run({own_call("main", 1), {"sleep", "libc.so.6"}}, 2, State::kSleep)
      .add({own_call("serve", 5)}, {1, 0, State::kUser, 2, 2000});
  const std::string text = first_screen(invented);
  EXPECT_THAT(text, Not(HasSubstr("The program waits")));
  EXPECT_THAT(text, HasSubstr("serve, takes 100% of the time"));
}

TEST(FirstScreen, FoldsLibrariesRecursionAndLongChains) {
  InventedGraph invented;
  std::vector<Call> stack = {{"_start"}, {"__libc_start_main", "libc.so.6"}, own_call("main", 1)};
  for (int depth = 0; depth < 100; ++depth) stack.push_back(own_call("layer" + std::to_string(depth), 2));
  stack.insert(stack.end(), 500, own_call("descend", 3));
  stack.insert(stack.end(), {{"dgemm_", "libblas.so"}, {"driver", "libblas.so"}, {"dgemm_kernel", "libblas.so"}});
  const std::string text = first_screen(invented.run(stack, 1));
  EXPECT_THAT(
      text,
      ContainsRegex(
          "\n  main .*\n    … descend .*app.c:3\n      dgemm_ .*\n        … dgemm_kernel .*100.0%  libblas.so\n"));
  EXPECT_THAT(text, Not(HasSubstr("_start")));
  EXPECT_THAT(text, ContainsRegex("descend, takes 100%.* The line is app.c:3, mostly inside dgemm_\\."));
}

TEST(FirstScreen, ShowsAFunctionThatIsHotOnlyOverAllItsCallers) {
  InventedGraph invented;
  for (int caller = 0; caller < 100; ++caller) {
    invented.run({own_call("main", 1), own_call("caller" + std::to_string(caller), 2), own_call("hash", 3)}, 0.1);
  }
  EXPECT_THAT(first_screen(invented), ContainsRegex("Hot functions.*\n.*\n  hash +100.0%"));
}

TEST(FirstScreen, SaysWhenTheHottestFunctionsTimeIsThatOfItsCallees) {
  InventedGraph invented;
  invented.run({own_call("main", 1), {"built_without_lines"}}, 9).run({own_call("main", 2)}, 1);
  EXPECT_THAT(first_screen(invented),
              ContainsRegex("main, takes 100% .*, 90% of that in libraries or code without lines"));
}

TEST(FirstScreen, MissesSymbolsOnlyWhereTheHotCodeHasNoName) {
  for (const auto& [function, gap] : {std::pair("solve", "no source lines"), {"app+0x10", "no symbols"}}) {
    InventedGraph invented;
    invented.run({{"app+0x20"}, {function}}, 1);
    EXPECT_THAT(first_screen(invented, false, {{"app", "/app", document::DebugInfo::kNothing}}), HasSubstr(gap));
  }
}

TEST(FirstScreen, GivesNoIntervalForALineThatSamplesCanSkidTo) {
  InventedGraph invented;
  invented.run({own_call("main", 1)}, 6).run({own_call("main", 2)}, 4);
  const std::string text = first_screen(invented);
  EXPECT_THAT(text, HasSubstr("app.c:1 in main, takes about 60% of the time."));
  EXPECT_THAT(text, ContainsRegex("app.c:2 +40.0% +main"));
}

TEST(FirstScreen, DoesNotCallALaunchAWait) {
  InventedGraph invented;
  invented.run({{"[unsampled]"}}, 0.03, State::kOther).run({own_call("main", 1)}, 0.001);
  EXPECT_THAT(first_screen(invented), Not(HasSubstr("The program waits")));
  EXPECT_THAT(first_screen(invented.run({{"[unsampled]"}}, 5, State::kOther)), HasSubstr("The program waits"));
}

TEST(FirstScreen, NamesTheCallThatBlocksAndTheModuleWhoseNamesAreMissed) {
  InventedGraph invented;
  invented.run({{"app+0x10"}, {"fetch", "libnet.so"}, {"await", "libnet.so"}, {"poll", "libc.so.6"}}, 1, State::kIo)
      .run({{"app+0x10"}, {"libtls.so+0x20", "libtls.so"}}, 0.003);
  const std::string text = first_screen(
      invented, false, {{"app", "", document::DebugInfo::kNothing}, {"libtls.so", "", document::DebugInfo::kNothing}});
  EXPECT_THAT(text, HasSubstr("app+0x10 > fetch > … > poll"));
  EXPECT_THAT(text, HasSubstr("app has no symbols"));
  EXPECT_THAT(text, Not(HasSubstr("libtls.so has no")));
}

TEST(FirstScreen, BlamesOtherProgramsForALoneThreadWithoutACpu) {
  InventedGraph invented;
  invented.run({own_call("main", 1)}, 1).run({own_call("main", 1)}, 1, State::kRunnable);
  EXPECT_THAT(first_screen(invented), HasSubstr("other programs held the cores"));
}

TEST(FirstScreen, SaysThatStacksAreCutShort) {
  InventedGraph invented;
  const std::string text =
      first_screen(invented.run({{"[stack cut short]"}, own_call("deep", 1)}, 1).run({own_call("main", 2)}, 3));
  EXPECT_THAT(text, HasSubstr("25% of the CPU time has stacks that are cut short"));
  EXPECT_THAT(text, ContainsRegex("\n  \\[stack cut short\\] .*\n    deep "));
}

TEST(SampledShare, IsOnlyAsSureAsItsSamples) {
  const model::SampledTotal total{10, 1000};
  EXPECT_LT(total.share_of(1.8, 1800).high - total.share_of(1.8, 1800).low, 0.02);
  EXPECT_GT(total.share_of(1.8, 2).high - total.share_of(1.8, 2).low, 0.3);
}

}  // namespace
}  // namespace sonde::test
