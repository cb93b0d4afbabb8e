#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "x86/replay/tracer.h"

// The work of a loop that a compiler or a programmer removes along with its limit.
namespace sonde::x86 {

enum class Overhead : std::uint8_t {
  kNone,
  kTest,     // the comparison or branch of an iteration that unrolling merges with the next
  kCounter,  // it moves a register by a fixed amount, which displacements can take up
};

// For each step, if the loop were unrolled four times.
std::vector<Overhead> overhead_in(const Trace& trace);

// A variable that the loop reads or writes at the same place in every iteration.
struct HoistedVariable {
  RegisterId home = kNoRegister;  // a vector register that the loop does not use
  Access place;
};

// By the addresses of the instructions that use them. Their values are no longer exact, so there are none in a loop
// whose integers could depend on them.
std::map<std::uint64_t, HoistedVariable> variables_to_hoist(const Trace& trace);

// Of the sixteen that every encoding reaches.
std::vector<RegisterId> unused_vectors(const Trace& trace);

}  // namespace sonde::x86
