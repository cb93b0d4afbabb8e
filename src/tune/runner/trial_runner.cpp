#include "tune/runner/trial_runner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/units.h"
#include "os/host.h"
#include "os/interrupt.h"
#include "os/measuring_lock.h"
#include "tune/runner/worker_side.h"

namespace sonde::tune {
namespace {

constexpr double kDriverTimeout = 60;
// For making, moving and comparing data, which takes long only when there is very much of it.
constexpr double kDataTimeout = 600;
// A CPU driver such as PoCL finishes compiling within the first launch.
constexpr double kLateCompilingSeconds = 2;
// A launch that takes this many times the reference's is hung, or else hopeless.
constexpr double kHungFactor = 50;
// The least limits allow for a busy host, and for an OpenCL driver that compiles anew for each block size.
constexpr double kLeastCudaTimeout = 0.25;
constexpr double kLeastOpenClTimeout = 1;
constexpr double kLeastCpuTimeout = 5;
constexpr std::size_t kBytesPerCompiler = 400 << 20;

// An OpenCL compiler needs a context, which takes up to 500 MiB on a GPU. Together they get a quarter of its memory.
constexpr std::size_t kDeviceBytesPerCompiler = std::size_t{2} << 30;

std::size_t default_jobs(gpu::Api api, const gpu::Description& device) {
  const double cpus =
      std::min(static_cast<double>(os::allowed_cpus().size()), std::ceil(os::cpu_quota().value_or(HUGE_VAL)));
  std::size_t jobs = std::min(static_cast<std::size_t>(cpus), os::available_memory() / kBytesPerCompiler);
  if (api == gpu::Api::kOpenCl && !device.is_cpu) jobs = std::min(jobs, device.memory_bytes / kDeviceBytesPerCompiler);
  return std::max<std::size_t>(1, jobs);
}

void stop_if_interrupted() {
  if (os::interrupted() != 0) throw Interruption{};
}

}  // namespace

TrialRunner::TrialRunner(const Problem& problem, const KernelSource& source, RunnerSettings settings)
    : problem_(problem), source_(source), settings_(std::move(settings)) {
  start_measurer();
  if (problem.kernel.own) check_ = {.changes = DataChanges::kAll, .seeks_races = true};
  const os::Reply reply = measurer_->receive(kDriverTimeout);
  if (reply.status == os::Reply::Status::kThrew) throw Error("no device can run this kernel: {}", reply.reason);
  if (!reply.ok()) throw Error("the {} driver {}", gpu::name_of(problem.kernel.api), reply.reason);
  auto choice = reply.as<DeviceChoice>();
  if (choice.wrong_usage) throw UsageError("{}", *choice.wrong_usage);
  device_ = std::move(choice.device);
  settings_.measurer.device = device_.id;
  if (settings_.jobs == 0) settings_.jobs = default_jobs(problem.kernel.api, device_);
  compilers_.emplace(problem.kernel, source, device_, settings_.jobs, settings_.timeouts.compile);
}

void TrialRunner::start_measurer() {
  measurer_ = std::make_unique<os::Worker>(
      [this](os::Channel& channel) { serve_measurements(channel, problem_, source_, settings_.measurer); });
  measurer_ready_ = false;
  measured_ = 0;
}

// Keeps the compilers fed meanwhile, unless they would take cores from the device.
os::Reply TrialRunner::await_measurer(double timeout) {
  const double deadline = compilers_->waited() + timeout;
  do {
    stop_if_interrupted();
    if (!device_.is_cpu) compilers_->dispatch();
  } while (!compilers_->wait(measurer_.get()) && compilers_->waited() < deadline);
  os::Reply reply = measurer_->receive(0);
  if (reply.status == os::Reply::Status::kInterrupted) throw Interruption{};
  if (reply.status == os::Reply::Status::kThrew) throw Error("{}", reply.reason);
  if (reply.status == os::Reply::Status::kTimedOut) reply.reason = "took over " + format_quantity(timeout, "s");
  return reply;
}

void TrialRunner::prepare(Configuration configuration) {
  if (prepared_.contains(configuration)) return;
  Shape shape;
  try {
    shape = problem_.shape(configuration);
  } catch (const Error&) {
    // It has no launch, which run() reports.
    return;
  }
  prepared_[configuration] = compilers_->request(source_.variant(configuration, shape));
  if (!device_.is_cpu) compilers_->dispatch();
}

Configuration TrialRunner::first_compiled(const std::deque<Configuration>& configurations) {
  // For a CPU device, compiling happens in batches within run().
  while (!device_.is_cpu) {
    for (const Configuration configuration : configurations) {
      const auto build = prepared_.find(configuration);
      if (build == prepared_.end() || build->second->result) return configuration;
    }
    stop_if_interrupted();
    compilers_->dispatch();
    compilers_->wait();
  }
  return configurations.front();
}

std::shared_ptr<const Build> TrialRunner::built(Configuration configuration) {
  prepare(configuration);
  std::shared_ptr<const Build> build = std::move(prepared_.extract(configuration).mapped());
  while (!build->result || (device_.is_cpu && compilers_->busy())) {
    stop_if_interrupted();
    if (!build->result) compilers_->dispatch();
    compilers_->wait();
  }
  return build;
}

void TrialRunner::make_ready() {
  for (int kills = 1; !measurer_ || !measurer_ready_; ++kills) {
    os::Reply reply;
    if (!measurer_) {
      start_measurer();
      reply = await_measurer(kDriverTimeout);
    }
    if (reply.ok()) reply = await_measurer(kDataTimeout);
    if (!reply.ok() && (!was_killed(reply) || kills >= kMostKills))
      throw Error("setting up {} {}", device_.id, reply.reason);
    measurer_ready_ = reply.ok();
    if (!reply.ok()) measurer_.reset();
    if (!reply.ok() || !reference_) continue;
    const std::shared_ptr<const Build> build = built(*reference_);
    const TrialResult again = build->result->binary.empty()
                                  ? TrialResult{.status = TrialStatus::kCompile, .message = build->result->log}
                                  : measure(*reference_, *build, {}, true);
    if (again.ok() || (was_killed(measurer_end_) && kills < kMostKills)) continue;
    throw Error("the reference ({}) ran before and now fails: {}\nTo start again, use --fresh",
                *reference_ == kOwnLaunch ? "the program's own launch" : problem_.space.text(*reference_),
                again.message);
  }
}

void TrialRunner::settle_check() {
  if (check_is_settled_ || !reference_) return;
  const os::MeasuringLock turn;
  make_ready();
}

void TrialRunner::tighten_timeout(const TrialResult& reference) {
  const double least = problem_.kernel.api == gpu::Api::kCuda ? kLeastCudaTimeout
                       : device_.is_cpu                       ? kLeastCpuTimeout
                                                              : kLeastOpenClTimeout;
  launch_timeout_ =
      std::min(settings_.timeouts.run, std::max(least, kHungFactor * std::ranges::max(reference.samples)));
}

bool TrialRunner::was_crowded() const {
  constexpr std::size_t kSamplesPerTolerated = 5;
  return crowded_samples_ * kSamplesPerTolerated > samples_;
}

TrialResult TrialRunner::measure(Configuration configuration, const Build& build, const Effort& effort,
                                 bool is_reference) {
  ++measured_;
  const Compiled& compiled = build.result.value();
  measurer_->send_bytes(with_program(MeasureRequest{configuration, compiled.kernel_name, effort, is_reference, check_,
                                                    build.variant.is_own, compiled.is_source, compiled.signature},
                                     compiled.binary));
  os::Reply reply = await_measurer(settings_.timeouts.compile);
  const double limit = is_reference ? settings_.timeouts.run : launch_timeout_;
  bool launching = false;
  for (double allowance = device_.is_cpu ? kLateCompilingSeconds : 0; reply.ok() && reply.bytes.empty();
       allowance = 0) {
    launching = !launching;
    reply = await_measurer(launching ? limit + allowance : kDataTimeout);
  }
  TrialResult trial;
  bool poisoned = false;
  if (reply.ok()) {
    auto report = reply.as<MeasureReport>();
    trial = std::move(report.result);
    poisoned = report.poisoned;
    if (report.misfits && !reference_) throw UsageError("{}", trial.message);
    if (trial.ok()) check_ = report.check.value_or(check_);
    check_is_settled_ |= trial.ok() && is_reference;
    if (trial.ok() && is_reference && settings_.tightens_timeout) tighten_timeout(trial);
    samples_ += trial.samples.size();
    crowded_samples_ += trial.ok() ? report.crowded_samples : 0;
  } else if (reply.status == os::Reply::Status::kTimedOut) {
    trial = {.status = TrialStatus::kTimeout,
             .message = launching ? "a launch took over " + format_quantity(limit, "s") : "loading it " + reply.reason};
  } else {
    trial = {.status = TrialStatus::kRuntime,
             .message = "the process that ran it " + reply.reason,
             .passing = was_killed(reply)};
  }
  if (!reply.ok() || poisoned) measurer_.reset();
  measurer_end_ = std::move(reply);
  return trial;
}

TuningTrial TrialRunner::run(Configuration configuration, const Effort& effort) {
  stop_if_interrupted();
  try {
    problem_.shape(configuration);
  } catch (const Error& error) {
    return {{.status = TrialStatus::kRuntime, .message = error.what()}, configuration};
  }
  // Ranks that share a host take turns to measure, and on a CPU device to compile too.
  std::optional<os::MeasuringLock> turn;
  if (device_.is_cpu) turn.emplace();
  const std::shared_ptr<const Build> build = built(configuration);
  if (build->result->binary.empty()) {
    const TrialStatus status = build->timed_out ? TrialStatus::kTimeout : TrialStatus::kCompile;
    return {{.status = status, .message = build->result->log, .passing = build->kills >= kMostKills}, configuration};
  }
  if (!turn) turn.emplace();
  for (int kills = 0;;) {
    make_ready();
    const bool worker_is_fresh = measured_ <= (reference_ ? 1 : 0);
    TrialResult trial = measure(configuration, *build, effort, !reference_);
    if (was_killed(measurer_end_) && ++kills < kMostKills) continue;
    // On a CPU device, an earlier kernel can have damaged the process that this one died in.
    if (measurer_end_.status == os::Reply::Status::kCrashed && !worker_is_fresh && device_.is_cpu) continue;
    // It may be running in parts, or else the changed data, that the reference does not survive.
    if (!measurer_ && !reference_ && std::exchange(check_.seeks_races, false)) continue;
    if (!measurer_ && !reference_ && check_.changes != DataChanges::kNone) {
      check_.changes = check_.changes == DataChanges::kAll ? DataChanges::kSafe : DataChanges::kNone;
      check_.seeks_races = true;
      continue;
    }
    if (trial.ok() && !reference_) reference_ = configuration;
    return {std::move(trial), configuration};
  }
}

}  // namespace sonde::tune
