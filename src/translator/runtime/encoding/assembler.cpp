#include "translator/runtime/encoding/assembler.h"

#include <algorithm>

#include "translator/runtime/support/chunks.h"
#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

constexpr std::size_t kCacheLineBytes = 64;
constexpr unsigned kCarrySet = 2;
constexpr unsigned kEqual = 4;
constexpr unsigned kNotEqual = 5;
constexpr unsigned kAbove = 7;

constexpr std::size_t counter_offset(Counter counter) { return kEdgeCountersOffset + sizeof(std::int64_t) * counter; }

}  // namespace

void Site::aim(const Byte* target) const {
  const auto distance = static_cast<std::int32_t>(target - (displacement_ + 4));
  // One store, after all that the target needs.
  asm volatile("movl %1, (%0)" : : "r"(displacement_), "r"(distance) : "memory");
}

void Assembler::copy(const Byte* from, std::size_t size) {
  // Pieces are short, so whole words are quicker than memcpy. Both sides have room for the excess.
  for (std::size_t done = 0; done < size; done += 8) std::memcpy(at_ + done, from + done, 8);
  at_ += size;
}

void Assembler::align(std::size_t boundary) {
  while (const std::size_t gap = std::min<std::size_t>(-address_of(at_) % boundary, 11)) {
    const std::size_t nop = gap >= 8 ? 8 : gap >= 3 ? 3 : 1;
    at_ = std::fill_n(at_, gap - nop, 0x66);
    if (nop == 8) bytes({0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0});
    if (nop == 3) bytes({0x0F, 0x1F, 0});
    if (nop == 1) bytes({0x90});
  }
}

void Assembler::on_bank(std::initializer_list<Byte> opcode, unsigned name, std::size_t offset, bool whole_word) {
  bytes({kOwnSegmentPrefix});
  whole_word ? wide(opcode) : bytes(opcode);
  kLongMode ? bytes({static_cast<Byte>(name << 3 | 4), 0x25}) : bytes({static_cast<Byte>(name << 3 | 5)});
  value<std::uint32_t>(offset);
}

void Assembler::load_constant(Register name, Address constant) {
  if (kLongMode) bytes({static_cast<Byte>(0x48 | name >> 3)});
  bytes({static_cast<Byte>(0xB8 | (name & 7))});
  value(constant);
}

void Assembler::add_into_rcx(Register name, std::int32_t amount) {
  const bool small = amount == static_cast<std::int8_t>(amount);
  wide({0x8D, static_cast<Byte>((small ? 0x48 : 0x88) | name)});  // lea rcx, [name + amount]
  small ? value<std::int8_t>(amount) : value(amount);
}

Site Assembler::jump_unless_equal(Register name, Address constant, const Byte* target) {
  // `loop` goes on where rcx is 1, so that the usual way takes no branch. jrcxz must jump over the jump.
  const bool by_loop = session().loop_is_fast != 0;
  const auto low = static_cast<std::int32_t>(-constant);
  // What is left is in the upper half. Reversing the bytes brings it within reach of more displacements.
  std::uint64_t rest = kLongMode ? __builtin_bswap64(constant + low) : 0;
  const bool in_one = rest == 0 && low != INT32_MAX;
  add_into_rcx(name, low + (in_one && by_loop ? 1 : 0));
  if (rest != 0) wide({0x0F, 0xC9});  // bswap rcx
  if (!in_one && by_loop && rest == 0) add_into_rcx(kRcx, 1);
  if (by_loop && rest != 0) --rest;
  for (std::uint64_t step = 0; rest != 0; rest -= step) {
    step = std::min(rest, std::uint64_t{1} << 31);
    add_into_rcx(kRcx, static_cast<std::int32_t>(-step));
  }
  Byte* skipped = skip({static_cast<Byte>(by_loop ? 0xE2 : 0xE3)});
  // With `loop`, the jump is the last five bytes of a long nop.
  const Site site = by_loop ? branch({0x0F, 0x1F, 0x84, 0xE9}, target) : jump(target);
  land(skipped);
  if (by_loop) *skipped -= 5;
  return site;
}

void Assembler::add_with_carry_to_rcx(const std::int64_t& operand) {
  bytes({0x66, 0x48, 0x0F, 0x38, 0xF6, 0x0D});  // adcx rcx, [rip + operand], which changes no other flag
  value<std::int32_t>(address_of(&operand) - address_of(at_ + 4));
}

// The difference is 0 or large, so adding -2 carries unless it is 0. The low byte of rcx is then -2 plus the old carry.
Site Assembler::jump_unless_equal_by_carry(Register name, Address constant, const CarryOperands& operands,
                                           const Byte* target) {
  add_into_rcx(name, static_cast<std::int32_t>(-constant));
  add_with_carry_to_rcx(operands.minus_two);
  return jump_if(kCarrySet, target);
}

void Assembler::undo_carry_of_match(const CarryOperands& operands) { add_with_carry_to_rcx(operands.one); }

