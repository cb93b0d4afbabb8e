#include <gmock/gmock.h>

#include <filesystem>

#include "core/text.h"
#include "support/process.h"
#include "support/schema.h"
#include "support/scratch.h"

namespace sonde::test {
namespace {

using testing::HasSubstr;

std::string version_of_program(const std::string& version) { return built_path("tests/cli/" + version + "_version"); }

std::string counted_version(const Scratch& scratch, const std::string& version) {
  std::string file = scratch.path(version + ".json");
  run_sonde({"profile", "--count", "--json", file, "--", version_of_program(version), "1000000"});
  return file;
}

TEST(Regressions, TheCountedGateNamesTheLineThatGrew) {
  const Scratch scratch;
  const std::string before = counted_version(scratch, "old");
  const std::string after = counted_version(scratch, "new");
  const Json comparison = sonde_document({"compare", before, after});
  expect_valid(comparison);
  const Json& first = comparison["changes"][0];
  EXPECT_EQ(first["function"], "growing");
  EXPECT_EQ(first["significant"], true);
  EXPECT_NEAR(first["after"].get<double>() / first["before"].get<double>(), 4, 0.001);
  EXPECT_EQ(comparison["changes"][1]["significant"], false);

  const Outcome worse = run_sonde({"compare", after, "--baseline", before, "--tolerance", "1%"});
  EXPECT_EQ(worse.status, 1);
  EXPECT_THAT(worse.out, HasSubstr("two_versions.c:19 in growing"));
  EXPECT_EQ(run_sonde({"compare", after, "--baseline", before, "--tolerance", "400%"}).status, 0);
  EXPECT_EQ(run_sonde({"compare", before, "--baseline", after, "--tolerance", "0%"}).status, 0);
  EXPECT_THAT(run_sonde({"compare", after, "--baseline", before, "--tolerance", "0.1"}).err, HasSubstr("0.1% or 10%"));
  EXPECT_EQ(run_sonde({"compare", before, after, "--tolerance", "1%"}).status, 2);
  EXPECT_THAT(run_sonde({"compare", before, after, "--within", "growing"}).err, HasSubstr("record them with"));
}

TEST(Regressions, CommandsRunInTurnsAndTheirSavedProfilesStayPaired) {
  const Scratch scratch;
  const std::string note = " >>" + shell_quoted(scratch.path("order"));
  const Outcome outcome =
      run_sonde({"compare", "--old", "printf o" + note, "--new", "printf n" + note + "; sleep 0.1", "--repeat", "4",
                 "--save-old", scratch.path("old.json"), "--save-new", scratch.path("new.json")});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(scratch.read("order"), testing::MatchesRegex("(on|no)(onno|noon){2}"));
  expect_valid(read_json(scratch.path("new.json")));
  const Json comparison = sonde_document({"compare", scratch.path("old.json"), scratch.path("new.json")});
  expect_valid(comparison);
  EXPECT_EQ(comparison["in_turns"], true);
  EXPECT_EQ(comparison["after"]["runs"], 4);
}

TEST(Regressions, AFailedCommandFailsTheGate) {
  const Outcome outcome =
      run_sonde({"compare", "--old", "true", "--new", shell_quoted(version_of_program("new")), "--tolerance", "5%"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("The new command failed, with status 3"));
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("CPU time")));
}

TEST(Regressions, ACommandThatFailsIsNotCalledFaster) {
  const Outcome outcome = run_sonde({"compare", "--old", "sleep 0.1", "--new", "false", "--repeat", "3"});
  EXPECT_THAT(outcome.out, HasSubstr("The new command failed"));
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("all time")));
}

TEST(Regressions, NamesTheCommandThatLacksTheFunction) {
  const std::string program = shell_quoted(version_of_program("old")) + " 10";
  EXPECT_THAT(run_sonde({"compare", "--old", program, "--new", "true", "--count", "--within", "growing"}).err,
              HasSubstr("--new: --within"));
}

TEST(Regressions, EveryRepeatGetsTheSameInput) {
  const Scratch scratch;
  const Outcome outcome =
      run_sonde({"profile", "--repeat", "3", "--json", scratch.path("runs.json"), "--", "cat"}, {.input = "in\n"});
  EXPECT_EQ(outcome.out, "in\nin\nin\n");
  EXPECT_EQ(read_json(scratch.path("runs.json"))["runs"].size(), 3U);
  EXPECT_EQ(run_sonde({"profile", "--repeat", "0", "--", "true"}).status, 2);
}

TEST(Regressions, RepeatsStopAtARunThatEndsDifferently) {
  const Scratch scratch;
  const Outcome outcome = run_sonde({"profile", "--repeat", "5", "--", "mkdir", scratch.path("once")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("Only 2 of 5 runs"));
}

TEST(Regressions, CountedPythonHasOneHashSeedUnlessTheUserChooses) {
  const auto hash_with = [](std::vector<std::string> environment) {
    return run_sonde({"profile", "--count", "--", "/usr/bin/python3", "-S", "-c", "print(hash('a'), id([]))"},
                     {.environment = std::move(environment)})
        .out;
  };
  const std::string by_default = hash_with({});
  EXPECT_EQ(by_default, hash_with({}));
  EXPECT_NE(by_default, hash_with({"PYTHONHASHSEED=7"}));
}

TEST(Regressions, CountingSaysWhenItFixesPythonsSeed) {
  const auto notes_of = [](const std::string& variable) {
    return run_sonde({"profile", "--count", "--", "/usr/bin/python3", "-S", "-c", ""}, {.environment = {variable}}).err;
  };
  EXPECT_THAT(notes_of("PYTHONHASHSEED="), HasSubstr("runs with PYTHONHASHSEED=1"));
  EXPECT_THAT(notes_of("PYTHONHASHSEED=random"), testing::Not(HasSubstr("runs with")));
}

TEST(Regressions, CountsInTurnsLeaveOutPythonsCompiling) {
  const Scratch scratch;
  scratch.write("fresh.py", "value = 1\n");
  const std::string line = "cd " + shell_quoted(scratch.path(".")) + " && /usr/bin/python3 -S -c 'import fresh'";
  const Outcome outcome =
      run_sonde({"compare", "--old", line, "--new", line, "--count"}, {.environment = {"PYTHONDONTWRITEBYTECODE="}});
  EXPECT_THAT(outcome.out, HasSubstr("No total changed"));
  EXPECT_TRUE(std::filesystem::exists(scratch.path("__pycache__")));
}

TEST(Regressions, ProfilesOfTheFirstReleaseCompareByFunction) {
  const auto released = [](const std::string& mode) {
    return source_path("tests/document/released/profile_" + mode + ".json");
  };
  for (const char* mode : {"sample", "count", "ipc"}) {
    const Json comparison = sonde_document({"compare", released(mode), released(mode)});
    expect_valid(comparison);
    ASSERT_FALSE(comparison["changes"].empty());
    EXPECT_GT(comparison["changes"][0]["before"], 0);
    EXPECT_EQ(comparison["changes"][0]["before"], comparison["changes"][0]["after"]);
  }
  EXPECT_THAT(run_sonde({"compare", released("sample"), released("count")}).err, HasSubstr("has only counts"));
  EXPECT_THAT(run_sonde({"report", released("sample"), "--within", "main"}).err, HasSubstr("has no stacks"));
}

}  // namespace
}  // namespace sonde::test
