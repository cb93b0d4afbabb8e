#include "x86/replay/chains.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <unordered_map>
#include <utility>

namespace sonde::x86 {
namespace {

constexpr std::uint32_t kNoStep = UINT32_MAX;
constexpr double kLoadCycles = 5;
constexpr double kFloatingPointCycles = 4;
// A counter takes one cycle an iteration.
constexpr double kShortestChainCycles = 1.5;
constexpr double kLongInnerChainCycles = 24;

// A step's need of an earlier one: through a register, or else through memory.
struct Wait {
  std::uint32_t step = kNoStep;
  std::uint32_t earlier = kNoStep;
  RegisterUse use;

  bool through_memory() const { return use.id == kNoRegister; }
};

bool mentions(std::string_view name, std::string_view part) { return name.find(part) != std::string_view::npos; }

bool only_moves(const Operation& operation) {
  const std::string_view name = operation.name();
  return name.starts_with("mov") || name.starts_with("vmov") || name == "fld" || name.starts_with("fst") ||
         name == "push" || name == "pop";
}

double typical_latency(const Operation& operation) {
  if (only_moves(operation)) return 0.01;
  if (operation.is_divide() || operation.is_locked()) return 14;
  if (operation.traits.flops > 0 || operation.is_x87() || mentions(operation.name(), "cvt"))
    return kFloatingPointCycles;
  if (mentions(operation.name(), "min") || mentions(operation.name(), "max")) return 2;
  return mentions(operation.name(), "mul") || operation.name() == "crc32" ? 3 : 1;
}

bool scales(const Operation& operation) { return operation.is_divide() || mentions(operation.name(), "mul"); }

// Those of one family may be regrouped. Empty for an operation that may not, or not on that operand.
std::string_view associative_family(const Operation& operation, RegisterId carrier) {
  const std::string_view name = operation.name();
  if (mentions(name, "madd") || mentions(name, "msub")) {
    const ZydisEncoderRequest& request = operation.request;
    const int last = request.operand_count - 1;
    const ZydisEncoderOperand& addend = request.operands[mentions(name, "231")   ? 0
                                                         : mentions(name, "213") ? last
                                                                                 : last - 1];
    return (addend.type == ZYDIS_OPERAND_TYPE_REGISTER ? id_of(addend.reg.value) : kNoRegister) == carrier ? "add" : "";
  }
  if (mentions(name, "sub") || name == "lea" || name == "inc") return "add";
  for (const std::string_view family : {"add", "mul", "min", "max", "xor", "and", "or"}) {
    if (mentions(name, family)) return family;
  }
  return {};
}

// For an operation whose only operand that changes is `carrier`.
bool adds_a_constant(const Operation& operation, RegisterId carrier) {
  const std::string_view name = operation.name();
  const auto& address = operation.request.operands[1].mem;
  if (name == "lea") return address.scale <= 1 || id_of(address.index) != carrier;
  const bool adds_from_memory = operation.memory && !operation.memory->writes;
  return name == "inc" || name == "dec" || ((name == "add" || name == "sub") && !adds_from_memory);
}

class DependenceGraph {
 public:
  explicit DependenceGraph(const Trace& trace) : trace_(trace), waits_(trace.steps.size()) {
    writers_.fill(kNoStep);
    std::uint32_t iteration = 0;
    for (std::uint32_t at = 0; at < trace.steps.size(); ++at) {
      const Step& step = trace.steps[at];
      iterations_.push_back(iteration);
      latencies_.push_back(typical_latency(*step.operation));
      follow_registers(at);
      follow_memory(at);
      const bool goes_back =
          step.taken && step.operation->distance.value_or(0) < 0 && step.operation->role != Role::kCall;
      iteration += goes_back ? 1 : 0;
    }
  }

