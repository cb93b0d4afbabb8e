#include "profile/count/ipc.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/error.h"
#include "core/units.h"
#include "document/finding.h"
#include "document/gpu_work.h"
#include "profile/analysis/rows.h"
#include "profile/count/count.h"
#include "profile/count/join.h"
#include "profile/count/set_time.h"
#include "profile/count/streams.h"
#include "profile/sample/counters.h"
#include "x86/timing/core_clock.h"

namespace sonde::profile {
namespace {

// Below this, start-up and the split between user and kernel time swamp the estimate.
constexpr double kLeastUserSeconds = 0.02;
// The same program takes this much more or less time from run to run, even on a quiet machine.
constexpr double kRunToRunSpread = 0.05;

bool has_cycle_counters() {
  std::vector<std::string> repeated_by_the_sampler;
  const std::vector<ChosenCounter> counters = choose_counters(machine_counters(), repeated_by_the_sampler);
  return std::ranges::count_if(counters, [](const ChosenCounter& counter) {
           return counter.column == "cycles" || counter.column == "instructions";
         }) == 2;
}

class TwoRuns {
 public:
  TwoRuns(SampleOptions options, AnalysisOptions analysis, RepeatedInput& input, RunObserver* observer = nullptr,
          bool with_ipc = true)
      : options_(std::move(options)),
        command_(options_.launch->command),
        analysis_(std::move(analysis)),
        input_(input),
        observer_(observer),
        with_ipc_(with_ipc) {
    if (observer != nullptr) options_.companion = observer->companion();
    // Sampling raises it, and the command must not notice.
    getrlimit(RLIMIT_NOFILE, &file_limit_);
  }

  document::Profile run() {
    clocks_.push_back(x86::measure_core_clock());
    run_natively();
    clocks_.push_back(x86::measure_core_clock());
    if (result_.signal) withhold(Cause::kInterrupted, "the command was killed, so it was not run again to be counted");
    if (!withheld_) run_counted();
    if (user_seconds_ < kLeastUserSeconds) {
      withhold(Cause::kUnsupported,
               fmt::format("the command ran for under {}, too short to time", format_quantity(kLeastUserSeconds, "s")));
    }
    const Finding clock = combined_clock();
    if (!clock.estimate) withhold(clock.cause, "the core's clock could not be measured: " + clock.reason);
    if (observer_ != nullptr) observer_->conclude(result_, clock, withheld_, about_as_much_work_);
    if (!with_ipc_) return std::move(result_);
    const Finding value = withheld_ ? Finding::withheld(*withheld_) : add_cycles(*clock.estimate);
    result_.ipc = {value, clock, threads_matched_, withheld_ ? withheld_->reason : ""};
    return std::move(result_);
  }

 private:
  void withhold(Cause cause, const std::optional<std::string>& reason) {
    if (!withheld_ && reason) withheld_ = {cause, *reason};
  }

  os::Launch launch(int input, const WatchedOutput& output) const {
    return {command_, [this, input, &output] {
              setrlimit(RLIMIT_NOFILE, &file_limit_);
              if (input != STDIN_FILENO) dup2(input, STDIN_FILENO);
              output.redirect();
            }};
  }

  void run_natively() {
    const int input = input_.begin_first_run();
    WatchedOutput output(true);
    options_.launch = launch(input, output);
    options_.hardware_counters = false;
    try {
      time_by_sampling();
    } catch (const SamplingDenied&) {
      time_as_a_whole();
    }
    digests_ = output.digests();
    withhold(Cause::kUnsupported, input_.end_run());
  }

  void time_by_sampling() {
    Profile profile = sample(options_);
    native_exit_ = profile.exit.value_or(os::ChildExit{});
    if (observer_ != nullptr) observer_->take_sampled(profile);
    result_ = analyse(std::move(profile), analysis_);
    if (has_cuda_kernels(result_)) {
      withhold(Cause::kUnsupported, "the second run counts the CUDA kernels, so add --no-gpu to study the CPU's loops");
      with_ipc_ = false;
    }
    for (const document::ProfileRow& row : result_.rows) {
      if (row.module == document::kKernelName || !row.time) continue;
      user_seconds_ += row.time->seconds;
      spin_seconds_ += row.time->spin_seconds;
    }
  }

  void time_as_a_whole() {
    os::Child child(*options_.launch);
    child.start();
    Profile profile;
    profile.exit = native_exit_ = child.wait();
    if (!analysis_.within.empty()) {
      withhold(Cause::kUnsupported, "--within needs samples, and perf events and ptrace are both denied");
    }
    user_seconds_ = native_exit_.cpu_seconds - native_exit_.kernel_seconds;
    profile.command = command_;
    profile.wall_seconds = profile.exit->wall_seconds;
    profile.warnings.emplace_back(
        "IPC is given only for the whole command, as perf events and ptrace are both denied.");
    result_ = analyse(std::move(profile));
  }

