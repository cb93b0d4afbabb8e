#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "support/schema.h"
#include "support/scratch.h"
#include "translator/counting.h"

namespace sonde::test {
namespace {

class Lasting : public InBothModes {};
SONDE_IN_BOTH_MODES(Lasting);

TEST_P(Lasting, ReclaimingLosesNoCount) {
  const CountedRun counted = run_counted({program("lasting"), "churning"});
  std::uint64_t sum = 0;
  std::uint64_t calls = 0;
  ASSERT_TRUE(std::istringstream(counted.out) >> sum >> calls) << counted.err;
  EXPECT_EQ(sum, 1000 * (699 * 700 / 2));
  EXPECT_EQ(counted.instructions("module", "[jit]"), 700 * (2 * 1000 + 1));
  EXPECT_EQ(counted.instructions("function", "spin"), calls * spin_instructions(1000) + 2 * spin_instructions(10));
  EXPECT_THAT(counted.warnings(), testing::HasSubstr("generated code that ran least"));
  std::multiset<int> spinners;
  for (const Json& row : counted.document["rows"]) {
    if (row["function"] == "spin") spinners.insert(row["tid"].get<int>());
  }
  EXPECT_EQ(spinners.size(), 2);
}

// The C library's two for each thread already take most of the kernel's 65,530 at 25,000 threads.
TEST(Lasting64, ThreadsTakeNoMoreMappingsThanNatively) {
  const CountedRun counted = run_counted({counted_program("lasting"), "crowded"});
  EXPECT_LT(std::stoi(counted.out), std::stoi(run({counted_program("lasting"), "crowded"}).out) + 100);
  EXPECT_EQ(counted.instructions("function", "spin"), 2000 * spin_instructions(10));
}

TEST(Lasting64, ManyThreadsAreSummedByName) {
  const CountedRun counted = run_counted({counted_program("lasting"), "successive"});
  expect_valid(counted.document);
  EXPECT_EQ(counted.instructions("function", "spin"), 6000 * spin_instructions(100));
  EXPECT_THAT(counted.warnings(), testing::HasSubstr("summed by name"));
}

TEST_P(Lasting, ADaemonForksAfterSondeHasEnded) {
  const Scratch scratch;
  const char* script = R"(mkfifo in out; cat out & exec 3<>in
      "$0" profile --count -- "$1" daemonic <in >out; echo >&3; wait)";
  EXPECT_EQ(run({"sh", "-c", script, built_path("sonde"), program("lasting")}, {.directory = scratch.directory()}).out,
            "survived\n");
}

// Only a library that is placed has the same address in the next process, and so can share its translations.
TEST(Lasting64, ALargeLibraryLiesLowAndLeavesRoomThere) {
  const CountedRun counted =
      run_counted({counted_program("lasting"), "cramped", counted_program("libcounted_large_library.so")});
  std::uint64_t address = 0;
  int megabytes = 0;
  ASSERT_TRUE(std::istringstream(counted.out) >> address >> megabytes) << counted.err;
  EXPECT_THAT(address, testing::AllOf(testing::Gt(0), testing::Lt(1U << 31)));
  EXPECT_GT(megabytes, 500);
}

TEST(Lasting64, StaticArraysMayFillTheLowAddresses) {
  EXPECT_EQ(expect_as_native({counted_program("large_0x200000")}).status, 7);
  EXPECT_EQ(expect_as_native({counted_program("large_0x400000")}).status, 7);
}

TEST_P(Lasting, AProgramsFileIsBusyForAsLongAsItRuns) {
  const Scratch scratch;
  std::filesystem::copy_file(program("lasting"), scratch.path("copy"));
  const char* script = R"(rm -f in out; mkfifo in out; ./copy waiting <in >out & exec 3>in; read x <out
      cp "$0" copy; echo $?; exec 3>&-; wait; cp "$0" copy; echo $?)";
  const CountedRun counted =
      expect_as_native({"sh", "-c", script, program("lasting")}, {.directory = scratch.directory()});
  EXPECT_EQ(counted.out, "1\n0\n");
}

TEST(Lasting64, AProgramsFileIsBusyToOthersToo) {
  const Scratch scratch;
  std::filesystem::copy_file(counted_program("lasting"), scratch.path("copy"));
  const char* script = R"(mkfifo in out; "$0" profile --count -- ./copy waiting <in >out & exec 3>in; read x <out
      for try in $(seq 200); do true >>copy || { echo busy; break; }; sleep 0.05; done
      exec 3>&-; wait; true >>copy && echo free)";
  EXPECT_EQ(run({"bash", "-c", script, built_path("sonde")}, {.directory = scratch.directory()}).out, "busy\nfree\n");
}

}  // namespace
}  // namespace sonde::test
