#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "core/file.h"
#include "support/process.h"
#include "support/schema.h"
#include "support/scratch.h"

namespace sonde::test {
namespace {

using testing::HasSubstr;

Json measured_json(double value, const char* unit) {
  return {{"value", value}, {"low", value * 0.995}, {"high", value * 1.005}, {"unit", unit}, {"origin", "measured"}};
}

// A machine with a CPU and a GPU, whose memory has the given speed.
Json machine_document(double gpu_bandwidth, const std::string& gpu_name = "NVIDIA H100 80GB HBM3") {
  const Json cpu = {
      {"id", "cpu"},
      {"name", "A CPU"},
      {"type", "cpu"},
      {"findings", {{"peak.f32", measured_json(1e12, "FLOP/s")}, {"memory.read", measured_json(1e11, "B/s")}}}};
  const Json gpu = {
      {"id", "cuda:0"},
      {"name", gpu_name},
      {"type", "gpu"},
      {"findings",
       {{"peak.f32", measured_json(66e12, "FLOP/s")}, {"memory.read", measured_json(gpu_bandwidth, "B/s")}}},
      {"sweeps", {{"memory", {{"method", "a } and a \" and \\"}, {"series", Json::array()}}}}}};
  return {{"format", "sonde/1"}, {"kind", "probe"}, {"devices", {cpu, gpu}}};
}

double ratio_in(const Json& document, const char* name) { return document.at("ratios").at(name).at("value"); }

// Without the line breaks that depend on the terminal's width.
std::string unwrapped(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

TEST(CompareCommand, FiguresThatAreFarApartAreNotCalledTheSameForWideIntervals) {
  const Scratch scratch;
  Json uncertain = machine_document(1.5e12);
  uncertain["devices"][1]["findings"]["memory.read"]["high"] = 3.1e12;
  const Outcome outcome = run_sonde({"compare", scratch.write("a.json", machine_document(3e12).dump()),
                                     scratch.write("b.json", uncertain.dump()), "--device", "gpu"});
  EXPECT_THAT(unwrapped(outcome.out), HasSubstr("2 times the measured memory bandwidth (not settled"));
}

TEST(CompareCommand, AFewLikeNodesAreShownAsAGroup) {
  const Scratch scratch;
  std::vector<std::string> words{"compare", "--device", "gpu"};
  for (const double bandwidth : {3e12, 3.001e12, 2.999e12, 2e12})
    words.push_back(scratch.write(fmt::format("{}.json", words.size()), machine_document(bandwidth).dump()));
  EXPECT_THAT(run_sonde(words).out, testing::AllOf(HasSubstr("Outliers"), testing::Not(HasSubstr("A/B"))));
  words.emplace_back("--details");
  EXPECT_THAT(run_sonde(words).out, HasSubstr("A/B"));
}

TEST(CompareCommand, Gtx460AgainstGtx480) {
  const std::vector<std::string> command{"compare", "GTX 460 1GB", "GTX 480", "--scores", "490,824"};
  const Json document = sonde_document(command);
  expect_valid(document);
  EXPECT_NEAR(ratio_in(document, "peak.f32"), 0.674, 0.001);
  EXPECT_NEAR(ratio_in(document, "memory.bandwidth"), 0.649, 0.001);
  const std::string text = unwrapped(run_sonde(command).out);
  EXPECT_THAT(text, HasSubstr("falls somewhat short of the ratios of both"));
  EXPECT_THAT(text, HasSubstr("cannot tell the two limits apart"));
}

TEST(CompareCommand, AFigureThatACardLacksIsNotRuledOut) {
  EXPECT_THAT(unwrapped(run_sonde({"compare", "780m", "4060 laptop", "--scores", "100,290"}).out),
              HasSubstr("memory bandwidth could explain it"));
  EXPECT_THAT(unwrapped(run_sonde({"compare", "780m", "4060 laptop", "--flops", "1e9", "--bytes", "12GB"}).out),
              HasSubstr("no figure for memory.bandwidth; in place of its name, type its figures"));
}

TEST(CompareCommand, TypedFigures) {
  EXPECT_NEAR(ratio_in(sonde_document({"compare", "lanes=480,clock=600MHz", "lanes=800,clock=625MHz"}), "peak.f32"),
              0.576, 1e-9);
}

TEST(CompareCommand, TwoMachinesAreComparedLikeWithLike) {
  const Scratch scratch;
  const std::string a = scratch.write("a.json", machine_document(3e12).dump());
  const std::string b = scratch.write("b.json", machine_document(4e12).dump());
  const Json both = sonde_document({"compare", a, b, "--flops", "1e9", "--bytes", "1GB"});
  expect_valid(both);
  EXPECT_EQ(ratio_in(both, "memory.read"), 1);
  EXPECT_EQ(ratio_in(both["more_pairs"][0], "memory.read"), 0.75);
  EXPECT_EQ(ratio_in(sonde_document({"compare", a, b, "--device", "gpu"}), "memory.read"), 0.75);
  EXPECT_EQ(ratio_in(sonde_document({"compare", a + ":cuda:0", b + ":cpu"}), "memory.read"), 30);
  EXPECT_EQ(ratio_in(sonde_document({"compare", a}), "memory.read"), 1.0 / 30);
}

TEST(CompareCommand, SaysWhenItMixesAndWhatIsMissing) {
  const Scratch scratch;
  const std::string text =
      unwrapped(run_sonde({"compare", scratch.write("a.json", machine_document(3e12).dump()), "h100 sxm"}).out);
  EXPECT_THAT(text, HasSubstr("measured over data sheet"));
  EXPECT_THAT(text, HasSubstr("This mixes"));
  EXPECT_THAT(text, HasSubstr("missing"));
}

TEST(CompareCommand, AProbeIsShownAgainstItsDataSheet) {
  const Scratch scratch;
  const std::string text = run_sonde({"report", scratch.write("a.json", machine_document(3.017e12).dump())}).out;
  EXPECT_THAT(text, HasSubstr("data sheet of the H100 SXM5 80GB"));
  EXPECT_THAT(text, HasSubstr("90.0%"));
}

TEST(CompareCommand, ABadDocumentIsNamedForWhatItIs) {
  const Scratch scratch;
  const std::string whole = machine_document(3e12).dump();
  Json newer = machine_document(3e12);
  newer["format"] = "sonde/2";
  Json damaged = machine_document(3e12);
  damaged["devices"][0]["findings"] = 7;
  for (const auto& [text, message] : {std::pair{whole.substr(0, whole.find("series")), "truncated"},
                                      {std::string(R"({"a": 1})"), "not a sonde"},
                                      {newer.dump(), "newer"},
                                      {damaged.dump(), "damaged"}}) {
    const Outcome outcome = run_sonde({"compare", scratch.write("bad.json", text), "gtx 480"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("bad.json"), HasSubstr(message)));
  }
}

TEST(CompareCommand, NamesStayText) {
  const std::string name = "name=</script>\x1b[2J\xff,lanes=1,clock=1GHz";
  EXPECT_THAT(run_sonde({"compare", name, "gtx 480"}).out, testing::Not(HasSubstr("\x1b")));
  EXPECT_THAT(run_sonde({"compare", name, "gtx 480", "--html", "-"}).out, HasSubstr("&lt;/script"));
  const Scratch scratch;
  const std::string file = scratch.write("a.json", machine_document(3e12, "=1+1").dump());
  EXPECT_THAT(run_sonde({"compare", file, "gtx 480", "--csv", "-"}).out,
              testing::AllOf(HasSubstr("=1+1"), testing::Not(HasSubstr(",=1+1"))));
}

TEST(CompareCommand, NamesTheSlowNode) {
  const Scratch scratch;
  std::vector<std::string> command{"compare"};
  for (int node = 0; node < 12; ++node) {
    const double bandwidth = 3e12 * (node == 7 ? 0.9 : 1 + 0.001 * node);
    command.push_back(scratch.write(fmt::format("node{}.json", node), machine_document(bandwidth).dump()));
  }
  const Json document = sonde_document(command);
  expect_valid(document);
  EXPECT_EQ(document["groups"].size(), 2U);
  ASSERT_EQ(document["outliers"].size(), 1U);
  EXPECT_EQ(document["outliers"][0]["source"], scratch.path("node7.json"));
  EXPECT_EQ(document["outliers"][0]["finding"], "memory.read");
  EXPECT_THAT(run_sonde(command).out, HasSubstr("-10.4%"));
}

TEST(CompareCommand, ABaselineFailsOnARegressionOrALostGpu) {
  const Scratch scratch;
  const std::string baseline = scratch.write("good.json", machine_document(3e12).dump());
  const auto status_of = [&](const Json& today, const char* tolerance) {
    return run_sonde(
               {"compare", scratch.write("today.json", today.dump()), "--baseline", baseline, "--tolerance", tolerance})
        .status;
  };
  EXPECT_EQ(status_of(machine_document(2.9e12), "5%"), 0);
  EXPECT_EQ(status_of(machine_document(4e12), "5%"), 0);
  EXPECT_EQ(status_of(machine_document(2.8e12), "5%"), 1);
  EXPECT_EQ(status_of(machine_document(2.8e12), "10%"), 0);
  EXPECT_EQ(status_of(machine_document(3e12), "5"), 2);
  Json without_gpu = machine_document(3e12);
  without_gpu["devices"].erase(1);
  EXPECT_EQ(status_of(without_gpu, "5%"), 1);
  EXPECT_EQ(run_sonde({"compare", scratch.path("today.json"), "--baseline", baseline, "--device", "gpu"}).status, 1);
  expect_valid(sonde_document({"compare", baseline, "--baseline", baseline}));
}

// As 0.1.0 saved it, with no cause beside the reason.
Json with_wrong_results(Json document) {
  for (Json& finding : document["devices"][0]["findings"]) {
    if (finding.value("origin", "") == "measured")
      finding = {{"value", nullptr}, {"reason", "the kernel's result is wrong"}};
  }
  return document;
}

TEST(CompareCommand, ABrokenGpuFailsAndIsNamed) {
  const Scratch scratch;
  const std::string good = source_path("data/measured/h100.json");
  const std::string text = read_file(good, 1 << 20);
  const std::string broken = scratch.write("broken.json", with_wrong_results(Json::parse(text)).dump());
  const Outcome checked = run_sonde({"compare", broken, "--baseline", good});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(unwrapped(checked.out), HasSubstr("broken.json: cuda:0 computed a wrong result"));

  const std::vector<std::string> fleet{"compare", good, scratch.write("a.json", text), scratch.write("b.json", text),
                                       broken};
  const Json document = sonde_document(fleet);
  expect_valid(document);
  EXPECT_EQ(document.at("outliers").at(0).at("source"), broken);
  EXPECT_EQ(document.at("failures").at(0).at("fault"), "wrong_result");
  EXPECT_THAT(unwrapped(run_sonde(fleet).out), testing::Not(HasSubstr("none is an outlier")));
}

TEST(CompareCommand, ChoosingFindingsHidesNoWrongResult) {
  const Scratch scratch;
  Json machine = machine_document(3e12);
  const std::string good = scratch.write("good.json", machine.dump());
  const std::string other = scratch.write("other.json", machine.dump());
  machine["devices"][1]["findings"]["memory.read"] = {{"value", nullptr}, {"cause", "wrong_result"}};
  const std::string broken = scratch.write("broken.json", machine.dump());
  EXPECT_EQ(run_sonde({"compare", other, "--baseline", good, "--only", "peak.*"}).status, 0);
  EXPECT_EQ(run_sonde({"compare", broken, "--baseline", good, "--only", "peak.*"}).status, 1);
  const Json fleet = sonde_document({"compare", good, other, broken, "--only", "peak.*"});
  EXPECT_EQ(fleet.at("failures").at(0).at("source"), broken);
}

TEST(CompareCommand, ChoosingTheGpusHidesNoLostOne) {
  const Scratch scratch;
  Json machine = machine_document(3e12);
  const std::string one_gpu = scratch.write("one.json", machine.dump());
  Json second = machine["devices"][1];
  second["id"] = "cuda:1";
  machine["devices"].push_back(second);
  const std::string two_gpus = scratch.write("two.json", machine.dump());
  EXPECT_EQ(run_sonde({"compare", one_gpu, "--baseline", two_gpus, "--device", "gpu"}).status, 1);
  EXPECT_EQ(run_sonde({"compare", one_gpu, "--baseline", two_gpus, "--device", "cuda:0"}).status, 0);
  EXPECT_EQ(run_sonde({"compare", one_gpu + ":cuda:0", "--baseline", two_gpus}).status, 0);
}

TEST(CompareCommand, AProfilesWarningsComeAlong) {
  const Scratch scratch;
  Json profile = read_json(source_path("tests/document/released/profile_count.json"));
  profile["warnings"] = {"A child was not counted."};
  const std::vector<std::string> command{"compare", "gtx 480", "gtx 470", "--profile",
                                         scratch.write("p.json", profile.dump())};
  EXPECT_EQ(sonde_document(command).at("warnings"), profile["warnings"]);
  EXPECT_THAT(unwrapped(run_sonde(command).out), HasSubstr("A child was not counted."));
}

TEST(CompareCommand, MistakesAreUsageErrors) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"A100", "gtx 480"}, "A100 80GB PCIe"},
      {{"gtx 480"}, "only one device"},
      {{"gtx 480", "gtx 470", "--scores", "1,2,3"}, "3 scores"},
      {{"gtx 480", "gtx 470", "--scores", "0,2"}, "above 0"},
      {{"gtx 480", "gtx 470", "--only", "nothing.*"}, "peak.f32"},
      {{"gtx 480", "gtx 470", "--bytes", "1GB", "--written", "2GB"}, "--written"},
      {{"gtx 480", "gtx 470", "--claim", "4"}, "--profile"}};
  for (auto [arguments, message] : cases) {
    arguments.insert(arguments.begin(), "compare");
    const Outcome outcome = run_sonde(arguments);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace sonde::test
