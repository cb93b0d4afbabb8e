#include "x86/replay/loop_overhead.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <string_view>

namespace sonde::x86 {
namespace {

constexpr std::size_t kUnrolledCopies = 4;
constexpr std::size_t kFewestHoistedUses = 8;

bool has_register(const std::vector<RegisterUse>& uses, RegisterId first, RegisterId end) {
  return std::ranges::any_of(
      uses, [&](const RegisterUse& use) { return !use.for_address && use.id >= first && use.id < end; });
}

bool is_counter(const Operation& operation, const std::set<RegisterId>& changing) {
  const std::string_view name = operation.name();
  if (operation.memory || (name != "add" && name != "sub" && name != "inc" && name != "dec")) return false;
  const RegisterUse& counter = operation.writes[0];
  return counter.bytes >= 4 && counter.id != kStackPointer &&
         (operation.reads.size() == 1 || !changing.contains(operation.reads[1].id));
}

bool only_compares(const Operation& operation) {
  return !operation.memory && (operation.name() == "cmp" || operation.name() == "test");
}

bool is_vector_move(const Operation& operation) {
  std::string_view name = operation.name();
  name.remove_prefix(operation.is_legacy ? 0 : 1);
  return std::ranges::count(std::array{"movss", "movsd", "movaps", "movapd", "movups", "movupd"}, name) > 0;
}

// Spills stay, since they mean that there is no register to spare.
bool can_use_a_register(const Operation& operation) {
  return operation.role == Role::kPlain && !operation.is_x87() && operation.memory->base != kStackPointer &&
         operation.request.allowed_encodings != ZYDIS_ENCODABLE_ENCODING_EVEX &&
         (is_vector_move(operation) || operation.traits.flops > 0);
}

}  // namespace

std::vector<Overhead> overhead_in(const Trace& trace) {
  // An outer loop may set a stride now and then.
  std::map<RegisterId, std::size_t> writes;
  std::map<std::uint64_t, std::size_t> runs;
  std::size_t most_runs = 0;
  for (const Step& step : trace.steps) {
    for (const RegisterUse& use : step.operation->writes) ++writes[use.id];
    most_runs = std::max(most_runs, ++runs[step.address]);
  }
  std::set<RegisterId> changing;
  for (const auto& [id, count] : writes) {
    if (count * kUnrolledCopies > most_runs) changing.insert(id);
  }

  std::vector<Overhead> overhead(trace.steps.size());
  bool flags_are_read = true;
  for (std::size_t at = trace.steps.size(); at-- > 0;) {
    const Step& step = trace.steps[at];
    const Operation& operation = *step.operation;
    const bool repeats = operation.role == Role::kBranch && step.taken && operation.distance.value_or(0) < 0;
    if (repeats ? --runs[step.address] % kUnrolledCopies != 0 : !flags_are_read && only_compares(operation)) {
      overhead[at] = Overhead::kTest;
    } else if (!flags_are_read && is_counter(operation, changing)) {
      overhead[at] = Overhead::kCounter;
    } else {
      // `inc` and `dec` leave the carry, which no branch of theirs reads.
      if (operation.written_flags != 0 && !operation.keeps_some_flags) flags_are_read = false;
      flags_are_read = flags_are_read || has_register(operation.reads, kFlagsRegister, kNoRegister);
    }
  }
  return overhead;
}

std::map<std::uint64_t, HoistedVariable> variables_to_hoist(const Trace& trace) {
  std::map<std::uint64_t, std::vector<Access>> uses;
  for (const Step& step : trace.steps) {
    const Operation& operation = *step.operation;
    const bool makes_integers =
        has_register(operation.writes, 0, kFirstVector) || has_register(operation.writes, kFlagsRegister, kNoRegister);
    if (makes_integers && has_register(operation.reads, kFirstVector, kFirstX87)) return {};
    if (step.accesses == 1 && operation.memory && can_use_a_register(operation)) {
      uses[step.address].push_back(trace.accesses_of(step).front());
    }
  }
  std::vector<RegisterId> unused = unused_vectors(trace);
  std::map<std::uint64_t, RegisterId> homes;
  std::map<std::uint64_t, HoistedVariable> hoisted;
  for (const auto& [instruction, accesses] : uses) {
    const auto stays = [](const Access& one, const Access& next) { return one.address == next.address ? 1 : 0; };
    const std::size_t repeats =
        std::inner_product(accesses.begin() + 1, accesses.end(), accesses.begin(), std::size_t{1}, std::plus(), stays);
    // An outer loop moves it between visits.
    if (repeats < kFewestHoistedUses || repeats * 10 < accesses.size() * 9) continue;
    if (!homes.contains(accesses[0].address)) {
      if (unused.empty()) continue;
      homes[accesses[0].address] = unused.back();
      unused.pop_back();
    }
    hoisted[instruction] = {homes[accesses[0].address], accesses[0]};
  }
  return hoisted;
}

std::vector<RegisterId> unused_vectors(const Trace& trace) {
  std::set<RegisterId> unused;
  for (RegisterId id = kFirstVector; id < kFirstVector + 16; ++id) unused.insert(id);
  for (const Step& step : trace.steps) {
    for (const auto* list : {&step.operation->reads, &step.operation->writes}) {
      for (const RegisterUse& use : *list) unused.erase(use.id);
    }
  }
  return {unused.begin(), unused.end()};
}

}  // namespace sonde::x86
