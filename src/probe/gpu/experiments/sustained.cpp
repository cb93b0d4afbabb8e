#include <algorithm>
#include <bit>
#include <random>

#include "probe/gpu/experiments.h"
#include "probe/gpu/harness/cycle_timer.h"
#include "probe/gpu/harness/ledger.h"
#include "probe/gpu/harness/matrix_kernels.h"
#include "probe/gpu/harness/streams.h"

namespace sonde::probe::on_gpu {
namespace {

// As sustained.cl has them.
constexpr std::size_t kLoadThreads = 256;
constexpr std::size_t kLoadChains = 8;
constexpr std::size_t kLoadSteps = 64;

template <class Float>
std::uint32_t first_threads_digest(std::span<const float> starts, std::size_t steps) {
  std::uint32_t digest = 0;
  for (const std::size_t chain : {0, 4, 1, 5, 2, 6, 3, 7}) {
    const Float x = chaos_after<Float>(steps, starts[chain * kLoadThreads]);
    if constexpr (sizeof(Float) == 4) {
      digest = digest_with(digest, std::bit_cast<std::uint32_t>(x));
    } else {
      const auto bits = std::bit_cast<std::uint64_t>(x);
      digest = digest_with(digest, digest_with(static_cast<std::uint32_t>(bits), bits >> 32));
    }
  }
  return digest;
}

template <class Float>
Sweep sustain_arithmetic(GpuUnderTest& target, const Request& request) {
  if (sizeof(Float) == 8 && !target.description().has_f64)
    throw Unmeasurable(Cause::kUnsupported, "the device has no f64");
  if (target.description().is_cpu) {
    throw Unmeasurable(Cause::kUnsupported, "the device is a CPU, whose vector units `sonde probe cpu` loads");
  }
  target.require_sound_timer();
  std::vector<float> starts(kLoadChains * kLoadThreads);
  std::mt19937 generator(1);
  std::ranges::generate(starts, [&] { return std::uniform_real_distribution(-1.8F, 1.6F)(generator); });
  const auto buffer = target.device().allocate(starts.size() * sizeof(float));
  target.device().write(*buffer, std::as_bytes(std::span(starts)));

  Work work{.kernel = target.kernel("sustained", sizeof(Float) == 4 ? "f32" : "f64"), .arguments = {buffer.get()}};
  work.threads = target.block_size(work.kernel, kLoadThreads);
  // Blocks that agree with each other may still all be wrong.
  check_word(target, Ledger(target, 1).next_lap(work), 2, first_threads_digest<Float>(starts, 2 * kLoadSteps));
  work.blocks = sm_count(target, request) * 32;
  return hold_identical_blocks(target, request, work, 2.0 * work.blocks * work.threads * kLoadChains * kLoadSteps);
}

Sweep sustain_memory(GpuUnderTest& target, const Request& request) {
  target.require_sound_timer();
  const std::size_t bytes = stream_bytes(target);
  auto from = target.device().allocate(bytes);
  auto to = target.device().allocate(bytes);
  Ledger ledger(target, 2);
  const auto run_lap = [&](const char* kernel, std::vector<gpu::Argument> buffers, int repeats) {
    Work work{.kernel = target.kernel("sustained", kernel), .arguments = std::move(buffers)};
    work.threads = target.block_size(work.kernel, kLoadThreads);
    work.blocks = bytes / (kVectorBytes * work.threads);
    const double seconds = target.time(ledger.next_lap(work), 0, repeats).back();
    std::swap(from, to);
    return seconds;
  };
  run_lap("fill", {to.get()}, 1);
  const double seconds = run_lap("stream", {to.get(), from.get()}, 2);
  const int repeats = static_cast<int>(std::clamp(kLapSeconds / seconds, 1.0, 64.0));
  return hold_on_gpu(target, request, "B/s", [&] {
    run_lap("stream", {to.get(), from.get()}, repeats);
    Lap lap = ledger.close_lap();
    lap.work = 2.0 * bytes * repeats;
    const std::uint64_t fault = ledger.records()[0];
    if (fault != 0) {
      const auto reader = sm_of_record(fault);
      lap.wrong.push_back(
          fmt::format("memory at offset {:#x}{}", ledger.records()[1], reader ? " read by " + *reader : ""));
      ledger.clear();
    }
    return lap;
  });
}

Experiment matrix_load(const MatrixOperand& operand) {
  Experiment experiment = sustained_experiment(
      {fmt::format("sustained.matrix.{}", operand.name), fmt::format("peak.matrix.{}", operand.name),
       "Every SM multiplies the same tiles of normally distributed operands, launch after launch. Every sum goes into "
       "its block's digest, and all digests must be equal."});
  experiment.measure = [&operand](DeviceUnderTest& device, const Request& request) {
    auto& target = dynamic_cast<GpuUnderTest&>(device);
    target.require_sound_timer();
    const MatrixProducts products(target, request, operand);
    Sweep sweep = hold_identical_blocks(target, request, products.load(), products.load_flops());
    Series& rates = sweep.curve("rate", operand.unit);
    if (!rates.skipped && has_faster_matrix_instruction(target.description())) {
      rates.skipped = {Cause::kUnsupported,
                       "every result was right, but the full rate needs tcgen05, which sonde lacks"};
    }
    return sweep;
  };
  experiment.only_when_named = std::string_view(operand.name) != "bf16";
  return experiment;
}

Experiment arithmetic_load(const std::string& type, Sweep (*measure)(GpuUnderTest&, const Request&)) {
  Experiment experiment = sustained_experiment(
      {"sustained." + type, "peak." + type,
       "Every block of a full device runs the same chaotic multiply-adds from random starts, launch after launch. All "
       "blocks' digests of their results must be equal, and the host repeats one thread's."});
  experiment.programs = {"sustained"};
  experiment.measure = on(measure);
  experiment.only_when_named = type != "f32";
  return experiment;
}

}  // namespace

std::vector<Experiment> sustained_experiments() {
  std::vector<Experiment> loads{arithmetic_load("f32", sustain_arithmetic<float>),
                                arithmetic_load("f64", sustain_arithmetic<double>)};
  for (const MatrixOperand& operand : matrix_operands()) {
    if (std::string_view(operand.unit) == "FLOP/s") loads.push_back(matrix_load(operand));
  }
  Experiment& memory = loads.emplace_back(sustained_experiment(
      {"sustained.memory", "memory.copy",
       "Kernels read one buffer far larger than any cache and write another, with new random bits each time. Every "
       "word that is read is checked. Bytes read and bytes written both count."}));
  memory.programs = {"sustained", "bandwidth"};
  memory.measure = on(sustain_memory);
  return loads;
}

}  // namespace sonde::probe::on_gpu
