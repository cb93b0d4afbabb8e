#include "profile/sample/recorder.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "profile/gpu/tracer.h"

namespace sonde::profile {
namespace {

// An idle thread is polled more rarely, but is then known not to have run.
constexpr double kLongestPollSeconds = 0.02;
// The kernel cuts the names of threads to this.
constexpr std::size_t kKernelNameLength = 15;

os::ThreadStatus status_from_system(pid_t pid, pid_t tid) {
  return os::thread_status(pid, tid).value_or(os::ThreadStatus{"[unknown]"});
}

std::string whole_program_name(pid_t pid, const std::string& name) {
  std::error_code gone;
  const std::string file = std::filesystem::read_symlink("/proc/" + std::to_string(pid) + "/exe", gone).filename();
  return name.size() == kKernelNameLength && file.starts_with(name) ? file : name;
}

}  // namespace

Recorder::Recorder(Profile& profile, const Settings& settings)
    : profile_(profile), settings_(settings), stacks_(profile), ledger_(profile), tasks_(profile) {}

double Recorder::seconds_into_run(std::uint64_t time) const {
  return static_cast<double>(std::max(time, settings_.start) - settings_.start) / 1e9;
}

void Recorder::adopt(pid_t pid) {
  tree_.advance(settings_.start);
  for (const pid_t tid : os::threads_of(pid)) {
    const bool runs = status_from_system(pid, tid).state == 'R';
    LiveThread& thread = thread_of(pid, tid, settings_.start);
    thread.was_adopted = true;
    change(thread, runs ? Activity::kRunning : Activity::kBlocked, settings_.start);
  }
  if (LiveProcess* process = tree_.process(pid)) process->image.memory.read_from_system(pid, settings_.start, true);
}

LiveThread& Recorder::thread_of(pid_t pid, pid_t tid, std::uint64_t time) {
  if (LiveThread* thread = tree_.thread(tid)) return *thread;
  LiveProcess* process = tree_.process(pid);
  if (process == nullptr) {
    process = &tree_.add_process(pid, nullptr);
    process->name = whole_program_name(pid, status_from_system(pid, pid).name);
  }
  return start_thread(*process, tid, status_from_system(pid, tid).name, time);
}

Task Recorder::task_for(const LiveThread& thread, std::uint64_t start) const {
  return {thread.process->image.pid, thread.tid, thread.process->name, thread.name, seconds_into_run(start)};
}

LiveThread& Recorder::start_thread(LiveProcess& process, pid_t tid, std::string name, std::uint64_t time) {
  lately_ended_.erase(tid);
  LiveThread& thread = tree_.add_thread(process, tid);
  thread.name = std::move(name);
  thread.born = thread.since = time;
  thread.task = tasks_.start(task_for(thread, time));
  return thread;
}

void Recorder::move_to_task(LiveThread& thread, TaskId task) {
  thread.waits.close(ledger_, thread.task, stacks_.no_stack());
  // It has a timer on each CPU, which ticks once in every whole period.
  for (auto& [cpu, spent] : thread.ns_by_cpu) {
    const std::uint64_t ticks = spent / settings_.period_ns;
    ledger_.account(thread.task).ticks += static_cast<double>(ticks);
    spent %= settings_.period_ns;
  }
  Task& left = profile_.tasks[thread.task];
  left.end = std::max({left.start, left.end, seconds_into_run(thread.since)});
  thread.task = task;
}

void Recorder::rename(LiveThread& thread) {
  if (tasks_.is_shared(thread.task)) return move_to_task(thread, tasks_.start(task_for(thread, thread.since)));
  profile_.tasks[thread.task].process = thread.process->name;
  profile_.tasks[thread.task].thread = thread.name;
}

void Recorder::end_thread(LiveThread& thread, std::uint64_t time) {
  constexpr std::size_t kMostLatelyEnded = 1024;
  change(thread, Activity::kUnknown, time);
  move_to_task(thread, thread.task);
  if (tasks_.is_shared(thread.task)) ++profile_.tasks[thread.task].threads;
  if (thread.process->threads == 1) ledger_.account(thread.task).hidden_work += 1;
  if (lately_ended_.size() >= kMostLatelyEnded) lately_ended_.clear();
  lately_ended_[thread.tid] = thread.task;
  tree_.remove(thread);
}

void Recorder::consume(const os::PerfRecord& record) {
  using Kind = os::PerfRecord::Kind;
  tree_.advance(record.time);
  if (record.kind == Kind::kLost) return on_loss(record);
  throttled_ = throttled_ || record.kind == Kind::kThrottled;
  // The idle thread, a thread outside this PID namespace, or one that has been reaped.
  if (record.pid <= 0 || record.tid <= 0 || record.kind == Kind::kThrottled) return;
  if (record.kind == Kind::kFork) return on_fork(record);
  if (const auto ended = lately_ended_.find(record.tid); ended != lately_ended_.end() && record.kind != Kind::kExec) {
    if (record.kind == Kind::kSample && !record.counter && settings_.sampling == Sampling::kSystemTicks) {
      ledger_.account(ended->second).cpu_seconds += period();
    }
    return;
  }
  LiveThread& thread = thread_of(record.pid, record.tid, record.time);
  switch (record.kind) {
    case Kind::kSample:
    case Kind::kFaults:
      note_running(thread, record);
      return on_sample(thread, record);
    case Kind::kMapping:
      return on_mapping(thread, record);
    case Kind::kExec:
      return on_exec(thread, record);
    case Kind::kExit:
      return end_thread(thread, record.time);
    case Kind::kRename:
      thread.name = record.name;
      return rename(thread);
    default:
      return on_switch(thread, record);
  }
}

double Recorder::seconds_held(const LiveThread& thread, std::uint64_t from, std::uint64_t to) const {
  if (settings_.companion == nullptr) return 0;
  return settings_.companion->seconds_held(thread.tid, static_cast<double>(from) / 1e9, static_cast<double>(to) / 1e9);
}

void Recorder::change(LiveThread& thread, Activity activity, std::uint64_t time) {
  time = std::max(time, thread.since);
  if (tasks_.is_shared(thread.task) &&
      tasks_.has_earned_one(static_cast<double>(time - thread.born) / 1e9, thread.cpu_seconds)) {
    move_to_task(thread, tasks_.start_own(task_for(thread, thread.since)));
  }
  const Stretch when{seconds_into_run(thread.since), seconds_into_run(time)};
  if (thread.activity == Activity::kRunning) book_running(thread, time);
  if (thread.activity == Activity::kRunnable) book_runnable(thread, when, when.to - when.from, thread.wall_seconds);
  // After a hold, the thread may queue for a CPU far longer than it stood.
  if (thread.activity == Activity::kBlocked && seconds_held(thread, thread.since, thread.since + 100) > 0) {
    held_wall_seconds_ += thread.wall_seconds;
  } else if (thread.activity == Activity::kBlocked) {
    book_wait(thread, time);
  }
  thread.since = time;
  thread.wall_seconds = 0;
  if (activity != thread.activity) tree_.set_activity(thread, activity);
  if (activity == Activity::kBlocked && !std::exchange(thread.wants_sighting, true)) {
    newly_blocked_.push_back(thread.tid);
  }
}

void Recorder::note_running(LiveThread& thread, const os::PerfRecord& record) {
  if (settings_.sampling == Sampling::kSystemTicks) return change(thread, Activity::kUnknown, record.time);
  // If it was not known to run, the record of its waking was lost, and with it what the time since has been.
  if (thread.activity != Activity::kRunning) tree_.set_activity(thread, Activity::kUnknown);
  thread.cpu = record.cpu;
  change(thread, Activity::kRunning, record.time);
}

void Recorder::book_running(LiveThread& thread, std::uint64_t time) {
  const Stretch when{seconds_into_run(thread.since), seconds_into_run(time)};
  const double seconds = when.to - when.from;
  Account& account = ledger_.account(thread.task);
  account.running_seconds += seconds;
  account.running_wall += thread.wall_seconds;
  if (settings_.sampling == Sampling::kPolls) return;

  account.cpu_seconds += seconds;
  thread.cpu_seconds += seconds;
  ledger_.add_busy(when, seconds);
  auto spent = std::ranges::find(thread.ns_by_cpu, thread.cpu, &std::pair<std::uint32_t, std::uint64_t>::first);
  if (spent == thread.ns_by_cpu.end()) spent = thread.ns_by_cpu.insert(spent, {thread.cpu, 0});
  spent->second += time - thread.since;
  if (settings_.sampling != Sampling::kUserTicks) return;
  // This only places the kernel's time in the timeline: its sum is settled at the end.
  if (const double kernel = thread.faults.ran(seconds, period()); kernel > 0) {
    ledger_.add(ledger_.weight(thread.task, stacks_.no_stack(), document::State::kKernel), when, kernel, 0, 0);
  }
}

void Recorder::book_runnable(LiveThread& thread, Stretch when, double seconds, double wall_seconds) {
  if (thread.runnable_seconds) *thread.runnable_seconds += seconds;
  if (seconds <= 0) return;
  // A thread is preempted at places as random as those of its samples.
  WeightId weight = ledger_.find(thread.task, thread.last_sample, document::State::kRunnable);
  if (weight == kNone) {
    const bool has_stack = thread.last_sample != kNone && !ledger_.is_crowded();
    weight =
        ledger_.weight(thread.task, has_stack ? thread.last_sample : stacks_.no_stack(), document::State::kRunnable);
  }
  ledger_.add(weight, when, seconds, wall_seconds, 1);
}

void Recorder::book_wait(LiveThread& thread, std::uint64_t time) {
  std::optional<WaitSite> site;
  // One that began later is of a wait whose records are still to come.
  if (thread.sighting && thread.sighting->from <= time) {
    if (const WaitSighting& seen = *thread.sighting; seen.from >= thread.since && seen.to <= time) {
      site = seen.site;
    } else if (seen.from >= thread.since && seen.call_read <= time) {
      thread.waits.glimpse(static_cast<double>(time - thread.since) / 1e9, {seen.innermost, seen.site.state});
    }
    thread.sighting.reset();
  }
  Stretch when{seconds_into_run(thread.since), seconds_into_run(time)};
  if (thread.seen_awake > thread.since && thread.seen_awake < time && settings_.sampling != Sampling::kPolls) {
    const Stretch queued{seconds_into_run(thread.seen_awake), when.to};
    const double wall = thread.wall_seconds * (queued.to - queued.from) / (when.to - when.from);
    book_runnable(thread, queued, queued.to - queued.from, wall);
    thread.wall_seconds -= wall;
    when.to = queued.from;
  }
  const WeightId weight = thread.waits.book(ledger_, thread.task, when, thread.wall_seconds, site);
  if (settings_.sampling == Sampling::kPolls && weight != kNone) {
    ledger_.estimates()[weight] += std::min(when.to - when.from, thread.poll_seconds);
  }
  if (gpu_ != nullptr && when.to > when.from) {
    // One that no look has placed is still no time in which the thread ran.
    const bool is_placed = weight != kNone && (site || thread.waits.has_fresh_site(when));
    const FrameId frame = is_placed ? profile_.weights[weight].frame : stacks_.no_stack();
    const document::State state = is_placed ? profile_.weights[weight].state : document::State::kOther;
    gpu_->observe(thread.tid, {when.from, when.to, when.to - when.from, {thread.task, frame, state}});
  }
  if (weight != thread.last_wait) thread.last_wait_seconds = 0;
  thread.last_wait = weight;
  thread.last_wait_seconds += when.to - when.from;
}

void Recorder::add_usage(pid_t tid, std::uint64_t from, std::uint64_t to, const os::ThreadUsage& used) {
  LiveThread* thread = tree_.thread(tid);
  if (thread == nullptr) return;
  const Stretch when{seconds_into_run(from), seconds_into_run(to)};
  const double cpu = static_cast<double>(used.cpu_ns) / 1e9;
  const double runnable = static_cast<double>(used.runnable_ns) / 1e9;
  Account& account = ledger_.account(thread->task);
  account.cpu_seconds += cpu;
  const double stood = when.to - when.from - cpu - runnable;
  const double held = std::clamp(stood, 0.0, seconds_held(*thread, from, to));
  account.blocked_seconds += stood - held;
  held_wall_seconds_ += held / static_cast<double>(std::max<std::size_t>(tree_.running().size(), 1));
  thread->cpu_seconds += cpu;
  thread->poll_seconds = std::min(when.to - when.from, kLongestPollSeconds);
  ledger_.add_busy({std::max(when.to - cpu, 0.0), when.to}, cpu);
  book_runnable(*thread, {std::max(when.to - runnable, 0.0), when.to}, runnable, runnable);
}

void Recorder::on_switch(LiveThread& thread, const os::PerfRecord& record) {
  using Kind = os::PerfRecord::Kind;
  // So soon after another thread left, the kernel has gone straight from one to the other.
  constexpr std::uint64_t kHandoverNs = 20'000;
  if (record.cpu >= departures_.size()) departures_.resize(record.cpu + 1);
  Departure& departure = departures_[record.cpu];
  if (record.kind != Kind::kSwitchIn) {
    note_running(thread, record);
    constexpr double kSwitchesAnExit = 50;
    ledger_.account(thread.task).hidden_work += 1 / kSwitchesAnExit;
    departure = {thread.tid, record.time};
    return change(thread, record.kind == Kind::kPreempted ? Activity::kRunnable : Activity::kBlocked, record.time);
  }
  if (const LiveThread* other = tree_.thread(departure.tid); other && record.time - departure.time < kHandoverNs) {
    ++ledger_.account(other->task).handovers;
    ++ledger_.account(thread.task).handovers;
  }
  // An adopted thread that could run, and had no CPU.
  if (thread.activity == Activity::kRunning) tree_.set_activity(thread, Activity::kRunnable);
  change(thread, Activity::kRunning, record.time);
  thread.cpu = record.cpu;
}

void Recorder::on_loss(const os::PerfRecord& record) {
  lost_records_ += record.lost;
  for (LiveThread* thread : std::vector(tree_.running().begin(), tree_.running().end())) {
    if (thread->cpu == record.cpu) tree_.set_activity(*thread, Activity::kUnknown);
  }
}

void Recorder::on_mapping(LiveThread& thread, const os::PerfRecord& record) {
  LiveProcess& process = *thread.process;
  process.image.memory.map({.start = record.address,
                            .end = record.address + record.length,
                            .file_offset = record.file_offset,
                            .inode = record.inode,
                            .name = std::string(record.name),
                            .writable = record.writable,
                            .time = record.time});
  if (process.name.size() != kKernelNameLength) return;
  const std::string file = std::filesystem::path(record.name).filename();
  if (!file.starts_with(process.name)) return;
  process.name = file;
  rename(thread);
}

void Recorder::on_exec(LiveThread& thread, const os::PerfRecord& record) {
  note_running(thread, record);
  LiveProcess& process = *thread.process;
  // A thread other than the first takes its id at an exec, and leaves no record of an exit.
  while (process.threads > 1) {
    const auto other = std::ranges::find_if(tree_.threads(), [&](const auto& entry) {
      return entry.second.process == &process && entry.first != thread.tid;
    });
    end_thread(other->second, record.time);
  }
  process.image = {.pid = record.pid};
  process.name = thread.name = record.name;
  if (settings_.sampling == Sampling::kPolls) process.name = whole_program_name(record.pid, process.name);
  thread.last_sample = kNone;
  // The moment between a fork and its exec is not worth a task of its own.
  if (ledger_.account(thread.task).samples == 0) return rename(thread);
  move_to_task(thread, tasks_.start(task_for(thread, record.time)));
  thread.waits = {};
}

void Recorder::on_fork(const os::PerfRecord& record) {
  if (LiveThread* namesake = tree_.thread(record.tid)) {
    // The same record through a second event, or else the exit of an earlier thread was lost.
    if (namesake->cpu_seconds == 0) return;
    end_thread(*namesake, record.time);
  }
  const LiveThread& parent = thread_of(record.parent_pid, record.parent_tid, record.time);
  LiveProcess* process = tree_.process(record.pid);
  if (process == nullptr) {
    const ProcessImage& original = parent.process->image;
    process = &tree_.add_process(record.pid, parent.process);
    process->name = parent.process->name;
    process->is_32_bit = parent.process->is_32_bit;
    process->image.memory = original.memory;
    process->image.python = original.python ? original.python->forked(record.pid) : nullptr;
    process->image.python_module = original.python_module;
  }
  LiveThread& thread = start_thread(*process, record.tid, parent.name, record.time);
  thread.runnable_seconds = 0;
  if (settings_.sampling == Sampling::kSystemTicks) return;
  change(thread, settings_.sampling == Sampling::kPolls ? Activity::kRunning : Activity::kRunnable, record.time);
}

}  // namespace sonde::profile
