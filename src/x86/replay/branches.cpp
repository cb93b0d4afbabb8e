#include "x86/replay/branches.h"

#include <asmjit/x86.h>
#include <x86intrin.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/stats.h"

namespace sonde::x86 {
namespace {

constexpr std::size_t kLearntEvents = 128;

// A branch, or the target of an indirect one, under one chain of calls.
using BranchSite = std::pair<std::uint64_t, std::uint64_t>;

struct BranchEvent {
  BranchSite site;
  bool is_conditional = false;
  bool taken = false;
};

bool is_indirect(const Operation& operation) {
  return (operation.role == Role::kJump || operation.role == Role::kCall) && !operation.distance;
}

// Where each branch went, and what a predictor with a short history would miss: that only names the worst.
struct BranchRecord {
  std::set<std::uint64_t> targets;
  std::size_t runs = 0;
  std::size_t taken = 0;
  std::size_t misses = 0;
};

std::map<std::uint64_t, BranchRecord> branch_records(const Trace& trace, std::span<const Membership> members) {
  std::map<std::uint64_t, BranchRecord> records;
  std::unordered_map<std::uint64_t, std::uint64_t> guesses;
  std::uint64_t history = 0;
  for (std::size_t at = 0; at + 1 < members.size(); ++at) {
    const Step& step = trace.steps[at];
    if (members[at] == Membership::kOutside || (step.operation->role != Role::kBranch && !is_indirect(*step.operation)))
      continue;
    const std::uint64_t target = trace.steps[at + 1].address;
    BranchRecord& record = records[step.address];
    record.targets.insert(target);
    ++record.runs;
    record.taken += step.taken ? 1 : 0;
    record.misses += std::exchange(guesses[step.address << 10 | history % 1024], target) != target ? 1 : 0;
    history = history << 1 | (step.taken ? 1 : 0);
  }
  return records;
}

// Without the branches that always go one way.
std::vector<BranchEvent> branch_events(const Trace& trace, std::span<const Membership> members,
                                       const std::map<std::uint64_t, BranchRecord>& records) {
  std::vector<BranchEvent> events;
  std::vector<std::uint64_t> callers;
  for (std::size_t at = 0; at + 1 < members.size(); ++at) {
    const Step& step = trace.steps[at];
    const Role role = step.operation->role;
    const std::uint64_t caller = callers.empty() ? 0 : callers.back();
    const bool counts = members[at] != Membership::kOutside && (role == Role::kBranch || is_indirect(*step.operation));
    if (counts && records.at(step.address).targets.size() > 1) {
      events.push_back({{caller, step.address}, role == Role::kBranch, role == Role::kBranch && step.taken});
      if (role != Role::kBranch) events.push_back({{caller + 1, trace.steps[at + 1].address}});
    }
    if (role == Role::kCall) callers.push_back(members[at] == Membership::kOutside ? 0 : step.address);
    if (role == Role::kReturn && !callers.empty()) callers.pop_back();
  }
  return events;
}

// Code with a branch for each site, and the stream of numbers that steers it.
class BranchCourse {
 public:
  explicit BranchCourse(const std::vector<BranchEvent>& events) {
    for (std::size_t at = 0; at < events.size(); ++at) {
      Node& node = nodes_[events[at].site];
      node.is_conditional = events[at].is_conditional;
      if (at + 1 < events.size()) node.next[events[at].taken ? 1 : 0].insert(events[at + 1].site);
    }
    holder_.init(runtime_.environment());
    write_code();
    for (std::size_t at = 0; at + 1 < events.size(); ++at) {
      const Node& node = nodes_.at(events[at].site);
      starts_.push_back({stream_.size(), offset_of(events[at].site)});
      if (node.is_conditional) stream_.push_back(events[at].taken ? 1 : 0);
      if (node.next[events[at].taken ? 1 : 0].size() > 1) stream_.push_back(offset_of(events[at + 1].site));
    }
  }

  std::size_t size() const { return starts_.size() - 1; }

  // The predictor knows nothing of a copy at a new address.
  void use_fresh_copy() {
    if (runtime_.add(&copy_, &holder_) != asmjit::kErrorOk) throw Error("its branches cannot be replayed");
  }

  double ticks(std::size_t begin, std::size_t end) const {
    const auto entry = reinterpret_cast<void (*)(const std::uint32_t*, const std::uint32_t*, const char*)>(
        copy_ + starts_[begin].code);
    _mm_lfence();
    const std::uint64_t started = __rdtsc();
    _mm_lfence();
    entry(stream_.data() + starts_[begin].stream, stream_.data() + starts_[end].stream, copy_);
    _mm_lfence();
    return static_cast<double>(__rdtsc() - started);
  }

