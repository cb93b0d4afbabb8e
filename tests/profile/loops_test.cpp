#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/file.h"
#include "profile/loops/evidence.h"
#include "profile/loops/loop_nest.h"
#include "profile/loops/trace_ahead.h"
#include "profile/profiles.h"
#include "support/schema.h"

namespace sonde::test {
namespace {

using Flow = x86::ControlStep::Flow;
using testing::HasSubstr;
using testing::Not;

// Instructions of one byte each.
class LoopNest : public testing::Test {
 protected:
  void add(std::uint64_t count, Flow flow = Flow::kNext, std::optional<std::uint64_t> target = {}) {
    const std::uint64_t address = code.size();
    code[address] = {{address, 1, flow, false, target}, {}, count};
  }

  std::vector<profile::CountedLoop> nest(std::uint64_t outer, std::uint64_t inner) {
    add(1);
    add(outer);
    add(outer * inner);
    add(outer * inner, Flow::kBranch, 2);
    add(outer, Flow::kBranch, 1);
    add(1, Flow::kStop);
    return profile::loops_among(code);
  }

  std::map<std::uint64_t, profile::CountedInstruction> code;
};

TEST_F(LoopNest, KeepsALongInnerLoopApart) {
  const std::vector<profile::CountedLoop> loops = nest(50, 1000);
  ASSERT_EQ(loops.size(), 2);
  EXPECT_EQ(loops[0].header, 2);
  EXPECT_EQ(loops[0].iterations, 50'000);
  EXPECT_EQ(loops[0].visits, 50);
  EXPECT_EQ(loops[1].iterations, 50);
  EXPECT_EQ(loops[1].instructions.size(), 2);
}

TEST_F(LoopNest, FoldsAShortOneIntoItsParent) {
  const std::vector<profile::CountedLoop> loops = nest(5000, 4);
  ASSERT_EQ(loops.size(), 1);
  EXPECT_EQ(loops[0].iterations, 5000);
  EXPECT_EQ(loops[0].instructions.size(), 4);
  EXPECT_TRUE(loops[0].has_inner_loops);
}

TEST_F(LoopNest, FollowsASwitch) {
  add(1);
  add(900, Flow::kJump);
  add(600, Flow::kJump, 4);
  add(300);
  add(900, Flow::kBranch, 1);
  add(1, Flow::kStop);
  const std::vector<profile::CountedLoop> loops = profile::loops_among(code);
  ASSERT_EQ(loops.size(), 1);
  EXPECT_EQ(loops[0].iterations, 900);
  EXPECT_EQ(loops[0].instructions.size(), 4);
}

// A million iterations that each take a new line, of which one window saw 4,096.
TEST(LoopMisses, TakeALongStreamsFootprintFromItsCounts) {
  profile::TimedLoop loop;
  loop.iterations = 1'000'000;
  const profile::RecordedWindow window;
  x86::LoopStudy study{.steps = 4 * 4096};
  study.accesses.missing = {{.misses = 0.25, .stride = 64, .low = 1 << 20, .high = (1 << 20) + 4096 * 64}};
  profile::LoopStudies studies;
  studies.windows.push_back({&window, study});
  const auto name = [](const profile::RecordedWindow&, std::uint64_t) { return document::LoopInstruction{}; };
  EXPECT_EQ(profile::miss_evidence({loop, studies, {}, 4, 0, name}).at(0).footprint, 64e6);
}

TEST(TracedMemory, LeavesOutDevices) {
  const auto is_device = [](std::string_view name) {
    return profile::may_map_device(fmt::format("7f00-7f10 rw-s 00000000 00:0e 1058    {}", name));
  };
  for (const char* name : {"/dev/nvidia0", "anon_inode:[vfio-device]", "/sys/bus/pci/devices/0/resource0"}) {
    EXPECT_TRUE(is_device(name)) << name;
  }
  for (const char* name : {"", "[heap]", "/dev/shm/table", "/dev/zero (deleted)", "/home/dev/anon_inode:x"}) {
    EXPECT_FALSE(is_device(name)) << name;
  }
}

int limits_line(std::string_view comment) {
  const std::string source = read_file(source_path("tests/profile/programs/limits.c"), 1 << 20);
  const std::string_view before = std::string_view(source).substr(0, source.find(fmt::format("// {}\n", comment)));
  return 1 + static_cast<int>(std::ranges::count(before, '\n'));
}

class Explain : public NeedsPerfEvents {
 protected:
  Json loop_of(const char* function) const {
    for (const Json& loop : document.at("loops")) {
      if (loop["function"].get<std::string>().starts_with(function)) return loop;
    }
    ADD_FAILURE() << "no loop in " << function << '\n' << outcome.err;
    return {};
  }

  void expect_no_wait_for_recording() const {
    double waited = 0;
    for (const Json& wait : document["waits"]) waited += wait["kind"] == "other" ? wait["seconds"].get<double>() : 0;
    EXPECT_LT(waited, 0.8 * document["loop_search"]["held_seconds"].get<double>()) << outcome.err;
  }

  void expect_the_recurrence() const {
    const Json loop = loop_of("recurrence");
    EXPECT_EQ(loop["limit"], "latency") << outcome.err;
    EXPECT_EQ(loop["iterations"], 30'000 * 999);
    EXPECT_EQ(loop["flops"], 2 * 30'000 * 999);
    EXPECT_EQ(loop["line"], limits_line("the recurrence"));
    EXPECT_THAT(loop["evidence"], HasSubstr("div"));
    EXPECT_EQ(loop["vectors"]["helps"], false);
  }
};

TEST_F(Explain, FindsAChainOnAnotherThreadInTwoAnnouncedRuns) {
  profile({"--explain", "--", profile_program("limits"), "latency", scratch.path("runs")});
  expect_valid(document);
  expect_the_recurrence();
  EXPECT_EQ(read_file(scratch.path("runs"), 100), "xx");
  EXPECT_THAT(outcome.err, testing::StartsWith("sonde: --explain runs the command twice"));
  EXPECT_EQ(outcome.out, "4.286\n");
  EXPECT_EQ(document["mode"], "sample");
  EXPECT_THAT(run_sonde({"report", scratch.path("profile.json")}).out, HasSubstr("Each iteration waits for the last"));
}

TEST_F(Explain, NamesTheMispredictedBranchAndLeavesOutItsOwnStops) {
  profile({"--explain", "--", profile_program("limits"), "branches"});
  const Json loop = loop_of("heads");
  ASSERT_EQ(loop["limit"], "branches") << outcome.err;
  EXPECT_EQ(loop["culprits"][0]["line"], limits_line("the coin"));
  expect_no_wait_for_recording();
}

TEST_F(Explain, ReplaysX87CodeOf32BitProgramsAsSse) {
  profile({"--explain", "--", profile_program("limits32"), "latency"});
  expect_the_recurrence();
  EXPECT_THAT(loop_of("recurrence")["x87_gain"]["value"].get<double>(),
              testing::AllOf(testing::Gt(0.8), testing::Lt(4)));
}

TEST_F(Explain, SaysWhenItsSecondRunFails) {
  const Scratch folder;
  const Outcome once = run_sonde({"profile", "--explain", "--", "sh", "-c", "mkdir once && \"$0\" latency",
                                  built_path("tests/profile/programs/limits")},
                                 {.directory = folder.directory()});
  EXPECT_THAT(once.err, HasSubstr("the two runs ended differently"));
  EXPECT_THAT(once.err, Not(HasSubstr("takes 2% of the time")));
}

TEST_F(Explain, LeavesInputThatTheCommandDoesNotRead) {
  const auto left_by = [](const std::string& command) {
    const std::string line = "\"$0\" profile --explain -- " + command + " >/dev/null; cat";
    return run({"sh", "-c", line, built_path("sonde")}, {.input = "a\nb\n"}).out;
  };
  EXPECT_EQ(left_by("true"), "a\nb\n");
  EXPECT_EQ(left_by("cat"), "");
}

TEST_F(Explain, WorksWherePerfEventsAreDenied) {
  outcome = run({profile_program("deny_perf"), built_path("sonde"), "profile", "--explain", "--json",
                 scratch.path("p.json"), "--", profile_program("limits"), "latency"});
  document = read_json(scratch.path("p.json"));
  EXPECT_EQ(document["sampling"]["sampler"], "ptrace");
  expect_the_recurrence();
  expect_no_wait_for_recording();
}

TEST_F(Explain, GivesNoVerdictOnALoopAroundAnInterpreter) {
  profile({"--explain", "--", "python3", "-c", "sum(i * i for i in range(3000000))"});
  for (const Json& loop : document.at("loops"))
    EXPECT_LT(loop["limit"].is_null() ? 0 : loop["share"].get<double>(), 0.1);
  expect_valid(document);
  EXPECT_THAT(outcome.err, HasSubstr("interpreter"));
}

TEST_F(Explain, FeedsTheHeadroomAndAClaim) {
  profile({"--ipc", "--explain", "--", profile_program("limits"), "latency"});
  expect_valid(document);
  expect_the_recurrence();
  EXPECT_THAT(outcome.err, HasSubstr("from replayed loops"));
  EXPECT_THAT(run_sonde({"compare", "cpu", "--profile", scratch.path("profile.json"), "--claim", "10"}).out,
              HasSubstr("if its loops lose their limits"));
}

TEST_F(Explain, GivesItsPageARooflineAndTheLimitInTheSummary) {
  profile({"--explain", "--html", scratch.path("p.html"), "--", profile_program("limits"), "latency"});
  EXPECT_TRUE(document.contains("roofline")) << outcome.err;
  const std::string page = read_file(scratch.path("p.html"), 1 << 24);
  EXPECT_THAT(page, HasSubstr("is limited by latency"));
  EXPECT_THAT(page, HasSubstr("<code>"));
}

TEST_F(Explain, SaysThatACommandFailed) {
  profile({"--explain", "--", "false"});
  EXPECT_THAT(outcome.err, testing::ContainsRegex("failed[ \n]with[ \n]status[ \n]1"));
}

TEST_F(Explain, SaysSoWhereThereIsNoLoop) {
  profile({"--explain", "--", "true"});
  EXPECT_EQ(document["loops"], Json::array());
  EXPECT_THAT(outcome.err, HasSubstr("No loop"));
}

TEST(ExplainOption, NeedsACommand) {
  const Outcome outcome = run_sonde({"profile", "--explain", "--pid", "1"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, Not(HasSubstr("twice")));
}

}  // namespace
}  // namespace sonde::test
