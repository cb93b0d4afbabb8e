#include "shader/infer/infer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <queue>
#include <random>

#include "shader/infer/comparison.h"
#include "shader/infer/limit.h"
#include "shader/measure/tiles.h"

namespace sonde::shader {
namespace {

using testing::HasSubstr;

constexpr double kMegapixel = 1 << 20;

Timing on_a_gpu(double seconds) { return {seconds + 2e-5, seconds}; }

// Sizes from 32x32 up to that side, with 2% of noise.
ShaderRun swept(double fixed, double per_pixel, unsigned seed, int largest = 4096) {
  std::mt19937 random(seed);
  std::lognormal_distribution<double> noise(0, 0.02);
  ShaderRun run{.shader = "s", .width = largest, .height = largest};
  record(run.sweeps.references, kArithmeticOnly, 1, on_a_gpu(0.004));
  for (int side = largest; side >= 32; side /= 2) {
    run.sizes.push_back({side, side});
    const double pixels = static_cast<double>(side) * side;
    for (int i = 0; i < 15; ++i)
      record(run.sweeps.draws, kDraw, pixels, on_a_gpu((fixed + per_pixel * pixels) * noise(random)));
  }
  infer(run);
  return run;
}

Findings compared(const ShaderRun& first, const ShaderRun& second) {
  return compare_with_first(std::vector{first, second}, 1).findings;
}

TEST(Timer, BelievesAQueryThatAgreesOnLongDraws) {
  Sweep sweep;
  record(sweep, kDraw, 1, {25e-6, 5e-6});
  EXPECT_FALSE(judge_timer({&sweep}).query);
  record(sweep, kDraw, 2, {0.00448, 0.00447});
  EXPECT_TRUE(judge_timer({&sweep}).query);
}

TEST(Timer, RejectsTheQueriesOfLlvmpipe) {
  for (const Timing wrong : {Timing{0.021, 0.0064}, Timing{0.085, 0.0095}, Timing{1e-4, 0}, Timing{1e-4, 2e-4}}) {
    Sweep sweep;
    record(sweep, kDraw, 1, {0.004, 0.004});
    record(sweep, kDraw, 2, wrong);
    EXPECT_FALSE(judge_timer({&sweep}).query) << wrong.wall;
  }
}

TEST(Typical, HoldsTheTruthWithOnlyAFewSamples) {
  std::mt19937 random(1);
  std::normal_distribution<double> time(1, 0.1);
  for (const int count : {3, 4, 5, 6}) {
    int held = 0;
    for (int trial = 0; trial < 500; ++trial) {
      std::vector<double> samples(count);
      std::ranges::generate(samples, [&] { return time(random); });
      held += typical(samples).contains(1) ? 1 : 0;
    }
    EXPECT_GE(held, 465) << count;
  }
}

TEST(Fit, IntervalsHoldTheTrueCosts) {
  int held = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const Findings findings = swept(5e-6, 7e-11, seed).findings;
    const Estimate per_pixel = estimate_of(findings, "fit.pixel_time").value();
    held += per_pixel.contains(7e-11) && estimate_of(findings, "fit.fixed_time")->contains(5e-6) ? 1 : 0;
    EXPECT_LT(per_pixel.relative_width(), 0.06);
  }
  EXPECT_GE(held, 36);
}

TEST(Fit, WithholdsACostThatTheSizesCannotShow) {
  EXPECT_FALSE(value_of(swept(0, 1e-8, 1).findings, "fit.fixed_time"));
  EXPECT_FALSE(value_of(swept(1e-3, 1e-16, 1).findings, "fit.pixel_time"));
}

TEST(Crossover, IsFoundWhereTheRankingFlips) {
  // The second starts 100 microseconds later, and has caught up at 600x600.
  const ShaderRun early = swept(1e-5, 1e-10 + 1e-4 / (600 * 600), 1);
  const ShaderRun late = swept(1.1e-4, 1e-10, 2, 2048);
  const auto comparison = compare_with_first(std::vector{early, late}, 1);
  const Finding flip = comparison.findings.at("draw.crossover");
  EXPECT_EQ(flip.origin, Origin::kMeasured);
  EXPECT_TRUE(flip.estimate->contains(600 * 600));
  EXPECT_NEAR(std::sqrt(flip.estimate->value), 600, 30);
  EXPECT_EQ(comparison.faster_above.at("draw"), 1);
  EXPECT_EQ(comparison.pixels, 2048 * 2048);
}

TEST(Crossover, BeyondTheSizesComesFromTheFits) {
  const Finding flip = compared(swept(1e-5, 4e-10, 1, 512), swept(3.1e-4, 1e-10, 2, 512)).at("draw.crossover");
  EXPECT_EQ(flip.origin, Origin::kModelled);
  EXPECT_TRUE(flip.estimate.value().contains(1e6));
}

TEST(Crossover, IsNotInventedFromNoise) {
  EXPECT_THAT(compared(swept(1e-5, 1e-10, 1), swept(2e-5, 2e-10, 2)).at("draw.crossover").reason, HasSubstr("first"));
  for (unsigned seed = 0; seed < 20; ++seed) {
    EXPECT_FALSE(value_of(compared(swept(1e-5, 1e-10, seed), swept(1e-5, 1e-10, seed + 99)), "draw.crossover"));
  }
}

TEST(Estimate, HoldsTheTotalOfSkewedTiles) {
  std::mt19937 random(1);
  std::vector<double> tiles(2000, 0.001);
  std::fill_n(tiles.begin(), 500, 0.05);
  const double mean = std::reduce(tiles.begin(), tiles.end()) / tiles.size();
  int held = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::ranges::shuffle(tiles, random);
    held += mean_of_sample(std::span(tiles).first(60), tiles.size()).contains(mean) ? 1 : 0;
  }
  EXPECT_GE(held, 186);
}

