#include "x86/decode/decoder.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <span>
#include <vector>

#include "core/text.h"
#include "translator/runtime/encoding/decoder.h"
#include "x86/decode/mnemonic_traits.h"
#include "x86/decode/recent_instructions.h"
#include "x86/decode/zydis.h"

namespace sonde::x86 {
namespace {

using ZydisOperands = std::span<const ZydisDecodedOperand>;

// A full AMX tile is 16 rows of 64 bytes. Smaller shapes are set at run time, so the code does not show them.
constexpr std::uint16_t kFullTileBytes = 1024;

// Zydis has one extension for all of AVX-512, and an ISA set for each width of each of its parts.
class ExtensionTable {
 public:
  ExtensionTable() {
    for (int i = 0; i <= ZYDIS_ISA_EXT_MAX_VALUE; ++i) {
      const std::string name = lowercase(ZydisISAExtGetString(static_cast<ZydisISAExt>(i)));
      by_extension_.push_back(index_of(name == "invalid" ? "unknown" : name == "longmode" ? "base" : name));
    }
    for (int i = 0; i <= ZYDIS_ISA_SET_MAX_VALUE; ++i) {
      const std::string name = lowercase(ZydisISASetGetString(static_cast<ZydisISASet>(i)));
      by_set_.push_back(name.starts_with("avx512") ? index_of(name.substr(0, name.rfind('_'))) : 0);
    }
    for (const RecentName& name : recent_names()) by_recent_row_.push_back(index_of(std::string(name.extension)));
    for (const std::uint8_t extension : by_recent_row_) is_recent_.set(extension);
  }

  bool is_recent(const ZydisDecodedInstructionMeta& meta) const { return is_recent_[of(meta)]; }
  std::uint8_t of_recent(std::size_t row) const { return by_recent_row_[row]; }
  std::uint8_t of(const ZydisDecodedInstructionMeta& meta) const {
    return by_set_[meta.isa_set] != 0 ? by_set_[meta.isa_set] : by_extension_[meta.isa_ext];
  }
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::uint8_t index_of(const std::string& name) {
    const auto index = std::ranges::find(names_, name) - names_.begin();
    if (index == std::ssize(names_)) names_.push_back(name);
    return static_cast<std::uint8_t>(index);
  }

  std::vector<std::string> names_;
  std::vector<std::uint8_t> by_extension_;
  std::vector<std::uint8_t> by_set_;
  std::vector<std::uint8_t> by_recent_row_;
  std::bitset<256> is_recent_;
};

const ExtensionTable& extension_table() {
  static const ExtensionTable table;
  return table;
}

int widest_vector_bits(ZydisOperands operands) {
  int bits = 0;
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const ZydisRegister value = operand.reg.value;
    if (value >= ZYDIS_REGISTER_MM0 && value <= ZYDIS_REGISTER_MM7) bits = std::max(bits, 64);
    if (value >= ZYDIS_REGISTER_XMM0 && value <= ZYDIS_REGISTER_XMM31) bits = std::max(bits, 128);
    if (value >= ZYDIS_REGISTER_YMM0 && value <= ZYDIS_REGISTER_YMM31) bits = std::max(bits, 256);
    if (value >= ZYDIS_REGISTER_ZMM0 && value <= ZYDIS_REGISTER_ZMM31) bits = 512;
  }
  return bits;
}

InstructionClass class_without_vectors(const ZydisDecodedInstruction& instruction) {
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_POPCNT:
    case ZYDIS_MNEMONIC_CRC32:
      return InstructionClass::kInteger;
    case ZYDIS_MNEMONIC_LEAVE:
      return InstructionClass::kMove;
    default:
      break;
  }
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_X87_ALU:
    case ZYDIS_CATEGORY_FCMOV:
      return InstructionClass::kX87;
    case ZYDIS_CATEGORY_AMX_TILE:
      return InstructionClass::kMatrix;
    case ZYDIS_CATEGORY_CONVERT:  // cvttsd2si from memory, or cdq and its kin
      return instruction.operand_count_visible > 0 ? InstructionClass::kFpOther : InstructionClass::kInteger;
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
      return InstructionClass::kBranch;
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_STRINGOP:
      return InstructionClass::kMove;
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_SETCC:

