#include "document/vocabulary.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "cpu/support.h"
#include "document/stored.h"
#include "probe/run.h"
#include "support/process.h"

namespace sonde::probe {
namespace {

void expect_one_entry(const std::string& name) {
  EXPECT_EQ(std::ranges::count_if(vocabulary(), [&](const auto& entry) { return entry.matches(name); }), 1) << name;
}

void expect_in_vocabulary(const Findings& findings) {
  for (const auto& [name, finding] : findings) {
    expect_one_entry(name);
    if (finding.estimate) EXPECT_EQ(meaning_of(name, "unknown").unit, finding.unit) << name;
  }
}

TEST(Vocabulary, HoldsEveryDeclaredNameOnce) {
  std::vector<Experiment> all = cpu::experiments_for(cpu::widest_topology());
  for (const Backend& backend : backends()) std::ranges::move(backend.experiments(), std::back_inserter(all));
  ASSERT_GT(all.size(), 50);
  for (const Experiment& experiment : all) std::ranges::for_each(experiment.possible_findings(), expect_one_entry);
}

TEST(Vocabulary, HoldsWhatEachDeviceHereReportsAndWhatOpenGlGives) {
  const Inventory inventory = list_devices();
  ASSERT_GE(inventory.devices.size(), 3);
  for (const auto& [session, device] : inventory.devices) expect_in_vocabulary(session->open(device.id, {}).findings);
  const Inventory opengl = choose_devices(std::vector<std::string>{"gl:0"});
  const std::vector<std::string> quick{"arithmetic", "raster"};
  expect_in_vocabulary(run_experiments(opengl, quick, no_progress).at(0).findings);
}

// Of whatever kind, every object under the key "findings".
int expect_stored_findings_in_vocabulary(const JsonValue& json) {
  int tables = 0;
  if (json.type() == JsonValue::Type::kList) {
    json.each_item([&](const JsonValue& item) { tables += expect_stored_findings_in_vocabulary(item); });
  } else if (json.type() == JsonValue::Type::kObject) {
    json.each_member([&](std::string_view key, const JsonValue& member) {
      if (key == "groups") return;  // a fleet's statistics, under the same names
      if (key != "findings") return void(tables += expect_stored_findings_in_vocabulary(member));
      Findings findings;
      read_value(member, findings);
      expect_in_vocabulary(findings);
      ++tables;
    });
  }
  return tables;
}

TEST(Vocabulary, HoldsEveryStoredFindingWithItsUnit) {
  int tables = 0;
  for (const char* folder : {"data/measured", "tests/document/released"}) {
    for (const auto& entry : std::filesystem::directory_iterator(test::source_path(folder))) {
      if (entry.path().extension() != ".json") continue;
      SCOPED_TRACE(entry.path());
      JsonValue::parse(document::stored_text(entry.path()), entry.path().native(),
                       [&](const JsonValue& root) { tables += expect_stored_findings_in_vocabulary(root); });
    }
  }
  EXPECT_GE(tables, 4);
}

TEST(Vocabulary, MatchesWholeSegmentsOnly) {
  EXPECT_EQ(find_meaning("texture.bilinear_rate")->better, Better::kHigher);
  EXPECT_EQ(find_meaning("cache.line")->better, Better::kNeither);
  EXPECT_EQ(find_meaning("op.f32.fma.latency")->better, Better::kLower);
  EXPECT_TRUE(find_meaning("cache.l2.size")->is_capacity);
  EXPECT_FALSE(find_meaning("warp.size")->is_capacity);
  for (const char* name : {"", "cache", "cache.lines", "cache..size", "cache.l1.size.", "cache.a.b.size", "xclock"}) {
    EXPECT_EQ(find_meaning(name), nullptr) << name;
  }
}

TEST(Vocabulary, EveryRateIsBetterHigherAndEveryTimeLower) {
  for (const auto& [pattern, meaning] : vocabulary()) {
    if (pattern.ends_with(".duration")) continue;  // of a load, which the user chooses
    const Better by_unit = meaning_of("a script's own", meaning.unit).better;
    EXPECT_TRUE(by_unit == Better::kNeither || by_unit == meaning.better) << pattern;
  }
  EXPECT_EQ(meaning_of("imul r64, r64: latency", "cycles").better, Better::kLower);
  EXPECT_EQ(meaning_of("decoded", "frames/s").better, Better::kHigher);
}

}  // namespace
}  // namespace sonde::probe
