#include "core/units.h"
#include "probe/gpu/experiments.h"
#include "probe/gpu/harness/cycle_timer.h"
#include "probe/gpu/harness/matrix_kernels.h"

namespace sonde::probe::on_gpu {
namespace {

Sweep measure_matrix(GpuUnderTest& target, const Request& request) {
  if (target.description().api != gpu::Api::kCuda)
    throw Unmeasurable(Cause::kUnsupported, "OpenCL has no matrix instructions");
  Sweep sweep = event_timed_sweep(target, "operand size", "B");
  if (has_faster_matrix_instruction(target.description())) sweep.context["has_faster_instruction"] = 1;
  if (const auto clock = value_of(request.earlier, "clock")) {
    // An SM's vector units make at most 128 multiply-adds of f16 a cycle, on a GPU that may lack matrix units.
    sweep.context["vector_f16_rate"] = 2 * 128.0 * sm_count(target, request) * *clock;
  }
  struct Prepared {
    MatrixProducts products;
    std::uint32_t iterations;
    double operand_bytes;
    Series* series;
  };
  std::vector<Prepared> prepared;
  for (const MatrixOperand& operand : matrix_operands()) {
    if (!request.wants(fmt::format("peak.matrix.{}", operand.name))) continue;
    measure_series(sweep, operand.name, operand.unit, [&](Series& series) {
      MatrixProducts products(target, request, operand);
      const std::uint32_t iterations = iterations_lasting(target, products.burst(), 2e-3);
      prepared.push_back({std::move(products), iterations, static_cast<double>(operand.bytes), &series});
    });
  }
  // The power governor moves the clock within tens of milliseconds. Types take turns, so that each meets all its
  // states.
  for (int round = 0; round < 3; ++round) {
    for (const auto& [products, iterations, operand_bytes, series] : prepared) {
      add_rates(*series, operand_bytes, target.time(products.burst(), iterations, 2),
                products.burst_flops() * iterations);
    }
  }
  return sweep;
}

// The GTX 16 series takes the instructions of its compute capability, and runs them on other units.
bool lacks_matrix_units(const Sweep& sweep) {
  const Series* halves = sweep.find("f16");
  const auto vector_rate = sweep.context.find("vector_f16_rate");
  return halves && !halves->points.empty() && vector_rate != sweep.context.end() &&
         median(halves->points.front().samples) < 1.05 * vector_rate->second;
}

Findings infer_matrix(const Sweep& sweep) {
  Findings findings;
  for (const MatrixOperand& operand : matrix_operands()) {
    infer_finding(findings, fmt::format("peak.matrix.{}", operand.name), [&] {
      const Series& rates = series_of(sweep, operand.name);
      const Estimate steady = highest_value(rates);
      // The governor can only lower a burst, and whether it does so within these milliseconds is chance.
      const double best = quantile(rates.points.front().samples, 0.9);
      if (sweep.context.contains("has_faster_instruction")) {
        throw Unmeasurable(Cause::kUnsupported, "its peak needs tcgen05, which sonde lacks; mma.sync reaches {}",
                           format_quantity(best, operand.unit));
      }
      const Finding rate = Finding::measured(Estimate{best, steady.value, steady.high}.widened(0.03), operand.unit);
      if (lacks_matrix_units(sweep))
        return rate.noting("no faster than the vector units: it seems to have no matrix units");
      return rate.noting("dense, on random operands, in bursts: a power limit can lower the sustained rate");
    });
  }
  return findings;
}

}  // namespace

Experiment matrix_experiment() {
  Experiment experiment{.name = "matrix",
                        .method =
                            "Every SM multiplies tiles of normally distributed operands, with wgmma on Hopper "
                            "and mma.sync elsewhere, in launches of 2 ms. A run on known operands checks the sums.",
                        .needs = {"clock"},
                        .programs = {"matrix_wgmma", "matrix_mma"},
                        .measure = on(measure_matrix),
                        .infer = infer_matrix};
  for (const MatrixOperand& operand : matrix_operands())
    experiment.findings.push_back(fmt::format("peak.matrix.{}", operand.name));
  return experiment;
}

}  // namespace sonde::probe::on_gpu
