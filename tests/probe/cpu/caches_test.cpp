#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "model/curve_steps.h"
#include "probe/cpu/harness/arena.h"
#include "support.h"

namespace sonde::probe::cpu {
namespace {

using testing::HasSubstr;

struct Hierarchy {
  double l1 = 48 * kKiB;
  double l2 = kMiB;
  double l3 = 24 * kMiB;
  double tlb_cycles = 0;  // added beyond 384 KiB

  double cycles_at(double bytes) const {
    const auto missed = [&](double size) { return std::clamp((bytes / size - 1) * 2, 0.0, 1.0); };
    if (bytes <= l1) return 4;
    return 14 + (bytes > 384 * kKiB ? tlb_cycles : 0) + 36 * missed(l2) + 350 * missed(l3);
  }
};

NoisySweep latency_sweep(const Hierarchy& caches, unsigned seed, std::size_t largest = 128 * kMiB) {
  NoisySweep noisy(seed);
  noisy.sweep.context["buffer_bytes"] = largest;
  noisy.add("flushed", largest, 400);
  for (const std::size_t bytes : model::octave_steps(8 * kKiB, largest, 4)) {
    noisy.add("ring", bytes, caches.cycles_at(bytes));
  }
  return noisy;
}

TEST(CpuLatency, FindsEveryLevelOfManyHierarchies) {
  unsigned seed = 0;
  for (const double l1 : {24, 32, 48, 64}) {
    for (const double l2 : {256, 512, 1280, 2048}) {
      const Hierarchy caches{.l1 = l1 * kKiB, .l2 = l2 * kKiB};
      const Findings findings = infer_as("latency", latency_sweep(caches, ++seed).sweep);
      EXPECT_EQ(value_of(findings, "cache.l1.size"), caches.l1);
      EXPECT_NEAR(value_of(findings, "cache.l2.size").value() / caches.l2, 1, 0.25);
      EXPECT_TRUE(estimate_of(findings, "cache.l2.size")->contains(caches.l2));
      EXPECT_TRUE(estimate_of(findings, "cache.l3.size")->contains(caches.l3));
      EXPECT_TRUE(estimate_of(findings, "cache.l1.latency")->contains(4));
      EXPECT_TRUE(estimate_of(findings, "cache.l2.latency")->contains(14));
      EXPECT_TRUE(estimate_of(findings, "cache.l3.latency")->contains(50));
      EXPECT_TRUE(estimate_of(findings, "memory.latency")->contains(400));
    }
  }
}

TEST(CpuLatency, ATlbStepIsNoCache) {
  const Findings findings = infer_as("latency", latency_sweep({.tlb_cycles = 6}, 1).sweep);
  EXPECT_EQ(value_of(findings, "cache.l2.size"), kMiB);
  EXPECT_NEAR(value_of(findings, "cache.l2.latency").value(), 14, 0.3);
}

TEST(CpuLatency, MissesThatBeginEarlyAndRiseSlowlyGiveNoSize) {
  NoisySweep noisy;
  noisy.sweep.context["buffer_bytes"] = 16 * kMiB;
  noisy.add("flushed", 16 * kMiB, 400);
  for (const std::size_t bytes : model::octave_steps(8 * kKiB, 16 * kMiB, 4)) {
    const double crowded_out = bytes <= 512 * kKiB ? 14 : bytes <= 640 * kKiB ? 20 : bytes <= 1280 * kKiB ? 33 : 50;
    noisy.add("ring", bytes, bytes <= 48 * kKiB ? 4 : crowded_out);
  }
  EXPECT_FALSE(value_of(infer_as("latency", noisy.sweep), "cache.l2.size"));
}

TEST(CpuLatency, ACacheThatKeepsPartOfALargerBufferIsNoLarger) {
  // A Zen 3's, whose L2 has 512 KiB.
  const std::map<std::size_t, double> rise{{448, 13}, {512, 16}, {640, 22}, {768, 25}, {896, 34}, {1024, 36}};
  NoisySweep noisy;
  noisy.sweep.context["buffer_bytes"] = 16 * kMiB;
  noisy.add("flushed", 16 * kMiB, 400);
  for (const std::size_t bytes : model::octave_steps(8 * kKiB, 16 * kMiB, 4)) {
    const auto on_rise = rise.find(bytes / kKiB);
    const double level = bytes <= 32 * kKiB ? 4 : bytes < 448 * kKiB ? 12 : 46;
    noisy.add("ring", bytes, on_rise == rise.end() ? level : on_rise->second);
  }
  EXPECT_EQ(value_of(infer_as("latency", noisy.sweep), "cache.l2.size"), 512 * kKiB);
}

TEST(CpuLatency, MemoryIsNotTakenForAThirdLevel) {
  const Findings findings = infer_as("latency", latency_sweep({.l3 = kMiB}, 1).sweep);
  EXPECT_EQ(value_of(findings, "cache.l2.size"), kMiB);
  EXPECT_THAT(findings.at("cache.l3.latency").reason, HasSubstr("no plateau"));
}

TEST(CpuLatency, ACacheThatHoldsTheLargestBufferHasNoSize) {
  const Findings findings = infer_as("latency", latency_sweep({}, 1, 8 * kMiB).sweep);
  EXPECT_THAT(findings.at("cache.l3.size").reason, HasSubstr("still fits"));
  EXPECT_TRUE(estimate_of(findings, "memory.latency")->contains(400));
}

TEST(CpuLatency, TheHalfOfACacheThatANeighbourLeavesIsNotItsSize) {
  NoisySweep noisy;
  noisy.sweep.context["buffer_bytes"] = 128 * kMiB;
  noisy.add_shared("flushed", 128 * kMiB, 400);
  for (const std::size_t bytes : model::octave_steps(8 * kKiB, 128 * kMiB, 4)) {
    noisy.add_shared("ring", bytes, Hierarchy{.l1 = 24 * kKiB}.cycles_at(bytes));
  }
  const Findings findings = infer_as("latency", noisy.sweep);
  EXPECT_THAT(findings.at("cache.l1.size").reason, HasSubstr("sharing the core"));
  EXPECT_TRUE(estimate_of(findings, "cache.l1.latency")->contains(4));
}

TEST(CpuLatency, ACurveThatSwingsGivesNoSize) {
  const auto size_given = [](std::initializer_list<std::size_t> slow_mebibytes) {
    NoisySweep noisy;
    noisy.sweep.context["buffer_bytes"] = 128 * kMiB;
    noisy.add("flushed", 128 * kMiB, 400);
    for (const std::size_t bytes : model::octave_steps(8 * kKiB, 128 * kMiB, 4)) {
      const bool is_slow = bytes % kMiB == 0 && std::ranges::count(slow_mebibytes, bytes / kMiB) > 0;
      noisy.add("ring", bytes, is_slow ? 380 : Hierarchy{}.cycles_at(bytes));
    }
    return infer_as("latency", noisy.sweep).at("cache.l3.size");
  };
  EXPECT_TRUE(size_given({6}).estimate.value().contains(24 * kMiB));
  EXPECT_THAT(size_given({6, 10, 16}).reason, HasSubstr("swings"));
}

TEST(CpuCacheLine, IsWhereLoadsStopMissing) {
  for (const int line : {32, 64, 128}) {
    NoisySweep noisy;
    for (int distance = 8; distance <= 512; distance *= 2)
      noisy.add("flush and load", distance, distance < line ? 700 : 400);
    EXPECT_EQ(value_of(infer_as("cache_line", noisy.sweep), "cache.line"), line);
  }
}

// A second-level TLB whose set overflows makes the same step as L2 does, but in the control too.
Findings ways_given(int tlb_ways, int l2_ways) {
  NoisySweep noisy;
  noisy.sweep.context["l2_latency"] = 16;
  for (int lines = 2; lines <= 28; ++lines) {
    const double first = lines <= 12 ? 5 : 16;
    const double walk = lines > tlb_ways ? 40 : 0;
    noisy.add("4 KiB apart", lines, first);
    for (const char* wide : {"256 KiB apart", "512 KiB apart"})
      noisy.add(wide, lines, walk + (lines > l2_ways ? 80 : first));
    noisy.add("512 KiB and a line apart", lines, 5 + walk);
  }
  return infer_as("associativity", noisy.sweep);
}

TEST(CpuAssociativity, TellsCacheSetsFromTlbSets) {
  EXPECT_EQ(value_of(ways_given(99, 16), "cache.l1.ways"), 12);
  EXPECT_EQ(value_of(ways_given(99, 16), "cache.l2.ways"), 16);
  EXPECT_FALSE(value_of(ways_given(16, 99), "cache.l2.ways"));
  EXPECT_FALSE(value_of(ways_given(99, 99), "cache.l2.ways"));
}

TEST(CpuTlb, ACacheStepIsNoTlb) {
  NoisySweep noisy;
  for (const std::size_t pages : model::octave_steps(8, 8192, 4)) {
    const double cache = pages <= 512 ? 4 : 12;
    noisy.add("as many lines, packed", pages, cache);
    noisy.add("a line in each page", pages, cache + (pages <= 64 ? 0 : pages <= 1536 ? 7 : 35));
  }
  const Findings findings = infer_as("tlb", noisy.sweep);
  EXPECT_EQ(value_of(findings, "tlb.l1.reach"), 64 * kPageBytes);
  EXPECT_EQ(value_of(findings, "tlb.l2.reach"), 1536 * kPageBytes);
  EXPECT_TRUE(estimate_of(findings, "tlb.l1.miss_penalty")->contains(7));
}

TEST(CpuInstructionCache, NeedsASharpStep) {
  const auto size_of = [](auto cycles_at) {
    NoisySweep noisy;
    for (const std::size_t bytes : model::octave_steps(8 * kKiB, 128 * kKiB, 4)) {
      noisy.add("scattered lines", bytes, cycles_at(static_cast<double>(bytes) / kKiB));
    }
    return value_of(infer_as("instruction_cache", noisy.sweep), "icache.l1.size");
  };
  EXPECT_EQ(size_of([](double kib) { return kib <= 32 ? 48 : 56; }), 32 * kKiB);
  EXPECT_EQ(size_of([](double kib) { return kib <= 64 ? 48 : 56; }), 64 * kKiB);
  EXPECT_FALSE(size_of([](double kib) { return kib <= 28 ? 48 : 56; }));
  EXPECT_FALSE(size_of([](double kib) { return 48 + 3 * std::log2(kib); }));
  EXPECT_FALSE(size_of([](double /*kib*/) { return 48; }));
}

// The front end of Zen 2 and 3 slows in small steps while the code still fits.
TEST(CpuInstructionCache, IsTheRightSizeOrNoneWhereOtherBuffersFillFirst) {
  const auto size_given = [](double early_step) {
    NoisySweep noisy;
    noisy.sweep.context["reported_bytes"] = 32 * kKiB;
    for (const std::size_t bytes : model::octave_steps(8 * kKiB, 128 * kKiB, 4)) {
      const std::size_t kib = bytes / kKiB;
      noisy.add("scattered lines", bytes, 80 + (kib > 24 ? early_step : 0) + (kib > 32 ? 60 : 0) + (kib > 56 ? 40 : 0));
    }
    return infer_as("instruction_cache", noisy.sweep);
  };
  EXPECT_EQ(value_of(size_given(7), "icache.l1.size"), 32 * kKiB);
  EXPECT_EQ(value_of(size_given(35), "icache.l1.size"), 32 * kKiB);
  const Finding contradicted = size_given(70).at("icache.l1.size");
  EXPECT_FALSE(contradicted.estimate);
  EXPECT_NE(contradicted.cause, Cause::kDisturbed) << "it would be repeated until it agreed";
}

TEST(CpuLoadsInFlight, IsLatencyOverTheTimeBetweenLoads) {
  NoisySweep noisy;
  for (const int chains : {1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128}) {
    noisy.add("loads from memory", chains, 400.0 / std::min(chains, 16));
  }
  EXPECT_TRUE(estimate_of(infer_as("loads_in_flight", noisy.sweep), "memory.loads_in_flight")->contains(16));
}

}  // namespace
}  // namespace sonde::probe::cpu
