#include "probe/gpu/simulated/chips.h"

namespace sonde::probe::simulated {
namespace {

constexpr double kKiB = 1024;
constexpr double kMiB = 1024 * kKiB;

gpu::Description any_driver(gpu::Api api, std::string name, std::size_t gibibytes, std::size_t block_threads) {
  return {.api = api,
          .id = "simulated:0",
          .name = std::move(name),
          .max_threads_per_block = block_threads,
          .max_shared_bytes_per_block = 48 << 10,
          .max_block = {1024, 1024, 64},
          .max_grid = {1U << 31, 65535, 65535},
          .memory_bytes = gibibytes << 30,
          .max_allocation = gibibytes << 29,
          .has_f64 = true,
          .has_f16 = true,
          .has_images = true,
          .has_ieee_division = true};
}

// Its clock is the nominal boost, which a cool card exceeds.
Chip on_cuda(Chip chip, std::string name, int capability) {
  chip.reported = any_driver(gpu::Api::kCuda, std::move(name), 8, 1024);
  chip.reported.compute_capability = capability;
  chip.reported.multiprocessors = chip.sms;
  chip.reported.warp_size = 32;
  chip.reported.clock_hz = 0.92 * chip.clock_hz;
  chip.reported.l2_bytes = static_cast<std::size_t>(chip.caches.back().bytes);
  chip.reported.memory_bandwidth = 1.15 * chip.memory_bandwidth;
  return chip;
}

// It names the instruction set, takes blocks of 256 threads, and calls the first level "the cache".
Chip on_rocm(Chip chip, std::string instruction_set, std::string board, std::size_t gibibytes, double clock_hz) {
  chip.reported = any_driver(gpu::Api::kOpenCl, std::move(instruction_set), gibibytes, 256);
  chip.reported.multiprocessors = chip.sms;
  chip.reported.warp_size = chip.warp;
  chip.reported.clock_hz = clock_hz;
  chip.reported.l2_bytes = static_cast<std::size_t>(chip.caches.front().bytes);
  chip.reported.cache_line_bytes = chip.line;
  chip.vendor_answers.board_name = std::move(board);
  return chip;
}

}  // namespace

Chip pascal() {
  return on_cuda({.clock_hz = 1.885e9,
                  .sms = 20,
                  .lanes = 128,
                  .f64_lanes = 4,
                  .fma_latency = 6,
                  .texels = 8,
                  .caches = {{"l2", 2 * kMiB, 216, 512}},
                  .memory_latency = 420,
                  .memory_bandwidth = 250e9,
                  .shared_latency = 24,
                  .constant_cache = {"l1", 2 * kKiB, 25},
                  .texture_cache = {"", 25 * kKiB, 105}},
                 "NVIDIA GeForce GTX 1080", 61);
}

Chip volta() {
  Chip chip = pascal();
  chip.sms = 80;
  chip.lanes = 64;
  chip.f64_lanes = 32;
  chip.fma_latency = 4;
  chip.issue_cycles = 2;
  chip.matrix_flops = 1024;
  chip.caches = {{"l1", 128 * kKiB, 28, 128 * 80}, {"l2", 6 * kMiB, 193, 1600}};
  chip.memory_bandwidth = 830e9;
  return on_cuda(chip, "Tesla V100-SXM2-16GB", 70);
}

Chip turing_without_tensor_cores() {
  Chip chip = volta();
  chip.sms = 22;
  chip.f64_lanes = 2;
  chip.max_threads = 1024;
  chip.max_blocks = 16;
  chip.matrix_flops = 128;
  chip.caches = {{"l1", 64 * kKiB, 32, 64 * 22}, {"l2", 1.5 * kMiB, 188, 384}};
  chip.memory_bandwidth = 170e9;
  return on_cuda(chip, "NVIDIA GeForce GTX 1660", 75);
}

Chip ada_on_an_old_driver() {
  Chip chip = volta();
  chip.newest_ptx = 8.2;
  chip.sms = 58;
  chip.lanes = 128;
  chip.f64_lanes = 2;
  chip.issue_cycles = 1;
  chip.max_threads = 1536;
  chip.max_blocks = 24;
  chip.caches = {{"l1", 96 * kKiB, 34, 128 * 58}, {"l2", 48 * kMiB, 270, 1024}};
  chip.memory_latency = 560;
  chip.memory_bandwidth = 260e9;
  return on_cuda(chip, "NVIDIA L4", 89);
}

Chip blackwell() {
  Chip chip = volta();
  return on_cuda(chip, "NVIDIA B200", 100);
}

Chip rdna3() {
  return on_rocm({.clock_hz = 2.85e9,
                  .sms = 48,
                  .lanes = 128,
                  .f64_lanes = 4,
                  .fma_latency = 5,
                  .concurrent_kernels = 4,
                  .texels = 8,
                  .caches = {{"l0", 32 * kKiB, 95, 128 * 48},
                             {"l1", 256 * kKiB, 150, 4096},
                             {"l2", 6 * kMiB, 230, 2048},
                             {"l3", 96 * kMiB, 450, 1024}},
                  .sector = 128,
                  .memory_latency = 680,
                  .memory_bandwidth = 900e9,
                  .shared_latency = 38,
                  .constant_cache = {"l1", 16 * kKiB, 45},
                  .texture_cache = {"", 25 * kKiB, 160},
                  .icache_instructions = 4096},
                 "gfx1100", "Radeon RX 7900 XTX", 24, 2.304e9);
}

Chip cdna2() {
  Chip chip = on_rocm({.clock_hz = 1.55e9,
                       .sms = 104,
                       .lanes = 64,
                       .f64_lanes = 64,
                       .warp = 64,
                       .fma_latency = 8,
                       .issue_cycles = 4,
                       .concurrent_kernels = 4,
                       .caches = {{"l1", 16 * kKiB, 125, 64 * 104}, {"l2", 8 * kMiB, 215, 2048}},
                       .line = 64,
                       .sector = 64,
                       .memory_latency = 600,
                       .memory_bandwidth = 1.4e12,
                       .tlb_reach = 64 * kMiB,
                       .tlb_penalty = 200,
                       .shared_latency = 55,
                       .constant_cache = {"l1", 16 * kKiB, 50},
                       .icache_instructions = 8192},
                      "gfx90a:sramecc+:xnack-", "AMD Instinct MI210", 64, 1.7e9);
  chip.reported.has_images = false;
  return chip;
}

// The driver counts execution units, gives no width of a warp, and has no f64.
Chip arc() {
  Chip chip{.reported = any_driver(gpu::Api::kOpenCl, "Intel(R) Arc(TM) A770 Graphics", 16, 1024),
            .vendor_answers = {.execution_units_per_core = 16},
            .clock_hz = 2.4e9,
            .sms = 32,
            .lanes = 128,
            .warp = 16,
            .fma_latency = 10,
            .issue_cycles = 2,
            .max_blocks = 64,
            .concurrent_kernels = 1,
            .texels = 8,
            .caches = {{"l1", 192 * kKiB, 75, 128 * 32}, {"l2", 16 * kMiB, 210, 1024}},
            .line = 64,
            .sector = 64,
            .memory_latency = 720,
            .memory_bandwidth = 420e9,
            .shared_latency = 40,
            .banks = 16,
            .constant_cache = {"l1", 192 * kKiB, 75},
            .texture_cache = {"", 64 * kKiB, 230},
            .icache_instructions = 6144};
  chip.reported.multiprocessors = 512;
  chip.reported.clock_hz = 2.4e9;
  chip.reported.l2_bytes = 16 << 20;
  chip.reported.cache_line_bytes = 64;
  chip.reported.has_f64 = false;
  return chip;
}

Chip arc_on_mesa() {
  Chip chip = arc();
  chip.reported.name = "Mesa Intel(R) Arc(tm) A770 Graphics (DG2)";
  chip.reported.clock_hz = 400e6;
  chip.reported.multiprocessors = 32;
  chip.reported.l2_bytes = 0;
  chip.vendor_answers = {};
  chip.clock_hz = 1.3e9;
  return chip;
}

}  // namespace sonde::probe::simulated
