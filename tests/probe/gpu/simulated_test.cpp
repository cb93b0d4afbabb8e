// Whole probes of simulated GPUs, behind their drivers' quirks. Each finding must be the truth, or be withheld.
#include <gmock/gmock.h>

#include <map>

#include "model/catalogue/card_search.h"
#include "probe/gpu/backend.h"
#include "probe/gpu/simulated/device.h"
#include "probe/run.h"

namespace sonde::probe::simulated {
namespace {

using testing::HasSubstr;

DeviceReport probe_simulated(const Chip& chip, const std::vector<std::string>& only = {}, const Mishaps& mishaps = {},
                             double sustain_seconds = 0) {
  std::vector<Backend> from{gpu_backend(chip.reported.api)};
  from[0].list = [] { return std::vector<Listing>{{{"simulated:0", "Simulated"}, ""}}; };
  from[0].open = [&](const std::string&) { return gpu_under_test(simulate(chip, mishaps)); };
  from[0].experiments = [all = from[0].experiments] {
    std::vector<Experiment> on_device = all();
    std::erase_if(on_device, [](const Experiment& each) { return each.name == "transfer" || each.name == "peer"; });
    return on_device;
  };
  return run_experiments(choose_devices({}, from), only, no_progress, sustain_seconds).at(0);
}

std::map<std::string, double> truth_of(const Chip& chip) {
  const double sm_cycles = chip.sms * chip.clock_hz;
  std::map<std::string, double> truth{
      {"clock", chip.clock_hz},
      {"sm.count", chip.sms},
      {"sm.lanes", chip.lanes},
      {"sm.max_threads", chip.max_threads},
      {"sm.max_blocks", chip.max_blocks},
      {"sm.warps_to_hide.ilp1", chip.fma_latency * chip.lanes / chip.warp},
      {"warp.size", chip.warp},
      {"divergence.cost", 2},
      {"kernels.concurrent", chip.concurrent_kernels},
      {"op.f32.fma.latency", chip.fma_latency},
      {"op.f32.fma.throughput", chip.lanes},
      {"op.f32.fma.in_flight", 1.0 * chip.fma_latency * chip.lanes / chip.warp},
      {"op.f64.fma.throughput", chip.f64_lanes},
      {"peak.f32", 2 * chip.lanes * sm_cycles},
      {"peak.f64", 2 * chip.f64_lanes * sm_cycles},
      {"peak.matrix.f16", chip.matrix_flops * sm_cycles},
      {"peak.matrix.bf16", chip.matrix_flops * sm_cycles},
      {"peak.matrix.int8", 2 * chip.matrix_flops * sm_cycles},
      {"memory.latency", chip.memory_latency},
      {"memory.read", chip.memory_bandwidth},
      {"memory.copy", chip.memory_bandwidth},
      {"cache.line", chip.line},
      {"cache.sector", chip.sector},
      {"shared.latency", chip.shared_latency},
      {"shared.banks", chip.banks},
      {"shared.bandwidth", 4 * chip.banks * sm_cycles},
      {"constant.l1.size", chip.constant_cache.bytes},
      {"constant.l1.latency", chip.constant_cache.latency},
      {"texture.cache.size", chip.texture_cache.bytes},
      {"texture.cache.latency", chip.texture_cache.latency},
      {"texture.bilinear_rate", chip.texels * sm_cycles},
      {"icache.l1.instructions", chip.icache_instructions},
  };
  for (const CacheLevel& cache : chip.caches) {
    truth["cache." + cache.name + ".size"] = cache.bytes;
    truth["cache." + cache.name + ".latency"] = cache.latency;
    truth["cache." + cache.name + ".read"] = cache.bytes_per_cycle * chip.clock_hz;
  }
  return truth;
}

// `given` must have values.
void expect_truth_or_nothing(const Chip& chip, const DeviceReport& report, const std::vector<std::string>& given) {
  const std::map<std::string, double> truth = truth_of(chip);
  for (const auto& [name, finding] : report.findings) {
    if (!finding.estimate) {
      EXPECT_THAT(finding.cause, testing::Not(testing::AnyOf(Cause::kWrongResult, Cause::kCrashed)))
          << name << ": " << finding.reason;
    } else if (finding.origin != Origin::kReported && (truth.contains(name) || name.starts_with("cache."))) {
      const auto [value, low, high] = *finding.estimate;
      const double real = truth.contains(name) ? truth.at(name) : 0;
      EXPECT_TRUE(low <= real && real <= high) << name << " is " << real << ", not " << low << " to " << high;
    }
  }
  for (const std::string& name : given) {
    const auto found = report.findings.find(name);
    ASSERT_NE(found, report.findings.end()) << name;
    EXPECT_TRUE(found->second.estimate && found->second.origin != Origin::kReported)
        << name << ": " << found->second.reason;
  }
}

DeviceReport expect_whole_probe(const Chip& chip, std::vector<std::string> given) {
  given.insert(given.end(), {"sm.count", "warp.size", "sm.max_threads", "peak.f32", "memory.read", "cache.l2.size",
                             "cache.l2.read", "shared.banks", "shared.bandwidth", "op.f32.fma.in_flight"});
  DeviceReport report = probe_simulated(chip);
  expect_truth_or_nothing(chip, report, given);
  return report;
}

TEST(SimulatedGpu, PascalsL2IsNotCalledL1) {
  const DeviceReport report = expect_whole_probe(pascal(), {"clock", "sm.lanes", "cache.l2.latency", "memory.latency"});
  EXPECT_THAT(report.findings.at("cache.l1.size").reason, HasSubstr("no cache before L2"));
}

TEST(SimulatedGpu, RdnaHasFourLevelsAClockAboveItsDriversAndTheNameOfItsCard) {
  const DeviceReport report =
      expect_whole_probe(rdna3(), {"sm.lanes", "cache.l0.size", "cache.l0.read", "cache.l1.size", "cache.l3.size",
                                   "cache.line", "memory.latency", "op.f32.fma.latency"});
  EXPECT_EQ(report.conditions.architecture, "gfx1100");
  const model::ComparedDevice* sheet = model::data_sheet_of(report.name, report.findings);
  ASSERT_NE(sheet, nullptr);
  EXPECT_EQ(sheet->name, "Radeon RX 7900 XTX");
}

TEST(SimulatedGpu, CdnaHasWideWavesAndATlbThatIsNoCache) {
  const DeviceReport report = expect_whole_probe(cdna2(), {"sm.lanes", "peak.f64", "cache.l1.size", "memory.latency"});
  EXPECT_EQ(report.conditions.architecture, "gfx90a");
  EXPECT_EQ(report.name, "AMD Instinct MI210");
}

TEST(SimulatedGpu, ArcsExecutionUnitsAreNotSms) {
  const DeviceReport report = expect_whole_probe(arc(), {"sm.lanes", "cache.l1.size", "cache.line", "memory.latency"});
  EXPECT_EQ(report.findings.at("sm.count").reported, 32);
}

TEST(SimulatedGpu, AClockThatMesaMakesUpCostsOnlyFiguresInCycles) {
  const DeviceReport report = expect_whole_probe(arc_on_mesa(), {"cache.l1.size", "cache.line"});
  for (const char* name : {"clock", "sm.lanes", "cache.l1.latency", "op.f32.fma.throughput"}) {
    EXPECT_THAT(report.findings.at(name).reason, HasSubstr("no credible clock")) << name;
  }
}

TEST(SimulatedGpu, AnUnknownDriversClockIsRefutedByTheRateOfOneBlock) {
  Chip chip = arc_on_mesa();
  chip.reported.name = "Some GPU";
  const DeviceReport report = probe_simulated(chip, {"clock", "sm.lanes", "peak.f32", "shared"});
  expect_truth_or_nothing(chip, report, {"peak.f32", "shared.bandwidth"});
  EXPECT_EQ(value_of(report.findings, "clock"), std::nullopt);
}

TEST(SimulatedGpu, AFindingIsAsTrueWhenItIsAskedForAlone) {
  Chip without_extension = arc();
  without_extension.vendor_answers = {};
  for (const Chip& chip : {without_extension, rdna3()}) {
    for (const std::string name :
         {"shared.bandwidth", "sm.max_threads", "sm.lanes", "op.f32.fma.throughput", "peak.f32"}) {
      expect_truth_or_nothing(chip, probe_simulated(chip, {name}), {name});
    }
  }
}

TEST(SimulatedGpu, ASchedulerThatFillsOneSmFirstGivesNoCountOfThem) {
  Chip chip = arc();
  chip.vendor_answers = {};
  chip.blocks_placed_together = 2;
  const DeviceReport report = probe_simulated(chip, {"sm", "shared", "peak.f32"});
  expect_truth_or_nothing(chip, report, {"peak.f32", "shared.banks"});
  EXPECT_THAT(report.findings.at("sm.count").reason, HasSubstr("while others are idle"));
}

TEST(SimulatedGpu, MatrixRatesAreThoseOfTheUnitsThatAChipHas) {
  const auto matrix_findings = [](const Chip& chip, const std::vector<std::string>& given) {
    const DeviceReport report = probe_simulated(chip, {"peak.matrix"});
    expect_truth_or_nothing(chip, report, given);
    return report.findings;
  };
  EXPECT_THAT(matrix_findings(volta(), {"peak.matrix.f16"}).at("peak.matrix.f16").note, HasSubstr("dense"));
  EXPECT_THAT(matrix_findings(turing_without_tensor_cores(), {"peak.matrix.int8"}).at("peak.matrix.f16").note,
              HasSubstr("no matrix units"));
  EXPECT_THAT(matrix_findings(ada_on_an_old_driver(), {"peak.matrix.bf16"}).at("peak.matrix.fp8").reason,
              HasSubstr("unsupported toolchain"));
}

TEST(SimulatedGpu, TheRateOfASlowerMatrixInstructionIsNoPeak) {
  const Findings findings = probe_simulated(blackwell(), {"peak.matrix.bf16"}, {}, 0.2).findings;
  for (const char* name : {"peak.matrix.bf16", "sustained.matrix.bf16"}) {
    EXPECT_FALSE(value_of(findings, name)) << name;
    EXPECT_THAT(findings.at(name).reason, HasSubstr("tcgen05")) << name;
  }
  const Findings faulty = probe_simulated(blackwell(), {"sustained.matrix.bf16"}, {.faulty_sm = 17}, 0.5).findings;
  EXPECT_EQ(faulty.at("sustained.matrix.bf16").cause, Cause::kWrongResult);
}

TEST(SimulatedGpu, ANeighbourCostsRatesAndSharedCachesWheneverItComes) {
  for (const char* first_kernel : {"watch", "write1", "chase"}) {
    const DeviceReport report = probe_simulated(volta(), {"cache", "peak.f32", "memory.read", "op.f32.fma.latency"},
                                                {.neighbour_from_kernel = first_kernel});
    SCOPED_TRACE(first_kernel);
    expect_truth_or_nothing(volta(), report, {"op.f32.fma.latency"});
    for (const char* name : {"cache.l2.size", "peak.f32"}) {
      EXPECT_THAT(report.findings.at(name).reason, HasSubstr("another process")) << name;
    }
  }
}

TEST(SimulatedGpu, UnderMpsCyclesAreWithheldTooUnlessItIsKnownToBeAlone) {
  Chip chip = volta();
  chip.reported.is_under_mps = true;
  for (const auto& [name, finding] : probe_simulated(chip, {"peak.f32", "op.f32.fma.latency"}).findings) {
    EXPECT_THAT(finding.reason, HasSubstr("MPS")) << name;
  }
}

TEST(SimulatedGpu, ASustainedLoadGivesItsRateAndClock) {
  const Chip chip = ada_on_an_old_driver();
  const Findings findings = probe_simulated(chip, {"peak.matrix.bf16"}, {}, 1).findings;
  const double rate = value_of(findings, "sustained.matrix.bf16").value();
  // The wall clock times it, so a busy host lowers it.
  EXPECT_THAT(rate / truth_of(chip).at("peak.matrix.bf16"), testing::AllOf(testing::Gt(0.2), testing::Lt(1.01)));
  EXPECT_NEAR(value_of(findings, "sustained.matrix.bf16.clock").value() / chip.clock_hz, 1, 1e-3);
  EXPECT_THAT(findings.at("sustained.matrix.bf16").note, HasSubstr("all 58"));
}

TEST(SimulatedGpu, OneWrongBitInOneLapIsReportedWithItsSm) {
  const Findings findings =
      probe_simulated(ada_on_an_old_driver(), {"sustained.matrix.bf16"}, {.faulty_sm = 17}, 0.5).findings;
  EXPECT_EQ(findings.at("sustained.matrix.bf16").cause, Cause::kWrongResult);
  EXPECT_THAT(findings.at("sustained.matrix.bf16").reason, HasSubstr("from SM 17 in 1 of"));
}

}  // namespace
}  // namespace sonde::probe::simulated
