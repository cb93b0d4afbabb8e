#include "translator/runtime/encoding/steps.h"

#include <cpuid.h>

#include <algorithm>

#include "translator/runtime/support/chunks.h"

namespace sonde::translator {
namespace {

constexpr std::size_t kOperandAt = offsetof(Bank, operand);

// The vector operations of AVX and AVX2 that take a mask have it in vvvv, as the sign of each element.
bool has_wide_elements(const Instruction& instruction, const Byte* prefix) {
  return instruction.opcode < 0x30 ? (instruction.opcode & 1) != 0 : (prefix[2] & 0x80) != 0;
}

// Zero if its lanes make no difference.
unsigned lanes_of(const Instruction& instruction, const Byte* code) {
  const Byte* prefix = code + instruction.opcode_at;
  if (instruction.steps == Steps::kSignMask) {
    const bool wide_indices = instruction.opcode >= 0x90 && (instruction.opcode & 1) != 0;
    return (4U << (prefix[2] >> 2 & 1)) / (has_wide_elements(instruction, prefix) || wide_indices ? 2 : 1);
  }
  const MaskedForm form = session().masked_forms[masked_form_index(instruction.map, prefix[2], instruction.opcode)];
  const bool on_registers = code[instruction.modrm_at] >= 0xC0;
  if (on_registers && !form.has_flops) return 0;
  // With a rounding mode in place of the length, the vector is whole.
  const unsigned length = on_registers && (prefix[3] & 0x10) != 0 ? 2 : std::min(prefix[3] >> 5 & 3, 2);
  return form.lanes[length];
}

void write_lanes_count(Assembler& out, unsigned lanes, Counter counter) {
  for (unsigned first = 0; first < lanes; first += 32) {
    out.on_bank({0x8B}, kRcx, kOperandAt + first / 8, false);
    if (lanes < 32) {
      out.bytes({0x81, 0xE1});  // and ecx, imm32
      out.value<std::uint32_t>((1U << lanes) - 1);
    }
    out.bytes({0xF3, 0x0F, 0xB8, 0xC9});  // popcnt ecx, ecx
    out.add_rcx_to(counter);
  }
}

void write_repetitions_count(Assembler& out, const Instruction& instruction, Counter counter) {
  out.wide({0xF7, 0xD9});  // neg rcx
  out.on_bank({0x03}, kRcx, kOperandAt);
  if (instruction.short_address) kLongMode ? out.bytes({0x89, 0xC9}) : out.bytes({0x0F, 0xB7, 0xC9});
  out.add_rcx_to(counter);
}

// The configuration is read afterwards, when it is sure that the CPU has AMX.
void write_tile_count(Assembler& out, const Instruction& instruction, const Byte* code, Counter counter) {
  constexpr std::size_t kShapesAt = offsetof(Bank, tile_shapes);
  constexpr std::size_t kRowBytesAt = kShapesAt + 16;
  constexpr std::size_t kRowsAt = kShapesAt + 48;
  const auto multiply_by_row_bytes = [&](unsigned tile) {
    out.on_bank({0x66, 0x0F, 0xAF}, kRcx, kRowBytesAt + 2 * tile, false);  // imul cx
  };
  const unsigned modrm = code[instruction.modrm_at];
  out.on_bank({0xC4, 0xE2, 0x79, 0x49}, 0, kShapesAt, false);          // sttilecfg
  out.on_bank({0x0F, 0xB6}, kRcx, kRowsAt + (modrm >> 3 & 7), false);  // movzx ecx, byte
  multiply_by_row_bytes(modrm >> 3 & 7);
  if (modrm >= 0xC0) {
    out.bytes({0xC1, 0xE9, 2});  // shr ecx, 2
    multiply_by_row_bytes(modrm & 7);
    out.bytes({0xC1, 0xE9, 2});
  }
  out.add_rcx_to(counter);
}

// The lanes that are still active. The offsets are those of xsave's standard form.
std::uint64_t read_mask(const Instruction& instruction, const Byte* code, const Byte* vector_state) {
  constexpr std::size_t kLowHalvesAt = 160;
  constexpr std::size_t kHighHalvesAt = 576;
  constexpr std::size_t kHalfBytes = 16;
  constexpr unsigned kStateLeaf = 0xD;
  constexpr unsigned kMaskComponent = 5;
  const Byte* prefix = code + instruction.opcode_at;
  std::uint64_t mask = 0;
  if (instruction.steps == Steps::kMaskRegister) {
    unsigned size = 0, offset = 0, flags = 0, unused = 0;
    __cpuid_count(kStateLeaf, kMaskComponent, size, offset, flags, unused);
    std::memcpy(&mask, vector_state + offset + (prefix[3] & 7) * sizeof mask, sizeof mask);
    return mask;
  }
  const Byte* own = vector_state + instruction.vector_register % kRegisters * kHalfBytes;
  const std::size_t element = has_wide_elements(instruction, prefix) ? 8 : 4;
  for (std::size_t sign = element - 1; sign < 2 * kHalfBytes; sign += element) {
    const Byte byte = own[(sign < kHalfBytes ? kLowHalvesAt : kHighHalvesAt) + sign % kHalfBytes];
    mask |= (byte >> 7) << (sign / element);
  }
  return mask;
}

}  // namespace

bool has_counted_steps(const Instruction& instruction, const Byte* code) {
  const bool is_masked = instruction.steps == Steps::kMaskRegister || instruction.steps == Steps::kSignMask;
  return is_masked ? lanes_of(instruction, code) != 0 : instruction.steps != Steps::kOne;
}

void write_step_start(Assembler& out, const Instruction& instruction, const Byte* code) {
  const Byte* prefix = code + instruction.opcode_at;
  if (instruction.steps == Steps::kTileShapes) return;
  if (instruction.steps == Steps::kRepeats) return out.store_to_bank(kOperandAt, kRcx);
  if (instruction.steps == Steps::kMaskRegister) {
    // kmovw, or kmovq, which a CPU has if it has operations on so many lanes.
    const unsigned mask = prefix[3] & 7;
    return lanes_of(instruction, code) <= 16 ? out.on_bank({0xC5, 0xF8, 0x91}, mask, kOperandAt, false)
                                             : out.on_bank({0xC4, 0xE1, 0xF8, 0x91}, mask, kOperandAt, false);
  }
  const unsigned mask = instruction.vector_register % kRegisters;
  out.park(kRcx);
  // vmovmskps or vmovmskpd ecx, mask
  out.bytes({0xC4, static_cast<Byte>(mask < 8 ? 0xE1 : 0xC1),
             static_cast<Byte>(0x78 | (prefix[2] & 4) | (has_wide_elements(instruction, prefix) ? 1 : 0)), 0x50,
             static_cast<Byte>(0xC8 | (mask & 7))});
  out.store_to_bank(kOperandAt, kRcx);
  out.unpark(kRcx);
}

void write_step_count(Assembler& out, const Instruction& instruction, const Byte* code, Counter counter) {
  out.save_flags();
  out.park(kRcx);
  if (instruction.steps == Steps::kRepeats) {
    write_repetitions_count(out, instruction, counter);
  } else if (instruction.steps == Steps::kTileShapes) {
    write_tile_count(out, instruction, code, counter);
  } else {
    write_lanes_count(out, lanes_of(instruction, code), counter);
  }
  out.unpark(kRcx);
  out.restore_flags();
}

Address steps_so_far(const Instruction& instruction, const Byte* code, const Bank& bank, Address rcx,
                     const Byte* vector_state) {
  if (instruction.steps == Steps::kRepeats) {
    return (static_cast<Address>(bank.operand) - rcx) &
           (~Address{0} >> (instruction.short_address ? 4 * kWordBytes : 0));
  }
  // A tile counts whole when its last row is done.
  if (instruction.steps == Steps::kTileShapes) return 0;
  // A gather or a scatter clears the lanes that it has finished. Nothing else changes its mask before it faults.
  const std::uint64_t cleared = bank.operand & ~read_mask(instruction, code, vector_state);
  Address finished = 0;
  for (unsigned lane = lanes_of(instruction, code); lane-- > 0;) finished += cleared >> lane & 1;
  return finished;
}

}  // namespace sonde::translator
