#pragma once

#include <optional>

#include "translator/runtime/code/block_index.h"
#include "translator/runtime/code/code.h"

// The block builder.
namespace sonde::translator {

inline constexpr std::size_t kMaxBlockBytes = 256;
// Room for the translation of any block, with its ending.
inline constexpr std::size_t kMaxBlockCodeBytes = 4096;

void prepare_blocks();

// Why there is no block at an address.
struct Obstacle {
  Flow flow = Flow::kNext;  // if the instruction cannot be translated
  Address unreadable = 0;   // otherwise, the first byte that cannot be fetched
};

// The rest need the lock.
// Replaces any block at that address. Null if its first instruction cannot run.
Block* build_block(Address address, Obstacle& obstacle);

void copy_body(Assembler& out, const Block& block);

struct CopiedInstruction {
  Instruction instruction;
  // Without the code that counts its steps.
  const Byte* start = nullptr;
  const Byte* end = nullptr;
  std::optional<Register> borrowed;
};
// If its steps are counted, that is in `next_steps`, which moves on. This needs no lock.
CopiedInstruction copy_instruction(Assembler& out, const Block& block, unsigned offset, Counter& next_steps);

Instruction ending_of(const Block& block);

// Writes a loop, jrcxz or xbegin. Returns the jump that is left to aim at its target.
// Control falls through to whatever follows if the branch is not taken.
Site write_unusual_branch(Assembler& out, const Block& block);

// The slot that counts bytes [from, to) of a block, and nothing after them.
Slot remainder_slot(Block& block, unsigned from, unsigned to);

}  // namespace sonde::translator