// Times in microseconds, as an H100 gives them at 4096x4096.
std::string_view limit_of(double draw, double fill, double fill_and_fetch, double fixed_share = 0, double cached = 0) {
  Sweep references{.context = {{"fetches", 1}, {"overlap", 1}}};
  record(references, kFillOnly, kMegapixel / 2, on_a_gpu(fill * (1 + fixed_share) / 2e6));
  record(references, kFillOnly, kMegapixel, on_a_gpu(fill / 1e6));
  record(references, kFillAndFetch, kMegapixel, on_a_gpu(fill_and_fetch / 1e6));
  record(references, kRealInputs, kMegapixel, on_a_gpu(draw / 1e6));
  record(references, kCachedInputs, kMegapixel, on_a_gpu((cached > 0 ? cached : draw) / 1e6));
  return name_of(find_limit(Estimate::exact(draw / 1e6), kMegapixel, references, Timer{true}).name.value());
}

TEST(Limit, TheFixedCostIsNotMultipliedByTheOutputs) {
  Sweep references{.context = {{"fetches", 0}, {"fill_scale", 256}}};
  for (const double pixels : {512, 1024}) record(references, kFillOnly, pixels, on_a_gpu(5e-6));
  EXPECT_NE(find_limit(Estimate::exact(1e-3), 1024, references, Timer{true}).name, document::ShaderLimit::kFixedCost);
}

TEST(Limit, IsWhatTheReferencesLeaveUnexplained) {
  EXPECT_EQ(limit_of(1190, 1190, 1192), "fill");
  EXPECT_EQ(limit_of(83, 46, 83), "texturing");
  EXPECT_EQ(limit_of(178, 46, 83), "arithmetic");
  EXPECT_EQ(limit_of(600, 46, 83, 0, 90), "texturing") << "scattered fetches";
  EXPECT_EQ(limit_of(6, 5.5, 5.8, 0.9), "fixed cost");
}

TEST(Limit, FollowsWhatRemovingTheFetchesSaves) {
  const auto limit = [](std::optional<double> fetchless) {
    Sweep references{.context = {{"fetches", 36}, {"fetch_scale", 2.25}, {"overlap", 1}}};
    record(references, kFillOnly, kMegapixel, on_a_gpu(5e-5));
    record(references, kFillAndFetch, kMegapixel, on_a_gpu(8e-4));
    record(references, kRealInputs, kMegapixel, on_a_gpu(1e-3));
    if (fetchless) record(references, kNoFetches, kMegapixel, on_a_gpu(*fetchless));
    return find_limit(Estimate::exact(1e-3), kMegapixel, references, Timer{true}).name;
  };
  EXPECT_EQ(limit(9.7e-4), document::ShaderLimit::kArithmetic);
  EXPECT_EQ(limit(5e-4), document::ShaderLimit::kTexturing);
  EXPECT_EQ(limit({}), std::nullopt) << "the counted fetches alone would take longer than the draw";
}