void Assembler::undo_carry_of_miss(const CarryOperands& operands) {
  bytes({0x48, 0x0F, 0xBE, 0xC9});  // movsx rcx, cl
  add_with_carry_to_rcx(operands.zero);
}

void Assembler::increment(Counter counter, bool carry_dead) {
  if (kLongMode && carry_dead) {
    // An `add` is fewer micro-operations on Intel's cores.
    on_bank({0x83}, 0, counter_offset(counter));
    return bytes({1});
  }
  on_bank({0xFF}, 0, counter_offset(counter));
  if (kLongMode) return;
  Byte* no_carry = skip({0x75});
  on_bank({0xFF}, 0, counter_offset(counter) + kWordBytes);
  land(no_carry);
}

void Assembler::increment_low_bits(Counter counter, const Byte* carry) {
  on_bank({0x66, 0xFF}, 0, counter_offset(counter), false);
  jump_if(kEqual, carry);
}

void Assembler::add_rcx_to(Counter counter) {
  on_bank({0x01}, kRcx, counter_offset(counter));
  if (kLongMode) return;
  on_bank({0x83}, 2, counter_offset(counter) + kWordBytes);  // adc
  bytes({0});
}

void Assembler::increment_keeping_flags(Counter counter) {
  const auto increment_word = [&](std::size_t offset) {
    load_from_bank(kRcx, offset);
    add_into_rcx(kRcx, 1);
    store_to_bank(offset, kRcx);
  };
  increment_word(counter_offset(counter));
  if (kLongMode) return;
  bytes({0xE3, 2});  // jecxz over the jump
  Byte* no_carry = skip({0xEB});
  increment_word(counter_offset(counter) + kWordBytes);
  land(no_carry);
}

void Assembler::save_flags() {
  park(kRax);
  bytes({0x9F, 0x0F, 0x90, 0xC0});  // lahf; seto al
}

void Assembler::restore_flags() {
  bytes({0x04, 0x7F, 0x9E});  // add al, 127; sahf
  unpark(kRax);
}

void Assembler::jump_if_above_stack_limit(const Byte* target) {
  on_bank({0x3B}, kRsp, offsetof(Bank, stack_limit));  // cmp
  jump_if(kAbove, target);
}

void Assembler::compare_memory(Address address, std::span<const Byte> expected, const Byte* mismatch) {
  save_flags();
  park(kRcx);
  load_constant(kRcx, address + 128);
  const std::size_t width = expected.size() < 4 ? 1 : 4;
  for (std::size_t done = 0; done < expected.size(); done += width) {
    const std::size_t offset = std::min(done, expected.size() - width);
    bytes({static_cast<Byte>(width == 1 ? 0x80 : 0x81), 0x79, static_cast<Byte>(offset - 128)});  // cmp [rcx + offset]
    copy(&expected[offset], width);
    jump_if(kNotEqual, mismatch);
  }
}

void Assembler::end_comparing() {
  restore_flags();
  unpark(kRcx);
}

void Assembler::push_constant(Address constant) {
  bytes({0x68});
  value<std::uint32_t>(constant);
  if (is_short_constant(constant)) return;
  bytes({0xC7, 0x44, 0x24, 4});  // mov dword [rsp + 4], imm32
  value<std::uint32_t>(std::uint64_t{constant} >> 32);
}

void Assembler::push_constant_at_once(Address constant) {
  if (is_short_constant(constant)) return push_constant(constant);
  Byte* literal = space.literals.take(sizeof constant);
  std::memcpy(literal, &constant, sizeof constant);
  bytes({0xFF, 0x35});  // push [rip + literal]
  value<std::int32_t>(literal - (at_ + 4));
}

void Assembler::drop_from_stack(std::int32_t size) {
  const bool small = size < 128;
  wide({0x8D, static_cast<Byte>(small ? 0x64 : 0xA4), 0x24});  // lea rsp, [rsp + size]
  small ? value<std::int8_t>(size) : value(size);
}

Site Assembler::branch(std::initializer_list<Byte> opcode, const Byte* target) {
  // A displacement within one cache line is changed atomically. Ignored prefixes move it there.
  while ((address_of(at_) + opcode.size()) % kCacheLineBytes > kCacheLineBytes - 4) bytes({0x2E});
  bytes(opcode);
  const Site site(at_);
  at_ += 4;
  site.aim(target);
  return site;
}

Site Assembler::jump(const Byte* target) { return branch({0xE9}, target); }

Site Assembler::jump_if(unsigned condition, const Byte* target) {
  return branch({0x0F, static_cast<Byte>(0x80 | condition)}, target);
}

Byte* Assembler::skip(std::initializer_list<Byte> opcode) {
  bytes(opcode);
  return at_++;
}

Site Assembler::call(const Byte* target) { return branch({0xE8}, target); }

void Assembler::leave(std::uint32_t exit) {
  on_bank({0xC7}, 0, BANK_EXIT, false);  // mov dword
  value(exit);
  on_bank({0xFF}, 4, offsetof(Bank, leave), false);  // jmp
}

}  // namespace sonde::translator
