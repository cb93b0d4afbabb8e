#include "translator/runtime/encoding/decoder.h"

#include <array>
#include <utility>

namespace sonde::translator {
namespace {

// What follows each opcode, after the opcode maps in volume 2, appendix A of Intel's manual:
//   .  nothing      m  ModRM            x  invalid        p  a prefix, escape or VEX-like byte
//   b  imm8         B  ModRM, imm8      w  imm16          g  ModRM, and an immediate for `test`
//   z  imm16/32     Z  ModRM, imm16/32  v  imm16/32/64    r  ModRM that always names registers
//   d  rel32        a  an address       e  imm16, imm8
constexpr char kOneByteOperands[] =
    "mmmmbzxxmmmmbzxp"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp"
    "................"
    "xxpmppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.ppBZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "bbbbbbbbddxb...."
    "p.pp..gg......mm";

// The same in 32-bit mode, where `f` is a far address.
constexpr char kOneByteOperands32[] =
    "mmmmbz..mmmmbz.p"
    "mmmmbz..mmmmbz.."
    "mmmmbzp.mmmmbzp."
    "mmmmbzp.mmmmbzp."
    "................"
    "................"
    "..mmppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZBBmmmmmmmmmmmm"
    "..........f....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.mmBZe.w..b.."
    "mmmmbb..mmmmmmmm"
    "bbbbbbbbddfb...."
    "p.pp..gg......mm";

constexpr char kTwoByteOperands[] =
    "mmmmx.....x.xm.B"
    "mmmmmmmmmmmmmmmm"
    "rrrrxxxxmmmmmmmm"
    "......x.pxpxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmxxmmmm"
    "dddddddddddddddd"
    "mmmmmmmmmmmmmmmm"
    "...mBmmm...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";

constexpr bool between(unsigned value, unsigned low, unsigned high) { return value - low <= high - low; }

constexpr bool is_string_operation(unsigned opcode) {
  return between(opcode, 0xA4, 0xA7) || between(opcode, 0xAA, 0xAF) || between(opcode, 0x6C, 0x6F);
}

template <class T>
constexpr T load(const std::uint8_t* bytes) {
  std::uint32_t value = 0;
  for (unsigned index = 0; index < sizeof(T); ++index) value |= std::uint32_t{bytes[index]} << 8 * index;
  return static_cast<T>(value);
}

class Decoder {
 public:
  constexpr Decoder(const std::uint8_t* code, bool long_mode)
      : code_(code), one_byte_operands_(long_mode ? kOneByteOperands : kOneByteOperands32), long_mode_(long_mode) {}

  constexpr Instruction run() {
    read_prefixes();
    const char operands = read_opcode();
    read_operands(operands);
    if (operands == 'x' || at_ > kMaxInstructionBytes) return {.length = 1, .flow = Flow::kUndecodable};
    result_.length = at_;
    // The masked moves store through rdi, which they do not name.
    has_memory_operand_ |= result_.map == 1 && result_.opcode == 0xF7;
    result_.may_store = has_memory_operand_;
    if (result_.vector_encoded || result_.map > 1) {
      classify_extended();
    } else if (result_.map == 1) {
      classify_two_byte();
    } else {
      classify_one_byte_data();
      classify_one_byte_flow();
    }
    refuse_the_untranslatable();
    return result_;
  }

 private:
  constexpr void read_prefixes() {
    for (; at_ < kMaxInstructionBytes; ++at_) {
      const std::uint8_t byte = code_[at_];
      if (one_byte_operands_[byte] != 'p' || byte == 0x0F || byte == 0x62 || between(byte, 0xC4, 0xC5)) return;
      result_.rex = between(byte, 0x40, 0x4F) ? byte : 0;
      result_.short_operand |= byte == 0x66;
      result_.short_address |= byte == 0x67;
      result_.thread_local_segment |= byte == (long_mode_ ? 0x64 : 0x65);
      own_segment_ |= byte == (long_mode_ ? 0x65 : 0x64);
      if (byte == 0xF2 || byte == 0xF3) repeat_ = byte;
    }
  }