    case ZYDIS_CATEGORY_BMI1:
    case ZYDIS_CATEGORY_BMI2:
    case ZYDIS_CATEGORY_LZCNT:
    case ZYDIS_CATEGORY_ADOX_ADCX:
    case ZYDIS_CATEGORY_FLAGOP:
    case ZYDIS_CATEGORY_SEMAPHORE:
    case ZYDIS_CATEGORY_DECIMAL:
    case ZYDIS_CATEGORY_TBM:
    case ZYDIS_CATEGORY_KMASK:
      return InstructionClass::kInteger;
    default:
      return InstructionClass::kOther;
  }
}

// A gather or scatter moves one element for each index, or as many as its data register holds if that is fewer.
int gathered_bytes(const ZydisDecodedInstruction& instruction, const ZydisDecodedOperand& memory,
                   ZydisOperands operands) {
  const int index_bits = (instruction.opcode & 1) != 0 ? 64 : 32;
  const int indices = ZydisRegisterGetWidth(instruction.machine_mode, memory.mem.index) / index_bits;
  return std::min(indices * memory.size, widest_vector_bits(operands)) / 8;
}

void count_memory_bytes(const ZydisDecodedInstruction& instruction, ZydisOperands operands, Decoded& decoded) {
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_CLDEMOTE:
      return;
    default:
      if (instruction.mnemonic == ZYDIS_MNEMONIC_CLFLUSH) return;
  }
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    int bytes = operand.mem.type == ZYDIS_MEMOP_TYPE_MEM ? operand.size / 8 : 0;
    if (operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB) bytes = gathered_bytes(instruction, operand, operands);
    if (instruction.meta.category == ZYDIS_CATEGORY_AMX_TILE && operands.size() == 2) bytes = kFullTileBytes;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) decoded.bytes_loaded += bytes;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) decoded.bytes_stored += bytes;
  }
}

void classify_vector(const MnemonicTraits& traits, int bits, Decoded& decoded) {
  decoded.kind = traits.vector_kind;
  if (traits.shuffles_only_registers && decoded.bytes_loaded > 0) decoded.kind = InstructionClass::kSimdMove;
  if (decoded.kind == InstructionClass::kSimdInteger) decoded.vector_bits = bits;
  if (decoded.kind != InstructionClass::kFpScalar && decoded.kind != InstructionClass::kFp128) return;

  decoded.vector_bits = decoded.kind == InstructionClass::kFpScalar ? traits.element_bits : bits;
  const int lanes = decoded.vector_bits / traits.element_bits;
  decoded.flops = static_cast<std::uint16_t>(traits.flops_per_lane * static_cast<float>(lanes));
  if (decoded.vector_bits == 256) decoded.kind = InstructionClass::kFp256;
  if (decoded.vector_bits == 512) decoded.kind = InstructionClass::kFp512;
}

// The elements of a memory operand that a mask turns off are not touched, but for these, which may need any of them.
bool loads_whatever_the_mask(const ZydisDecodedInstruction& instruction) {
  constexpr std::array kWithoutSuppression = {
      ZYDIS_EXCEPTION_CLASS_E1NF, ZYDIS_EXCEPTION_CLASS_E2NF,  ZYDIS_EXCEPTION_CLASS_E3NF,
      ZYDIS_EXCEPTION_CLASS_E4NF, ZYDIS_EXCEPTION_CLASS_E5NF,  ZYDIS_EXCEPTION_CLASS_E6NF,
      ZYDIS_EXCEPTION_CLASS_E9NF, ZYDIS_EXCEPTION_CLASS_E10NF, ZYDIS_EXCEPTION_CLASS_E11NF};
  return instruction.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID ||
         std::ranges::find(kWithoutSuppression, instruction.meta.exception_class) != kWithoutSuppression.end();
}

// A bit of the mask goes with one element of the operand that has the fewest.
int masked_lanes(const ZydisDecodedInstruction& instruction, ZydisOperands operands, const MnemonicTraits& traits) {
  int lanes = 64;
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
      return gathered_bytes(instruction, operand, operands) * 8 / std::max<int>(operand.size, 8);
    }
    const bool whole_memory = operand.type == ZYDIS_OPERAND_TYPE_MEMORY && !loads_whatever_the_mask(instruction);
    const bool stored =
        operand.type == ZYDIS_OPERAND_TYPE_MEMORY && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (whole_memory || stored || widest_vector_bits({&operand, 1}) > 0)
      lanes = std::min<int>(lanes, operand.element_count);
  }
  // A complex number is two halves under one bit.
  const bool complex =
      traits.element_bits == 16 && traits.flops_per_lane >= 3 && instruction.opcode_map == ZYDIS_OPCODE_MAP_MAP6;
  return std::max(complex ? widest_vector_bits(operands) / 32 : lanes, 1);
}