  Dependences analyse() {
    constexpr int kMostChains = 24;
    Dependences found{.stalled_loads = stalled_};
    for (int round = 0; round < kMostChains; ++round) {
      std::vector<Wait> path = longest_path(found.carried_cut, false);
      const auto crosses = [this](const Wait& wait) { return iterations_[wait.step] != iterations_[wait.earlier]; };
      path.erase(path.begin(), std::ranges::find_if(path, crosses));
      while (!path.empty() && !crosses(path.back())) path.pop_back();
      if (path.size() < 2) break;
      const double iterations = iterations_[path.back().step] - iterations_[path.front().step];
      const bool lasts = iterations * 2 >= iterations_.back() - 2.0;
      if (!lasts || ready_[path.back().earlier] - ready_[path.front().earlier] < kShortestChainCycles * iterations)
        break;
      path.pop_back();
      found.carried.push_back(describe(path));
      const std::size_t cuts = found.carried_cut.reloaded.size() + found.carried_cut.private_loads.size();
      for (const Wait& wait : path) {
        if (crosses(wait) && is_usual(wait, path)) cut(wait, found.carried_cut);
      }
      if (cuts == found.carried_cut.reloaded.size() + found.carried_cut.private_loads.size()) break;
    }
    cut_inner_chain(found);
    return found;
  }

  // Whether one of these instructions, from that step on, needs what one of them gave before it.
  bool carries_past(std::size_t step, const std::set<std::uint64_t>& instructions) const {
    std::vector<bool> derived(waits_.size());
    for (std::size_t at = 0; at < waits_.size(); ++at) {
      derived[at] = std::ranges::any_of(waits_[at], [&](const Wait& wait) -> bool { return derived[wait.earlier]; });
      if (!instructions.contains(trace_.steps[at].address)) continue;
      if (at >= step && derived[at]) return true;
      derived[at] = at < step;
    }
    return false;
  }

 private:
  RegisterId physical(RegisterId id, int top) const {
    return id >= kFirstX87 && id < kFlagsRegister ? kFirstX87 + (id - kFirstX87 + top) % 8 : id;
  }

  void follow_registers(std::uint32_t at) {
    const Step& step = trace_.steps[at];
    const Operation& operation = *step.operation;
    if (operation.mnemonic() == ZYDIS_MNEMONIC_FXCH) {
      return std::swap(writers_[physical(operation.writes[0].id, step.x87_top)],
                       writers_[physical(operation.writes[1].id, step.x87_top)]);
    }
    for (const RegisterUse& use : operation.reads) {
      const std::uint32_t writer = writers_[physical(use.id, step.x87_top)];
      if (writer != kNoStep) waits_[at].push_back({at, writer, use});
    }
    const bool pushes = step.next_x87_top == (step.x87_top + 7) % 8;
    for (const RegisterUse& use : operation.writes)
      writers_[physical(use.id, pushes ? step.next_x87_top : step.x87_top)] = at;
  }

  void follow_memory(std::uint32_t at) {
    constexpr std::uint32_t kStoreBufferSteps = 40;
    const Step& step = trace_.steps[at];
    if (step.operation->role == Role::kCall || step.operation->role == Role::kReturn) return;
    for (const Access& access : trace_.accesses_of(step)) {
      std::set<std::uint32_t> sources;
      for (std::uint64_t byte = access.address; byte < access.address + access.bytes; ++byte) {
        const auto store = stores_.find(byte);
        if (access.reads) sources.insert(store == stores_.end() ? 0 : store->second + 1);
        if (access.writes) stores_[byte] = at;
      }
      if (sources.empty() || *sources.rbegin() == 0) continue;
      const std::uint32_t latest = *sources.rbegin() - 1;
      waits_[at].push_back({at, latest});
      if (sources.size() > 1 && at - latest < kStoreBufferSteps) stalled_.insert(step.address);
    }
  }

  bool is_cut(const Wait& wait, const Variant& variant) const {
    const std::uint64_t address = trace_.steps[wait.step].address;
    const bool is_private = variant.private_loads.contains(address);
    return wait.through_memory() ? is_private : variant.reloaded.contains({address, wait.use.id});
  }

  void cut(const Wait& wait, Variant& variant) const {
    const std::uint64_t address = trace_.steps[wait.step].address;
    if (wait.through_memory()) {
      variant.private_loads.insert(address);
    } else if (wait.use.id != kFlagsRegister) {
      variant.reloaded.insert({address, wait.use.id});
    }
  }