  constexpr char read_opcode() {
    result_.opcode_at = at_;
    const std::uint8_t first = code_[at_++];
    const bool xop = first == 0x8F && (code_[at_] & 0x1F) >= 8;
    // In 32-bit mode these are les, lds and bound, unless a memory operand cannot follow.
    const bool vex = (first == 0xC4 || first == 0xC5 || first == 0x62) && (long_mode_ || code_[at_] >= 0xC0);
    if (vex || xop) return read_vector_opcode(first);
    result_.opcode = first;
    if (first != 0x0F) return one_byte_operands_[first];
    result_.map = 1;
    result_.opcode = code_[at_++];
    if (kTwoByteOperands[result_.opcode] != 'p') return kTwoByteOperands[result_.opcode];
    result_.map = result_.opcode == 0x38 ? 2 : 3;
    result_.opcode = code_[at_++];
    return result_.map == 2 ? 'm' : 'B';
  }

  constexpr char read_vector_opcode(std::uint8_t prefix) {
    const std::uint8_t* payload = code_ + at_;
    const bool evex = prefix == 0x62;
    result_.vector_encoded = true;
    // The two EVEX bits that APX redefines make the map, and so the instruction, invalid here.
    if (evex && (payload[1] & 4) == 0) return 'x';
    result_.map = prefix == 0xC5 ? 1 : payload[0] & (evex ? 0x0F : 0x1F);
    result_.vector_register = (~payload[prefix == 0xC5 ? 0 : 1] >> 3) & 15;
    at_ += prefix == 0xC5 ? 1 : evex ? 3 : 2;
    result_.opcode = code_[at_++];
    if (evex && (payload[2] & 7) != 0) result_.steps = Steps::kMaskRegister;
    if (prefix == 0xC4 && result_.map == 2 && (payload[1] & 3) == 1 && takes_sign_mask(result_.opcode)) {
      result_.steps = Steps::kSignMask;
    }
    // Loads and stores of tiles, and their products of floating-point numbers.
    if (prefix == 0xC4 && result_.map == 2 &&
        (result_.opcode == 0x4B || result_.opcode == 0x5C || result_.opcode == 0x6C)) {
      result_.steps = Steps::kTileShapes;
    }
    if (prefix == 0x8F) return result_.map > 10 ? 'x' : "BmD"[result_.map - 8];
    if (result_.map == 1 && result_.opcode == 0x77) return '.';
    if (result_.map == 1)
      return between(result_.opcode, 0x70, 0xC6) && kTwoByteOperands[result_.opcode] == 'B' ? 'B' : 'm';
    if (result_.map == 2 || (evex && between(result_.map, 5, 6))) return 'm';
    return result_.map == 3 ? 'B' : 'x';
  }

  constexpr void read_modrm() {
    result_.modrm_at = at_;
    const std::uint8_t modrm = code_[at_++];
    const unsigned mode = modrm >> 6;
    group_ = (modrm >> 3) & 7;
    if (mode == 3) return;
    has_memory_operand_ = true;
    if (!long_mode_ && result_.short_address) {
      at_ += mode == 1 ? 1 : mode == 2 || (modrm & 7) == 6 ? 2 : 0;
      return;
    }
    result_.rip_relative = long_mode_ && (modrm & 0xC7) == 5;
    if (result_.rip_relative) result_.displacement = load<std::int32_t>(code_ + at_);
    const unsigned base = (modrm & 7) == 4 ? code_[at_++] & 7 : modrm & 7;
    at_ += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
  }

  constexpr void read_operands(char operands) {
    if (operands == 'm' || operands == 'g' || between(operands, 'A', 'Z')) read_modrm();
    immediate_at_ = at_;
    at_ += immediate_bytes(operands);
  }

  constexpr unsigned immediate_bytes(char operands) const {
    const bool wide = (result_.rex & 8) != 0;
    const unsigned sized = result_.short_operand && !wide ? 2 : 4;
    switch (operands) {
      case 'b':
      case 'B':
      case 'r':
        return 1;
      case 'w':
        return 2;
      case 'e':
        return 3;
      case 'd':
      case 'D':
        return 4;
      case 'z':
      case 'Z':
        return sized;
      case 'v':
        return wide ? 8 : sized;
      case 'a':
        return (result_.short_address ? 2 : 4) * (long_mode_ ? 2 : 1);
      case 'f':
        return sized + 2;
      case 'g':
        return group_ > 1 ? 0 : result_.opcode == 0xF6 ? 1 : sized;
      default: {
        const bool sse4a = result_.map == 1 && result_.opcode == 0x78 && !result_.vector_encoded;
        return sse4a && (result_.short_operand || repeat_ == 0xF2) ? 2 : 0;
      }
    }
  }

