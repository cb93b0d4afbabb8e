#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "x86/replay/rewriter.h"

namespace sonde::x86 {

// Writes the scalar SSE that a compiler would for each x87 instruction: in single precision if most of the window's
// variables are, and else in double. Moves within the x87 stack become names, changes of rounding mode go, and
// spills stay in the registers that 64-bit code has more of.
class SseForX87 {
 public:
  // Throws Error if the window leaves too few vector registers.
  SseForX87(const Window& window, Rewriter& rewriter);

  // Before the first step.
  void load_stack();
  // Throws Error for an instruction that SSE lacks, such as fsin.
  void write(const Step& step);

 private:
  ZydisEncoderOperand& slot(int from_top) { return slots_[(step_->x87_top + from_top) % 8]; }
  ZydisEncoderOperand& pushed() { return slot(7); }
  ZydisEncoderOperand& named_slot(int position);
  ZydisMnemonic pick(ZydisMnemonic single, ZydisMnemonic wide) const { return bytes_ == 4 ? single : wide; }
  const Access& access() const { return window_.trace.accesses_of(*step_).front(); }
  ZydisEncoderOperand number(double value);
  ZydisEncoderOperand packed(int bytes);
  ZydisEncoderOperand source(const ZydisEncoderOperand& scratch);
  void copy(const ZydisEncoderOperand& to, const ZydisEncoderOperand& from);
  bool write_move(std::string_view name);
  bool write_arithmetic(std::string_view name);
  bool write_other(std::string_view name);
  void write_store();
  void write_integer_store(bool truncates);

  const Window& window_;
  Rewriter& rewriter_;
  CodeWriter& code_;
  int bytes_ = 8;                               // of the precision
  std::array<ZydisEncoderOperand, 8> slots_{};  // for each x87 register, wherever the top is
  ZydisEncoderOperand spare_{};
  std::map<std::uint64_t, ZydisEncoderOperand> unspilled_;  // by their addresses
  std::set<std::uint64_t> converted_;                       // long doubles that memory now holds in the precision
  const Step* step_ = nullptr;
};

}  // namespace sonde::x86
