#include <gmock/gmock.h>

#include <map>

#include "core/file.h"
#include "core/text.h"
#include "helpers.h"
#include "os/worker.h"
#include "support/process.h"
#include "support/schema.h"
#include "support/scratch.h"
#include "tune/capture/capture_file.h"
#include "tune/capture/captured_problem.h"
#include "tune/capture/kernel_watch.h"
#include "tune/capture/program_gain.h"
#include "tune/runner/cpu_device.h"
#include "tune/runner/workload.h"
#include "tune/source/kernel_source.h"
#include "tune/source/local_arrays.h"

// `sonde tune -- COMMAND` on whatever OpenCL device there is: PoCL, in CI.
namespace sonde::tune {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class TunedProgram : public testing::Test {
 protected:
  static std::vector<std::string> uses(const std::string& ways) {
    return {test::built_path("tests/tune/opencl_uses"), ways};
  }
  static std::vector<std::string> planted(const std::string& kernel) {
    return {test::built_path("tests/tune/planted_opencl"), kernel, "2048"};
  }

  // The program's output must be what it is without sonde.
  Json tuned(std::vector<std::string> words, const std::vector<std::string>& command, int status = 0) {
    words.insert(words.begin(), {"tune", "--journal", scratch.path("journal"), "--json", scratch.path("result.json")});
    if (!command.empty()) words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());
    outcome = test::run_sonde(words);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    if (!command.empty()) EXPECT_EQ(outcome.out, test::run(command).out);
    Json document = test::read_json(scratch.path("result.json"));
    test::expect_valid(document);
    return document;
  }

  static std::map<std::string, std::string> statuses(const Json& document) {
    std::map<std::string, std::string> found;
    for (const Json& trial : document["trials"])
      found[fmt::format("{} {}", trial["parameters"]["block_size_x"].get<int>(),
                        trial["parameters"]["keep"].get<std::string>())] = trial["status"];
    return found;
  }

  // Those that pass, of blocks half and twice the program's.
  std::vector<std::string> passing(const std::string& kernel) {
    std::vector<std::string> names;
    for (const auto& [name, status] : statuses(tuned({"--param", "block_size_x=256,128,512"}, planted(kernel)))) {
      if (status == "ok" && name != "256 threads") names.push_back(name);
    }
    return names;
  }

  test::Scratch scratch;
  test::Outcome outcome;
};

TEST_F(TunedProgram, NamesTheLaunchAndKeepsTheWinner) {
  const Json document = tuned({"--kernel", "so*", "--param", "block_size_x=256,128,512", "--best",
                               scratch.path("best.json"), "--header", scratch.path("best.h")},
                              planted("sound"));
  EXPECT_EQ(statuses(document), (std::map<std::string, std::string>{{"256 threads", "ok"},
                                                                    {"128 threads", "ok"},
                                                                    {"512 threads", "ok"},
                                                                    {"128 grid", "wrong"},
                                                                    {"512 grid", "ok"}}));
  EXPECT_EQ(document["check"]["kind"], "verified");
  const Json& launch = document["launch"];
  EXPECT_EQ(launch["geometry"], Json::parse(R"({"grid": [8], "block": [256]})"));
  EXPECT_EQ(launch["calls"], 3);
  EXPECT_EQ(launch["identical"], true);
  EXPECT_EQ(launch["changed_data"], true);
  const std::string source = read_file(launch["file"].get<std::string>(), 1 << 20);
  EXPECT_THAT(std::string(split(source, '\n').at(launch["line"].get<int>() - 1)), HasSubstr("clEnqueueNDRangeKernel"));
  EXPECT_GE(document["findings"]["program_gain"]["value"], 1);
  EXPECT_THAT(outcome.err, HasSubstr("sound is launched by main at"));
  EXPECT_EQ(test::read_json(scratch.path("best.json"))["settings"][0]["problem_size"], Json({2048}));
  EXPECT_THAT(scratch.read("best.h"), HasSubstr("\"verified\", true"));
}

