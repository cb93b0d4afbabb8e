// Whole runs of `sonde profile` on programs whose use of time is known by construction.
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "core/text.h"
#include "profile/profiles.h"
#include "support/schema.h"

namespace sonde::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Sampling = NeedsPerfEvents;

TEST_F(Sampling, FollowsForkExecThreadsAndDlopen) {
  profile({"--", profile_program("split"), "1", profile_program("libburn_c.so")});
  expect_valid(document);
  const double total = document["cpu_seconds"];
  for (const auto& [thread, truth] : {std::pair{"one", 0.4}, {"two", 0.25}, {"three", 0.2}, {"four", 0.15}}) {
    EXPECT_NEAR(seconds_where("thread", thread) / total, truth, 0.05) << thread;
  }
  for (const auto& [module, truth] : {std::pair{"libburn_a.so", 0.35}, {"libburn_b.so", 0.35}, {"libburn_c.so", 0.3}}) {
    EXPECT_NEAR(share(seconds_where("module", module)), truth, 0.05) << module;
  }
  EXPECT_NEAR(share(seconds_where("function", "hidden_major")), 0.75, 0.05);
  std::set<Json> processes;
  for (const Json& row : document["rows"]) {
    processes.insert(row["pid"]);
    double classes = 0;
    for (const double seconds : row["class_seconds"]) classes += seconds;
    EXPECT_NEAR(classes, row["seconds"].get<double>(), 1e-6);
  }
  EXPECT_EQ(processes.size(), 2U);
  EXPECT_THAT(outcome.err, ContainsRegex("libburn_c.so takes [0-9]+% of the time .* on 2 threads of 4"));
}

TEST_F(Sampling, AccountsForThreadsShorterThanAPeriod) {
  profile({"--", profile_program("threads"), "200", "0.0003", "4"});
  std::map<Json, double> seconds;
  for (const Json& row : document["rows"]) seconds[row["tid"]] += row["seconds"].get<double>();
  EXPECT_EQ(seconds.size(), 201U);
  for (const auto& [tid, time] : seconds) EXPECT_GT(time, 0.00025) << tid;
}

TEST_F(Sampling, SeesIntoShortThreads) {
  profile({"--", profile_program("threads"), "200", "0.003", "2"});
  EXPECT_GT(seconds_where("function", "short_work"), 0.8 * 200 * 0.003);
}

TEST_F(Sampling, GivesTheTimeOfOneDivisionToX87InBothWidths) {
  for (const char* program : {"divide", "divide32"}) {
    profile({"--disassemble", "divide_*", "--", profile_program(program), "0.3"});
    expect_valid(document);
    EXPECT_GT(share(class_seconds("x87")), 0.85) << program;
    EXPECT_GT(share(seconds_where("function", "divide_often")), 0.9) << program;
    EXPECT_THAT(document["conclusions"][0].get<std::string>(), testing::StartsWith("x87 code takes"));
    EXPECT_THAT(outcome.err, ContainsRegex("[89][0-9].[0-9]% +x87 +fdiv st0, st1"));
    EXPECT_THAT(outcome.err, HasSubstr("inc eax"));
  }
}

TEST_F(Sampling, ReadsGeneratedCodeBeforeItIsOverwritten) {
  profile({"--", profile_program("jit"), "0.3"});
  std::filesystem::remove(fmt::format("/tmp/perf-{}.map", document["rows"][0]["pid"].get<int>()));
  EXPECT_EQ(document["rows"][0]["module"], "[jit]");
  EXPECT_EQ(document["rows"][0]["function"], "JS:*hot loop.js:1");
  EXPECT_GT(share(class_seconds("x87")), 0.25);
  EXPECT_GT(share(class_seconds("fp_128")), 0.25);
}

