#include "translator/runtime/encoding/decoder.h"

#include <Zydis/Zydis.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <span>

#include "translator/runtime/encoding/carry.h"

namespace sonde::translator {
namespace {

using Code = std::array<std::uint8_t, 48>;

constexpr ZydisAccessedFlagsMask kIncrementFlags =
    ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF;

// Random bytes behind a likely start, so that every map and prefix comes up.
Code random_code(std::mt19937& random) {
  static const std::vector<std::vector<std::uint8_t>> starts = {{},
                                                                {},
                                                                {0x0F},
                                                                {0x0F},
                                                                {0x0F, 0x38},
                                                                {0x0F, 0x3A},
                                                                {0xC5},
                                                                {0xC4, 0xE1},
                                                                {0xC4, 0xE2},
                                                                {0xC4, 0x63},
                                                                {0x8F, 0xE8},
                                                                {0x8F, 0xE9},
                                                                {0x8F, 0xEA},
                                                                {0x62, 0xF1, 0x7C},
                                                                {0x62, 0xF1, 0xFD},
                                                                {0x62, 0xF2, 0x7D},
                                                                {0x62, 0xF3},
                                                                {0x62, 0xF5},
                                                                {0x62, 0xF6}};
  constexpr std::array<std::uint8_t, 10> kPrefixes = {0x66, 0x67, 0xF2, 0xF3, 0x48, 0x41, 0x64, 0x65, 0x2E, 0xF0};
  Code code;
  std::ranges::generate(code, [&] { return static_cast<std::uint8_t>(random()); });
  auto* next = code.begin();
  for (int prefixes = 0; prefixes < 4 && random() % 3 == 0; ++prefixes)
    *next++ = kPrefixes[random() % kPrefixes.size()];
  std::ranges::copy(starts[random() % starts.size()], next);
  return code;
}

struct Reference {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all_operands;

  template <class Test>
  bool any_operand(Test test) const {
    return std::ranges::any_of(std::span(all_operands).first(instruction.operand_count), test);
  }
  bool is_memory(const ZydisDecodedOperand& operand) const {
    const bool hint = instruction.meta.category == ZYDIS_CATEGORY_WIDENOP ||
                      instruction.meta.category == ZYDIS_CATEGORY_PREFETCH ||
                      instruction.meta.category == ZYDIS_CATEGORY_CLDEMOTE;
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN && !hint;
  }
};

// The name of the first property that is wrong.
std::string_view disagreement(const Instruction& ours, FlagUse carry, const Reference& reference) {
  const ZydisDecodedInstruction& theirs = reference.instruction;
  const ZydisAccessedFlags& flags = *theirs.cpu_flags;
  if (ours.flow == Flow::kUndecodable) return "validity";
  if (ours.flow > Flow::kUndecodable) return {};
  if (ours.length != theirs.length) return "length";
  const bool relative = reference.any_operand([](const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP;
  });
  if (relative && !(ours.rip_relative && ours.displacement == theirs.raw.disp.value)) return "rip-relative operand";
  if (theirs.raw.imm[0].is_relative && ours.displacement != theirs.raw.imm[0].value.s) return "branch target";
  if (theirs.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && ours.flow <= Flow::kBarrier) return "flow";
  if (ours.flow != Flow::kNext) return {};
  const bool repeats = (theirs.attributes & (ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
  if ((flags.tested & kIncrementFlags) != 0 && ours.flags != FlagUse::kMayRead && !repeats) return "flags read";
  const ZydisAccessedFlagsMask written = flags.modified | flags.set_0 | flags.set_1 | flags.undefined;
  if (ours.flags == FlagUse::kOverwrites && (written & kIncrementFlags) != kIncrementFlags) return "flags written";
  if ((flags.tested & ZYDIS_CPUFLAG_CF) != 0 && carry != FlagUse::kMayRead) return "carry read";
  if (carry == FlagUse::kOverwrites && (written & ZYDIS_CPUFLAG_CF) == 0) return "carry written";
  const bool stores = reference.any_operand([&](const ZydisDecodedOperand& operand) {
    return reference.is_memory(operand) && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  });
  if (stores && !ours.may_store) return "store";
  const bool repeated = repeats || (theirs.attributes & ZYDIS_ATTRIB_HAS_REP) != 0;
  if (repeated != (ours.steps == Steps::kRepeats)) return "repetition";
  const ZydisRegister own = theirs.machine_mode == ZYDIS_MACHINE_MODE_LONG_64 ? ZYDIS_REGISTER_GS : ZYDIS_REGISTER_FS;
  const bool own_segment = reference.any_operand(
      [&](const ZydisDecodedOperand& operand) { return reference.is_memory(operand) && operand.mem.segment == own; });
  return own_segment ? "segment" : "";
}

void compare_on_random_instructions(bool long_mode) {
  ZydisDecoder zydis;
  ZydisDecoderInit(&zydis, long_mode ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                   long_mode ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
  std::mt19937 random(1);
  int valid = 0;
  int refused = 0;
  int wrong = 0;
  for (int trial = 0; trial < 400'000 && wrong < 30; ++trial) {
    const Code code = random_code(random);
    Reference reference;
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&zydis, code.data(), code.size(), &reference.instruction,
                                           reference.all_operands.data())))
      continue;
    const ZydisDecodedInstruction& theirs = reference.instruction;
    // Neither a program nor, since the Xeon Phi, a CPU can run these.
    const bool foreign = theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNC || theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
                         theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNCV || theirs.meta.isa_ext == ZYDIS_ISA_EXT_PADLOCK ||
                         theirs.meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
                         (theirs.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0;
    if (foreign) continue;
    const Instruction ours = decode(code.data(), long_mode);
    ++valid;
    refused += ours.flow > Flow::kUndecodable ? 1 : 0;
    const std::string_view problem = disagreement(ours, carry_use(ours, code.data()), reference);
    if (problem.empty()) continue;
    ++wrong;
    ADD_FAILURE() << fmt::format("{} of {}: {:02x}", problem, ZydisMnemonicGetString(theirs.mnemonic),
                                 fmt::join(std::span(code).first(theirs.length), " "));
  }
  EXPECT_GT(valid, 50'000);
  EXPECT_LT(refused, valid / 20);
}

TEST(Decoder, AgreesWithZydisOnRandomInstructions) { compare_on_random_instructions(true); }
TEST(Decoder, AgreesWithZydisIn32BitMode) { compare_on_random_instructions(false); }

TEST(Decoder, RefusesEveryUseOfGs) {
  // mov rax, gs:[rax]; wrgsbase rax; rdgsbase rax; lgs eax, [rax]; gs lodsb
  for (const Code& code : {Code{0x65, 0x48, 0x8B, 0x00}, Code{0xF3, 0x48, 0x0F, 0xAE, 0xD8},
                           Code{0xF3, 0x48, 0x0F, 0xAE, 0xC8}, Code{0x0F, 0xB5, 0x00}, Code{0x65, 0xAC}}) {
    EXPECT_EQ(decode(code.data()).flow, Flow::kUsesOwnSegment);
  }
  EXPECT_EQ(decode(Code{0x65, 0x90}.data()).flow, Flow::kNext);
}

}  // namespace
}  // namespace sonde::translator