void count_steps(const ZydisDecodedInstruction& instruction, ZydisOperands operands, const MnemonicTraits& traits,
                 Decoded& decoded) {
  constexpr ZydisInstructionAttributes kRepeats = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
  const ZydisInstructionCategory category = instruction.meta.category;
  if ((instruction.attributes & kRepeats) != 0 &&
      (category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_IOSTRINGOP)) {
    decoded.steps = 1;
    decoded.bytes_by_step = true;
    return;
  }
  const bool by_register = instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && instruction.raw.evex.aaa != 0;
  const bool by_signs = instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX &&
                        instruction.opcode_map == ZYDIS_OPCODE_MAP_0F38 && instruction.raw.vex.pp == 1 &&
                        translator::takes_sign_mask(instruction.opcode);
  if (!by_register && !by_signs) return;
  decoded.bytes_by_step =
      decoded.bytes_stored > 0 || (decoded.bytes_loaded > 0 && !loads_whatever_the_mask(instruction));
  if (decoded.flops == 0 && !decoded.bytes_by_step) return;
  decoded.steps = decoded.kind == InstructionClass::kFpScalar ? 1 : masked_lanes(instruction, operands, traits);
}

constexpr std::uint16_t kLockedCost = 60;

std::uint16_t cost_unlocked(const MnemonicTraits& traits, const Decoded& decoded) {
  constexpr std::array<std::uint8_t, document::kInstructionClasses> kByClass = {8, 6, 6, 6, 6, 3, 16, 2,
                                                                                2, 1, 1, 1, 1, 1, 1};
  const int memory = decoded.bytes_loaded > 0 ? 2 : decoded.bytes_stored > 0 ? 1 : 0;
  return (traits.cost != 0 ? traits.cost : kByClass[static_cast<std::size_t>(decoded.kind)]) + memory;
}

std::uint16_t typical_cost(const ZydisDecodedInstruction& instruction, const MnemonicTraits& traits,
                           const Decoded& decoded) {
  constexpr ZydisInstructionAttributes kSlowPrefixes =
      ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
  const bool locked_exchange = instruction.mnemonic == ZYDIS_MNEMONIC_XCHG && decoded.bytes_stored > 0;
  return (instruction.attributes & kSlowPrefixes) != 0 || locked_exchange ? kLockedCost
                                                                          : cost_unlocked(traits, decoded);
}

std::uint8_t form_length_of(const ZydisDecodedInstruction& instruction) {
  const ZydisDecodedInstructionRaw& raw = instruction.raw;
  // 3DNow! has its opcode last.
  if (instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW) return instruction.length;
  return raw.disp.size > 0 ? raw.disp.offset : raw.imm[0].size > 0 ? raw.imm[0].offset : instruction.length;
}

ControlStep::Flow flow_of(const ZydisDecodedInstruction& instruction) {
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
      return ControlStep::Flow::kBranch;
    case ZYDIS_CATEGORY_UNCOND_BR:
      return ControlStep::Flow::kJump;
    case ZYDIS_CATEGORY_CALL:
      return ControlStep::Flow::kCall;
    case ZYDIS_CATEGORY_RET:
      return ControlStep::Flow::kStop;
    default:
      const bool traps = instruction.mnemonic == ZYDIS_MNEMONIC_INT3 || instruction.mnemonic == ZYDIS_MNEMONIC_UD2 ||
                         instruction.mnemonic == ZYDIS_MNEMONIC_HLT;
      return traps ? ControlStep::Flow::kStop : ControlStep::Flow::kNext;
  }
}

constexpr std::size_t kZydisMnemonics = ZYDIS_MNEMONIC_MAX_VALUE + 1;

// Zydis's own number where it has the name in another encoding, so that a name has one number.
std::uint16_t recent_mnemonic(std::size_t row) {
  std::size_t number = 0;
  while (mnemonic_name(number) != recent_names()[row].mnemonic) ++number;
  return static_cast<std::uint16_t>(number);
}

Decoded decode_beyond_zydis(std::string_view code, CodeMode mode) {
  std::optional<RecentInstruction> recent = decode_recent(code, mode);
  if (!recent) return {};
  Decoded& decoded = recent->decoded;
  if (!recent->row) return decoded;
  decoded.mnemonic = recent_mnemonic(*recent->row);
  decoded.extension = extension_table().of_recent(*recent->row);
  const bool atomic = decoded.bytes_stored > 0;
  decoded.cost = atomic ? kLockedCost : cost_unlocked(mnemonic_traits(decoded.mnemonic), decoded);
  return decoded;
}

}  // namespace

