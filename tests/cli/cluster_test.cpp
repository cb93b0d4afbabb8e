#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>

#include "os/host.h"
#include "support/process.h"
#include "support/scratch.h"

namespace sonde {
namespace {

// Open MPI's daemon talks to its ranks on loopback alone. Version 5 refuses that setting.
test::Outcome under_mpirun(int ranks, std::vector<std::string> arguments, const test::Scratch& scratch) {
  arguments.insert(arguments.begin(), {"-n", std::to_string(ranks), test::built_path("sonde")});
  if (test::run({"mpirun", "--version"}).out.find(") 4.") != std::string::npos)
    arguments.insert(arguments.begin(), {"--mca", "oob_tcp_if_include", "lo"});
  arguments.insert(arguments.begin(), {"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"});
  return test::run(arguments, {.directory = scratch.directory()});
}

TEST(Cluster, RanksOnAHostProbeInTurnAndKeepTheirOwnFiles) {
  const test::Scratch scratch;
  const test::Outcome outcome =
      under_mpirun(3, {"probe", "cpu", "--only", "op.f32.*", "--json", "%h-%r.json"}, scratch);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  std::vector<std::pair<double, double>> spans;
  for (int rank = 0; rank < 3; ++rank) {
    const Json document = test::read_json(scratch.path(os::host_name() + "-" + std::to_string(rank) + ".json"));
    EXPECT_EQ(document["conditions"]["rank"], rank);
    const double start = document["started"];
    spans.emplace_back(start, start + document["seconds"].get<double>());
  }
  std::ranges::sort(spans);
  EXPECT_LE(spans[0].second, spans[1].first);
  EXPECT_LE(spans[1].second, spans[2].first);
}

TEST(Cluster, TheProfilesOfAllRanksMerge) {
  const test::Scratch scratch;
  const test::Outcome outcome = under_mpirun(2, {"profile", "--count", "--json", "p.json", "--", "true"}, scratch);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto instructions = [](const Json& document) {
    double sum = 0;
    for (const Json& row : document.at("rows")) sum += row.at("instructions").get<double>();
    return sum;
  };
  const double first = instructions(test::read_json(scratch.path("p.0.json")));
  EXPECT_GT(first, 0);
  EXPECT_EQ(instructions(test::sonde_document({"report", scratch.path("p.0.json"), scratch.path("p.1.json")})),
            first + instructions(test::read_json(scratch.path("p.1.json"))));
}

TEST(Cluster, FourRanksTryEachConfigurationOnce) {
  const test::Scratch scratch;
  scratch.write("twice.cl", "__kernel void twice(__global float* x) { x[get_global_id(0)] *= 2; }");
  const test::Outcome outcome =
      under_mpirun(4,
                   {"tune", "twice.cl", "--device", "opencl:0", "--kernel", "twice", "--size", "1024", "--arg",
                    "float[N]", "--param", "block_size_x=8,16,32,64,128", "--journal", "journals"},
                   scratch);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  std::vector<int> tried;
  int journals = 0;
  for (const auto& journal : std::filesystem::directory_iterator(scratch.path("journals"))) {
    std::ifstream lines(journal.path());
    for (std::string line; std::getline(lines, line);) {
      const Json entry = Json::parse(line);
      if (entry.contains("parameters") && !entry.contains("finalist"))
        tried.push_back(entry["parameters"]["block_size_x"]);
    }
    ++journals;
  }
  EXPECT_EQ(journals, 4);
  EXPECT_THAT(tried, testing::UnorderedElementsAre(8, 16, 32, 64, 128));
}

}  // namespace
}  // namespace sonde
