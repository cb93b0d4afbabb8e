#include "profile/loops/loop_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "model/loops/verdict.h"
#include "profile/loops/evidence.h"
#include "profile/loops/replays.h"

namespace sonde::profile {
namespace {

using LoopId = HotLoops::LoopId;

constexpr double kHotLoopShare = 0.02;
constexpr double kFewestLoopSamples = 5;
// Such an iteration is a program's main loop over flat code, which the table of functions shows better.
constexpr double kLongestIterationCycles = 100'000;
// A loop that jumps to this many places from one instruction, or indirectly from this many, is an interpreter.
constexpr std::uint32_t kInterpreterTargets = 10;
constexpr std::uint32_t kInterpreterSites = 5;

class LoopDescriber {
 public:
  LoopDescriber(const Profile& sampled, Naming& naming) : sampled_(sampled), naming_(naming) {}

  // Its lines are those in the source function that all its instructions share, inlined or not.
  document::Loop place(const TimedLoop& timed) {
    std::vector<CodePlace> places;
    for (const CountedInstruction* instruction : timed.instructions) {
      if (instruction->count * 20 >= timed.iterations) places.push_back({timed.module, instruction->step.address});
    }
    const SourceChains source = naming_.source_of(places);
    std::size_t depth = 0;
    const auto shares_frame = [&](const std::vector<std::uint32_t>& chain) {
      return chain.size() > depth + 1 &&
             source.frames[chain[depth]].line == source.frames[source.chains[0][depth]].line &&
             source.frames[chain[depth + 1]].function == source.frames[source.chains[0][depth + 1]].function;
    };
    while (std::ranges::all_of(source.chains, shares_frame)) ++depth;
    document::Loop loop{.function = naming_.function(naming_.function_at(timed.module, timed.header)).name,
                        .module = sampled_.modules[timed.module].name(),
                        .address = address_of({timed.module, timed.header})};
    for (const std::vector<std::uint32_t>& chain : source.chains) {
      const SourceFrame& frame = source.frames[chain[depth]];
      if (loop.file.empty()) loop.file = frame.file;
      if (frame.line == 0 || frame.file != loop.file) continue;
      loop.line = loop.line == 0 ? frame.line : std::min(loop.line, frame.line);
      loop.last_line = std::max(loop.last_line, frame.line);
    }
    return loop;
  }

  document::LoopInstruction instruction(const CodePlace& place, x86::CodeMode mode) {
    const auto [entry, is_new] = instructions_.try_emplace({place.module, place.offset});
    if (!is_new) return entry->second;
    const SourceChains source = naming_.source_of(std::array{place});
    const SourceFrame& frame = source.frames[source.chains[0].back()];
    const std::uint64_t address = address_of(place);
    entry->second = {address, x86::disassemble(sampled_.modules[place.module].read(place.offset, 15), address, mode),
                     frame.file, frame.line};
    return entry->second;
  }

 private:
  std::uint64_t address_of(const CodePlace& place) {
    const Extent extent = naming_.extent_at(place.module, place.offset);
    return extent.address + place.offset - extent.offset;
  }

