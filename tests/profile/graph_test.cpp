#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <filesystem>
#include <map>

#include "core/error.h"
#include "document/hot_spots.h"
#include "document/profile.h"
#include "document/stored.h"
#include "profile/analysis/libraries.h"
#include "profile/analysis/source_text.h"
#include "profile/analysis/spinning.h"
#include "profile/analysis/within.h"
#include "profile/invented_graph.h"
#include "profile/merge.h"
#include "support/process.h"
#include "support/schema.h"
#include "support/scratch.h"

namespace sonde::test {
namespace {

using document::State;
using profile::SpinSign;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

const Call kMainCall{"main", "app", "/src/app.c", 10};

std::vector<std::pair<std::string, double>> described(const document::CallGraph& graph,
                                                      const std::vector<document::HotLine>& lines) {
  std::vector<std::pair<std::string, double>> all;
  all.reserve(lines.size());
  for (const document::HotLine& line : lines) {
    all.emplace_back(graph.files[line.file].path + ":" + std::to_string(line.line), line.cost.seconds);
  }
  return all;
}

TEST(HotLines, AreTheInnermostOrTheUsersOwn) {
  InventedGraph invented;
  invented.run({kMainCall, {"operator[]", "app", "/usr/include/vector", 7, true}}, 8)
      .run({kMainCall, {"memcpy", "libc.so.6"}, {"[kernel]"}}, 4, State::kKernel)
      .run({{"main", "app", "/src/app.c", 11}}, 2)
      .run({{"main", "app", "/src/app.c", 12}}, 16, State::kSpin)
      .run({{"_dl_start", "ld.so"}}, 1);
  const document::CallGraph& graph = invented.graph();
  EXPECT_THAT(described(graph, innermost_lines(graph)),
              ElementsAre(Pair("/usr/include/vector:7", 8), Pair("/src/app.c:10", 4), Pair("/src/app.c:11", 2)));
  const std::vector<document::HotLine> own = own_lines(graph);
  EXPECT_THAT(described(graph, own), ElementsAre(Pair("/src/app.c:10", 12), Pair("/src/app.c:11", 2)));
  EXPECT_EQ(graph.functions[own[0].callee].name, "operator[]");
  EXPECT_EQ(own[0].cost.kernel_seconds, 4);
}

TEST(HotLines, OfPythonHoldItsInterpreterAndLibrariesButNotTheUsersExtension) {
  const Call script{"step", "python3", "/src/train.py", 8};
  InventedGraph invented;
  invented.run({script, {"list_contains", "python3", "/build/listobject.c", 400}}, 8)
      .run({script, {"apply", "python3", "/usr/lib/frame.py", 90}, {"malloc", "libc.so.6", "/build/malloc.c", 3}}, 4)
      .run({script, {"kernel", "app", "/src/fast.c", 5}}, 2);
  const document::CallGraph& graph = invented.graph();
  EXPECT_THAT(described(graph, innermost_lines(graph)),
              ElementsAre(Pair("/src/train.py:8", 8), Pair("/usr/lib/frame.py:90", 4), Pair("/src/fast.c:5", 2)));
  EXPECT_THAT(described(graph, own_lines(graph)), ElementsAre(Pair("/src/train.py:8", 12), Pair("/src/fast.c:5", 2)));
}

TEST(SourceText, IsTakenOnlyFromSourceCode) {
  const Scratch scratch;
  std::filesystem::create_symlink(scratch.write("credentials", "secret\n"), scratch.path("link.c"));
  for (const auto& [path, is_source] : {std::pair(scratch.write("solver.F90", "end\n"), true),
                                        {scratch.write("script", "#!/usr/bin/python3\n"), true},
                                        {scratch.path("credentials"), false},
                                        {scratch.path("link.c"), false},
                                        {scratch.write("settings.yaml", "token: secret\n"), false},
                                        {scratch.write("binary.c", std::string("a\0b", 3)), false},
                                        {"/proc/self/environ", false}}) {
    profile::GraphBuilder builder;
    const document::FileId file = builder.file(path);
    builder.graph().weights.push_back(
        {0, builder.frame({builder.function({"main", "app"}), document::kNone, file, 1}), State::kUser, 1});
    profile::add_source_text(builder, {}, {}, {});
    EXPECT_EQ(builder.graph().files[file].lines.size(), is_source ? 1 : 0) << path;
  }
}

TEST(Within, GivesWallTimeToAPartThatTheRunDoesNotWaitFor) {
  const auto wall_seconds = [](InventedGraph& invented) {
    document::Profile result{.wall_seconds = 3};
    profile::WithinFilter(invented.graph(), "compress").describe(result);
    return result.wall_seconds;
  };
  InventedGraph invented;
  invented.add({{"compress"}}, {1, 0, State::kUser, 2});
  EXPECT_EQ(wall_seconds(invented), 3);  // as with --all, no weight has any
  EXPECT_EQ(wall_seconds(invented.run({kMainCall}, 3)), 2);
}

TEST(Within, TakesANameWithoutItsClass) {
  for (const auto& [call, kept] : {std::pair(Call{"Trainer.step", "python", "/src/train.py"}, true),
                                   {{"ns::Solver::step(ns::Grid&) const"}, true},
                                   {{"(anonymous namespace)::step(int)"}, true},
                                   {{"Solver::run(ns::step)"}, false},
                                   {{"Solver::next_step()"}, false}}) {
    InventedGraph invented;
    EXPECT_EQ(profile::WithinFilter(invented.run({call}, 1).graph(), "step").keeps(0), kept) << call.function;
  }
}

TEST(Libraries, AreKnownByWhereTheyLie) {
  for (const char* path :
       {"/usr/lib/x86_64-linux-gnu/libz.so.1", "/home/a/.venv/lib/python3.12/site-packages/numpy/_core.so",
        "/home/a/miniforge3/envs/x/lib/libblas.so", "/opt/gcc/lib64/libstdc++.so.6"}) {
    EXPECT_TRUE(profile::is_library_module(path)) << path;
  }
  for (const char* path :
       {"/usr/bin/sqlite3", "/usr/lib/gcc/cc1plus", "/home/a/build/lib/libsolver.so", "/library/libmine.so"}) {
    EXPECT_FALSE(profile::is_library_module(path)) << path;
  }
  EXPECT_TRUE(profile::is_library_source("/opt/gcc/include/c++/14/bits/stl_vector.h"));
  EXPECT_TRUE(profile::is_library_source("/rustc/90b35a6/library/core/src/ptr/mod.rs"));
  EXPECT_FALSE(profile::is_library_source("/usr/src/app/main.py"));
  EXPECT_FALSE(profile::is_library_source("/home/a/solver/include/mesh.h"));
}

bool spins(const std::vector<Call>& stack, SpinSign sign = SpinSign::kNone) {
  InventedGraph invented;
  profile::mark_spinning(invented.run(stack, 1).graph(), std::array{sign});
  return invented.graph().weights[0].state == State::kSpin;
}

TEST(Spinning, IsWaitingInARuntimeButNotTheWorkThatItDoesMeanwhile) {
  const Call barrier{"__kmp_fork_barrier(int, int)", "libomp.so.5"};
  const Call progress{"opal_progress", "libopen-pal.so.40"};
  EXPECT_TRUE(spins({barrier, {"libomp.so.5+0x100", "libomp.so.5"}}));
  EXPECT_TRUE(spins({progress, {"mca_btl_vader.so+0x10", "mca_btl_vader.so"}}));
  EXPECT_TRUE(spins({progress, {"__GI___poll", "libc.so.6"}, {"[kernel]"}}));
  EXPECT_TRUE(spins({{"libopenblas.so.0+0x10", "libopenblas.so.0"}, {"__sched_yield", "libc.so.6"}, {"[kernel]"}}));
  EXPECT_TRUE(spins({kMainCall}, SpinSign::kPauses));
  EXPECT_FALSE(spins({barrier, {"task", "app", "/src/app.c", 3}}));
  EXPECT_FALSE(spins({progress, {"memcpy", "libc.so.6"}}));
  EXPECT_FALSE(spins({{"PMPI_Recv", "libmpi.so.40"}, {"opal_convertor_unpack", "libopen-pal.so.40"}}));
  EXPECT_FALSE(spins({{"GOMP_parallel", "libgomp.so.1"}}));
  EXPECT_FALSE(spins({kMainCall, {"poll", "libc.so.6"}}));
  EXPECT_FALSE(spins({kMainCall}, SpinSign::kIdles));
}

TEST(Spinning, InAStrippedRuntimeCoversTheLoopThatShowsItsSigns) {
  const Call server{"libopenblas.so.0+0x10", "libopenblas.so.0"};
  InventedGraph invented;
  invented.run({server}, 9).run({server}, 1).run({server, {"dgemm_kernel", "libopenblas.so.0"}}, 50);
  profile::mark_spinning(invented.graph(), std::array{SpinSign::kIdles, SpinSign::kNone, SpinSign::kNone});
  EXPECT_EQ(invented.graph().weights[1].state, State::kSpin);
  EXPECT_EQ(invented.graph().weights[2].state, State::kUser);
}

TEST(Within, LastsAsLongAsTheFunctionWaitsForThreadsThatDoNotMatch) {
  InventedGraph invented;
  invented.run({{"main"}}, 4).run({{"main"}, {"train"}}, 1);
  invented.add({{"main"}, {"train"}, {"join"}}, {0, 0, State::kLock, 2, 1});
  invented.add({{"worker"}}, {1, 0, State::kUser, 2, 2000, 0, 2});
  document::Profile narrowed{.wall_seconds = 7};
  profile::WithinFilter within(invented.graph(), "train");
  within.describe(narrowed);
  within.drop_outside(invented.graph());
  EXPECT_EQ(narrowed.wall_seconds, 3);
  EXPECT_EQ(narrowed.left_out_seconds, 4);
  EXPECT_THAT(invented.graph().weights, ElementsAre(testing::Field(&document::Weight::wall_seconds, 1),
                                                    testing::Field(&document::Weight::wall_seconds, 2)));
}

using StackTotals = std::map<std::string, std::uint64_t>;

StackTotals samples_by_stack(const document::CallGraph& graph) {
  StackTotals totals;
  for (const document::Weight& weight : graph.weights) {
    std::string key = std::to_string(graph.tasks[weight.task].tid) + std::string(name_of(weight.state));
    for (document::FrameId id = weight.frame; id != document::kNone; id = graph.frames[id].caller) {
      key += ";" + frame_name(graph, id) + std::to_string(graph.frames[id].line);
    }
    totals[key] += weight.samples;
  }
  return totals;
}

RC_GTEST_PROP(CallGraph, KeepsEveryStackThroughStoringAndMerging,
              (const std::vector<std::vector<std::uint8_t>>& stacks)) {
  InventedGraph invented;
  for (const std::vector<std::uint8_t>& codes : stacks) {
    std::vector<Call> stack = {kMainCall};
    for (const std::uint8_t code : codes) {
      stack.push_back(
          {"f" + std::to_string(code % 3), "app", code % 5 == 0 ? "/src/a.py" : "/src/a.c", code % 2U, code % 7 == 0});
    }
    invented.add(stack,
                 {static_cast<document::TaskId>(codes.size() % 3), 0, static_cast<State>(codes.size() % 10), 1, 1});
  }
  const document::Profile original{.graph = invented.graph()};
  const auto opened = document::parse_as<document::Profile>(text_of(original), "test");
  StackTotals expected = samples_by_stack(*original.graph);
  RC_ASSERT(samples_by_stack(*opened.graph) == expected);
  for (auto& [stack, samples] : expected) samples *= 2;
  RC_ASSERT(samples_by_stack(*profile::merge({original, opened}).graph) == expected);
}

TEST(CallGraph, DamageIsNamedByItsKey) {
  InventedGraph invented;
  invented.run({kMainCall, {"step", "app", "/src/app.c", 3, true}}, 1).run({kMainCall}, 1, State::kSleep);
  invented.graph().step_seconds = 1;
  invented.graph().slices = {{0, 0, 1}, {1, 1, 1}};
  invented.graph().files[0].lines = {{2, "a"}, {3, "b"}, {10, "c"}};
  const Json sound = Json::parse(text_of(document::Profile{.graph = invented.graph()}));
  expect_valid(sound);
  EXPECT_EQ(document::parse_as<document::Profile>(sound.dump(), "f").graph->files[0].lines,
            invented.graph().files[0].lines);
  for (const auto& [table, column, values] : {std::tuple("frames", "caller", Json{1, 0}),
                                              {"frames", "caller", Json{-1, 1}},
                                              {"frames", "caller", Json{-2, 0}},
                                              {"frames", "function", Json{0, 2}},
                                              {"frames", "file", Json{0, 1}},
                                              {"frames", "line", Json::array({1})},
                                              {"frames", "inlined", Json{1, 1}},
                                              {"functions", "file", Json{0, 9}},
                                              {"weights", "task", Json{0, 1}},
                                              {"weights", "frame", Json{0, 2}},
                                              {"weights", "ns", Json{-1, 1}},
                                              {"weights", "state", Json::array({"user", "nap"})},
                                              {"timeline", "step", Json{1, 0}},
                                              {"timeline", "step", Json{0, 1 << 30}},
                                              {"timeline", "weight", Json{0, 2}}}) {
    Json damaged = sound;
    damaged["graph"][table][column] = values;
    EXPECT_THAT([&] { document::parse_as<document::Profile>(damaged.dump(), "f"); },
                testing::ThrowsMessage<Error>(HasSubstr(std::string("graph.") + table + "." + column)));
  }
}

TEST(Merge, TakesAProfileWithOnlyRowsBesideOneWithAGraph) {
  const auto released =
      document::read_as<document::Profile>(source_path("tests/document/released/profile_sample.json"));
  EXPECT_FALSE(profile::merge({released, released}).graph);
  document::Profile newer = released;
  newer.graph = InventedGraph().run({kMainCall}, released.rows[0].seconds()).graph();
  const document::Profile merged = profile::merge({released, newer});
  double seconds = 0;
  for (const document::Weight& weight : merged.graph->weights) seconds += weight.seconds;
  EXPECT_NEAR(seconds, *merged.cpu_seconds, 1e-9);
  EXPECT_EQ(merged.graph->tasks.back().rank, 1);
}

}  // namespace
}  // namespace sonde::test
