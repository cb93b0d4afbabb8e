#pragma once

#include <string>
#include <vector>

#include "gpu/description.h"
#include "gpu/opencl/quirks.h"

namespace sonde::probe::simulated {

struct CacheLevel {
  std::string name;  // as its findings should have it: l1
  double bytes = 0;
  double latency = 0;
  double bytes_per_cycle = 0;  // of the whole device
};

// What a GPU really is, and what its driver says of it. Times are in cycles.
struct Chip {
  gpu::Description reported;
  gpu::opencl::VendorAnswers vendor_answers;
  double newest_ptx = 9.0;

  double clock_hz = 0;
  int sms = 0;
  int lanes = 0;
  int f64_lanes = 0;
  int warp = 32;
  int fma_latency = 0;
  int issue_cycles = 1;
  int max_threads = 2048;
  int max_blocks = 32;
  int concurrent_kernels = 32;
  int blocks_placed_together = 1;  // that one SM gets before the next gets any
  double matrix_flops = 0;         // in f16, on one SM in a cycle
  double texels = 4;               // filtered on one SM in a cycle

  std::vector<CacheLevel> caches;  // that global loads meet, the nearest first
  int line = 128;
  int sector = 32;
  double memory_latency = 0;
  double memory_bandwidth = 0;  // B/s
  double tlb_reach = 1e12;
  double tlb_penalty = 0;
  double shared_latency = 0;
  int banks = 32;
  CacheLevel constant_cache;
  CacheLevel texture_cache;
  int icache_instructions = 2048;
};

// Their shapes are those of real cards. Their latencies are only plausible.
Chip pascal();
Chip volta();
Chip turing_without_tensor_cores();
Chip ada_on_an_old_driver();
Chip blackwell();  // only its compute capability is true to life
Chip rdna3();
Chip cdna2();
Chip arc();
Chip arc_on_mesa();

}  // namespace sonde::probe::simulated
