#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "x86/replay/accesses.h"
#include "x86/timing/core_clock.h"

namespace sonde::x86 {

// A replay with one thing changed.
struct VariantStudy {
  std::optional<double> time;               // over that of the plain straight-line replay
  std::vector<std::uint64_t> instructions;  // that it is about
};

struct KindStudy {
  document::WorkKind kind = document::WorkKind::kIntegers;
  double share = 0;  // of the steps
  VariantStudy without;
};

// Cycles for each step, of the same moment.
struct CoreReading {
  std::optional<double> in_place;
  std::optional<double> unrolled;
  double crowding = 0;  // cycles of a fixed run of nops, which rise while another thread shares the core
};

// All that one trace tells of one loop. Instructions are named by their addresses in the traced process.
struct LoopStudy {
  // Of the loop's part of the trace.
  double steps = 0;
  double iterations = 0;
  double flops = 0;
  double bytes = 0;
  double x87_share = 0;
  std::uint32_t calls = 0;
  std::uint16_t arithmetic_bytes = 0;  // the usual width of its floating-point or vector arithmetic
  AccessStudy accesses;

  double mispredict_cycles = 0;  // for each step
  std::uint64_t worst_branch = 0;
  double worst_taken = 0;
  std::uint32_t most_targets = 0;
  std::uint32_t indirect_jumps = 0;  // different instructions, in it and its callees, outside the linker's stubs

  std::vector<CoreReading> readings;
  std::string failure;  // why the straight-line replay is missing
  bool wrong_registers = false;

  VariantStudy cut;
  bool chain_through_memory = false;
  double lasting_chain_share = 0;
  bool only_reductions = true;           // are carried between its iterations
  bool restarts_in_next_column = false;  // its recurrence, as far as the trace shows
  VariantStudy inner_cut;
  VariantStudy forwarded;  // no load waits for stores that cannot be forwarded
  VariantStudy flushed;    // of denormals
  VariantStudy tuned;      // with its chains cut, unrolled, and its fixed variables in registers
  VariantStudy sse;
  std::string sse_failure;
  std::vector<KindStudy> kinds;
};

// Runs a program's instructions, so it belongs in a worker. It reports again after each variant, any of which can
// crash.
void study_loop(const Snapshot& snapshot, const Trace& trace, std::span<const Membership> members, std::size_t l1_bytes,
                const CoreGauge& gauge, const std::function<void(const LoopStudy&)>& report);

void fields(Fields& list, LoopStudy& study);

}  // namespace sonde::x86
