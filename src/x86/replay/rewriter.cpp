#include "x86/replay/rewriter.h"

#include <bit>
#include <cstring>
#include <utility>

#include "core/error.h"

namespace sonde::x86 {
namespace {

constexpr std::size_t kUnrolledCodeBytes = 256 << 10;
constexpr std::size_t kPoolBytes = 512 << 10;

// Variables at fixed addresses are reached from the instruction pointer, so the code goes near those that are written.
std::uint64_t home_for_code(const Window& window, const Packing& packing) {
  for (const Step& step : window.trace.steps) {
    if (step.accesses == 0 || !step.operation->memory || step.operation->memory->has_registers()) continue;
    const Access& access = window.trace.accesses_of(step).front();
    if (packing.is_written(access) && !step.operation->memory->from_thread_pointer) return access.address;
  }
  return window.start.state.address;
}

}  // namespace

Rewriter::Rewriter(const Window& window)
    : packing_(window),
      region_(Region::near(home_for_code(window, packing_), kUnrolledCodeBytes + kPoolBytes, Region::Use::kCode)),
      code_(region_.start(), region_.start() + kUnrolledCodeBytes),
      tracer_(window.start),
      pool_(region_.start() + kUnrolledCodeBytes + kPageBytes / 2) {}

std::int64_t Rewriter::displacement(std::int64_t value) {
  const auto low_half = static_cast<std::int32_t>(value);
  if (low_half != value && tracer_.state().mode == CodeMode::k64) {
    throw Error("one of its addresses is out of a replay's reach");
  }
  return low_half;
}

ZydisEncoderOperand Rewriter::packed(const Operation& operation, const Access& access) {
  const MemoryOperand& memory = *operation.memory;
  const std::uint64_t place = packing_.place_of(access.address);
  if (!memory.has_registers()) {
    return code_.reaches(place) ? operand::at(place, memory.bytes) : private_copy(operation, access);
  }
  ZydisEncoderOperand rewritten = operation.request.operands[memory.position];
  const bool is_32_bit = tracer_.state().mode == CodeMode::k32;
  if (memory.from_thread_pointer && !is_32_bit) code_.raw("\x65");
  rewritten.mem.displacement = displacement(
      memory.displacement + static_cast<std::int64_t>(place - access.address) + lag_of(memory.base) +
      memory.scale * lag_of(memory.index) +
      static_cast<std::int64_t>(memory.from_thread_pointer && is_32_bit ? tracer_.state().thread_pointer : 0));
  return rewritten;
}

ZydisEncoderOperand Rewriter::stack_slot(const Access& access) {
  const std::uint64_t real_pointer = tracer_.state().general[kStackPointer] - lags_[kStackPointer];
  return operand::based(access.bytes == 8 ? ZYDIS_REGISTER_RSP : ZYDIS_REGISTER_ESP,
                        displacement(static_cast<std::int64_t>(packing_.place_of(access.address) - real_pointer)),
                        access.bytes);
}

ZydisEncoderOperand Rewriter::private_copy(const Operation& operation, const Access& access) {
  const std::uint64_t place = access.writes ? append_to_pool(contents(access)) : constant(contents(access));
  const std::uint64_t line = place - place % kLineBytes;
  if (access.writes && (written_pool_lines_.empty() || written_pool_lines_.back() != line)) {
    written_pool_lines_.push_back(line);
  }
  return operand::at(place, operation.memory->bytes);
}

std::string Rewriter::contents(const Access& access) {
  std::string bytes(access.bytes, '\0');
  tracer_.memory().read(access.address, bytes.data(), bytes.size());
  return bytes;
}

std::uint64_t Rewriter::constant(std::string_view bytes) {
  const auto [entry, is_new] = constants_.try_emplace(std::string(bytes));
  if (is_new) entry->second = append_to_pool(bytes);
  return entry->second;
}

std::uint64_t Rewriter::append_to_pool(std::string_view bytes) {
  pool_ += -pool_ % std::bit_ceil(bytes.size());
  CodeWriter(pool_, region_.end()).raw(bytes);
  return std::exchange(pool_, pool_ + bytes.size());
}

void Rewriter::settle(RegisterId id) {
  if (lag_of(id) == 0) return;
  const ZydisRegister name = register_named(id);
  code_.emit(ZYDIS_MNEMONIC_LEA, {operand::named(name), operand::based(name, std::exchange(lags_[id], 0), 8)});
}

std::vector<MemoryLine> Rewriter::written_lines() const {
  std::vector<MemoryLine> lines = packing_.written_lines();
  for (const std::uint64_t address : written_pool_lines_) {
    std::memcpy(lines.emplace_back(MemoryLine{address}).bytes.data(), pointer_to(address), kLineBytes);
  }
  return lines;
}

std::vector<Region> Rewriter::regions() const {
  std::vector<Region> regions = packing_.regions();
  regions.push_back(region_);
  return regions;
}

}  // namespace sonde::x86