TEST_F(Sampling, KeepsTheFunctionsOfAStrippedFileApartAndNamesThemFromADebugFile) {
  const std::string library = scratch.path("libplain.so");
  run({"strip", "-o", library, profile_program("libburn_c.so")});
  const std::string symbols = run({"nm", profile_program("libburn_c.so")}).out;
  const auto address = std::stoull(symbols.substr(symbols.find(" t hidden_major") - 16, 16), nullptr, 16);
  const std::vector<std::string> command = {"--", profile_program("load"), library, "0.3", ":", ":"};
  profile(command);
  EXPECT_NEAR(share(seconds_where("function", fmt::format("libplain.so+{:#x}", address))), 0.75, 0.1);

  const std::string notes = run({"readelf", "-n", library}).out;
  const std::string id(split(std::string_view(notes).substr(notes.find("Build ID: ") + 10), '\n')[0]);
  std::filesystem::create_directories(scratch.path(".build-id/" + id.substr(0, 2)));
  run({"objcopy", "--only-keep-debug", profile_program("libburn_c.so"),
       scratch.path(fmt::format(".build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)))});
  std::vector<std::string> with_folder = {"--debug-dir", scratch.directory()};
  with_folder.insert(with_folder.end(), command.begin(), command.end());
  profile(with_folder);
  EXPECT_NEAR(share(seconds_where("function", "hidden_major")), 0.75, 0.1);
}

TEST_F(Sampling, ADeletedReplacedOrTruncatedFileCostsOnlyItsNames) {
  const std::string other = profile_program("divide");
  for (const auto& [before, after] : {std::pair<std::string, std::string>{"rm libgone.so", ":"},
                                      {"cp " + other + " new && mv new libgone.so", ":"},
                                      {":", "truncate -s 1000 libgone.so"},
                                      {":", "cat " + other + " > libgone.so"}}) {
    SCOPED_TRACE(before + "; " + after);
    std::filesystem::copy_file(profile_program("libburn_c.so"), scratch.path("libgone.so"),
                               std::filesystem::copy_options::overwrite_existing);
    profile({"--", profile_program("load"), "./libgone.so", "0.2", before, after}, {.directory = scratch.directory()});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(document["rows"][0]["module"], "libgone.so");
    EXPECT_EQ(document["rows"][0]["function"], "[unnamed]");
    EXPECT_GT(share(class_seconds("integer")), 0.6);
    EXPECT_THAT(outcome.err, HasSubstr("libgone.so has no function names"));
  }
}

TEST_F(Sampling, UnwindsStacksWithoutFramePointersInBothWidths) {
  for (const char* program : {"divide", "divide32"}) {
    profile({"--stacks", "--folded", scratch.path("stacks"), "--", profile_program(program), "0.2"});
    const std::string folded = scratch.read("stacks");
    EXPECT_THAT(folded, ContainsRegex(";main;middle;divide_often [0-9]{5,}\n"));
    double microseconds = 0;
    for (const std::string_view line : split(trim(folded), '\n')) {
      microseconds += std::stod(std::string(line.substr(line.rfind(' '))));
    }
    EXPECT_NEAR(microseconds, document["cpu_seconds"].get<double>() * 1e6, 50);
  }
}

TEST_F(Sampling, CallgrindAnnotateAgreesOnTheTotals) {
  const std::string file = scratch.path("callgrind.out");
  profile({"--callgrind", file, "--", profile_program("divide"), "0.2"});
  // Without the summary line, the reader has to add the functions up itself.
  run({"sed", "-i", "/^summary:/d", file});
  const Outcome annotated = run({"callgrind_annotate", "--show=time_us,x87_us", "--show-percs=no", file});
  ASSERT_EQ(annotated.status, 0) << annotated.err;
  EXPECT_EQ(annotated.err, "");
  EXPECT_THAT(annotated.out, HasSubstr("divide_often"));
  std::string totals = annotated.out.substr(0, annotated.out.find("PROGRAM TOTALS"));
  std::erase(totals, ',');
  std::istringstream numbers(totals.substr(totals.rfind('\n')));
  double time = 0;
  double x87 = 0;
  numbers >> time >> x87;
  EXPECT_NEAR(time, document["cpu_seconds"].get<double>() * 1e6, 20);
  EXPECT_NEAR(x87, class_seconds("x87") * 1e6, 20);
}

TEST_F(Sampling, AttachesToEveryThreadOfARunningProcessAndLeavesItRunning) {
  const std::string script = R"("$1" 3 60 3 & until [ $(ls /proc/$!/task | wc -l) = 4 ]; do sleep 0.01; done
      "$2" profile --json "$3" --pid $! --duration 0.5 && kill $!)";
  outcome = run({"sh", "-c", script, "sh", profile_program("threads"), built_path("sonde"), scratch.path("p.json")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  document = test::read_json(scratch.path("p.json"));
  expect_valid(document);
  std::set<Json> threads;
  for (const Json& row : document["rows"]) threads.insert(row["tid"]);
  EXPECT_GE(threads.size(), 3U);
  EXPECT_GT(share(seconds_where("function", "short_work")), 0.8);
  EXPECT_GE(document["wall_seconds"].get<double>(), 0.5);
}

TEST_F(Sampling, StopsWhenTheAttachedProcessEnds) {
  const std::string script = R"(sh -c 'until grep -qs perf_event /proc/$(cat pid)/maps; do sleep 0.01; done
      sleep 0.2; exec "$0" 0.1' "$1" & echo $$ > pid; exec "$2" profile --pid $!)";
  scratch.write("pid", "0");
  outcome = run({"sh", "-c", script, "sh", profile_program("divide"), built_path("sonde")},
                {.directory = scratch.directory()});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("divide_often"));
}

TEST_F(Sampling, CountsTheSamplesThatAFullBufferLoses) {
  // While sonde is stopped, nothing empties its buffers.
  profile({"--frequency", "5000", "--stacks", "--folded", "/dev/null", "--", "sh", "-c",
           "kill -STOP $PPID; \"$0\" 0.4; kill -CONT $PPID", profile_program("divide")});
  const Json& sampling = document["sampling"];
  EXPECT_GT(sampling["lost"].get<double>(), 1000);
  EXPECT_GT(document["cpu_seconds"].get<double>(), 0.39);
  EXPECT_THAT(outcome.err, HasSubstr(sampling["lost"].dump() + " lost"));
}

TEST_F(Sampling, ACrashStillGivesTheProfile) {
  profile({"--", profile_program("divide"), "0.1", "crash"}, {.directory = scratch.directory()});
  EXPECT_EQ(outcome.status, 139);
  EXPECT_THAT(outcome.err, HasSubstr("ended by signal 11"));
  EXPECT_GT(seconds_where("function", "divide_often"), 0.05);
}

TEST_F(Sampling, CtrlCStillGivesTheProfile) {
  outcome = run({"setsid", "-w", "env", "--default-signal=INT", built_path("sonde"), "profile", "--", "sh", "-c",
                 "\"$0\" 0.1; kill -INT 0; sleep 60", profile_program("divide")});
  EXPECT_EQ(outcome.status, 130);
  EXPECT_THAT(outcome.err, HasSubstr("divide_often"));
}

TEST_F(Sampling, ASignalReachesTheProgramExactlyOnce) {
  for (const char* target : {"parent", "group", "namesakes"}) {
    outcome = run({"setsid", "-w", built_path("sonde"), "profile", "--", profile_program("signals"), target});
    EXPECT_EQ(outcome.status, 1) << target;
    EXPECT_THAT(outcome.err, HasSubstr("exit status 1"));
  }
}

TEST_F(Sampling, TheProgramSeesWhatItWouldWithoutSonde) {
  const std::string script =
      "cat; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; "
      "env | grep -vE '^(SONDE_SESSION|(CUDA|NVTX)_INJECTION64_PATH|OPENCL_LAYERS|OCL_ICD_FILENAMES)='; exit 7";
  const RunOptions options{.input = std::string("in\0put\n", 7)};
  const std::vector<std::string> start = {"env", "--ignore-signal=CHLD,HUP", "--block-signal=USR2"};
  std::vector<std::string> native = start;
  std::vector<std::string> profiled = start;
  profiled.insert(profiled.end(), {built_path("sonde"), "profile", "--"});
  for (auto* command : {&native, &profiled}) command->insert(command->end(), {"bash", "-c", script});
  outcome = run(profiled, options);
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, run(native, options).out);
}

}  // namespace
}  // namespace sonde::test