TEST_F(TunedProgram, WhatTheProgramsDataHidesDoesNotPass) {
  for (const char* kernel : {"stale_floats", "stale_integers", "small_step"})
    EXPECT_THAT(passing(kernel), testing::ElementsAre("128 threads")) << kernel;
  EXPECT_THAT(passing("bland_input"), testing::IsEmpty());
}

TEST_F(TunedProgram, ARaceThatDoesNotShowDoesNotPass) {
  for (const char* kernel : {"reads_ahead", "reads_behind"}) {
    EXPECT_THAT(passing(kernel), testing::ElementsAre("512 grid", "512 threads")) << kernel;
    EXPECT_THAT(outcome.err, testing::Not(HasSubstr("not sought"))) << kernel;
  }
}

TEST_F(TunedProgram, StaleSharedMemoryDoesNotPass) {
  const auto passed = passing("stale_table");
  if (outcome.err.find(" on cpu-") != std::string::npos)
    GTEST_SKIP() << "newer PoCL's local arrays cannot be overwritten";
  EXPECT_THAT(passed, testing::ElementsAre("512 grid", "512 threads"));
}

TEST(LocalArrays, AreFoundInTheKernelsOwnBody) {
  constexpr std::string_view kSource = R"(
    __kernel void a(__global int* x) { if (x) {} __local volatile float tile[8]; }
    __kernel void b(__local int* x) { __local int* y = x; int local = 0; y[local] = x[0]; })";
  EXPECT_TRUE(declares_local_array(kSource, "a"));
  EXPECT_FALSE(declares_local_array(kSource, "b"));
}

TEST_F(TunedProgram, AMisfitOfOneKernelAndAFailedSaveCostNoOtherResult) {
  const Json document = tuned({"--kernel", "*", "--where", "block_size_y == 4", "--budget", "1", "--save", "/dev/full"},
                              uses("light staged"), 1);
  EXPECT_EQ(document["kernel"]["name"], "staged");
  EXPECT_EQ(document["best"]["parameters"]["block_size_y"], 4);
  EXPECT_EQ(document["skipped"][0]["name"], "light");
  EXPECT_THAT(outcome.err, HasSubstr("/dev/full"));

  const test::Outcome mistyped = test::run_sonde({"tune", "--param", "tile=[1,", "--", "echo", "it ran"});
  EXPECT_EQ(mistyped.status, 2);
  EXPECT_EQ(mistyped.out, "");
  EXPECT_EQ(test::run_sonde({"tune", "--where", "block_size_y == 4", "--", uses("")[0], "light"}).status, 2);
}

TEST_F(TunedProgram, LongNamesAreShownInBrief) {
  Json document = tuned({"--budget", "1"}, planted("sound"));
  const std::string arguments = "<" + std::string(500, 'T') + ">";
  document["kernel"]["name"] = "my::scale" + arguments;
  document["launch"]["function"] = "my::caller" + arguments + "(int)";
  const std::string page = test::run_sonde({"report", scratch.write("long.json", document.dump())}).out;
  EXPECT_THAT(page, AllOf(HasSubstr("my::scale<…> is launched by my::caller<…>"), testing::Not(HasSubstr("TTT"))));
}

TEST_F(TunedProgram, ACrashSparesTheBlocksBeyondIt) {
  const Json document =
      tuned({"--param", "block_size_x=256,512,1024", "--param", "keep=['threads']"}, planted("wild_when_larger"));
  EXPECT_EQ(document["best"]["parameters"]["block_size_x"], 256);
  EXPECT_THAT(document["trials"][1].value("reason", ""), HasSubstr("Segmentation fault"));
  EXPECT_THAT(document["trials"][2].value("reason", ""), HasSubstr("not tried"));
  EXPECT_THAT(outcome.err, HasSubstr("Keep wild_when_larger as it is"));
}

