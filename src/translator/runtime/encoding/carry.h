#pragma once

#include "translator/runtime/encoding/decoder.h"

namespace sonde::translator {

// The use of the carry flag, which Instruction::flags leaves out.
inline FlagUse carry_use(const Instruction& instruction, const std::uint8_t* code) {
  if (instruction.map != 0) return instruction.flags;
  const unsigned opcode = instruction.opcode;
  const bool has_group = (opcode & 0xFC) == 0x80 || (opcode & 0xFE) == 0xC0 || (opcode & 0xFC) == 0xD0;
  const unsigned operation = (opcode < 0x40 ? opcode : has_group ? code[instruction.modrm_at] : 0) >> 3 & 7;
  // adc and sbb, or rcl and rcr; then cmc and salc.
  if (operation == 2 || operation == 3 || opcode == 0xF5 || opcode == 0xD6) return FlagUse::kMayRead;
  const bool increments = instruction.flags == FlagUse::kOverwrites && (opcode >= 0xFE || opcode >> 4 == 4);
  return increments ? FlagUse::kNeither : instruction.flags;
}

}  // namespace sonde::translator
