#pragma once

#include <cstdint>

// Just enough x86 decoding to copy code: lengths, control flow, and what may happen to the flags and to memory.
// The tests hold it against Zydis.
namespace sonde::translator {

inline constexpr unsigned kMaxInstructionBytes = 15;

// What an instruction does to the flow of control.
enum class Flow : std::uint8_t {
  kNext,
  kBarrier,  // goes on, if at all, but what follows must be looked up afresh: cpuid, int3, ud2 and the like
  kJump,
  kBranch,
  kCounterBranch,  // loop and jrcxz, which have only short forms
  kCall,
  kIndirectJump,
  kIndirectCall,
  kReturn,
  kTransaction,
  // The dispatcher carries these out.
  kInterruptReturn,
  kSystemCall,        // syscall, or in 32-bit mode sysenter too
  kLegacySystemCall,  // int 0x80
  // These cannot be translated.
  kUndecodable,
  kUsesOwnSegment,  // gs, or fs in 32-bit mode
  kChangesMode,
};

// The use of the flags that an `inc` changes: all the arithmetic ones but the carry.
enum class FlagUse : std::uint8_t { kNeither, kMayRead, kOverwrites };

// What decides how much an instruction does.
enum class Steps : std::uint8_t {
  kOne,
  kRepeats,       // rcx, and perhaps the data
  kMaskRegister,  // of AVX-512
  kSignMask,      // a vector register, for the masked moves and the gathers of AVX and AVX2
  kTileShapes,    // AMX's configuration
};

// Of the VEX opcodes in map 2 with the prefix 66.
constexpr bool takes_sign_mask(unsigned opcode) {
  return (opcode & ~3U) == 0x2C || opcode == 0x8C || opcode == 0x8E || (opcode & ~3U) == 0x90;
}

struct Instruction {
  std::uint8_t length = 0;
  Flow flow = Flow::kNext;
  FlagUse flags = FlagUse::kNeither;
  Steps steps = Steps::kOne;
  std::uint8_t map = 0;  // 0 for one-byte opcodes, 1 for 0F, 2 for 0F38 and so on
  std::uint8_t opcode = 0;
  std::uint8_t rex = 0;
  // Offsets of bytes; zero if there is none. The REX prefix, if any, comes right before `opcode_at`.
  std::uint8_t opcode_at = 0;  // of the escape, or of a VEX, XOP or EVEX prefix
  std::uint8_t modrm_at = 0;
  bool vector_encoded = false;
  std::uint8_t vector_register = 0;  // vvvv
  bool rip_relative = false;
  bool short_operand = false;
  bool short_address = false;
  bool thread_local_segment = false;  // fs, or gs in 32-bit mode
  bool loads_own_segment = false;     // a `mov` or a `pop` to gs, or to fs in 32-bit mode
  bool may_store = false;
  std::int32_t displacement = 0;  // of a direct branch or a rip-relative operand, or the bytes that a return drops
};

// Reads up to 32 bytes, whatever the instruction's length.
Instruction decode(const std::uint8_t* code, bool long_mode = sizeof(void*) == 8);

}  // namespace sonde::translator
