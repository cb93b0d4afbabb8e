#include <gmock/gmock.h>

#include <filesystem>

#include "support/scratch.h"
#include "translator/counting.h"

namespace sonde::test {
namespace {

std::string write_script(const Scratch& scratch, std::string_view name, std::string_view content) {
  std::string path = scratch.write(name, content);
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

class Transparency : public InBothModes {};
SONDE_IN_BOTH_MODES(Transparency);

TEST_P(Transparency, AProgramSeesItselfAsNatively) {
  for (const char* name : {"identity", "identity_fixed", "identity_static"}) {
    const CountedRun counted = expect_as_native({program(name), "", "two words", "--json"});
    EXPECT_EQ(counted.status, 7);
    EXPECT_GT(counted.instructions("module", "[vdso]"), 0);
    EXPECT_EQ(counted.warnings(), "");
  }
}

// At fixed low addresses, the landings for Intel's cores compare by the carry.
TEST(Transparency64, HoldsWithTheCodeForTheOtherVendor) {
  for (const char* name : {"flow", "sorting"}) {
    SCOPED_TRACE(name);
    expect_as_native({counted_program(name)}, {.environment = {"SONDE_TEST_OTHER_VENDOR=1"}});
  }
}

TEST(Transparency64, ScriptsGetTheKernelsArguments) {
  const Scratch scratch;
  std::filesystem::create_symlink(counted_program("identity"), scratch.path("identity"));
  const RunOptions there{.directory = scratch.directory()};
  write_script(scratch, "plain", "#!./identity\n");
  write_script(scratch, "spaced", "#! \t./identity  one  argument \t\nignored\n");
  write_script(scratch, "unended", "#!./identity last");
  write_script(scratch, "nested", "#!./spaced inner\n");
  write_script(scratch, "long", "#!./identity " + std::string(400, 'x') + "\n");
  for (const char* script : {"./plain", "./spaced", "./unended", "./nested", "./long"}) {
    SCOPED_TRACE(script);
    EXPECT_EQ(expect_as_native({script, "given"}, there).status, 7);
  }
  write_script(scratch, "bare", "echo no first line $0 $1\n");
  write_script(scratch, "circular", "#!./circular\n");
  write_script(scratch, "orphan", "#!/no/such/interpreter\n");
  EXPECT_EQ(run_counted({"./bare", "given"}, there).out, "no first line ./bare given\n");
  EXPECT_EQ(expect_as_native({"sh", "-c", "./bare a; ./circular; ./orphan; echo $?"}, there).warnings(), "");
}

TEST_P(Transparency, Signals) {
  for (const char* name :
       {"masks", "overflow", "contexts", "restarts", "vector_state", "cancellation", "blocked_fault", "coroutines"}) {
    SCOPED_TRACE(name);
    expect_as_native({program("signals"), name});
  }
}

TEST_P(Transparency, Processes) {
  for (const char* name : {"spawning", "cloning", "inheriting", "exec_from_thread", "forking_threads", "limited"}) {
    SCOPED_TRACE(name);
    EXPECT_EQ(expect_as_native({program("processes"), name}).warnings(), "");
  }
}

TEST(Transparency64, RunsUnderAHardLimitOnAddressSpace) {
  const Outcome outcome = run({"sh", "-c", R"(ulimit -v 2000000; "$0" profile --count -- "$1" forking_threads)",
                               built_path("sonde"), counted_program("processes")});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::EndsWith("190\n"));
}

TEST(Transparency64, UnwindingAndPlugins) {
  const std::string doubling = counted_program("libcounted_plugin2.so");
  const std::string tripling = counted_program("libcounted_plugin3.so");
  const CountedRun counted = expect_as_native({counted_program("unwinding"), doubling, tripling, doubling});
  EXPECT_THAT(counted.out, testing::EndsWith("9900\n14850\n9900\n"));
  EXPECT_EQ(counted.instructions("module", "libcounted_plugin2.so"),
            2 * counted.instructions("module", "libcounted_plugin3.so"));
}

TEST(Transparency64, APipelineIsCountedByProcess) {
  const CountedRun counted =
      expect_as_native({"sh", "-c", "tr a-z A-Z | sort -r | head -n 2; exit 4"}, {.input = "a\nc\nb\n"});
  EXPECT_EQ(counted.out, "C\nB\n");
  for (const char* process : {"sh", "tr", "sort", "head"}) EXPECT_GT(counted.instructions("process", process), 50'000);
}

TEST(Transparency64, Python) {
  const char* program =
      "import ctypes, signal, subprocess, threading\n"
      "signal.signal(signal.SIGUSR1, lambda *_: print('signalled'))\n"
      "signal.raise_signal(signal.SIGUSR1)\n"
      "order = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.POINTER(ctypes.c_int)] * 2)(lambda a, b: a[0] - b[0])\n"
      "values = (ctypes.c_int * 200)(*range(200, 0, -1))\n"
      "sorter = threading.Thread(target=ctypes.CDLL(None).qsort, args=(values, 200, 4, order))\n"
      "sorter.start(); sorter.join()\n"
      "print(values[:3], subprocess.check_output(['echo', 'child']))\n";
  EXPECT_EQ(expect_as_native({"/usr/bin/python3", "-c", program}).out, "signalled\n[1, 2, 3] b'child\\n'\n");
}

}  // namespace
}  // namespace sonde::test
