#include "x86/replay/sse_for_x87.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "core/error.h"
#include "x86/replay/loop_overhead.h"

namespace sonde::x86 {
namespace {

bool takes_integer(std::string_view name) { return name.starts_with("fi"); }

// Compilers keep a double constant as a float where that is exact, so only what is reached through registers counts.
int precision_bytes(const Window& window) {
  std::int64_t lead_of_singles = 0;
  for (const Step& step : window.trace.steps) {
    const Operation& operation = *step.operation;
    if (!operation.is_x87() || !operation.memory || takes_integer(operation.name())) continue;
    if (!operation.memory->has_registers() && !operation.memory->writes) continue;
    lead_of_singles += operation.memory->bytes == 4 ? 1 : operation.memory->bytes == 8 ? -1 : 0;
  }
  return lead_of_singles > 0 ? 4 : 8;
}

// Places on the stack that only x87 instructions use and that they write, the busiest first.
std::vector<std::uint64_t> spills_in(const Trace& trace) {
  std::map<std::uint64_t, std::size_t> uses;
  std::set<std::uint64_t> written;
  std::set<std::uint64_t> shared;
  for (const Step& step : trace.steps) {
    const Operation& operation = *step.operation;
    const bool may_spill = operation.is_x87() && operation.memory && operation.memory->base == kStackPointer &&
                           operation.memory->index == kNoRegister && operation.memory->bytes >= 4 &&
                           !takes_integer(operation.name());
    for (const Access& access : trace.accesses_of(step)) {
      if (!may_spill) shared.insert(access.address);
      if (may_spill) ++uses[access.address];
      if (access.writes) written.insert(access.address);
    }
  }
  std::vector<std::uint64_t> spills;
  std::ranges::set_difference(written, shared, std::back_inserter(spills));
  std::ranges::stable_sort(spills, std::greater(), [&](std::uint64_t place) { return uses[place]; });
  return spills;
}

double value_in(MemoryCopy& memory, const Access& access) {
  const auto read = [&](auto value) {
    memory.read(access.address, &value, access.bytes);
    return static_cast<double>(value);
  };
  return access.bytes == 4 ? read(0.0F) : access.bytes == 8 ? read(0.0) : read(0.0L);
}

}  // namespace

SseForX87::SseForX87(const Window& window, Rewriter& rewriter)
    : window_(window), rewriter_(rewriter), code_(rewriter.code()), bytes_(precision_bytes(window)) {
  const std::vector<RegisterId> free = unused_vectors(window.trace);
  if (free.size() <= slots_.size()) throw Error("it already uses most vector registers");
  auto next = free.begin();
  for (ZydisEncoderOperand& one : slots_) one = operand::named(register_named(*next++));
  spare_ = operand::named(register_named(*next++));
  // Every call overwrites the vector registers.
  const auto calls = [](const Step& step) { return step.operation->role == Role::kCall; };
  if (window.start.state.mode != CodeMode::k64 ||
      200 * std::ranges::count_if(window.trace.steps, calls) > std::ssize(window.trace.steps))
    return;
  for (const std::uint64_t place : spills_in(window.trace)) {
    if (next != free.end()) unspilled_[place] = operand::named(register_named(*next++));
  }
}

void SseForX87::load_stack() {
  const ThreadState& state = window_.start.state;
  copy(spare_, number(1));
  for (const auto& [place, home] : unspilled_) copy(home, number(1));
  for (int from_top = 0; from_top < 8; ++from_top) {
    const int physical = (state.x87_top() + from_top) % 8;
    copy(slots_[physical], number((state.legacy.ftw >> physical & 1) != 0 ? state.x87_value(from_top) : 1));
  }
}

ZydisEncoderOperand SseForX87::number(double value) {
  return operand::at(bytes_ == 4 ? rewriter_.constant_of(static_cast<float>(value)) : rewriter_.constant_of(value),
                     bytes_);
}

ZydisEncoderOperand SseForX87::packed(int bytes) {
  ZydisEncoderOperand place = rewriter_.packed(*step_->operation, access());
  place.mem.size = bytes;
  return place;
}

ZydisEncoderOperand& SseForX87::named_slot(int position) {
  return slot(id_of(step_->operation->request.operands[position].reg.value) - kFirstX87);
}

void SseForX87::copy(const ZydisEncoderOperand& to, const ZydisEncoderOperand& from) {
  if (to.type != from.type) return code_.emit(pick(ZYDIS_MNEMONIC_MOVSS, ZYDIS_MNEMONIC_MOVSD), {to, from});
  if (to.reg.value != from.reg.value) code_.emit(ZYDIS_MNEMONIC_MOVAPS, {to, from});
}

// The last operand in the precision, converted into `scratch` where it has another.
ZydisEncoderOperand SseForX87::source(const ZydisEncoderOperand& scratch) {
  const Operation& operation = *step_->operation;
  if (!operation.memory)
    return operation.request.operand_count == 0 ? slot(1) : named_slot(operation.request.operand_count - 1);
  if (unspilled_.contains(access().address)) return unspilled_.at(access().address);
  const int bytes = access().bytes;
  const bool is_integer = takes_integer(operation.name());
  if (!is_integer && bytes == bytes_) return packed(bytes);
  if (!is_integer) {
    const double value = value_in(rewriter_.tracer().memory(), access());
    if (!operation.memory->has_registers() && !rewriter_.packing().is_written(access())) return number(value);
    if (bytes == 10) {
      const auto first_value = static_cast<std::uint64_t>(number(value).mem.displacement);
      if (converted_.insert(access().address).second) {
        std::memcpy(pointer_to(rewriter_.packing().place_of(access().address)), pointer_to(first_value), bytes_);
      }
      return packed(bytes_);
    }
  }
  code_.emit(ZYDIS_MNEMONIC_XORPS, {scratch, scratch});
  if (bytes == 2) {
    code_.emit(ZYDIS_MNEMONIC_PINSRW, {scratch, packed(2), operand::number(0)});
    code_.emit(pick(ZYDIS_MNEMONIC_CVTDQ2PS, ZYDIS_MNEMONIC_CVTDQ2PD), {scratch, scratch});
    return scratch;
  }
  code_.emit(is_integer ? pick(ZYDIS_MNEMONIC_CVTSI2SS, ZYDIS_MNEMONIC_CVTSI2SD)
                        : pick(ZYDIS_MNEMONIC_CVTSD2SS, ZYDIS_MNEMONIC_CVTSS2SD),
             {scratch, packed(bytes)});
  return scratch;
}

void SseForX87::write(const Step& step) {
  step_ = &step;
  const std::string_view name = step.operation->name();
  if (!write_move(name) && !write_arithmetic(name) && !write_other(name)) {
    throw Error("SSE has nothing like its `{}`, so a library would do that work", name);
  }
}

bool SseForX87::write_move(std::string_view name) {
  const Operation& operation = *step_->operation;
  if (name == "fldcw" || name == "fnstcw" || name == "fwait" || name == "fnop" || name.starts_with("ffree"))
    return true;
  if (name == "fld" || name == "fild") {
    copy(pushed(), source(pushed()));
  } else if (name.starts_with("fld") && !operation.memory) {
    copy(pushed(), number(name == "fldz" ? 0 : 1));
  } else if (name == "fxch") {
    std::swap(slot(0),
              operation.request.operand_count == 0 ? slot(1) : named_slot(operation.request.operand_count - 1));
  } else if ((name == "fst" || name == "fstp") && operation.memory) {
    write_store();
  } else if (name == "fst") {
    copy(named_slot(0), slot(0));
  } else if (name == "fstp") {
    std::swap(named_slot(0), slot(0));
  } else if (name.starts_with("fist")) {
    write_integer_store(name == "fisttp" || (rewriter_.tracer().state().legacy.cwd & 0xc00) != 0);
  } else {
    return false;
  }
  return true;
}

void SseForX87::write_store() {
  if (unspilled_.contains(access().address)) return copy(unspilled_.at(access().address), slot(0));
  const int bytes = access().bytes;
  if (bytes == 10) converted_.insert(access().address);
  if (bytes == 10 || bytes == bytes_) return copy(packed(bytes_), slot(0));
  code_.emit(ZYDIS_MNEMONIC_XORPS, {spare_, spare_});
  code_.emit(pick(ZYDIS_MNEMONIC_CVTSS2SD, ZYDIS_MNEMONIC_CVTSD2SS), {spare_, slot(0)});
  code_.emit(pick(ZYDIS_MNEMONIC_MOVSD, ZYDIS_MNEMONIC_MOVSS), {packed(bytes), spare_});
}

void SseForX87::write_integer_store(bool truncates) {
  code_.emit(truncates ? pick(ZYDIS_MNEMONIC_CVTTPS2DQ, ZYDIS_MNEMONIC_CVTTPD2DQ)
                       : pick(ZYDIS_MNEMONIC_CVTPS2DQ, ZYDIS_MNEMONIC_CVTPD2DQ),
             {spare_, slot(0)});
  const int bytes = access().bytes;
  if (bytes == 2) return code_.emit(ZYDIS_MNEMONIC_PEXTRW, {packed(2), spare_, operand::number(0)});
  if (bytes == 8) code_.emit(ZYDIS_MNEMONIC_PMOVSXDQ, {spare_, spare_});
  code_.emit(bytes == 8 ? ZYDIS_MNEMONIC_MOVQ : ZYDIS_MNEMONIC_MOVD, {packed(bytes), spare_});
}

bool SseForX87::write_arithmetic(std::string_view name) {
  name.remove_prefix(takes_integer(name) ? 2 : 1);
  const std::string_view stem = name.substr(0, 3);
  const ZydisMnemonic mnemonic = stem == "add"   ? pick(ZYDIS_MNEMONIC_ADDSS, ZYDIS_MNEMONIC_ADDSD)
                                 : stem == "sub" ? pick(ZYDIS_MNEMONIC_SUBSS, ZYDIS_MNEMONIC_SUBSD)
                                 : stem == "mul" ? pick(ZYDIS_MNEMONIC_MULSS, ZYDIS_MNEMONIC_MULSD)
                                 : stem == "div" ? pick(ZYDIS_MNEMONIC_DIVSS, ZYDIS_MNEMONIC_DIVSD)
                                                 : ZYDIS_MNEMONIC_INVALID;
  if (mnemonic == ZYDIS_MNEMONIC_INVALID) return false;
  const Operation& operation = *step_->operation;
  ZydisEncoderOperand& target = operation.memory ? slot(0) : named_slot(0);
  const ZydisEncoderOperand other = source(spare_);
  if (!name.substr(3).starts_with('r')) {
    code_.emit(mnemonic, {target, other});
    return true;
  }
  // Reversed: the result replaces the other operand, or a copy of it if that lives on.
  ZydisEncoderOperand& result = name.ends_with('p') ? slot(0) : spare_;
  copy(result, other);
  code_.emit(mnemonic, {result, target});
  std::swap(result, target);
  return true;
}

bool SseForX87::write_other(std::string_view name) {
  const ZydisMnemonic compare = pick(ZYDIS_MNEMONIC_COMISS, ZYDIS_MNEMONIC_COMISD);
  if (name == "fsqrt") {
    code_.emit(pick(ZYDIS_MNEMONIC_SQRTSS, ZYDIS_MNEMONIC_SQRTSD), {slot(0), slot(0)});
  } else if (name == "fabs" || name == "fchs") {
    const std::uint64_t sign = std::uint64_t{1} << (8 * bytes_ - 1);
    const std::array<std::uint64_t, 2> mask = {name == "fabs" ? ~sign : sign};
    code_.emit(name == "fabs" ? ZYDIS_MNEMONIC_ANDPS : ZYDIS_MNEMONIC_XORPS,
               {slot(0), operand::at(rewriter_.constant_of(mask), 16)});
  } else if (name == "frndint") {
    const int rounding = rewriter_.tracer().state().legacy.cwd >> 10 & 3;
    code_.emit(pick(ZYDIS_MNEMONIC_ROUNDSS, ZYDIS_MNEMONIC_ROUNDSD), {slot(0), slot(0), operand::number(rounding)});
  } else if (name.starts_with("fcmov")) {
    // SSE would select with a minimum, a maximum or a blend, each of which waits for both values.
    code_.emit(pick(ZYDIS_MNEMONIC_MAXSS, ZYDIS_MNEMONIC_MAXSD), {slot(0), source(spare_)});
  } else if (name == "ftst") {
    code_.emit(compare, {slot(0), number(0)});
  } else if (name.find("com") != std::string_view::npos) {
    code_.emit(compare, {slot(0), source(spare_)});
  } else if (name == "fnstsw" && !step_->operation->memory) {
    code_.emit(ZYDIS_MNEMONIC_MOV, {operand::named(ZYDIS_REGISTER_AX),
                                    operand::number(static_cast<std::int16_t>(rewriter_.tracer().state().legacy.swd))});
  } else {
    return false;
  }
  return true;
}

}  // namespace sonde::x86
