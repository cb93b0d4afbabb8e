#include "x86/replay/unrolled.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "x86/replay/loop_overhead.h"
#include "x86/replay/rewriter.h"
#include "x86/replay/sse_for_x87.h"

namespace sonde::x86 {
namespace {

// A core leaves its decoders for its cache of decoded operations only at a taken jump, so one comes this often.
constexpr int kStepsToWelcomeJump = 16;
constexpr int kStepsToForceJump = 44;
constexpr std::int64_t kLongestDeferredMove = 1 << 17;
constexpr std::string_view kFiveByteNop{"\x0f\x1f\x44\x00\x00", 5};

ZydisMnemonic cached_store(const Operation& operation) {
  if (operation.mnemonic() == ZYDIS_MNEMONIC_MOVNTI) return ZYDIS_MNEMONIC_MOV;
  return operation.is_legacy ? ZYDIS_MNEMONIC_MOVUPS : ZYDIS_MNEMONIC_VMOVUPS;
}

class Unroller {  // NOLINT(clang-analyzer-optin.performance.Padding): there are only a few
 public:
  Unroller(const Window& window, const Variant& variant) : window_(window), variant_(variant), rewriter_(window) {
    if (variant.sse_for_x87) sse_.emplace(window, rewriter_);
    overhead_ = variant.unrolls ? overhead_in(window.trace) : std::vector<Overhead>(window.trace.steps.size());
    if (variant.hoists) hoisted_ = variables_to_hoist(window.trace);
  }

  Replay write(std::size_t split) {
    Replay replay(window_, code_.here());
    Course whole{window_.start.state};
    whole.start.address = code_.here();
    if (variant_.flushes_denormals) whole.start.legacy.mxcsr |= 0x8040;
    if (sse_) sse_->load_stack();
    for (const auto& [instruction, variable] : hoisted_) load_hoisted(variable);
    std::uint64_t split_address = 0;
    for (std::size_t at = 0; at < window_.trace.steps.size(); ++at) {
      if (at == split) {
        split_address = code_.here();
        code_.raw(kFiveByteNop);
      }
      if (overhead_[at] == Overhead::kNone) {
        write_step(window_.trace.steps[at]);
      } else {
        leave_out(window_.trace.steps[at], overhead_[at]);
      }
    }
    for (RegisterId id = 0; id < kFirstVector; ++id) rewriter_.settle(id);
    code_.jump(replay.exit());

    whole.restored = rewriter_.written_lines();
    Course part = whole;
    whole.prepared = {{split_address, std::string(kFiveByteNop)}};
    CodeWriter(split_address, UINT64_MAX).jump(replay.exit());
    part.prepared = {{split_address, std::string(static_cast<char*>(pointer_to(split_address)), kFiveByteNop.size())}};
    for (const Region& region : rewriter_.regions()) replay.keep(region);
    replay.set_courses(std::move(whole), std::move(part), window_.trace.steps.size() - split);
    return replay;
  }

 private:
  ThreadState& state() { return rewriter_.tracer().state(); }

  void write_step(const Step& step) {
    const Operation& operation = *step.operation;
    for (const auto* list : {&operation.reads, &operation.writes}) {
      for (const RegisterUse& use : *list) {
        if (!use.for_address) rewriter_.settle(use.id);
      }
    }
    if (operation.role == Role::kLeave) rewriter_.settle(kStackPointer);
    const bool reloads = executions_[step.address]++ % variant_.reload_period == 0;
    for (const RegisterUse& use : operation.reads) {
      if (reloads && variant_.reloaded.contains({step.address, use.id})) reload(use, operation);
    }
    const bool skips = variant_.skipped.contains(step.address) && !operation.is_locked();
    if (sse_ && operation.is_x87()) {
      sse_->write(step);
    } else if (hoisted_.contains(step.address)) {
      write_hoisted(operation, hoisted_.at(step.address).home);
    } else if (!skips) {
      write_operation(step);
    }
    rewriter_.tracer().run(1);
    if (skips) load_results(step);
    // Never between a comparison and its branch, which the core fuses.
    if (++since_jump_ >= (step.taken ? kStepsToWelcomeJump : kStepsToForceJump) && operation.written_flags == 0) {
      since_jump_ = 0;
      code_.jump((code_.here() + 5 + kLineBytes - 1) / kLineBytes * kLineBytes);
      code_.align(kLineBytes);
    }
  }