  // In the order of the trace.
  std::vector<Wait> longest_path(const Variant& variant, bool within_iterations) {
    ready_.assign(waits_.size(), 0);
    std::vector<Wait> critical(waits_.size());
    for (std::uint32_t at = 0; at < waits_.size(); ++at) {
      const bool loads = trace_.steps[at].operation->traits.bytes_loaded > 0;
      for (const Wait& wait : waits_[at]) {
        if (is_cut(wait, variant) || (within_iterations && iterations_[wait.earlier] != iterations_[at])) continue;
        const double start =
            ready_[wait.earlier] + (wait.through_memory() || (wait.use.for_address && loads) ? kLoadCycles : 0);
        if (start <= ready_[at]) continue;
        ready_[at] = start;
        critical[at] = wait;
      }
      ready_[at] += latencies_[at];
    }
    std::vector<Wait> path;
    for (auto at = static_cast<std::uint32_t>(std::ranges::max_element(ready_) - ready_.begin());
         critical[at].earlier != kNoStep; at = critical[at].earlier) {
      path.push_back(critical[at]);
    }
    std::ranges::reverse(path);
    return path;
  }

  // Not one of the few steps by which a path enters or leaves the cycle.
  bool is_usual(const Wait& wait, const std::vector<Wait>& path) const {
    const auto key_of = [this](const Wait& one) { return std::pair(trace_.steps[one.step].address, one.use.id); };
    int repeats = 0;
    return iterations_.back() < 6 ||
           std::ranges::any_of(path, [&](const Wait& other) { return key_of(other) == key_of(wait) && ++repeats > 2; });
  }

  DependencyChain describe(const std::vector<Wait>& path, bool is_cycle = true) const {
    DependencyChain chain;
    std::set<std::uint64_t> members;
    std::set<std::string_view> families;
    bool only_counts = true;
    double latency = 0;
    std::array<bool, 2> adds_and_scales{};
    // What an outer loop has set is a constant to this one.
    const auto is_value = [this](const Wait& wait) {
      return !wait.use.for_address && iterations_[wait.step] - iterations_[wait.earlier] <= 1;
    };
    for (const Wait& wait : path) {
      const Step& step = trace_.steps[wait.step];
      if (members.contains(step.address) || (is_cycle && !is_usual(wait, path))) continue;
      members.insert(step.address);
      chain.through_memory = chain.through_memory || wait.through_memory();
      if (!only_moves(*step.operation) || step.accesses > 0) chain.instructions.push_back(step.address);
      latency += latencies_[wait.step] + (wait.through_memory() ? kLoadCycles : 0);
      if (step.operation->traits.flops > 0) adds_and_scales[scales(*step.operation) ? 1 : 0] = true;
      if (wait.use.for_address) families.insert("");
      if (!only_moves(*step.operation)) families.insert(associative_family(*step.operation, wait.use.id));
      only_counts = only_counts && !wait.use.for_address &&
                    (only_moves(*step.operation) || (adds_a_constant(*step.operation, wait.use.id) &&
                                                     std::ranges::count_if(waits_[wait.step], is_value) <= 1));
    }
    // At best the carried value is scaled once and added last.
    const double lasting = kFloatingPointCycles * static_cast<double>(std::ranges::count(adds_and_scales, true));
    chain.lasting_share = lasting / std::max({latency, lasting, 1.0});
    // A counter on the stack, or a register that a callee saves, carries no result.
    chain.is_reduction = (only_counts && !walks_memory(members)) ||
                         (families.size() == 1 && !families.contains("") && !is_used_outside(members));
    return chain;
  }

  bool walks_memory(const std::set<std::uint64_t>& members) const {
    std::set<std::uint64_t> places;
    for (const Step& step : trace_.steps) {
      if (step.accesses > 0 && members.contains(step.address)) places.insert(trace_.accesses_of(step).back().address);
    }
    return places.size() > members.size();
  }

  // In most iterations, by other than a store to one fixed place.
  bool is_used_outside(const std::set<std::uint64_t>& members) const {
    std::size_t uses = 0;
    std::map<std::uint64_t, std::uint64_t> last_places;
    for (std::uint32_t at = 0; at < waits_.size(); ++at) {
      const Step& step = trace_.steps[at];
      const auto is_from_chain = [&](const Wait& wait) { return members.contains(trace_.steps[wait.earlier].address); };
      if (std::ranges::none_of(waits_[at], is_from_chain)) continue;
      if (step.operation->traits.bytes_stored > 0 && step.accesses > 0) {
        const std::uint64_t place = trace_.accesses_of(step).back().address;
        uses += std::exchange(last_places[step.address], place) != place ? 1 : 0;
      } else if (!members.contains(step.address)) {
        ++uses;
      }
    }
    return uses > 2 && uses * 2 > iterations_.back();
  }

