#include "app/profile.h"

#include "app/copy_rates.h"
#include "app/profile_headroom.h"
#include "app/profile_kernels.h"
#include "app/profile_loops.h"
#include "app/profile_runs.h"
#include "core/error.h"
#include "os/host.h"
#include "profile/analysis.h"
#include "profile/count/count.h"
#include "profile/count/hash_seed.h"
#include "profile/count/ipc.h"
#include "profile/sample/sampler.h"
#include "report/views.h"
#include "x86/timing/features.h"

namespace sonde::app {
namespace {

using document::ProfileMode;

// Above this, handling the timer takes most of the program's time.
constexpr double kHighestFrequency = 20'000;

void check_profile_request(const ProfileRequest& request) {
  const bool launches = !request.command.empty();
  if (request.mode != ProfileMode::kSample && (!launches || request.pid || request.all)) {
    throw UsageError("--count and --ipc need a command to run, and go with neither --pid nor --all");
  }
  if (request.mode == ProfileMode::kCount && !request.disassemble.empty()) {
    throw UsageError("--disassemble needs samples: leave out --count, or use --ipc");
  }
  if (request.explain && (!launches || request.all || request.mode == ProfileMode::kCount)) {
    throw UsageError("--explain needs a command to run, and goes with none of --pid, --all and --count");
  }
  if (!launches && !request.pid && !request.all) throw UsageError("name a command to profile, or give --pid or --all");
  if (request.pid && (launches || request.all)) throw UsageError("--pid goes with neither a command nor --all");
  if (request.pid && (*request.pid <= 0 || *request.pid > INT32_MAX)) {
    throw UsageError("--pid {} is not the number of a process", *request.pid);
  }
  if (request.repeat) check_repeat(*request.repeat);
  if (request.repeat && (!launches || request.all || request.explain)) {
    throw UsageError("--repeat needs a command to run, and goes with none of --pid, --all and --explain");
  }
  if (request.duration && launches) {
    throw UsageError("--duration goes with --pid or --all; to cut a command short, profile `timeout SECONDS COMMAND`");
  }
  if (request.duration && !(*request.duration > 0)) throw UsageError("--duration must be above 0");
  if (request.frequency && !(*request.frequency >= 1 && *request.frequency <= kHighestFrequency)) {
    throw UsageError("--frequency must be from 1 to {}", kHighestFrequency);
  }
}

document::Profile collect_profile(const ProfileRequest& request, const Progress& progress) {
  const profile::AnalysisOptions analysis{
      .debug_folders = request.debug_folders,
      .within = request.within,
      .disassemble = request.disassemble,
      .source_text = request.source_text,
      .foreign_programs = request.pid || request.all,
      .detail = request.summary_only ? profile::Detail::kSummary : profile::Detail::kAll};
  if (request.mode == ProfileMode::kCount)
    return profile::analyse(profile::count(profile::with_fixed_hash_seed(request.command), analysis).profile, analysis);

  profile::SampleOptions sampling{.all = request.all,
                                  .duration = request.duration,
                                  .gpu = request.gpu && request.mode == ProfileMode::kSample,
                                  .within = request.within};
  if (!request.command.empty()) sampling.launch = {request.command};
  if (request.pid) sampling.pid = static_cast<pid_t>(*request.pid);
  if (request.frequency) sampling.frequency = *request.frequency;
  if (request.explain) {
    request.announce("--explain runs the command twice: to time it, and then to count it, without showing its output.");
    profile::RepeatedInput input;
    document::Profile result =
        profile_with_loops(sampling, analysis, input, request.mode == ProfileMode::kIpc || request.roofline, progress);
    explain_gpu_kernels(result, request, input, progress);
    return result;
  }
  return request.mode == ProfileMode::kIpc ? profile::measure_ipc(sampling, analysis)
                                           : profile::analyse(profile::sample(sampling), analysis);
}

}  // namespace

double default_frequency() { return profile::SampleOptions{}.frequency; }

document::Profile profile(const ProfileRequest& request, const Progress& progress) {
  check_profile_request(request);
  if (request.mode == ProfileMode::kCount) {
    if (const std::optional<std::string> notice = profile::hash_seed_notice(request.command)) request.announce(*notice);
  }
  if (request.repeat > 1) return profile_repeatedly(request, progress);
  document::Profile result = collect_profile(request, progress);
  result.cpu = x86::host_cpu_name();
  result.random_hashes = result.complete && profile::had_random_hashes(result);
  result.header = os::new_header();
  if (result.mode == ProfileMode::kIpc) add_profile_headroom(result, progress);
  add_attainable_copy_rates(result, progress);
  if (!request.summary_only) result.conclusions = report::profile_conclusions(result);
  return result;
}

}  // namespace sonde::app
