#include <gmock/gmock.h>

#include "support/schema.h"
#include "translator/counting.h"

namespace sonde::test {
namespace {

CountedRun run_within(const std::string& name, const std::string& pattern = "step", const char* mode = "--count") {
  return run_counted({counted_program("within"), name}, {}, {mode, "--within", pattern});
}

TEST(CountWithin, EndsHoweverTheFunctionIsLeft) {
  for (const char* name : {"plain", "throwing", "jumping", "threaded"}) {
    SCOPED_TRACE(name);
    const CountedRun counted = run_within(name);
    ASSERT_EQ(counted.status, 0) << counted.err;
    EXPECT_EQ(counted.instructions("function", "spin"), 200 * spin_instructions(100));
    EXPECT_EQ(counted.instructions("function", "main"), 0);
    EXPECT_EQ(counted.warnings(), "");
  }
}

TEST(CountWithin, HasTheFunctionFromItsFirstInstructionToItsLast) {
  const CountedRun counted = run_within("plain", "spin");
  expect_valid(counted.document);
  EXPECT_EQ(counted.instructions(), 200 * (spin_instructions(1000) + spin_instructions(100)));
  EXPECT_EQ(counted.document.at("within"), "spin");
}

TEST(CountWithin, KeepsTheCarryAcrossAReturn) {
  EXPECT_EQ(run_within("carrying", "count_carries").out, "count_carries(passes) = 100000\n");
}

TEST(CountWithin, HoldsIn32BitMode) {
  if (!kernel_runs_32_bit_programs()) GTEST_SKIP() << "the kernel runs no 32-bit programs";
  const CountedRun counted =
      run_counted({counted_program("within_32"), "throwing"}, {}, {"--count", "--within", "step"});
  EXPECT_EQ(counted.instructions("function", "spin"), 200 * spin_instructions(100));
}

TEST(CountWithin, LastsToTheOutermostReturn) {
  EXPECT_EQ(run_within("recursive", "solver::*").instructions("function", "spin"),
            100 * (2 * spin_instructions(100) + spin_instructions(10)));
}

TEST(CountWithin, HasOnlyTheHandlersThatInterruptIt) {
  EXPECT_EQ(run_within("signalled").instructions("function", "spin"),
            100 * (spin_instructions(100) + 2 * spin_instructions(50)));
}

TEST(CountWithin, GoesOnInAForkedChild) {
  EXPECT_EQ(run_within("forking").instructions("function", "spin"),
            spin_instructions(100) + 2 * spin_instructions(200));
}

TEST(CountWithin, FindsALibrarysFunctionInEveryProcess) {
  const std::vector<std::string> command = {"sh", "-c", R"(for i in 1 2 3 4 5; do "$0" jumping; done)",
                                            counted_program("within")};
  const CountedRun counted = run_counted(command, {}, {"--count", "--within", "*longjmp"});
  EXPECT_GT(counted.instructions("module", "libc.so.6"), 5 * 200 * 20);
  EXPECT_EQ(counted.instructions("module", "within"), 0);
}

TEST(CountWithin, SaysWhenStacksAreSwitched) {
  const CountedRun counted = run_within("switching");
  EXPECT_THAT(counted.warnings(), testing::HasSubstr("switches stacks"));
  EXPECT_EQ(counted.document.at("complete"), false);
}

TEST(CountWithin, IsAnErrorIfNothingMatches) {
  const CountedRun misspelt = run_within("plain", "solver::stepp");
  EXPECT_EQ(misspelt.status, 1);
  EXPECT_THAT(misspelt.err, testing::ContainsRegex("matches no function.*nearest: solver::step"));
  const CountedRun idle = run_within("plain", "never_*");
  EXPECT_EQ(idle.status, 1);
  EXPECT_THAT(idle.err, testing::ContainsRegex("never_called.*nothing that matches was called"));
}

TEST(CountWithin, DoesNotTakeAResolverForItsFunction) {
  const CountedRun counted = run_within("indirect", "chosen");
  EXPECT_EQ(counted.out, "chosen(1) = 1\n");
  EXPECT_EQ(counted.status, 1);
  EXPECT_THAT(counted.err, testing::HasSubstr("name the implementation"));
}

TEST(CountWithin, GivesTheIpcOfThatPart) {
  const CountedRun counted = run_within("timed", "step", "--ipc");
  if (!counted.document.contains("ipc")) GTEST_SKIP() << "hardware counters give it";
  EXPECT_EQ(counted.instructions("function", "multiply"), 3 * 50'000'000 + 1);
  EXPECT_EQ(counted.instructions("function", "spin"), spin_instructions(100));
  for (const Json& row : counted.document["rows"]) {
    if (row["function"] == "spin") EXPECT_LT(row.value("seconds", 0.0), 0.01);
  }
}

}  // namespace
}  // namespace sonde::test
