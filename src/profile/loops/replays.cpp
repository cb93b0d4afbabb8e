#include "profile/loops/replays.h"

#include <malloc.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "os/clock.h"
#include "os/system_call_filter.h"
#include "os/topology.h"
#include "os/worker.h"

namespace sonde::profile {
namespace {

using LoopId = HotLoops::LoopId;

constexpr std::size_t kMostWindowsOfLoop = 10;
constexpr std::size_t kFewestLoopSteps = 400;
constexpr double kReplayTimeoutSeconds = 5;

// The study is missing in the message that announces a loop.
struct StudyMessage {
  LoopId loop = 0;
  std::optional<x86::LoopStudy> study;
};

void fields(Fields& list, StudyMessage& message) {
  list.required("loop", message.loop);
  list.required("study", message.study);
}

struct StepOwner {
  LoopId loop = kNone;
  bool is_header = false;
};

// Code outside any loop belongs to the loop that called it, as its samples do.
std::vector<StepOwner> owners_of_steps(const x86::Trace& trace, const RecordedWindow& window, const HotLoops& loops) {
  std::unordered_map<std::uint64_t, StepOwner> known;
  std::vector<LoopId> callers = {kNone};
  std::vector<StepOwner> owners;
  owners.reserve(trace.steps.size());
  for (const x86::Step& step : trace.steps) {
    const auto [entry, is_new] = known.try_emplace(step.address);
    if (const std::optional<CodePlace> place = is_new ? place_in_files(window, loops, step.address) : std::nullopt) {
      const LoopId loop = loops.loop_at(place->module, place->offset);
      entry->second = {loop, loop != kNone && loops.all()[loop].header == place->offset};
    }
    owners.push_back(entry->second.loop != kNone ? entry->second : StepOwner{callers.back()});
    if (step.operation->role == x86::Role::kCall) callers.push_back(owners.back().loop);
    if (step.operation->role == x86::Role::kReturn && callers.size() > 1) callers.pop_back();
  }
  return owners;
}

void study_window(const RecordedWindow& window, const HotLoops& loops, const std::set<LoopId>& wanted,
                  std::size_t l1_bytes, const x86::CoreGauge& gauge, os::Channel& channel) {
  const x86::Snapshot snapshot = x86::Snapshot::from_bytes(window.snapshot);
  x86::Trace trace;
  trace.steps.reserve(snapshot.length);
  x86::Tracer(snapshot).run(snapshot.length, &trace);
  const std::vector<StepOwner> owners = owners_of_steps(trace, window, loops);
  for (const LoopId loop : wanted) {
    std::vector<x86::Membership> members(owners.size());
    std::ranges::transform(owners, members.begin(), [loop](const StepOwner& owner) {
      using enum x86::Membership;
      return owner.loop != loop ? kOutside : owner.is_header ? kStartsIteration : kInside;
    });
    if (members.size() - std::ranges::count(members, x86::Membership::kOutside) < kFewestLoopSteps) continue;
    channel.post(StudyMessage{loop});
    x86::study_loop(snapshot, trace, members, l1_bytes, gauge,
                    [&](const x86::LoopStudy& study) { channel.post(StudyMessage{loop, study}); });
  }
}

// The latest four of each place first, which are furthest from the start of the program; then every other one.
std::vector<const RecordedWindow*> in_turns(std::span<const RecordedWindow> windows) {
  std::map<std::uint32_t, std::uint32_t> later;
  std::vector<std::tuple<int, std::uint32_t, const RecordedWindow*>> turns;
  turns.reserve(windows.size());
  for (auto& window : std::views::reverse(windows)) {
    const std::uint32_t age = later[window.place]++;
    turns.emplace_back(age < 4 ? 0 : 1 + age % 2, age, &window);
  }
  std::ranges::sort(turns);
  std::vector<const RecordedWindow*> ordered(turns.size());
  std::ranges::transform(turns, ordered.begin(), [](const auto& turn) { return std::get<2>(turn); });
  return ordered;
}

}  // namespace

std::optional<CodePlace> place_in_files(const RecordedWindow& window, const HotLoops& loops, std::uint64_t address) {
  for (const Mapping& mapping : window.code) {
    if (address < mapping.start || address >= mapping.end) continue;
    if (const std::optional<ModuleId> module = loops.module_at(mapping.name)) {
      return CodePlace{*module, address - mapping.start + mapping.file_offset};
    }
  }
  return std::nullopt;
}

std::map<LoopId, LoopStudies> replay_windows(std::span<const RecordedWindow> windows, const HotLoops& loops,
                                             const std::set<LoopId>& wanted, double seconds, const Progress& progress) {
  const os::Cache* l1 = os::host_topology().kinds.front().data_cache(1);
  const x86::CoreGauge gauge;
  const double start = os::now();
  std::map<LoopId, LoopStudies> studies;
  std::set<LoopId> open = wanted;
  const std::vector<const RecordedWindow*> turns = in_turns(windows);
  for (std::size_t turn = 0; turn < turns.size() && !open.empty() && os::now() < start + seconds; ++turn) {
    progress(static_cast<double>(turn) / static_cast<double>(turns.size()), "replaying loops");
    os::Worker worker([&](os::Channel& channel) {
      mallopt(M_TRIM_THRESHOLD, 256 << 20);
      mallopt(M_MMAP_THRESHOLD, 32 << 20);
      os::forbid_system_calls_from_new_code();
      study_window(*turns[turn], loops, open, l1 != nullptr ? l1->bytes : 0, gauge, channel);
    });
    LoopId current = kNone;
    os::Reply reply = worker.receive(kReplayTimeoutSeconds);
    std::map<LoopId, x86::LoopStudy> found;
    for (; reply.ok(); reply = worker.receive(kReplayTimeoutSeconds)) {
      auto message = reply.as<StudyMessage>();
      current = message.loop;
      if (message.study) found[current] = std::move(*message.study);
    }
    if (reply.status != os::Reply::Status::kFinished && current != kNone) studies[current].crash = reply.reason;
    for (auto& [loop, study] : found) {
      studies[loop].windows.push_back({turns[turn], std::move(study)});
      if (studies[loop].windows.size() >= kMostWindowsOfLoop) open.erase(loop);
    }
  }
  return studies;
}

}  // namespace sonde::profile