TEST_F(TunedProgram, AHangSparesTheBlocksBeyondIt) {
  const Json document = tuned({"--param", "block_size_x=256,512,1024"}, planted("endless_when_larger"));
  EXPECT_EQ(document["best"]["parameters"]["block_size_x"], 256);
  EXPECT_THAT(document["trials"][1].value("reason", ""), HasSubstr("a launch took over"));
  ASSERT_EQ(document["trials"].size(), 5U);
  for (std::size_t i = 2; i < 5; ++i) {
    EXPECT_EQ(document["trials"][i]["status"], "timeout");
    EXPECT_THAT(document["trials"][i].value("reason", ""), HasSubstr("not tried"));
  }
}

TEST_F(TunedProgram, IsCapturedAndTracedThroughALoaderWithoutLayers) {
  const std::vector<std::string> command = {test::built_path("tests/tune/planted_without_layers"), "sound", "2048"};
  const Json document = tuned({"--param", "block_size_x=256,128"}, command);
  EXPECT_EQ(statuses(document),
            (std::map<std::string, std::string>{{"256 threads", "ok"}, {"128 threads", "ok"}, {"128 grid", "wrong"}}));
  EXPECT_EQ(document["launch"]["calls"], 3);
  EXPECT_EQ(document["launch"]["identical"], true);

  outcome = test::run_sonde({"profile", "--json", scratch.path("trace.json"), "--", command[0], "sound", "2048"});
  EXPECT_EQ(outcome.out, test::run(command).out);
  const Json kernel = test::read_json(scratch.path("trace.json")).at("gpu").at("kernels").at(0);
  EXPECT_EQ(kernel["name"], "sound");
  EXPECT_EQ(kernel["calls"], 3);
}

TEST_F(TunedProgram, BlocksDoNotOutgrowFixedSharedMemory) {
  const Json document = tuned({"--where", "block_size_x >= 256"}, planted("fixed_tile"));
  EXPECT_EQ(document["trials"].size(), 1U);
  EXPECT_THAT(outcome.err, HasSubstr("Larger blocks were not tried"));
}

TEST_F(TunedProgram, WithoutAPatternItTakesTheKernelAndTheGeometryWithTheMostTime) {
  const Json document = tuned({"--param", "block_size_x=64"}, uses("light heavy"));
  EXPECT_EQ(document["kernel"]["name"], "heavy");
  EXPECT_EQ(document["launch"]["geometry"]["grid"], Json({64}));
  EXPECT_EQ(document["launch"]["calls"], 10);
  EXPECT_EQ(document["launch"]["all_calls"], 11);
  EXPECT_EQ(document["check"]["kind"], "verified");
}

TEST_F(TunedProgram, TunesTheMacrosOfItsSourceAndOfItsOptions) {
  const Json document =
      tuned({"--kernel", "heavy", "--param", "block_size_x=64", "--param", "REPEATS=3000,1,0", "--param", "OFFSET=2,3"},
            uses("heavy"));
  EXPECT_EQ(document["best"]["parameters"]["REPEATS"], 1);
  EXPECT_GT(document["findings"]["gain"]["value"], 3);
  EXPECT_GT(document["findings"]["saved"]["value"], 0);
  for (const Json& trial : document["trials"]) {
    const bool is_right = trial["parameters"]["REPEATS"] != 0 && trial["parameters"]["OFFSET"] == 2;
    EXPECT_EQ(trial["status"], is_right ? "ok" : "wrong") << trial;
  }
  EXPECT_THAT(outcome.err, HasSubstr("built with OFFSET=2 REPEATS=1"));
}

