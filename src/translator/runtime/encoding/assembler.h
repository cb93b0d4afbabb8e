#pragma once

#include <initializer_list>
#include <span>

#include "translator/runtime/encoding/decoder.h"
#include "translator/runtime/support/system.h"
#include "translator/runtime/support/thread.h"

namespace sonde::translator {

// The displacement of a jump or a call, which can be changed while other threads run it.
class Site {
 public:
  constexpr Site() = default;
  explicit Site(Byte* displacement) : displacement_(displacement) {}
  void aim(const Byte* target) const;

 private:
  Byte* displacement_ = nullptr;
};

// Whether an instruction can hold it as an immediate or as an absolute address.
constexpr bool is_short_constant(Address constant) { return fits_32_bits(static_cast<std::intptr_t>(constant)); }

// adcx takes no immediate, so these must lie within reach of the code.
struct CarryOperands {
  std::int64_t minus_two = -2;
  std::int64_t zero = 0;
  std::int64_t one = 1;
};
inline constexpr std::size_t kCarryUndoingBytes = 14;  // of a miss

// Writes the few instructions that translated code is made of. Registers have the mode's width, and are named as in
// 64-bit mode. None changes the flags unless it says so.
class Assembler {
 public:
  explicit Assembler(Byte* start) : at_(start) {}
  Byte* here() const { return at_; }

  void bytes(std::initializer_list<Byte> values) {
    for (const Byte byte : values) *at_++ = byte;
  }
  // An instruction on whole registers.
  void wide(std::initializer_list<Byte> values) {
    if (kLongMode) *at_++ = 0x48;
    bytes(values);
  }
  void copy(const Byte* from, std::size_t size);
  template <class T>
  void value(T number) {
    std::memcpy(at_, &number, sizeof number);
    at_ += sizeof number;
  }
  void align(std::size_t boundary);

  // An instruction whose memory operand is in the Bank. `name` is ModRM's other field.
  void on_bank(std::initializer_list<Byte> opcode, unsigned name, std::size_t offset, bool whole_word = true);
  void store_to_bank(std::size_t offset, Register name) { on_bank({0x89}, name, offset); }
  void load_from_bank(Register name, std::size_t offset) { on_bank({0x8B}, name, offset); }
  // To and from the register's own place there.
  void park(Register name) { store_to_bank(BANK_PARKED + kWordBytes * name, name); }
  void unpark(Register name) { load_from_bank(name, BANK_PARKED + kWordBytes * name); }
  void load_constant(Register name, Address constant);

  // These change the flags, though the first two can keep the carry.
  void increment(Counter counter, bool carry_dead);
  // Only its low 16 bits. If they wrap, whatever is at `carry` must see to the rest.
  void increment_low_bits(Counter counter, const Byte* carry);
  void add_rcx_to(Counter counter);
  // Through rcx, which must be parked.
  void increment_keeping_flags(Counter counter);

  // They are kept in rax, which is parked meanwhile.
  void save_flags();
  void restore_flags();
  // Changes the flags.
  void jump_if_above_stack_limit(const Byte* target);

  // Jumps to `mismatch` unless memory holds these bytes. Either way `end_comparing` must give back the flags, rax
  // and rcx.
  void compare_memory(Address address, std::span<const Byte> expected, const Byte* mismatch);
  void end_comparing();

  void push_constant(Address constant);
  // The same in one store, which a return's load can be forwarded from.
  void push_constant_at_once(Address constant);
  void drop_from_stack(std::int32_t size);

  Site jump(const Byte* target);
  Site jump_if(unsigned condition, const Byte* target);
  // Overwrites rcx.
  Site jump_unless_equal(Register name, Address constant, const Byte* target);
  // The same in 64-bit mode, for values that are equal in their low 16 bits. It changes the carry, and keeps the old
  // one in rcx, from which the next two bring it back.
  Site jump_unless_equal_by_carry(Register name, Address constant, const CarryOperands& operands, const Byte* target);
  void undo_carry_of_match(const CarryOperands& operands);
  void undo_carry_of_miss(const CarryOperands& operands);
  Site call(const Byte* target);
  // A short branch to a place that follows. `land` resolves it.
  Byte* skip(std::initializer_list<Byte> opcode);
  void land(Byte* skipped) { *skipped = static_cast<Byte>(at_ - skipped - 1); }

  // Sets Bank::exit and goes to the runtime.
  void leave(std::uint32_t exit);

 private:
  Site branch(std::initializer_list<Byte> opcode, const Byte* target);
  void add_into_rcx(Register name, std::int32_t amount);
  void add_with_carry_to_rcx(const std::int64_t& operand);

  Byte* at_;
};

}  // namespace sonde::translator
