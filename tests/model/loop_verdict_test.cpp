#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "model/loops/verdict.h"
#include "model/profile_diff/changed_loops.h"

namespace sonde::model {
namespace {

using document::AccessOrder;
using document::LoopLimit;
using document::WorkKind;
using testing::HasSubstr;

constexpr double kMebibyte = 1 << 20;

class LoopVerdict : public testing::Test {
 protected:
  void times(double observed, double core) {
    evidence.observed = Estimate::exact(observed).widened(0.02);
    evidence.core = Estimate::exact(core).widened(0.03);
  }

  MissEvidence& miss(AccessOrder order, double lines, double bytes) {
    return evidence.misses.emplace_back(
        MissEvidence{.order = order, .lines = lines, .footprint = bytes, .extent = bytes, .instruction = culprit});
  }

  document::Loop judge() const {
    document::Loop loop;
    judge_loop(evidence, machine, loop);
    return loop;
  }

  const document::LoopInstruction culprit{0x1234, "addsd xmm0, [rax]", "/src/heat.c", 12};
  LoopMachine machine{3e9, 32, {32 << 10, kMebibyte, 32 * kMebibyte}, {}, 15e9, 300};
  LoopEvidence evidence{.instructions = 6, .share = 0.5, .shape = {.operand_bytes = 8, .trips = 1000}};
};

TEST_F(LoopVerdict, IsLatencyWhereCuttingTheChainHelps) {
  times(4.1, 4);
  evidence.cut = {1, {culprit}};
  const document::Loop loop = judge();
  EXPECT_EQ(loop.limit, LoopLimit::kLatency);
  EXPECT_THAT(loop.evidence, HasSubstr("`addsd xmm0, [rax]` (heat.c:12)"));
  EXPECT_THAT(loop.remedy, HasSubstr("accumulators"));
  EXPECT_TRUE(loop.gain.estimate->contains(4));
  EXPECT_TRUE(loop.program_gain.estimate->contains(1 / (0.5 + 0.5 / 4)));
  EXPECT_EQ(loop.vectors.helps, true);
}

TEST_F(LoopVerdict, TakesTheGainOfAReductionFromItsTunedReplayAndItsStream) {
  times(12, 12);
  evidence.cut = {7, {culprit}};
  evidence.tuned = {1.5, {culprit}};
  EXPECT_NEAR(judge().gain.estimate->value, 8, 0.01);
  machine.stream_rates = {{kMebibyte, 32}, {4 * kMebibyte, 8}, {8 * kMebibyte, 8}};
  miss(AccessOrder::kSequential, 0.25, 6 * kMebibyte);
  EXPECT_NEAR(judge().gain.estimate->value, 12 / std::hypot(1.5, 2), 0.01);
  EXPECT_LE(judge().vectors.gain.estimate->high, 1.25 * 12 / 2);
  EXPECT_EQ(longest_stream_bytes(evidence), 6 * kMebibyte);
}

TEST_F(LoopVerdict, NamesBothLimitsNearABorder) {
  times(4, 4);
  for (const double cut : {3.1, 3.3}) {
    evidence.cut = {cut, {culprit}};
    EXPECT_EQ(judge().limit, cut < 3.2 ? LoopLimit::kLatency : LoopLimit::kThroughput);
    EXPECT_EQ(judge().second_limit, cut < 3.2 ? LoopLimit::kThroughput : LoopLimit::kLatency);
    EXPECT_THAT(judge().evidence, HasSubstr(cut < 3.2 ? "may as well be throughput" : "may as well be latency"));
  }
  evidence.cut = {2, {culprit}};
  EXPECT_THAT(judge().evidence, testing::Not(HasSubstr("borderline")));
}

TEST_F(LoopVerdict, BlamesNoCacheThatWasMeasuredToBeFastEnough) {
  times(3, 2.1);
  miss(AccessOrder::kSequential, 0.125, kMebibyte / 2);
  machine.stream_rates = {{kMebibyte / 2, 30}};
  EXPECT_EQ(judge().limit, LoopLimit::kThroughput);
  machine.stream_rates = {{kMebibyte / 2, 8}};
  EXPECT_EQ(judge().limit, LoopLimit::kCache);
  EXPECT_EQ(judge().vectors.helps, true);
}

TEST_F(LoopVerdict, AdvisesUnrollingWhereItsReplayGains) {
  times(2, 2);
  evidence.shape.only_reductions = false;
  EXPECT_THAT(judge().remedy, testing::Not(HasSubstr("Unroll")));
  evidence.tuned = {1.2, {culprit}};
  EXPECT_THAT(judge().remedy, HasSubstr("Unroll"));
}

TEST_F(LoopVerdict, CountsTheMissesThatX87ArithmeticHides) {
  evidence.has_x87 = true;
  evidence.sse = Estimate::exact(2.6);
  times(6.6, 5.9);
  miss(AccessOrder::kStrided, 0.83, 100'000).stride = 1600;
  EXPECT_NEAR(judge().x87_gain->estimate->value, 1.7, 0.05);
  EXPECT_EQ(judge().x87_gain->origin, Origin::kModelled);
}

TEST_F(LoopVerdict, LeavesARecurrenceThePartOfItsChainThatLasts) {
  times(12, 12);
  evidence.cut = {2, {culprit}};
  evidence.shape.only_reductions = false;
  EXPECT_FALSE(judge().gain.estimate->contains(2));
  evidence.lasting_chain_share = 0.5;
  EXPECT_TRUE(judge().gain.estimate->contains(2));
}

TEST_F(LoopVerdict, LetsAnInterchangeRemoveARecurrenceDownAColumn) {
  times(36, 12);
  evidence.cut = {1.5, {culprit}};
  evidence.shape = {.only_reductions = false, .scattered_access = culprit, .operand_bytes = 8, .trips = 256};
  miss(AccessOrder::kStrided, 2, 500'000).stride = 2048;
  EXPECT_EQ(judge().vectors.reason, "each iteration needs the result of the last");
  evidence.shape.restarts_in_next_column = true;
  EXPECT_EQ(judge().limit, LoopLimit::kCache);
  EXPECT_TRUE(judge().gain.estimate->contains(15));
}

TEST_F(LoopVerdict, ExpectsLessOfASelectThatPicksTheNextAddress) {
  times(24, 4);
  evidence.branches = {14, culprit, 0.5};
  evidence.shape.has_varying_branch = true;
  EXPECT_GT(judge().gain.estimate->low, 2.5);
  evidence.shape.scattered_access = culprit;
  EXPECT_TRUE(judge().gain.estimate->contains(1.5));
}

TEST_F(LoopVerdict, SuspectsAChainThatACrowdedCoreHides) {
  times(2.3, 2.3);
  evidence.cut = {2.1, {culprit}};
  evidence.tuned = {1.3, {culprit}};
  EXPECT_EQ(judge().second_limit, std::nullopt);
  evidence.core.high = 3.3;
  EXPECT_EQ(judge().second_limit, LoopLimit::kLatency);
}

TEST_F(LoopVerdict, TakesNoCrowdedCoreForMissesThatHideTheGainFromSse) {
  evidence.has_x87 = true;
  evidence.sse = Estimate::exact(3.5);
  times(13, 7);
  evidence.core.high = 11;
  EXPECT_DOUBLE_EQ(judge().x87_gain->estimate->value, 2);
}

TEST_F(LoopVerdict, DeniesVectorsToARecurrence) {
  times(20, 20);
  evidence.cut = {4, {culprit}};
  evidence.shape.only_reductions = false;
  EXPECT_EQ(judge().vectors.helps, false);
  EXPECT_LT(*judge().ceiling, 7);
}

TEST_F(LoopVerdict, PromisesNoVectorsToASearch) {
  times(1.1, 1.1);
  evidence.kinds = {{WorkKind::kIntegers, 3}, {WorkKind::kBranches, 1}};
  EXPECT_EQ(judge().vectors.helps, true);
  evidence.kinds.back().count = 2;
  EXPECT_EQ(judge().vectors.helps, std::nullopt);
}

TEST_F(LoopVerdict, IsThroughputWithTheKindWhoseRemovalHelps) {
  times(5, 5);
  evidence.cut = {4.8, {culprit}};
  evidence.kinds = {{WorkKind::kIntegers, 4}, {WorkKind::kDivides, 1, {1.5, {culprit}}}};
  EXPECT_EQ(judge().limit, LoopLimit::kThroughput);
  EXPECT_THAT(judge().evidence, HasSubstr("divides"));
  evidence.flushed = {1, {culprit}};
  EXPECT_THAT(judge().evidence, HasSubstr("denormals"));
}

TEST_F(LoopVerdict, IsBranchesOnlyWhereTheProgramLosesTheTime) {
  evidence.branches = {8, culprit, 0.5};
  times(12, 2);
  EXPECT_EQ(judge().limit, LoopLimit::kBranches);
  EXPECT_TRUE(judge().gain.estimate->contains(6));
  times(2.1, 2);
  EXPECT_EQ(judge().limit, LoopLimit::kThroughput);
}

TEST_F(LoopVerdict, BlamesNoBranchForACrowdedCore) {
  evidence.branches = {0.25, culprit, 0.99};
  times(1.59, 1.05);
  EXPECT_EQ(judge().limit, LoopLimit::kBranches);
  EXPECT_THAT(judge().remedy, HasSubstr("short loop"));
  evidence.core.high = 2;
  EXPECT_EQ(judge().limit, LoopLimit::kThroughput);
  evidence.branches.cycles = 0.5;
  EXPECT_EQ(judge().limit, LoopLimit::kBranches);
  times(75, 57);
  evidence.branches.cycles = 3;
  EXPECT_EQ(judge().limit, LoopLimit::kThroughput);
}

TEST_F(LoopVerdict, TellsBandwidthFromACacheByTheFootprint) {
  times(4, 1);
  MissEvidence& stream = miss(AccessOrder::kSequential, 0.25, 400 * kMebibyte);
  EXPECT_EQ(judge().limit, LoopLimit::kMemoryBandwidth);
  EXPECT_THAT(judge().evidence, HasSubstr("moves 12 GB/s, where `probe` reads memory at 15 GB/s"));
  EXPECT_EQ(judge().vectors.helps, false);
  EXPECT_TRUE(needs_memory_bandwidth(evidence, machine));
  EXPECT_FALSE(needs_memory_latency(evidence, machine));
  stream.footprint = stream.extent = 4 * kMebibyte;
  EXPECT_EQ(judge().limit, LoopLimit::kCache);
  EXPECT_THAT(judge().evidence, HasSubstr("L3"));
}

TEST_F(LoopVerdict, DeniesVectorsWhereMemoryLeavesNoRoom) {
  times(3.4, 3.3);
  miss(AccessOrder::kSequential, 0.25, 400 * kMebibyte);
  EXPECT_EQ(judge().limit, LoopLimit::kThroughput);
  EXPECT_EQ(judge().vectors.helps, false);
}

TEST_F(LoopVerdict, TrustsAChasesLatencyOverTheReportedCacheSize) {
  miss(AccessOrder::kIrregular, 1, 16 * kMebibyte).is_chained = true;
  times(50, 5);
  EXPECT_EQ(judge().limit, LoopLimit::kCache);
  times(290, 5);
  EXPECT_EQ(judge().limit, LoopLimit::kMemoryLatency);
}

TEST_F(LoopVerdict, NamesAStride) {
  times(12, 3);
  miss(AccessOrder::kStrided, 1, 100'000).stride = 9600;
  EXPECT_EQ(judge().limit, LoopLimit::kCache);
  EXPECT_THAT(judge().evidence, HasSubstr("strides by 9600 bytes"));
}

// Column-wise dot products, two elements at a time. Interchanged they ran 13 times as fast, and with AVX2 28 to 35.
TEST_F(LoopVerdict, PutsTheCeilingOfAStrideAboveItsVectorisedInterchange) {
  times(39, 7);
  evidence.cut = {2, {culprit}};
  machine.stream_rates = {{kMebibyte / 4, 32}, {8 * kMebibyte, 18}, {16 * kMebibyte, 16}};
  evidence.shape = {.scattered_access = culprit, .operand_bytes = 16, .element_bytes = 8, .trips = 700};
  MissEvidence& column = miss(AccessOrder::kStrided, 4, 200'000);
  column.stride = 19'200;
  column.extent = 13 * kMebibyte;
  EXPECT_TRUE(judge().gain.estimate->contains(13));
  EXPECT_THAT(*judge().ceiling, testing::AllOf(testing::Gt(35), testing::Lt(70)));
}

TEST_F(LoopVerdict, IsContentionOnlyWhereSharingCostsTime) {
  evidence.shared_line = {0x4040, false, culprit};
  times(90, 18);
  EXPECT_EQ(judge().limit, LoopLimit::kContention);
  EXPECT_THAT(judge().evidence, HasSubstr("0x4040, in which they use different bytes"));
  times(19, 18);
  EXPECT_EQ(judge().limit, LoopLimit::kThroughput);
}

TEST_F(LoopVerdict, IsWithheldWhereTheTimesDoNotAddUp) {
  miss(AccessOrder::kSequential, 0.01, 100'000);
  for (const double observed : {1.0, 12.0}) {
    times(observed, 4);
    EXPECT_EQ(judge().limit, std::nullopt);
    EXPECT_THAT(judge().reason, HasSubstr("do not add up"));
    EXPECT_FALSE(judge().gain.estimate);
  }
}

TEST_F(LoopVerdict, BlamesNoStreamThatMovesTooLittle) {
  times(4.4, 2.4);
  MissEvidence& stream = miss(AccessOrder::kSequential, 1 / 32.0, 64 << 10);
  EXPECT_EQ(judge().limit, std::nullopt);
  times(4.4, 0.5);
  stream.lines = 0.5;
  stream.footprint = stream.extent = 1500;
  EXPECT_EQ(judge().limit, std::nullopt);
  times(100, 40);
  stream.lines = 1.2;
  stream.footprint = stream.extent = 400 * kMebibyte;
  EXPECT_EQ(judge().limit, std::nullopt);
}

TEST_F(LoopVerdict, TakesNoCalleesVectorsForItsOwn) {
  times(40, 40);
  evidence.shape = {.has_calls = true, .operand_bytes = 32, .trips = 1000};
  EXPECT_THAT(judge().vectors.reason, HasSubstr("calls"));
}

TEST_F(LoopVerdict, NeedsTheReplayToConfirmDoubtfulCounts) {
  evidence.doubt = "the runs differ";
  miss(AccessOrder::kSequential, 0.25, 400 * kMebibyte);
  times(4, 1);
  EXPECT_EQ(judge().reason, "the runs differ");
  times(4, 4);
  EXPECT_EQ(judge().limit, LoopLimit::kThroughput);
}

TEST_F(LoopVerdict, GivesTheGainFromSseOnlyAsFarAsTheCoreLimits) {
  evidence.has_x87 = true;
  evidence.sse = Estimate::exact(2);
  times(5, 5);
  EXPECT_DOUBLE_EQ(judge().x87_gain->estimate->value, 2.5);
  EXPECT_EQ(judge().x87_gain->origin, Origin::kMeasured);
  miss(AccessOrder::kIrregular, 1, 400 * kMebibyte);
  times(100, 5);
  EXPECT_LT(judge().x87_gain->estimate->high, 1.05);
}

TEST_F(LoopVerdict, AlwaysOrdersItsGains) {
  std::mt19937 random(1);
  const auto between = [&](double low, double high) {
    return low * std::pow(high / low, std::generate_canonical<double, 32>(random));
  };
  for (int round = 0; round < 2000; ++round) {
    const double core = between(0.5, 200);
    times(core * between(0.7, 30), core);
    evidence.cut = {core * between(0.05, 1.3), {culprit}};
    evidence.branches = {core * between(0.001, 10), culprit, 0.5};
    evidence.misses.clear();
    miss(static_cast<AccessOrder>(round % 3), between(0.001, 4), between(1e4, 1e10));
    const document::Loop loop = judge();
    ASSERT_EQ(loop.limit.has_value(), loop.gain.estimate.has_value());
    if (!loop.limit) continue;
    const Estimate& gain = *loop.gain.estimate;
    ASSERT_GE(gain.low, 1);
    ASSERT_LE(gain.high, 2.5001 * gain.low);
    ASSERT_LE(gain.high, *loop.ceiling * 1.0001);
    ASSERT_LE(loop.program_gain.estimate->high, std::min(gain.high, 2.0) * 1.0001);
  }
}

TEST(ChangedLoops, SpanTheGainOfVectorsToo) {
  std::vector<document::Loop> loops = {{.function = "sum", .seconds = 1, .gain = Finding::modelled({3, 2, 4}, "")}};
  loops[0].vectors.gain = Finding::modelled({10, 8, 16}, "");
  const Finding predicted = changed_loops(loops, loops).at(0).predicted_gain;
  EXPECT_DOUBLE_EQ(predicted.estimate->low, 2);
  EXPECT_DOUBLE_EQ(predicted.estimate->high, 16);
}

TEST(ChangedLoops, SetAFunctionsPredictedGainBesideItsNewTime) {
  const std::vector<document::Loop> before = {
      {.function = "step", .seconds = 1},
      {.function = "step", .seconds = 4, .limit = LoopLimit::kCache, .gain = Finding::modelled({4, 2, 8}, "")},
      {.function = "gone", .seconds = 2}};
  const std::vector<document::Loop> after = {{.function = "step", .seconds = 2, .limit = LoopLimit::kThroughput}};
  const std::vector<document::LoopChange> changes = changed_loops(before, after);
  ASSERT_EQ(changes.size(), 2);
  EXPECT_EQ(changes[0].seconds_after, 2);
  EXPECT_EQ(changes[0].limit_before, LoopLimit::kCache);
  EXPECT_EQ(changes[0].limit_after, LoopLimit::kThroughput);
  EXPECT_DOUBLE_EQ(changes[0].predicted_gain.estimate->value, 2.5);
  EXPECT_DOUBLE_EQ(changes[0].predicted_gain.estimate->low, 5.0 / 3);
  EXPECT_FALSE(changes[1].predicted_gain.estimate);
}

}  // namespace
}  // namespace sonde::model
