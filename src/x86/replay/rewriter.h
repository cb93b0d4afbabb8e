#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "x86/replay/packing.h"

namespace sonde::x86 {

// What rewriting a window's instructions takes: somewhere to write code, and operands for its data.
class Rewriter {
 public:
  explicit Rewriter(const Window& window);

  CodeWriter& code() { return code_; }
  const Packing& packing() const { return packing_; }
  // At the instruction that is being rewritten.
  Tracer& tracer() { return tracer_; }

  // The instruction's own operand, with the same registers, for the packed copy of what it accessed.
  ZydisEncoderOperand packed(const Operation& operation, const Access& access);
  // The same for the stack slot of a push or a pop.
  ZydisEncoderOperand stack_slot(const Access& access);
  // The instruction's own operand for a private copy, which no store reaches.
  ZydisEncoderOperand private_copy(const Operation& operation, const Access& access);
  // The address of those bytes, aligned.
  std::uint64_t constant(std::string_view bytes);
  template <class Value>
  std::uint64_t constant_of(const Value& value) {
    return constant({reinterpret_cast<const char*>(&value), sizeof value});
  }

  // Moves a general register only once something but an address needs it, as the core does for pushes and pops.
  void defer_move(RegisterId id, std::int64_t bytes) { lags_.at(id) += bytes; }
  void defer_stack_move(std::int64_t bytes) { defer_move(kStackPointer, bytes); }
  void settle(RegisterId id);

  std::vector<MemoryLine> written_lines() const;
  std::vector<Region> regions() const;

 private:
  std::int64_t lag_of(RegisterId id) const { return id < kFirstVector ? lags_[id] : 0; }
  std::string contents(const Access& access);
  std::uint64_t append_to_pool(std::string_view bytes);
  std::int64_t displacement(std::int64_t value);

  Packing packing_;
  Region region_;
  CodeWriter code_;
  Tracer tracer_;
  std::uint64_t pool_;  // the next free byte
  std::unordered_map<std::string, std::uint64_t> constants_;
  std::vector<std::uint64_t> written_pool_lines_;
  std::array<std::int64_t, kFirstVector> lags_{};
};

}  // namespace sonde::x86
