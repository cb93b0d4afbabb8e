#include <gmock/gmock.h>

#include "core/error.h"
#include "core/text.h"
#include "support/process.h"
#include "support/scratch.h"

namespace sonde {
namespace {

using testing::HasSubstr;

std::string output_of(const std::vector<std::string>& command) {
  const test::Outcome outcome = test::run(command);
  if (outcome.status != 0) throw Error("{} failed:\n{}{}", join(command, " "), outcome.out, outcome.err);
  return outcome.out;
}

std::string install_under(const test::Scratch& scratch) {
  output_of({"cmake", "--install", test::built_path(""), "--prefix", scratch.path("any prefix")});
  return scratch.path("any prefix");
}

TEST(Install, TheExampleBuildsAgainstThePackage) {
  const test::Scratch scratch;
  const std::string prefix = install_under(scratch);
  output_of({"cmake", "-S", prefix + "/share/doc/sonde/examples/library", "-B", scratch.path("app"), "-G", "Ninja",
             "-DCMAKE_PREFIX_PATH=" + prefix});
  output_of({"cmake", "--build", scratch.path("app")});
  const std::string out = output_of(
      {scratch.path("app/choose_block_size"), test::source_path("tests/api/settings.json"), "Card A", "blur"});
  EXPECT_THAT(out, HasSubstr("tuned block: 32x24x1"));
  EXPECT_THAT(out, HasSubstr("48 warps"));
}

// Building it all again would double the tests' time, and these are the targets that are built already.
TEST(Install, FetchContentOffersTheSameTarget) {
  const test::Scratch scratch;
  output_of({"cmake", "-S", test::source_path("examples/library"), "-B", scratch.path("app"), "-G", "Ninja",
             "-DCMAKE_DISABLE_FIND_PACKAGE_sonde=ON"});
  EXPECT_THAT(output_of({"ninja", "-C", scratch.path("app"), "-t", "commands", "choose_block_size"}),
              HasSubstr("-o _deps/sonde-build/src/api/libsonde.so"));
}

TEST(Install, TheProgramComesWithItsManPageAndCompletions) {
  const test::Scratch scratch;
  const std::string prefix = install_under(scratch);
  EXPECT_THAT(output_of({prefix + "/bin/sonde", "--version"}), HasSubstr("sonde "));
  EXPECT_THAT(scratch.read("any prefix/share/man/man1/sonde.1"), HasSubstr("\\-\\-only GLOB"));
  const auto completions = [&](const std::string& words, int word) {
    return output_of({"bash", "-c",
                      fmt::format("source {}; COMP_WORDS=({}); COMP_CWORD={}; _sonde; echo ${{COMPREPLY[*]}}",
                                  shell_quoted(prefix + "/share/bash-completion/completions/sonde"), words, word)});
  };
  EXPECT_EQ(completions("sonde pro", 1), "probe profile\n");
  EXPECT_EQ(completions("sonde probe --on", 2), "--only\n");
  EXPECT_EQ(completions("sonde probe cu", 2), "cuda:0\n");
}

TEST(Install, ADebianPackageOfThisBuildHoldsTheProgramAndNamesItsLibraries) {
  const test::Scratch scratch;
  output_of({"cpack", "--config", test::built_path("CPackConfig.cmake"), "-G", "DEB", "-B", scratch.directory(), "-D",
             "CPACK_DEBIAN_FILE_NAME=sonde.deb"});
  EXPECT_THAT(output_of({"dpkg-deb", "--contents", scratch.path("sonde.deb")}), HasSubstr("./usr/bin/sonde\n"));
  EXPECT_THAT(output_of({"dpkg-deb", "--field", scratch.path("sonde.deb"), "Depends"}), HasSubstr("libhwloc"));
}

}  // namespace
}  // namespace sonde
