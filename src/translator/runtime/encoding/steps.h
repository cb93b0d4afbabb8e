#pragma once

#include "translator/runtime/encoding/assembler.h"
#include "translator/runtime/encoding/decoder.h"

// Counts the steps of the instructions whose work depends on a register: the repetitions of a `rep`, the active
// lanes of a masked operation, the bytes of a tile, and the pairs of 32-bit elements that a product of tiles
// multiplies.
namespace sonde::translator {

// The code around one such instruction takes no more.
inline constexpr std::size_t kMaxStepCountingBytes = 160;

// False for a masked operation that has neither FLOPs nor a memory operand.
bool has_counted_steps(const Instruction& instruction, const Byte* code);

// Before the instruction, which may change its mask or its count. It cannot fault.
void write_step_start(Assembler& out, const Instruction& instruction, const Byte* code);
void write_step_count(Assembler& out, const Instruction& instruction, const Byte* code, Counter counter);

// What an interrupted instruction has finished, by rcx and an xsave area as they are now. It will not do those again.
Address steps_so_far(const Instruction& instruction, const Byte* code, const Bank& bank, Address rcx,
                     const Byte* vector_state);

}  // namespace sonde::translator