TEST(Limit, TimeInStorageIsNotTakenForArithmetic) {
  const auto limit = [](double ordered, const char* setting, double amount) {
    Sweep references{.context = {{"fetches", 0}, {"overlap", 1}, {setting, amount}}};
    record(references, kFillOnly, kMegapixel, on_a_gpu(1e-5));
    record(references, kRealInputs, kMegapixel, on_a_gpu(1e-3));
    record(references, kOrderedAccesses, kMegapixel, on_a_gpu(ordered));
    return find_limit(Estimate::exact(1e-3), kMegapixel, references, Timer{true}).name;
  };
  EXPECT_EQ(limit(1e-3, "further_accesses", 8), document::ShaderLimit::kArithmetic);
  EXPECT_EQ(limit(4e-4, "further_accesses", 8), document::ShaderLimit::kTexturing);
  EXPECT_EQ(limit(1e-3, "further_accesses", 200), std::nullopt);
  EXPECT_EQ(limit(1e-3, "unpriced_accesses", 1), std::nullopt);
}

// A GPU runs blocks of pixels in its slots, and a tile ends when the last block does.
TEST(Estimate, HoldsTheTimeOfTheDrawInOnePiece) {
  constexpr Extent kBlocks{256, 256};
  for (const std::size_t slots : {16, 64, 256, 1000}) {
    for (const double slow_share : {0.1, 0.4, 1.0}) {
      const DrawTile draw = [&](const Tile& tile) {
        std::priority_queue<double, std::vector<double>, std::greater<>> ends(std::greater<>(),
                                                                              std::vector<double>(slots, 0));
        double last = 0;
        for (std::int64_t i = 0; i < tile.size.area(); ++i) {
          const std::int64_t x = tile.x + i % tile.size.width;
          const std::int64_t y = tile.y + i / tile.size.width;
          const bool slow = std::abs(std::sin(0.05 * x) * std::sin(0.07 * y + 0.01 * x)) <= slow_share;
          last = std::max(last, ends.top() + (slow ? 0.02 : 0.001));
          ends.push(ends.top() + (slow ? 0.02 : 0.001));
          ends.pop();
        }
        return last;
      };
      const Grid grid = find_grid(kBlocks, {1, 1}, draw);
      std::vector<double> elapsed;
      elapsed.reserve(grid.count());
      for (std::int64_t i = 0; i < grid.count(); ++i)
        elapsed.push_back(draw(grid.at(i)) + (i > 0 ? elapsed.back() : 0));
      std::vector<double> ratios, last_steps;
      for (int n = 0; n < 8; ++n) {
        const auto place = std::ranges::lower_bound(elapsed, (n + 0.5) / 8 * elapsed.back());
        const Joining joining = join_tiles(grid, grid.at(place - elapsed.begin()), draw);
        ratios.push_back(joining.ratio);
        last_steps.push_back(joining.last_step);
      }
      const Estimate share = untiled_share(ratios, last_steps).widened(0.03);
      const double truth = draw({0, 0, kBlocks}) / elapsed.back();
      EXPECT_TRUE(share.contains(truth)) << slots << " " << slow_share << ": " << truth << " " << share.low << " "
                                         << share.high;
      EXPECT_NEAR(share.value / truth, 1, 0.2);
    }
  }
}

TEST(Infer, ATiledDrawGetsItsTimeInOnePiece) {
  const auto tiled = [](double joined) {
    ShaderRun run = swept(3, 0, 1, 1024);
    run.turns = "together";
    run.sweeps.draws.curve(kTiles, "").add(kMegapixel, 64);
    for (int place = 0; place < 5; ++place) {
      run.sweeps.draws.curve(kJoinedTiles, "").add(kMegapixel, joined);
      run.sweeps.draws.curve(kLastJoin, "").add(kMegapixel, 1);
    }
    infer(run);
    return run;
  };
  const Finding wasteful = tiled(2.0 / 3).findings.at("draw.time");
  EXPECT_NEAR(wasteful.estimate->value, 2, 0.05);
  EXPECT_EQ(wasteful.origin, Origin::kModelled);
  EXPECT_EQ(tiled(0.99).findings.at("draw.time").origin, Origin::kMeasured);
  const Finding ratio = compared(tiled(0.99), tiled(2.0 / 3)).at("draw.ratio");
  EXPECT_NEAR(ratio.estimate->value, 1.5, 0.01);
  EXPECT_EQ(ratio.origin, Origin::kModelled);
}