  constexpr void classify_one_byte_data() {
    const unsigned opcode = result_.opcode;
    if (repeat_ != 0 && is_string_operation(opcode)) result_.steps = Steps::kRepeats;
    if (opcode < 0x40 && (opcode & 7) >= 6) {
      // Only 32-bit mode has these: pushes and pops of segments, and decimal adjustments.
      result_.flags = FlagUse::kMayRead;
      result_.may_store = true;
    } else if (opcode < 0x40 || between(opcode, 0x80, 0x83)) {
      const bool compares = (opcode < 0x40 ? opcode >> 3 : group_) == 7;
      result_.flags = FlagUse::kOverwrites;
      result_.may_store &= !compares && (opcode >= 0x40 || (opcode & 2) == 0);
    } else if (between(opcode, 0x84, 0x85) || between(opcode, 0xA8, 0xA9)) {
      result_.flags = FlagUse::kOverwrites;
      result_.may_store = false;
    } else if (between(opcode, 0xF6, 0xF7)) {
      if (group_ <= 1 || group_ == 3) result_.flags = FlagUse::kOverwrites;
      result_.may_store &= between(group_, 2, 3);
    } else if (between(opcode, 0x40, 0x4F) || (opcode >= 0xFE && group_ <= 1)) {
      result_.flags = FlagUse::kOverwrites;
    } else if (opcode == 0x9C || opcode == 0x9F || (between(opcode, 0xDA, 0xDB) && !has_memory_operand_)) {
      result_.flags = FlagUse::kMayRead;
      result_.may_store = opcode == 0x9C;
    } else if (between(opcode, 0x8A, 0x8B) || opcode == 0x8D || (opcode == 0x63 && long_mode_)) {
      result_.may_store = false;
      own_segment_ &= opcode != 0x8D;
    } else if (between(opcode, 0xA0, 0xAF) || opcode == 0xD7) {
      has_memory_operand_ = result_.may_store = true;
    } else if (between(opcode, 0x50, 0x57) || opcode == 0x60 || opcode == 0x68 || opcode == 0x6A || opcode == 0xC8 ||
               opcode == 0xFF) {
      result_.may_store = true;
    }
  }

  constexpr void classify_one_byte_flow() {
    const unsigned opcode = result_.opcode;
    if (between(opcode, 0x70, 0x7F)) return branch(Flow::kBranch, load<std::int8_t>(code_ + immediate_at_));
    if (between(opcode, 0xE0, 0xE3)) return branch(Flow::kCounterBranch, load<std::int8_t>(code_ + immediate_at_));
    switch (opcode) {
      case 0xE8:
        return branch(Flow::kCall, load<std::int32_t>(code_ + immediate_at_));
      case 0xE9:
        return branch(Flow::kJump, load<std::int32_t>(code_ + immediate_at_));
      case 0xEB:
        return branch(Flow::kJump, load<std::int8_t>(code_ + immediate_at_));
      case 0xC2:
        return branch(Flow::kReturn, load<std::uint16_t>(code_ + immediate_at_));
      case 0xC3:
        return end(Flow::kReturn);
      case 0x9A:
      case 0xEA:
      case 0xCA:
      case 0xCB:
        return end(Flow::kChangesMode);
      case 0xCF:
        return end((long_mode_ ? (result_.rex & 8) != 0 : !result_.short_operand) ? Flow::kInterruptReturn
                                                                                  : Flow::kChangesMode);
      case 0xCD:
        return end(code_[immediate_at_] == 0x80 ? Flow::kLegacySystemCall : Flow::kBarrier);
      case 0xCC:
      case 0xCE:
      case 0xF1:
      case 0xF4:
        return end(Flow::kBarrier);
      case 0x8E:
        result_.loads_own_segment = group_ == (long_mode_ ? 5 : 4);
        return;
      case 0xC7:
        return code_[result_.modrm_at] == 0xF8 ? branch(Flow::kTransaction, load<std::int32_t>(code_ + immediate_at_))
                                               : void();
      case 0xFF:
        if (group_ == 3 || group_ == 5) return end(Flow::kChangesMode);
        return end(group_ == 2 ? Flow::kIndirectCall : group_ == 4 ? Flow::kIndirectJump : Flow::kNext);
      default:
        return;
    }
  }

