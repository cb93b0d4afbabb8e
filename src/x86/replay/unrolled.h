#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "x86/replay/replay.h"

namespace sonde::x86 {

// What a replay changes. Instructions are named by their addresses. Whatever is taken out is made up for by a load of
// the recorded value, so that all other instructions see the operands that they saw in the program.
struct Variant {
  std::set<std::pair<std::uint64_t, RegisterId>> reloaded;  // operands that wait for no earlier instruction
  std::size_t reload_period = 1;                            // in executions: each reload is work too
  std::set<std::uint64_t> private_loads;                    // that wait for no store
  std::set<std::uint64_t> skipped;                          // of a locked instruction, only the lock
  bool flushes_denormals = false;
  bool sse_for_x87 = false;
  bool unrolls = false;  // four iterations share one test, and one step of each counter
  bool hoists = false;   // variables at fixed places are in registers

  bool is_plain() const {
    return reloaded.empty() && private_loads.empty() && skipped.empty() && !flushes_denormals && !sse_for_x87 &&
           !unrolls && !hoists;
  }
};

// The window as straight-line code, with each displacement rewritten to reach a Packing. The part of it that is timed
// alone ends before the step `split`. Throws Error, with a clause for the user, for what cannot be rewritten.
Replay replay_unrolled(const Window& window, std::size_t split, const Variant& variant);

}  // namespace sonde::x86