 private:
  struct Node {
    asmjit::Label label;
    bool is_conditional = false;
    std::array<std::set<BranchSite>, 2> next;  // by outcome
  };
  struct Start {
    std::size_t stream = 0;
    std::uint32_t code = 0;
  };

  std::uint32_t offset_of(const BranchSite& site) const {
    return static_cast<std::uint32_t>(holder_.labelOffset(nodes_.at(site).label));
  }

  void write_code() {
    using namespace asmjit::x86;
    asmjit::x86::Assembler a(&holder_);
    const asmjit::Label out = a.newLabel();
    for (auto& [site, node] : nodes_) node.label = a.newLabel();
    const auto take_number = [&] {
      a.mov(eax, dword_ptr(rdi));
      a.add(rdi, 4);
    };
    const auto leave_for = [&](const std::set<BranchSite>& next) {
      if (next.size() < 2) return void(a.jmp(next.empty() ? out : nodes_.at(*next.begin()).label));
      take_number();
      a.add(rax, rdx);
      a.jmp(rax);
    };
    for (auto entry = nodes_.begin(); entry != nodes_.end(); ++entry) {
      const Node& node = entry->second;
      const asmjit::Label taken = node.next[1].size() == 1 ? nodes_.at(*node.next[1].begin()).label : a.newLabel();
      const bool has_tail = node.is_conditional && node.next[1].size() != 1;
      a.align(asmjit::AlignMode::kCode, 32);
      a.bind(node.label);
      a.cmp(rdi, rsi);
      a.jae(out);
      if (node.is_conditional) {
        take_number();
        a.test(eax, eax);
        a.jnz(taken);
      }
      const bool falls_through = std::next(entry) != nodes_.end() && node.next[0] == std::set{std::next(entry)->first};
      if (has_tail || !falls_through) leave_for(node.next[0]);
      if (!has_tail) continue;
      a.bind(taken);
      leave_for(node.next[1]);
    }
    a.bind(out);
    a.ret();
  }

  asmjit::JitRuntime runtime_;
  asmjit::CodeHolder holder_;
  std::map<BranchSite, Node> nodes_;
  std::vector<std::uint32_t> stream_;
  std::vector<Start> starts_;  // of each event
  char* copy_ = nullptr;
};

double learnt_ticks(const BranchCourse& course, std::size_t begin, std::size_t end) {
  double least = course.ticks(begin, end);
  for (int run = 0; run < 24; ++run) least = std::min(least, course.ticks(begin, end));
  return least;
}

double missed_ticks_per_event(BranchCourse& course) {
  // The first half trains the predictor on whatever pattern there is.
  const std::size_t half = course.size() / 2;
  std::array<double, 3> unseen{};
  for (double& ticks : unseen) {
    course.use_fresh_copy();
    course.ticks(0, half);
    ticks = course.ticks(half, course.size());
  }
  const double overhead = learnt_ticks(course, half, half);
  const std::size_t piece = std::min(kLearntEvents, course.size() - half);
  std::vector<double> learnt;
  for (std::size_t begin = half; begin + piece <= course.size(); begin += std::max(piece, half / 12)) {
    learnt.push_back((learnt_ticks(course, begin, begin + piece) - overhead) / static_cast<double>(piece));
  }
  return std::max(0.0, (median(unseen) - overhead) / static_cast<double>(course.size() - half) - median(learnt));
}

}  // namespace

BranchCost cost_of_branches(const Trace& trace, std::span<const Membership> members) {
  const std::map<std::uint64_t, BranchRecord> records = branch_records(trace, members);
  BranchCost cost;
  std::size_t most_misses = 0;
  for (const auto& [address, record] : records) {
    cost.most_targets = std::max(cost.most_targets, record.targets.size());
    // At worst a branch misses about twice for each run of its rarer way.
    const std::size_t rarer =
        record.taken == record.runs ? record.runs : std::min(record.taken, record.runs - record.taken);
    const std::size_t misses = std::min(record.misses, 2 * rarer);
    // The one exit of a long loop costs one miss.
    const bool is_rare = rarer * 50 < record.runs;
    if (record.targets.size() > 1) cost.most_misses += static_cast<double>(is_rare ? rarer : 2 * rarer);
    if (record.targets.size() < 2 || misses <= most_misses) continue;
    most_misses = misses;
    cost.worst = address;
    cost.worst_taken = static_cast<double>(record.taken) / static_cast<double>(record.runs);
  }
  const std::vector<BranchEvent> events = branch_events(trace, members, records);
  if (events.size() < 32) return cost;
  BranchCourse course(events);
  cost.ticks = missed_ticks_per_event(course) * static_cast<double>(events.size());
  return cost;
}

}  // namespace sonde::x86