const ZydisDecoder& zydis_decoder(CodeMode mode) {
  static const std::array<ZydisDecoder, 2> decoders = [] {
    std::array<ZydisDecoder, 2> both{};
    ZydisDecoderInit(&both[0], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderInit(&both[1], ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
    return both;
  }();
  return decoders[mode == CodeMode::k32 ? 1 : 0];
}

Decoded decode_instruction(std::string_view code, CodeMode mode) {
  const ZydisDecoder& decoder = zydis_decoder(mode);
  ZydisDecoderContext context;
  ZydisDecodedInstruction instruction;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code.data(), code.size(), &instruction))) {
    return decode_beyond_zydis(code, mode);
  }
  // A later Zydis knows some of these, but not their work.
  if (extension_table().is_recent(instruction.meta)) {
    if (const Decoded recent = decode_beyond_zydis(code, mode); recent.kind != InstructionClass::kUnknown)
      return recent;
  }
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> storage;
  const bool has_operands = ZYAN_SUCCESS(
      ZydisDecoderDecodeOperands(&decoder, &context, &instruction, storage.data(), instruction.operand_count));
  const ZydisOperands operands(storage.data(), has_operands ? instruction.operand_count : 0);
  const MnemonicTraits& traits = mnemonic_traits(instruction.mnemonic);

  Decoded decoded{.length = instruction.length,
                  .form_length = form_length_of(instruction),
                  .precision = traits.precision,
                  .extension = extension_table().of(instruction.meta),
                  .mnemonic = static_cast<std::uint16_t>(instruction.mnemonic)};
  count_memory_bytes(instruction, operands, decoded);
  if (const int bits = widest_vector_bits(operands); bits > 0) {
    classify_vector(traits, bits, decoded);
  } else {
    decoded.kind = class_without_vectors(instruction);
  }
  if (decoded.kind == InstructionClass::kX87) decoded.flops = static_cast<std::uint16_t>(traits.flops_per_lane);
  if (instruction.mnemonic == ZYDIS_MNEMONIC_TDPBF16PS) {
    decoded.flops = kFullTileFlops;
    decoded.precision = FlopPrecision::kBf16;
  }
  count_steps(instruction, operands, traits, decoded);
  decoded.cost = typical_cost(instruction, traits, decoded);
  return decoded;
}

std::optional<ControlStep> decode_step(std::string_view code, std::uint64_t address, CodeMode mode) {
  ZydisDecodedInstruction instruction;
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeInstruction(&zydis_decoder(mode), nullptr, code.data(), code.size(), &instruction))) {
    const std::optional<RecentInstruction> recent = decode_recent(code, mode);
    return recent ? std::optional(ControlStep{address, recent->decoded.length}) : std::nullopt;
  }
  ControlStep step{address, instruction.length, flow_of(instruction), instruction.mnemonic == ZYDIS_MNEMONIC_NOP};
  if (instruction.raw.imm[0].is_relative != 0) step.target = address + step.length + instruction.raw.imm[0].value.u;
  return step;
}

std::string disassemble(std::string_view code, std::uint64_t address, CodeMode mode) {
  static const ZydisFormatter formatter = [] {
    ZydisFormatter intel;
    ZydisFormatterInit(&intel, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&intel, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&intel, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&intel, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
    return intel;
  }();
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  std::array<char, 256> text{};
  const bool done = ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis_decoder(mode), code.data(), code.size(), &instruction,
                                                        operands.data())) &&
                    ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                                                 instruction.operand_count_visible, text.data(),
                                                                 text.size(), address, nullptr));
  if (done) return text.data();
  const Decoded recent = decode_beyond_zydis(code, mode);
  return recent.kind == InstructionClass::kUnknown ? "(unknown)" : std::string(mnemonic_name(recent.mnemonic)) + " ...";
}

std::string_view extension_name(std::size_t extension) { return extension_table().names().at(extension); }

std::string_view mnemonic_name(std::size_t mnemonic) {
  if (mnemonic >= kZydisMnemonics) return recent_names()[mnemonic - kZydisMnemonics].mnemonic;
  return mnemonic == ZYDIS_MNEMONIC_INVALID ? "unknown" : ZydisMnemonicGetString(static_cast<ZydisMnemonic>(mnemonic));
}

std::size_t extension_count() { return extension_table().names().size(); }

std::size_t mnemonic_count() { return kZydisMnemonics + recent_names().size(); }

}  // namespace sonde::x86
