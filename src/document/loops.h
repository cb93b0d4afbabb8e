#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "document/finding.h"

namespace sonde::document {

enum class LoopLimit : std::uint8_t {
  kLatency,
  kThroughput,
  kBranches,
  kCache,
  kMemoryLatency,
  kMemoryBandwidth,
  kContention,
};

// An instruction that the evidence points at.
struct LoopInstruction {
  std::uint64_t address = 0;  // as objdump shows it
  std::string text;
  std::string file;
  std::uint32_t line = 0;
};

// Cycles an iteration of each variant that was replayed.
struct LoopReplay {
  std::uint32_t windows = 0;
  Finding core;                       // with its data in L1 and its branches predicted
  std::optional<double> cut;          // the same, with the chains between iterations cut
  std::optional<double> mispredicts;  // what the outcomes of its branches cost alone
};

struct VectorVerdict {
  std::optional<bool> helps;  // unknown without a replay
  std::string reason;
  Finding gain;  // with the limit removed and full-width vectors, over the loop as it is
};

// A hot loop, with the short loops inside it and the functions without loops that it calls. Totals are over all
// threads.
struct Loop {
  std::string function;  // the symbol that holds it, as in the rows
  std::string module;
  std::uint64_t address = 0;  // of its first instruction, as objdump shows it
  std::string file;           // empty without debug information
  std::uint32_t line = 0;
  std::uint32_t last_line = 0;

  double seconds = 0;  // of CPU time in user mode
  double share = 0;    // of the program's CPU time
  double threads = 1;  // that ran it, by their time
  std::optional<std::uint64_t> iterations;
  Finding cycles_per_iteration;
  std::optional<double> instructions;
  std::optional<double> flops;
  std::optional<double> bytes;  // that its instructions load and store
  std::optional<double> ipc;

  std::optional<LoopLimit> limit;
  std::optional<LoopLimit> second_limit;  // that slightly different times would give
  std::string reason;                     // why there is no limit
  std::string evidence;                   // a sentence
  std::string remedy;
  std::vector<LoopInstruction> culprits;  // the chain, the branch or the access
  Finding gain;                           // how many times as fast the loop would run without the limit
  Finding program_gain;                   // the same for the program's CPU time
  std::optional<double> ceiling;          // the gain with every limit removed, and vectors where they are possible
  VectorVerdict vectors;
  std::optional<Finding> x87_gain;  // from scalar SSE, if it has x87 arithmetic
  std::optional<LoopReplay> replay;

  // Of one thread.
  std::optional<double> flop_rate() const;
  std::optional<double> byte_rate() const;
  // At the middle of the gain's range; 0 without one.
  double seconds_saved() const;
};

// How the loops were found.
struct LoopSearch {
  std::uint32_t windows = 0;
  double held_seconds = 0;  // for which threads stood while windows were recorded
  Finding clock;
  std::string reason;  // why no loop could be explained
};

std::span<const std::string_view> names_of(LoopLimit);
// Such as "memory latency".
std::string in_words(LoopLimit limit);
void fields(Fields& list, Loop& loop);
void fields(Fields& list, LoopSearch& search);

}  // namespace sonde::document