TEST_F(TunedProgram, ASavedCaptureKeepsOffsetsAliasesLocalMemoryAndTheDriversChoice) {
  const std::string file = scratch.path("run.capture");
  const Json both = tuned({"--kernel", "*", "--save", file, "--budget", "1"}, uses("light staged"));
  EXPECT_EQ(both["others"].size(), 1U);
  EXPECT_THAT(outcome.err, HasSubstr("Tuning 2 kernels"));

  EXPECT_THAT(test::run_sonde({"tune", file, "--list"}).out,
              AllOf(HasSubstr("staged is launched by"), HasSubstr("light is launched by"),
                    HasSubstr("\n  block_size_x=64 keep=threads\n")));
  const Json listed = Json::parse(test::run_sonde({"tune", file, "--list", "--json", "-"}).out);
  test::expect_valid(listed);
  EXPECT_EQ(listed["configurations"].size(), both["space"]["size"]);
  EXPECT_EQ(listed["others"][0]["kernel"]["name"], both["others"][0]["kernel"]["name"]);

  const Json staged = tuned({file, "--kernel", "staged", "--param", "block_size_x=16", "--param", "block_size_y=8",
                             "--param", "keep=['threads']"},
                            {});
  EXPECT_EQ(staged["launch"]["identical"], true);
  EXPECT_EQ(staged["launch"]["best_geometry"],
            Json::parse(R"({"grid": [4, 4], "block": [16, 8], "local_bytes": [512]})"));
  const Json light = tuned({file, "--kernel", "light", "--where", "block_size_x in [0, 64]"}, {});
  EXPECT_THAT(test::run_sonde({"tune", file, "--kernel", "heavy"}).err, AllOf(HasSubstr("staged"), HasSubstr("light")));
  EXPECT_EQ(statuses(light), (std::map<std::string, std::string>{{"0 threads", "ok"}, {"64 threads", "ok"}}));
  EXPECT_EQ(light["default"]["parameters"]["block_size_x"], 0);
}

TEST_F(TunedProgram, WhatCannotBeCapturedIsNamedAndTheProgramEndsAsEver) {
  EXPECT_THAT(tuned({}, uses("pictured"), 1)["skipped"][0].value("reason", ""), HasSubstr("image"));
  EXPECT_THAT(tuned({"--max-data", "1kB"}, uses("light"), 1)["skipped"][0].value("reason", ""),
              HasSubstr("too much data"));
  EXPECT_THAT(tuned({}, uses("gated"), 1)["skipped"][0].value("reason", ""), HasSubstr("waits for something"));
  EXPECT_THAT(tuned({"--skip", "5"}, uses("light"), 1)["skipped"][0].value("reason", ""), HasSubstr("--skip"));
}

TEST_F(TunedProgram, SaysWhenThereIsNothingToTune) {
  const test::Outcome other = test::run_sonde({"tune", "--kernel", "lihgt", "--", uses("")[0], "light"});
  EXPECT_EQ(other.status, 1);
  EXPECT_THAT(other.err, HasSubstr("Did you mean light?"));
  EXPECT_THAT(test::run_sonde({"tune", "--", "sh", "-c", "exit 3"}).err,
              AllOf(HasSubstr("launched no CUDA or OpenCL kernel"), HasSubstr("status 3")));
  EXPECT_EQ(test::run_sonde({"tune", "--", "no-such-program"}).status, 127);
  EXPECT_EQ(test::run_sonde({"tune", "--arg", "int=1", "k.cu", "--", "true"}).status, 2);
  EXPECT_EQ(test::run_sonde({"tune", "k.cu", "--skip", "1"}).status, 2);
}

TEST_F(TunedProgram, NamesAValueThatWasLeftOutAndAParameterWithNoEffect) {
  tuned({"--param", "OFFSET=2,48", "--param", "OFSET=1,2", "--where", "block_size_x == 32 * OFFSET", "--budget", "1"},
        uses("light"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("OFFSET=48 was not tried"), HasSubstr("names OFSET"),
                                 testing::Not(HasSubstr("names OFFSET")), testing::Not(HasSubstr("names block"))));
}