  const Profile& sampled_;
  Naming& naming_;
  std::map<std::pair<ModuleId, std::uint64_t>, document::LoopInstruction> instructions_;
};

Withheld as_an_interpreter() {
  return {Cause::kUnsupported, "it is or calls an interpreter, which jumps to many places and has no one limit"};
}

bool interprets(const LoopStudies& studies) {
  return std::ranges::any_of(studies.windows, [](const StudiedWindow& studied) {
    const x86::LoopStudy& study = studied.study;
    return study.calls > 0 && (study.most_targets >= kInterpreterTargets || study.indirect_jumps >= kInterpreterSites);
  });
}

// Its own instructions are counted exactly. Those of its callees, which others call too, come from the windows.
void add_work(const TimedLoop& timed, const LoopStudies& studies, document::Loop& loop) {
  double instructions = 0;
  double flops = 0;
  double bytes = 0;
  double calls = 0;
  for (const CountedInstruction* instruction : timed.instructions) {
    const auto count = static_cast<double>(instruction->count);
    instructions += count;
    flops += count * instruction->traits.flops;
    bytes += count * (instruction->traits.bytes_loaded + instruction->traits.bytes_stored);
    calls += instruction->step.flow == x86::ControlStep::Flow::kCall ? count : 0;
  }
  if (calls > 0.002 * instructions || timed.callee_seconds > 0.05 * timed.seconds) {
    x86::LoopStudy sum;
    for (const auto& [window, study] : studies.windows) {
      sum.steps += study.steps;
      sum.iterations += study.iterations;
      sum.flops += study.flops;
      sum.bytes += study.bytes;
    }
    if (sum.iterations < 5 || interprets(studies)) return;
    const double scale = static_cast<double>(timed.iterations) / sum.iterations;
    instructions = std::round(scale * sum.steps);
    flops = std::round(scale * sum.flops);
    bytes = std::round(scale * sum.bytes);
  }
  loop.instructions = instructions;
  loop.flops = flops;
  loop.bytes = bytes;
}

// The error of a share of the samples, beside that of the clock.
Estimate cycles_an_iteration(const TimedLoop& timed, double share, const Estimate& hertz) {
  const double error = 2 * std::sqrt((1 - share) / timed.samples);
  const Estimate seconds{timed.seconds, timed.seconds / (1 + error), timed.seconds * (1 + error)};
  return seconds * hertz / static_cast<double>(timed.iterations);
}

// Counting slows a loop little, so even in a set time it does little less.
Finding cycles_finding(Estimate observed, const std::optional<Withheld>& doubt, bool about_as_much_work) {
  if (!doubt) return Finding::measured(observed, "cycles");
  if (!about_as_much_work) return Finding::withheld(*doubt);
  observed.low = std::max(observed.low - model::most_counting_cycles(observed.low), observed.low / 2);
  return Finding::measured(observed, "cycles").noting(doubt->reason);
}

double threads_of_loop(const TimedLoop& timed) {
  double squares = 0;
  for (const auto& [task, seconds] : timed.seconds_by_task) squares += seconds * seconds;
  return timed.seconds * timed.seconds / squares;
}

// Why what its windows show is no verdict, whatever their times.
std::optional<Withheld> fault_of_windows(const LoopStudies& studies) {
  if (interprets(studies)) return as_an_interpreter();
  const auto went_wrong = [](const StudiedWindow& studied) { return studied.study.wrong_registers; };
  if (2 * std::ranges::count_if(studies.windows, went_wrong) > std::ssize(studies.windows)) {
    return Withheld{Cause::kWrongResult, "its replay did not reproduce the registers"};
  }
  return std::nullopt;
}

Withheld why_not_replayed(const LoopStudies& studies, bool was_refused) {
  if (was_refused) return {Cause::kUnsupported, "recording a window needs ptrace, which this system denies"};
  if (!studies.crash.empty()) return {Cause::kCrashed, "its replay " + studies.crash};
  for (const StudiedWindow& studied : studies.windows) {
    if (!studied.study.failure.empty()) return {Cause::kUnsupported, studied.study.failure};
  }
  return {Cause::kUnsettled,
          "no window of it was recorded: it ran too briefly, or keeps using the system or string instructions"};
}

// Each function's time that is work. Spinning is not, and --within may have left the function out.
std::map<std::pair<std::string, std::string>, double> working_seconds(const document::Profile& timed) {
  std::map<std::pair<std::string, std::string>, double> seconds;
  for (const document::ProfileRow& row : timed.rows) {
    if (row.time) seconds[{row.module, row.function}] += row.time->seconds - 2 * row.time->spin_seconds;
  }
  return seconds;
}

}  // namespace

void LoopFinder::take_sampled(const Profile& sampled) {
  sampled_.frames = sampled.frames;
  sampled_.weights = sampled.weights;
  sampled_.wall_seconds = sampled.wall_seconds;
  for (const Module& module : sampled.modules) {
    sampled_.add(module.file() < 0 ? Module::nameless(module.name())
                                   : Module::from_file(module.path(), fmt::format("/proc/self/fd/{}", module.file())));
  }
}

void LoopFinder::take_counted(const Profile& counted) {
  hot_.emplace(sampled_, counted, naming_.emplace(sampled_, debug_folders_));
}

void LoopFinder::conclude(const document::Profile& timed, const Finding& clock, const std::optional<Withheld>& doubt,
                          bool about_as_much_work) {
  search_ = {static_cast<std::uint32_t>(recorder_.windows().size()), recorder_.held_seconds(), clock};
  if (!hot_ || !clock.estimate || !timed.sampling) {
    search_.reason = !timed.sampling ? "the command could not be sampled" : doubt ? doubt->reason : clock.reason;
    return;
  }
  double total = 0;
  for (const Weight& weight : sampled_.weights) {
    total += weight.state == document::State::kUser || weight.state == document::State::kKernel ? weight.seconds : 0;
  }
  for (const document::ProfileRow& row : timed.rows) total -= row.time ? row.time->spin_seconds : 0;
  const auto working = working_seconds(timed);
  LoopDescriber describer(sampled_, *naming_);
  std::map<LoopId, document::Loop> found;
  std::set<LoopId> wanted;
  for (LoopId id = 0; id < hot_->all().size(); ++id) {
    const TimedLoop& loop = hot_->all()[id];
    const double cycles = loop.seconds * clock.estimate->value / static_cast<double>(loop.iterations);
    if (loop.seconds < kHotLoopShare * total || loop.samples < kFewestLoopSamples) continue;
    if (cycles > kLongestIterationCycles && !loop.is_threaded_interpreter) continue;
    document::Loop described = describer.place(loop);
    const auto work = working.find({described.module, described.function});
    if (work == working.end() ? !timed.within.empty() : work->second < 0) continue;
    found[id] = std::move(described);
    if (!loop.is_threaded_interpreter) wanted.insert(id);
  }
  // Loops are found in the counted run, so one that did other work says nothing about the timed one.
  if (found.empty() && doubt && !about_as_much_work) search_.reason = doubt->reason;

  std::map<LoopId, LoopStudies> studies =
      replay_windows(recorder_.windows(), *hot_, wanted, 0.9 + 0.2 * sampled_.wall_seconds, progress_);
  const double quiet_crowding = least_crowding(studies);
  for (auto& [id, loop] : found) {
    const TimedLoop& timed_loop = hot_->all()[id];
    const LoopStudies& windows = studies[id];
    loop.seconds = timed_loop.seconds;
    loop.share = std::min(loop.seconds / total, 1.0);
    loop.threads = threads_of_loop(timed_loop);
    if (timed_loop.is_threaded_interpreter) {
      // Its handlers jump to each other, so it has no iterations to count.
      loop.cycles_per_iteration = Finding::withheld(as_an_interpreter());
      model::withhold_verdict(as_an_interpreter(), loop);
      loops_.push_back({std::move(loop), std::nullopt});
      continue;
    }
    loop.iterations = timed_loop.iterations;
    const Estimate observed = cycles_an_iteration(timed_loop, loop.share, *clock.estimate);
    loop.cycles_per_iteration = cycles_finding(observed, doubt, about_as_much_work);
    add_work(timed_loop, windows, loop);
    const double instructions = loop.instructions.value_or(0) / static_cast<double>(timed_loop.iterations);
    if (loop.instructions) loop.ipc = instructions / observed.value;

    const InstructionNamer name = [&](const RecordedWindow& window, std::uint64_t address) {
      const std::optional<CodePlace> place = place_in_files(window, *hot_, address);
      return place ? describer.instruction(*place, timed_loop.mode)
                   : document::LoopInstruction{address, "generated code"};
    };
    std::optional<Withheld> fault = fault_of_windows(windows);
    if (!fault && !loop.instructions && !windows.windows.empty()) {
      fault = {Cause::kUnsupported,
               "its iterations are long, and their time is spread over the functions that it calls"};
    }
    std::optional<model::LoopEvidence> evidence;
    if (!fault) evidence = evidence_from_replays({timed_loop, windows, studies, instructions, quiet_crowding, name});
    if (evidence) {
      evidence->observed = observed;
      evidence->threads = loop.threads;
      evidence->share = loop.share;
      evidence->doubt = doubt && !about_as_much_work ? doubt->reason : "";
      evidence->may_run_for_set_time = doubt && about_as_much_work;
      loop.replay = {static_cast<std::uint32_t>(windows.windows.size()), Finding::measured(evidence->core, "cycles"),
                     evidence->cut.cycles, evidence->branches.cycles};
    } else {
      model::withhold_verdict(fault ? *fault : why_not_replayed(windows, recorder_.was_refused()), loop);
    }
    loops_.push_back({std::move(loop), std::move(evidence)});
  }
}

}  // namespace sonde::profile