  void leave_out(const Step& step, Overhead overhead) {
    const RegisterId counter = overhead == Overhead::kCounter ? step.operation->writes[0].id : 0;
    const std::uint64_t before = state().general[counter];
    rewriter_.tracer().run(1);
    const auto moved = static_cast<std::int64_t>(state().general[counter] - before);
    // A 32-bit counter may wrap, and a displacement has to hold the moves of a whole window.
    if (std::abs(moved) < kLongestDeferredMove) return rewriter_.defer_move(counter, moved);
    rewriter_.settle(counter);
    set_register(counter, state().general[counter]);
  }

  void load_hoisted(const HoistedVariable& variable) {
    std::string bytes(std::max<std::size_t>(variable.place.bytes, 16), '\0');
    rewriter_.tracer().memory().read(variable.place.address, bytes.data(), variable.place.bytes);
    code_.load({variable.home, static_cast<std::uint8_t>(bytes.size())}, rewriter_.constant(bytes), true);
  }

  // Stores go, so each load sees the first value and no chain is left.
  void write_hoisted(const Operation& operation, RegisterId home) {
    if (operation.memory->writes) return;
    ZydisEncoderRequest request = operation.request;
    request.operands[operation.memory->position] = operand::named(register_named(home, operation.memory->bytes));
    if (operation.traits.flops == 0) {
      request.mnemonic = operation.is_legacy ? ZYDIS_MNEMONIC_MOVAPS : ZYDIS_MNEMONIC_VMOVAPS;
    }
    code_.emit(request);
  }

  void write_operation(const Step& step) {
    const Operation& operation = *step.operation;
    const std::span<const Access> accesses = window_.trace.accesses_of(step);
    switch (operation.role) {
      case Role::kNoEffect:
        return code_.emit(ZYDIS_MNEMONIC_NOP);
      case Role::kLoadAddress:
        return load_address(step);
      case Role::kBranch:
        // Turned so that it is not taken, and to the next instruction, so that no variant can go astray.
        return code_.raw(std::string{static_cast<char>(0x70 | (operation.condition ^ (step.taken ? 1 : 0))), '\0'});
      case Role::kJump:
        return;
      case Role::kCall:
        return store_number(step.address + operation.code.size(), accesses.back());
      case Role::kReturn:
        return rewriter_.defer_stack_move(
            accesses[0].bytes + (operation.request.operand_count > 0 ? operation.request.operands[0].imm.s : 0));
      case Role::kPush:
        return write_push(operation, accesses);
      case Role::kLeave:
        code_.emit(ZYDIS_MNEMONIC_MOV, {operand::named(ZYDIS_REGISTER_RSP), operand::named(ZYDIS_REGISTER_RBP)});
        return write_leave(accesses[0]);
      case Role::kPop:
        code_.emit(ZYDIS_MNEMONIC_MOV, {operation.request.operands[0], rewriter_.stack_slot(accesses[0])});
        return rewriter_.defer_stack_move(accesses[0].bytes);
      default:
        return write_plain(step, accesses);
    }
  }

  void write_plain(const Step& step, std::span<const Access> accesses) {
    const Operation& operation = *step.operation;
    if (accesses.empty() && state().mode == CodeMode::k64) return code_.raw(operation.code);
    ZydisEncoderRequest request = operation.request;
    if (variant_.skipped.contains(step.address)) request.prefixes = 0;
    if (operation.is_streaming_store()) {
      request.mnemonic = cached_store(operation);
      if (request.allowed_encodings == ZYDIS_ENCODABLE_ENCODING_EVEX && request.operand_count == 2) {
        request.operands[request.operand_count++] =
            std::exchange(request.operands[1], operand::named(ZYDIS_REGISTER_K0));
      }
    }
    if (!accesses.empty()) {
      const bool is_private = variant_.private_loads.contains(step.address) && operation.role == Role::kPlain;
      request.operands[operation.memory->position] =
          is_private ? rewriter_.private_copy(operation, accesses[0]) : rewriter_.packed(operation, accesses[0]);
    }
    code_.emit(request);
  }