  constexpr void classify_two_byte() {
    const unsigned opcode = result_.opcode;
    if (between(opcode, 0x80, 0x8F)) return branch(Flow::kBranch, load<std::int32_t>(code_ + immediate_at_));
    if (between(opcode, 0x40, 0x4F) || between(opcode, 0x90, 0x9F)) result_.flags = FlagUse::kMayRead;
    if (between(opcode, 0x2E, 0x2F) || between(opcode, 0xB0, 0xB1) || between(opcode, 0xC0, 0xC1)) {
      result_.flags = FlagUse::kOverwrites;
    }
    const bool hint = between(opcode, 0x18, 0x19) || between(opcode, 0x1C, 0x1F);
    if (hint || (opcode & 0xF6) == 0xB6 || between(opcode, 0x40, 0x6F) || opcode == 0x10) result_.may_store = false;
    own_segment_ &= !hint;
    switch (opcode) {
      case 0x05:
        return end(Flow::kSystemCall);
      case 0x34:
        return end(long_mode_ ? Flow::kChangesMode : Flow::kSystemCall);
      case 0x01:
        return end(code_[result_.modrm_at] == 0xE8 ? Flow::kBarrier : Flow::kNext);
      case 0x0B:
      case 0xA2:
      case 0xB9:
      case 0xFF:
        return end(Flow::kBarrier);
      case 0xA1:
      case 0xA9:
        result_.loads_own_segment = opcode == (long_mode_ ? 0xA9 : 0xA1);
        return;
      case 0xB5:
        return end(long_mode_ ? Flow::kUsesOwnSegment : Flow::kNext);
      case 0xB4:
        return end(long_mode_ ? Flow::kNext : Flow::kUsesOwnSegment);
      case 0xAE:
        return end(repeat_ == 0xF3 && !has_memory_operand_ && (group_ & 5) == 1 ? Flow::kUsesOwnSegment : Flow::kNext);
      default:
        result_.may_store |= opcode == 0xA0 || opcode == 0xA8;
    }
  }

  constexpr void classify_extended() {
    if (result_.map == 1 && between(result_.opcode, 0x2E, 0x2F)) result_.flags = FlagUse::kOverwrites;
    if (result_.map == 2 && result_.opcode == 0xF6 && !result_.vector_encoded) result_.flags = FlagUse::kMayRead;
  }

  constexpr void refuse_the_untranslatable() {
    // Intel and AMD disagree on what a 16-bit branch does, and no compiler addresses from a 32-bit rip.
    const bool transfers = result_.flow >= Flow::kJump && result_.flow <= Flow::kTransaction;
    if ((transfers && result_.short_operand && (result_.rex & 8) == 0) ||
        (result_.rip_relative && result_.short_address)) {
      end(Flow::kChangesMode);
    }
    if (own_segment_ && has_memory_operand_) end(Flow::kUsesOwnSegment);
  }

  constexpr void branch(Flow flow, std::int32_t displacement) {
    result_.displacement = displacement;
    end(flow);
  }

  constexpr void end(Flow flow) {
    result_.flow = flow;
    const bool passes_flags_on = flow == Flow::kNext || flow == Flow::kJump || flow == Flow::kCall;
    if (!passes_flags_on) result_.flags = FlagUse::kMayRead;
  }