  void run_counted() {
    const int input = input_.begin_second_run();
    WatchedOutput output(false);
    Counted counted;
    try {
      counted = count(launch(input, output), analysis_);
    } catch (const Error& error) {
      return withhold(Cause::kUnsupported, error.what());
    }
    const WatchedOutput::Digests digests = output.digests();
    withhold(Cause::kUnsupported, input_.end_run());
    if (!counted.complete) withhold(Cause::kUnsupported, "part of the command was not counted");
    const os::ChildExit counted_exit = counted.profile.exit.value_or(os::ChildExit{});
    if (counted_exit.status != native_exit_.status) {
      withhold(Cause::kUnsettled, fmt::format("the two runs ended differently, with status {} and {}",
                                              native_exit_.status, counted_exit.status));
    }
    // The time of page faults varies from run to run, and its split from the user's time is rough.
    const auto is_alike = [](double counted_seconds, double native_seconds) {
      const double slowdown = counted_seconds / (native_seconds + kLeastUserSeconds);
      return slowdown > 0.8 && slowdown < 1.4;
    };
    const bool as_long = is_alike(counted_exit.cpu_seconds, native_exit_.cpu_seconds) ||
                         is_alike(counted_exit.cpu_seconds - counted_exit.kernel_seconds,
                                  native_exit_.cpu_seconds - native_exit_.kernel_seconds);
    const bool same_output = digests.without_timings == digests_.without_timings;
    about_as_much_work_ = !withheld_ && (same_output || as_long);
    if (!same_output) {
      withhold(Cause::kUnsettled, "the two runs' output differs, so they may not have done the same work");
    }
    if (observer_ != nullptr) observer_->take_counted(counted.profile);
    const AnalysisOptions rows_only{.source_text = false, .detail = Detail::kSummary};
    document::Profile counts = analyse(std::move(counted.profile), with_ipc_ ? analysis_ : rows_only);
    withhold(Cause::kUnsettled,
             sign_of_set_time(counts.rows, native_exit_, counted_exit, digests.exact != digests_.exact));
    if (!with_ipc_) return;
    if (spin_seconds_ > kRunToRunSpread * user_seconds_) {
      result_.warnings.emplace_back(
          "Threads spin for another time in each run, so the instructions and the IPC of their waiting mean little.");
    }
    const bool timed = result_.sampling.has_value();
    threads_matched_ = join_runs(result_, std::move(counts));
    result_.mode = timed ? document::ProfileMode::kIpc : document::ProfileMode::kCount;
    finish_rows(result_);
  }

  // The clock moves with the load, so its interval spans the readings before and after the run.
  Finding combined_clock() const {
    if (!clocks_[0].estimate || !clocks_[1].estimate) return clocks_[clocks_[0].estimate ? 0 : 1];
    const Estimate& a = *clocks_[0].estimate;
    const Estimate& b = *clocks_[1].estimate;
    return Finding::measured({(a.value + b.value) / 2, std::min(a.low, b.low), std::max(a.high, b.high)}, "Hz");
  }

  // The kernel's instructions are not counted, so its time gets no cycles either.
  Finding add_cycles(const Estimate& hertz) {
    double instructions = 0;
    for (document::ProfileRow& row : result_.rows) {
      if (row.time && row.module != document::kKernelName) row.cycles = std::round(row.time->seconds * hertz.value);
      if (row.counts) instructions += static_cast<double>(row.counts->instructions);
    }
    result_.sources["cycles"] = fmt::format("an estimate: a native run's user time at the measured clock of {}",
                                            format_quantity(hertz.value, "Hz"));
    return Finding::modelled((instructions / (hertz * user_seconds_)).widened(kRunToRunSpread), "");
  }

  SampleOptions options_;
  std::vector<std::string> command_;
  AnalysisOptions analysis_;
  RepeatedInput& input_;
  RunObserver* observer_;
  bool with_ipc_;
  bool about_as_much_work_ = false;
  rlimit file_limit_{};
  std::vector<Finding> clocks_;
  document::Profile result_;
  os::ChildExit native_exit_;
  WatchedOutput::Digests digests_;
  double user_seconds_ = 0;
  double spin_seconds_ = 0;
  bool threads_matched_ = true;
  std::optional<Withheld> withheld_;
};

}  // namespace

bool has_cuda_kernels(const document::Profile& profile) {
  return profile.gpu != nullptr && !profile.gpu->kernels.empty() &&
         std::ranges::count(profile.gpu->devices, document::GpuApi::kCuda, &document::GpuDevice::api) > 0;
}

document::Profile measure_ipc(const SampleOptions& sampling, const AnalysisOptions& analysis) {
  if (has_cycle_counters()) return analyse(sample(sampling), analysis);
  RepeatedInput input;
  return TwoRuns(sampling, analysis, input).run();
}

document::Profile observe_two_runs(const SampleOptions& sampling, const AnalysisOptions& analysis, RepeatedInput& input,
                                   RunObserver& observer, bool with_ipc) {
  return TwoRuns(sampling, analysis, input, &observer, with_ipc).run();
}

}  // namespace sonde::profile