TEST(CapturedSpace, HasOtherDivisorsWhereTheUsualSidesDoNotDivide) {
  const document::CapturedLaunch launch{.symbol = "k", .is_opencl = true, .launch = {.geometry = {{50'000}}}};
  const Problem problem = captured_problem(launch, "one", {}, false);
  std::vector<std::size_t> sides(problem.space.size());
  for (Configuration each = 0; each < problem.space.size(); ++each) sides[each] = problem.shape(each).block.x;
  EXPECT_THAT(sides, testing::IsSupersetOf({40, 100, 250, 500, 1000}));
}

TEST(CpuDevice, ALaunchThatWaitedForCoresTakesItsCpuTime) {
  // On a free machine, uneven work-groups take longer than their CPU time says.
  using testing::FieldsAre;
  EXPECT_THAT(uncrowded_time(7, {.running = 8, .busiest = 6, .waiting = 0.1}, 64, 4), FieldsAre(7, 7, false));
  EXPECT_THAT(uncrowded_time(10, {.running = 8, .busiest = 2, .waiting = 32}, 64, 4), FieldsAre(2, 2, true));
  // One work-group cannot be shared out, and one of many may hold all the work.
  EXPECT_THAT(uncrowded_time(30, {.running = 8, .busiest = 8, .waiting = 22}, 1, 4), FieldsAre(8, 8, true));
  EXPECT_THAT(uncrowded_time(30, {.running = 8, .busiest = 8, .waiting = 22}, 8, 2), FieldsAre(4, 8, true));
}

TEST(ProgramGain, NeverExceedsWhatTheKernelTookInTheProgram) {
  // The captured launch is the largest of many.
  const document::TunedLaunch launch{
      .own = {.program_seconds = 1, .calls = 100, .seconds = 8e-3, .all_calls = 100, .all_seconds = 8e-3},
      .replay_seconds = Estimate::exact(200e-6)};
  Findings findings;
  findings["gain"] = Finding::measured({4, 2, 8}, "");
  add_program_findings(launch, findings);
  EXPECT_DOUBLE_EQ(value_of(findings, "spent").value(), 8e-3);
  const Estimate saved = estimate_of(findings, "saved").value();
  EXPECT_DOUBLE_EQ(saved.value, 6e-3);
  EXPECT_DOUBLE_EQ(saved.low, 4e-3);
  EXPECT_DOUBLE_EQ(saved.high, 7e-3);
}

TEST(CapturedSource, ATemplatesArgumentIsAMacroOnlyIfTheSourceDefinesIt) {
  const test::Scratch scratch;
  const document::CapturedLaunch launch{.symbol = "_Z1kILi1ELi1EEvPf", .launch = {.geometry = {{4}, {64}}}};
  const SimpleProblem typed{
      .file = scratch.write("k.cu", "#define T 1\ntemplate <int X, int Y> __global__ void k(float* B) { B[0] = T; }\n"),
      .kernel = "k<B,T>",
      .parameters = {"B=2,4", "T=3,5"}};
  const Problem problem = captured_problem(launch, "one", typed, false);
  const Variant variant = KernelSource(problem).variant(0, problem.shape(0));
  EXPECT_EQ(variant.kernel_name, "k<2,3>");
  EXPECT_EQ(variant.defines, "#define T 3\n");
}

// In a process of its own, as the tests' must not start a driver.
TEST(Workload, NoticesAndUndoesAWriteIntoWhatItChecksWith) {
  const auto bytes = [](int value) { return std::make_shared<const Bytes>(8'192, static_cast<std::byte>(value)); };
  document::CapturedLaunch launch{.symbol = "k", .is_opencl = true, .launch = {.geometry = {{4}, {64}}}};
  launch.memory = {{"", 4096, 8'192, false, true, bytes(1), bytes(2)}};
  const Problem problem = captured_problem(launch, "one", {}, false);
  os::Worker worker([&](os::Channel& channel) {
    const auto device = gpu::open_device(gpu::list_devices(gpu::Api::kOpenCl).at(0).id);
    Workload workload(problem.kernel, [&]() -> gpu::Device& { return *device; });
    workload.make_changed_data(DataChanges::kAll,
                               [&] { device->write(*workload.outputs(Workload::Data::kGiven).at(0).live, *bytes(7)); });
    workload.seal();
    std::string story = workload.seals_hold() ? "held" : "broken";
    for (const auto data : {Workload::Data::kGiven, Workload::Data::kChanged}) {
      const Workload::Output output = workload.outputs(data).at(0);
      for (const gpu::Buffer* kept : {output.pristine, output.wanted}) {
        const Bytes before = workload.screens().download(*kept, kept->size());
        device->write(const_cast<gpu::Buffer&>(*kept), Bytes(4, std::byte{9}));
        story += workload.seals_hold() ? " missed" : " noticed";
        workload.repair();
        workload.seal();
        story += workload.screens().download(*kept, kept->size()) == before ? " undone" : " left";
      }
    }
    channel.send_bytes(story);
  });
  const os::Reply reply = worker.receive(120);
  EXPECT_EQ(reply.bytes, "held noticed undone noticed undone noticed undone noticed undone") << reply.reason;
}

TEST(KernelPattern, MatchesAnyFormOfTheName) {
  const std::string symbol = "_ZN2my5scaleIfLi4EEEvPT_i";  // void my::scale<float, 4>(float*, int)
  for (const char* pattern :
       {"scale", "my::scale", "scale<float,4>", "scale<*", "SCA*", "my::scale<float, 4>(float*, int)", "_ZN2my*"})
    EXPECT_TRUE(names_kernel(pattern, symbol)) << pattern;
  for (const char* pattern : {"scal", "my", "scale<double*"}) EXPECT_FALSE(names_kernel(pattern, symbol)) << pattern;
}

TEST(CaptureFile, ComesBackWholeAndAnyCutOrChangeIsRefused) {
  const test::Scratch scratch;
  const auto data = [](std::size_t size, int value) {
    return std::make_shared<const std::vector<std::byte>>(size, static_cast<std::byte>(value));
  };
  document::CapturedLaunch launch{.symbol = "k", .launch = {.geometry = {{4}, {64}}}, .arguments = {{{1, 2, 3, 4}}}};
  launch.memory = {{"", 4096, 9, false, true, data(9, 1), data(9, 10)},
                   {"table", 8192, 3, false, false, data(3, 2), data(3, 2)}};
  launch.code = std::make_shared<const std::string>("co\nde");
  launch.code_bytes = launch.code->size();
  write_capture(scratch.path("whole"), {"one", {launch}});
  const document::Capture read = read_capture(scratch.path("whole"));
  EXPECT_EQ(encode(read.launches.at(0)), encode(launch));
  EXPECT_EQ(*read.launches[0].code, "co\nde");
  EXPECT_EQ(*read.launches[0].memory[0].after, *data(9, 10));
  EXPECT_EQ(*read.launches[0].memory[1].after, *data(3, 2));

  const std::string whole = scratch.read("whole");
  const auto error_for = [&](const std::string& text) {
    return error_of([&] { read_capture(scratch.write("bad", text)); });
  };
  for (std::size_t at = 0; at < whole.size(); at += at < whole.size() / 2 ? 17 : 5) {
    std::string changed = whole;
    changed[at] ^= 1;
    ASSERT_THAT(error_for(changed), HasSubstr("bad")) << at;
    ASSERT_THAT(error_for(whole.substr(0, at)), HasSubstr("bad")) << at;
  }
  EXPECT_THAT(error_for("sonde-capture/2\n"), HasSubstr("use a newer one"));
}

}  // namespace
}  // namespace sonde::tune