  const std::uint8_t* code_;
  const char* one_byte_operands_;
  bool long_mode_;
  Instruction result_;
  std::uint8_t at_ = 0;
  std::uint8_t immediate_at_ = 0;
  std::uint8_t repeat_ = 0;
  std::uint8_t group_ = 0;  // ModRM's reg field
  bool has_memory_operand_ = false;
  bool own_segment_ = false;
};

// Most instructions have a one-byte opcode and no prefix but REX, and pass control on. The decoder's branches are hard
// to predict, so it fills a table for these as it is compiled.
struct PlainForm {
  bool known : 1;
  bool has_modrm : 1;
  bool stores_if_in_memory : 1;
  bool stores_anyway : 1;
  FlagUse flags : 2;
  std::uint8_t immediate_bytes;
};
using PlainForms = std::array<PlainForm, 8>;  // by ModRM's reg field

constexpr PlainForms plain_forms_of(std::uint8_t opcode, bool long_mode) {
  constexpr unsigned kRegisterMode = 0xC0;
  const char operands = (long_mode ? kOneByteOperands : kOneByteOperands32)[opcode];
  PlainForms forms{};
  // What REX or ModRM's other fields change, or may make the start of a longer opcode.
  if (operands == 'p' || operands == 'v' || opcode == 0x8F || opcode == 0x62 || between(opcode, 0xC4, 0xC5))
    return forms;
  for (unsigned group = 0; group < forms.size(); ++group) {
    const auto decode_with = [&](unsigned mode) {
      const std::array<std::uint8_t, 8> code = {opcode, static_cast<std::uint8_t>(mode | group << 3)};
      return Decoder(code.data(), long_mode).run();
    };
    const Instruction in_memory = decode_with(0);
    const Instruction in_register = decode_with(kRegisterMode);
    const bool has_modrm = in_memory.modrm_at != 0;
    forms[group] = PlainForm{.known = in_memory.flow == Flow::kNext && in_register.flow == Flow::kNext &&
                                      in_memory.flags == in_register.flags && !in_memory.loads_own_segment,
                             .has_modrm = has_modrm,
                             .stores_if_in_memory = in_memory.may_store,
                             .stores_anyway = in_register.may_store,
                             .flags = in_memory.flags,
                             .immediate_bytes = static_cast<std::uint8_t>(in_memory.length - (has_modrm ? 2 : 1))};
  }
  return forms;
}

// One constant for each opcode, as compilers limit the work that goes into one.
template <bool LongMode, std::size_t Opcode>
constexpr PlainForms kFormsOfOpcode = plain_forms_of(Opcode, LongMode);

template <bool LongMode>
constexpr auto kPlainForms = []<std::size_t... Opcodes>(std::index_sequence<Opcodes...>) {
  return std::array{kFormsOfOpcode<LongMode, Opcodes>...};
}(std::make_index_sequence<256>());

}  // namespace

Instruction decode(const std::uint8_t* code, bool long_mode) {
  const std::uint8_t opcode_at = long_mode && between(code[0], 0x40, 0x4F) ? 1 : 0;
  const std::uint8_t* opcode = code + opcode_at;
  const unsigned modrm = opcode[1];
  const PlainForm form = (long_mode ? kPlainForms<true> : kPlainForms<false>)[*opcode][modrm >> 3 & 7];
  if (!form.known) return Decoder(code, long_mode).run();
  // Arithmetic on truth values, so that nothing here branches.
  const unsigned has_modrm = form.has_modrm ? 1 : 0;
  const unsigned in_memory = has_modrm & (modrm < 0xC0 ? 1 : 0);
  const unsigned has_sib = in_memory & ((modrm & 7) == 4 ? 1 : 0);
  const unsigned has_no_base = (opcode[1 + has_sib] & 7) == 5 ? 1 : 0;
  const unsigned displacement_bytes = in_memory * ((0x040100 + 4 * has_no_base) >> (modrm >> 6) * 8 & 7);
  const unsigned rip_relative = in_memory & (long_mode && (modrm & 0xC7) == 5 ? 1 : 0);
  return {.length = static_cast<std::uint8_t>(opcode_at + 1 + has_modrm + has_sib + displacement_bytes +
                                              form.immediate_bytes),
          .flags = form.flags,
          .opcode = *opcode,
          .rex = static_cast<std::uint8_t>(opcode_at * code[0]),
          .opcode_at = opcode_at,
          .modrm_at = static_cast<std::uint8_t>(has_modrm * (opcode_at + 1)),
          .rip_relative = rip_relative != 0,
          .may_store = ((form.stores_anyway ? 1 : 0) | (form.stores_if_in_memory ? in_memory : 0)) != 0,
          .displacement = static_cast<std::int32_t>(rip_relative) * load<std::int32_t>(opcode + 2)};
}

}  // namespace sonde::translator
