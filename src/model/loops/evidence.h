#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "document/loop_terms.h"
#include "document/loops.h"

// What was measured of a loop, before any verdict. Times are cycles an iteration, and counts are for one iteration.
namespace sonde::model {

// A replay with one thing changed.
struct VariantEvidence {
  std::optional<double> cycles;
  std::vector<document::LoopInstruction> instructions;  // that it is about
};

struct KindEvidence {
  document::WorkKind kind = document::WorkKind::kIntegers;
  double count = 0;
  VariantEvidence without;
};

// The accesses of one order that leave L1 or its TLB.
struct MissEvidence {
  document::AccessOrder order = document::AccessOrder::kSequential;
  double lines = 0;
  double written_lines = 0;
  double used_share = 1;  // of the bytes of those lines
  double footprint = 0;   // the bytes that they range over, before they come back
  double extent = 0;      // the bytes that they range over in all
  // Of the instruction that misses most:
  document::LoopInstruction instruction;
  std::int64_t stride = 0;
  bool only_misses_tlb = false;
  bool is_chained = false;  // its address comes from its own last load
};

struct SharedLineEvidence {
  std::uint64_t address = 0;
  bool same_bytes = false;  // true sharing
  document::LoopInstruction instruction;
};

struct BranchEvidence {
  double cycles = 0;  // of the mispredictions, when the outcomes are replayed alone
  std::optional<document::LoopInstruction> worst;
  double taken_share = 0;
  bool is_indirect = false;
};

// What stands in the way of vectors.
struct ShapeEvidence {
  bool only_reductions = true;  // are carried between iterations
  bool has_calls = false;
  bool has_inner_loops = false;
  bool has_varying_branch = false;
  std::optional<document::LoopInstruction> scattered_access;
  int operand_bytes = 0;                 // that its instructions work on at once; 0 if there is no array
  int element_bytes = 0;                 // that its accesses move
  double trips = 0;                      // iterations for each visit
  bool restarts_in_next_column = false;  // its recurrence, at each visit
};

struct LoopEvidence {
  Estimate observed;  // in the program
  Estimate core;      // replayed in L1, with its branches predicted; the top is with another thread on the core
  double instructions = 0;
  double threads = 1;
  double share = 0;                   // of the program's CPU time
  std::string doubt;                  // why the iterations that were counted may not be those that were timed
  bool may_run_for_set_time = false;  // then what is observed includes the cost of counting

  VariantEvidence cut;  // the chains between iterations
  bool chain_through_memory = false;
  double lasting_chain_share = 0;  // of a recurrence, that stays once it is regrouped
  VariantEvidence inner_cut;       // also those within one
  VariantEvidence forwarded;       // no load waits for stores that cannot be forwarded
  VariantEvidence flushed;         // of denormals
  VariantEvidence tuned;           // cut and unrolled, with its fixed variables in registers
  std::vector<KindEvidence> kinds;
  bool has_x87 = false;
  std::optional<Estimate> sse;
  std::string sse_failure;

  BranchEvidence branches;
  std::vector<MissEvidence> misses;
  std::optional<SharedLineEvidence> shared_line;
  ShapeEvidence shape;
};

// The machine that the loop ran on.
struct LoopMachine {
  double hertz = 0;
  int vector_bytes = 16;
  std::vector<double> cache_bytes;        // L1 first, as the system reports them
  std::map<double, double> stream_rates;  // bytes a cycle of reading in order, by the bytes that are read
  // As `probe` measures them, for one thread.
  std::optional<double> memory_bytes_per_second;
  std::optional<double> memory_latency_cycles;
};

}  // namespace sonde::model
