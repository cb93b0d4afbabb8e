#include "core/text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/json.h"
#include "core/word_list.h"
#include "support/process.h"

namespace sonde {
namespace {

TEST(Text, PrintableKeepsLettersAndDisarmsControls) {
  EXPECT_EQ(printable("größe 温度"), "größe 温度");
  EXPECT_EQ(printable("a\033[2Jb\n"), "a\\x1b[2Jb\\x0a");
  EXPECT_EQ(printable("\xff\xc2\x9b"), "\\xff\\xc2\\x9b");
  EXPECT_EQ(display_width("größe 温度"), 10);
}

RC_GTEST_PROP(Text, AnyBytesBecomeStableUtf8, (const std::string& bytes)) {
  const std::string shown = printable(bytes);
  RC_ASSERT(Json::parse(Json(shown).dump()) == shown);
  RC_ASSERT(printable(shown) == shown);
}

TEST(Text, AShellReadsQuotedWordsBack) {
  for (const std::string word : {"plain", "", "it's $HOME `x` \"y\"; *", "two\nlines"}) {
    EXPECT_EQ(test::run({"sh", "-c", "printf %s " + shell_quoted(word)}).out, word);
  }
}

TEST(Text, NearestRanksByEditDistance) {
  const std::vector<std::string> names{"probe", "profile", "report", "tune"};
  EXPECT_EQ(nearest("PROFLE", names, 2), (std::vector<std::string>{"profile", "probe"}));
  EXPECT_EQ(did_you_mean("porbe", names), ". Did you mean probe?");
  EXPECT_EQ(did_you_mean("prof", names), ". Did you mean profile?");
  for (const char* far : {"banana", "x", "", "--"}) EXPECT_EQ(did_you_mean(far, names), ".") << far;
  EXPECT_EQ(did_you_mean("--foo", std::vector<std::string>{"--csv", "--json"}), ".");
}

TEST(Text, NaturalOrderReadsNumbers) { EXPECT_TRUE(natural_less("f32x4", "f32x16")); }

TEST(WordList, HoldsOnlyWholeWords) {
  for (const char* word : {"gt", "gts", "rx"}) EXPECT_TRUE(is_one_of(word, "gts gt rx")) << word;
  for (const char* word : {"", "g", "ts", "gt rx", "rxs"}) EXPECT_FALSE(is_one_of(word, "gts gt rx")) << word;
}

}  // namespace
}  // namespace sonde