  void load_address(const Step& step) {
    const std::uint64_t value = step.address + step.operation->code.size() + step.operation->memory->displacement;
    const RegisterUse& target = step.operation->writes[0];
    set_register(target.id, target.bytes == 8 ? value : value & UINT32_MAX);
  }

  void write_push(const Operation& operation, std::span<const Access> accesses) {
    const ZydisEncoderOperand& source = operation.request.operands[0];
    if (source.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      code_.emit(ZYDIS_MNEMONIC_MOV, {rewriter_.stack_slot(accesses[0]), source});
      return rewriter_.defer_stack_move(-accesses[0].bytes);
    }
    std::uint64_t value = source.imm.u;
    if (operation.memory) rewriter_.tracer().memory().read(accesses[0].address, &value, accesses[0].bytes);
    store_number(value, accesses.back());
  }

  // Pushes it.
  void store_number(std::uint64_t value, const Access& slot) {
    ZydisEncoderOperand place = rewriter_.stack_slot(slot);
    const bool fits = static_cast<std::int64_t>(value) == static_cast<std::int32_t>(value);
    if (!fits) place.mem.size = 4;
    for (int done = 0; done < slot.bytes; done += place.mem.size, place.mem.displacement += place.mem.size) {
      code_.emit(ZYDIS_MNEMONIC_MOV, {place, operand::number(static_cast<std::int32_t>(value >> 8 * done))});
    }
    rewriter_.defer_stack_move(-slot.bytes);
  }

  void write_leave(const Access& slot) {
    const std::uint64_t pointer = std::exchange(state().general[kStackPointer], slot.address);
    code_.emit(ZYDIS_MNEMONIC_MOV,
               {operand::named(slot.bytes == 8 ? ZYDIS_REGISTER_RBP : ZYDIS_REGISTER_EBP), rewriter_.stack_slot(slot)});
    state().general[kStackPointer] = pointer;
    rewriter_.defer_stack_move(slot.bytes);
  }

  void set_register(RegisterId id, std::uint64_t value) {
    code_.emit(ZYDIS_MNEMONIC_MOV,
               {operand::named(register_named(id)), operand::number(static_cast<std::int64_t>(value))});
  }

  // Gives the register the value that it has at this point of the trace.
  void reload(RegisterUse use, const Operation& user) {
    if (use.id == kStackPointer || use.id == kFlagsRegister) return;
    if (use.id < kFirstVector) {
      rewriter_.settle(use.id);
      return set_register(use.id, state().general[use.id]);
    }
    if (use.id < kFirstMask) {
      const auto* bytes = reinterpret_cast<const char*>(state().vectors[use.id - kFirstVector].data());
      return code_.load(use, rewriter_.constant({bytes, use.bytes}), user.is_legacy);
    }
    if (use.id < kFirstX87) return code_.load(use, rewriter_.constant_of(state().masks[use.id - kFirstMask]), false);
    const bool stack_is_full = state().legacy.ftw == 0xff;
    if (!user.is_x87() || stack_is_full || use.id + 1 == kFlagsRegister) return;
    code_.emit(ZYDIS_MNEMONIC_FLD, {operand::at(rewriter_.constant_of(state().x87_value(use.id - kFirstX87)), 8)});
    code_.emit(ZYDIS_MNEMONIC_FSTP, {operand::named(register_named(use.id + 1))});
  }

  void load_results(const Step& step) {
    const bool pops = step.next_x87_top != step.x87_top;
    if (pops) code_.emit(ZYDIS_MNEMONIC_FSTP, {operand::named(ZYDIS_REGISTER_ST0)});
    for (RegisterUse use : step.operation->writes) {
      if (pops && use.id > kFirstX87 && use.id < kFlagsRegister) --use.id;
      reload(use, *step.operation);
    }
  }

  const Window& window_;
  const Variant& variant_;
  Rewriter rewriter_;
  CodeWriter& code_ = rewriter_.code();
  std::optional<SseForX87> sse_;
  std::vector<Overhead> overhead_;
  std::map<std::uint64_t, HoistedVariable> hoisted_;
  std::unordered_map<std::uint64_t, std::size_t> executions_;
  int since_jump_ = kStepsToForceJump;
};

}  // namespace

Replay replay_unrolled(const Window& window, std::size_t split, const Variant& variant) {
  return Unroller(window, variant).write(split);
}

}  // namespace sonde::x86