TEST(Infer, ABusyCpuWidensTheIntervalAndIsNamed) {
  ShaderRun run = swept(1e-5, 1e-8, 1, 1024);
  run.sweeps.draws.curve(kWaiting, "").add(kMegapixel, 0.5);
  infer(run);
  const Finding& draw = run.findings.at("draw.time");
  EXPECT_TRUE(draw.estimate->contains(0.5 * draw.estimate->value));
  EXPECT_THAT(draw.note, HasSubstr("busy"));
}

// A draw of that length on a GPU that is ours for 2 ms at a time, and then another process's for `turn`.
ShaderRun beside_a_neighbour(double seconds, double turn) {
  ShaderRun run{.shader = "s", .width = 1024, .height = 1024, .turns = "1", .sizes = {{1024, 1024}}};
  const double query = seconds + turn * std::floor(seconds / 0.002);
  for (int i = 0; i < 14; ++i) {
    record(run.sweeps.draws, kDraw, kMegapixel, {query + turn + 2e-5, query});
    run.sweeps.draws.curve(kReadBack, "s").add(kMegapixel, 1e-4 + 2 * turn);
    // One stall of the host is no neighbour.
    run.sweeps.draws.curve(kEmptyDraw, "s").add(kMegapixel, i == 3 ? 0.004 : turn + 2e-5);
  }
  record(run.sweeps.references, kArithmeticOnly, 1, {0.003 + 2 * turn + 2e-5, 0.003 + turn});
  infer(run);
  return run;
}

TEST(Infer, AShortDrawOnABusyGpuHasNoTime) {
  EXPECT_TRUE(estimate_of(beside_a_neighbour(7e-6, 0).findings, "draw.time").value().contains(7e-6));
  const ShaderRun run = beside_a_neighbour(7e-6, 0.0026);
  for (const char* name : {"draw.time", "pixel.time", "readback.time", "total.time"}) {
    EXPECT_FALSE(value_of(run.findings, name)) << name;
    EXPECT_THAT(run.findings.at(name).reason, HasSubstr("another process")) << name;
  }
  EXPECT_FALSE(run.limit);
  const Finding ratio = compared(run, beside_a_neighbour(7e-5, 0.0026)).at("draw.ratio");
  EXPECT_FALSE(ratio.estimate);
  EXPECT_EQ(ratio.cause, Cause::kDisturbed);
  EXPECT_FALSE(value_of(frame_of({run, beside_a_neighbour(0.05, 0.0026)}).findings, "draw.time"));
}

TEST(Infer, ANeighbourThatComesAndGoesIsNotTakenForTheDraw) {
  const auto time_of = [](double seconds, double query_share) {
    ShaderRun run{.shader = "s", .width = 1024, .height = 1024, .sizes = {{1024, 1024}}};
    // As an H100 gave them.
    for (const double microseconds : {990, 2510, 12900, 72, 24, 24, 24, 739, 348, 363, 362, 372, 371, 389}) {
      run.sweeps.draws.curve(kEmptyDraw, "s").add(kMegapixel, 1e-6 * microseconds);
      record(run.sweeps.draws, kDraw, kMegapixel, {seconds + 1.3e-3, query_share * seconds});
    }
    record(run.sweeps.references, kFillOnly, 1, {0.0168, 8e-6});
    infer(run);
    return run.findings.at("draw.time");
  };
  EXPECT_THAT(time_of(8.7e-6, 1).reason, HasSubstr("another process"));
  for (const double query_share : {1.0, 0.1}) {
    const Estimate time = time_of(0.01, query_share).estimate.value();
    EXPECT_TRUE(time.contains(0.01));
    EXPECT_LT(time.relative_width(), 0.25);
  }
}

TEST(Infer, ALongDrawOnABusyGpuHasAnIntervalThatHoldsItsOwnTime) {
  for (const double turn : {0.0011, 0.0026, 0.008}) {
    const ShaderRun run = beside_a_neighbour(0.05, turn);
    const Finding& draw = run.findings.at("draw.time");
    EXPECT_TRUE(draw.estimate.value().contains(0.05)) << turn;
    EXPECT_TRUE(draw.disturbed);
    EXPECT_FALSE(run.draw_limit);
  }
}

}  // namespace
}  // namespace sonde::shader