  void cut_inner_chain(Dependences& found) {
    constexpr double kCyclesBetweenCuts = 12;
    found.inner_cut = found.carried_cut;
    for (int round = 0; round < 4; ++round) {
      const std::vector<Wait> path = longest_path(found.inner_cut, true);
      if (path.empty() || ready_[path.back().step] < kLongInnerChainCycles) return;
      if (round == 0) found.inner = describe(path, false);
      double last_cut = 0;
      for (const Wait& wait : path) {
        if (ready_[wait.earlier] - last_cut < kCyclesBetweenCuts || wait.use.id == kFlagsRegister) continue;
        cut(wait, found.inner_cut);
        last_cut = ready_[wait.earlier];
      }
    }
  }

  const Trace& trace_;
  std::vector<std::vector<Wait>> waits_;   // by step
  std::vector<std::uint32_t> iterations_;  // of any loop, that came before each step
  std::vector<double> latencies_;
  std::vector<double> ready_;  // when each step's result is, on the latest path's terms
  std::array<std::uint32_t, kNoRegister> writers_{};
  std::unordered_map<std::uint64_t, std::uint32_t> stores_;  // the latest to each byte
  std::set<std::uint64_t> stalled_;
};

// Two successive visits to the loop, with the second starting at `split`. The trace may cut them short.
std::optional<Stretch> two_visits(std::span<const Membership> members) {
  std::vector<std::pair<std::size_t, std::size_t>> visits;
  for (std::size_t at = 0; at < members.size(); ++at) {
    if (members[at] == Membership::kOutside) continue;
    if (visits.empty() || visits.back().second != at) {
      if (visits.size() == 3) break;
      visits.emplace_back(at, at);
    }
    ++visits.back().second;
  }
  if (visits.size() < 2) return std::nullopt;
  return Stretch{visits[visits.size() - 2].first, visits.back().first, visits.back().second};
}

// Whether an access that skips from row to row goes on one element to the side in the second visit.
bool moves_to_next_column(const Trace& trace, std::span<const Membership> members, const Stretch& visits) {
  struct Walk {
    std::uint64_t last = 0;
    std::int64_t stride = 0;
  };
  std::map<std::uint64_t, Walk> walks;
  for (std::size_t at = visits.begin; at < visits.end; ++at) {
    const Step& step = trace.steps[at];
    if (members[at] == Membership::kOutside || step.accesses == 0) continue;
    const Access& access = trace.accesses_of(step).front();
    Walk& walk = walks.try_emplace(step.address, Walk{access.address}).first->second;
    const std::int64_t distance =
        std::abs(static_cast<std::int64_t>(access.address - std::exchange(walk.last, access.address)));
    const std::int64_t stride = std::exchange(walk.stride, at < visits.split ? distance : 0);
    if (at < visits.split || stride <= 2 * access.bytes) continue;
    // The visits need not cover the same rows. An unrolled loop's stride is that of several.
    for (std::int64_t rows = 1; rows <= 8 && stride / rows > 2 * access.bytes; ++rows) {
      const std::int64_t row = stride / rows;
      if (stride % rows == 0 && std::min(distance % row, row - distance % row) == access.bytes) return true;
    }
  }
  return false;
}

}  // namespace

bool restarts_in_next_column(const Snapshot& snapshot, const Trace& trace, std::span<const Membership> members,
                             const std::set<std::uint64_t>& recurrence) {
  const std::optional<Stretch> visits = two_visits(members);
  if (!visits || !moves_to_next_column(trace, members, *visits)) return false;
  const Window window = window_of(snapshot, visits->begin, visits->end);
  return !DependenceGraph(window.trace).carries_past(visits->split - visits->begin, recurrence);
}

Dependences dependences_in(const Trace& trace) { return DependenceGraph(trace).analyse(); }

}  // namespace sonde::x86
