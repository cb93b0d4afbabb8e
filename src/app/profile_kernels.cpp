#include "app/profile_kernels.h"

#include <algorithm>

#include "app/probe.h"
#include "core/units.h"
#include "document/gpu_work.h"
#include "document/unmeasurable.h"
#include "model/kernel_limit/explain_kernels.h"
#include "model/kernel_limit/roofs.h"
#include "profile/count/ipc.h"
#include "profile/gpu_explain/counting_run.h"

namespace sonde::app {
namespace {

using profile::gpu_explain::CountingRun;

// A GPU that is busy for this long is held to its power limit. The load that measures its rate then lasts as long.
constexpr double kLastingSeconds = 1;

std::vector<std::filesystem::path> cuda_libraries_of(const document::Profile& profile) {
  std::vector<std::filesystem::path> files;
  for (const document::ModuleFile& module : profile.modules) {
    if (module.name.starts_with("libcu")) files.emplace_back(module.path);
  }
  return files;
}

void warn_of_sanitizer(document::Profile& profile, const CountingRun& run, bool was_found) {
  const auto lacks_it = [](const model::CountedKernel& kernel) {
    return std::ranges::count(kernel.groups, model::WorkGap::kNoSanitizer, &model::LaunchGroup::gap) > 0;
  };
  if (std::ranges::none_of(run.kernels, lacks_it)) return;
  profile.warnings.push_back(
      was_found
          ? fmt::format("The memory traffic of some kernels is unknown, as the Sanitizer API failed{}. It needs "
                        "room on the GPU, a driver of 12.4 or later, and a version no older than the driver's.",
                        run.sanitizer_error ? fmt::format(" with error {}", *run.sanitizer_error) : "")
          : "The memory traffic of kernels is counted by NVIDIA's Sanitizer API, which was not found: pip install "
            "nvidia-cuda-sanitizer-api (for CUDA 12, nvidia-cuda-sanitizer-api-cu12).");
}

CountingRun run_to_count_kernels(document::Profile& profile, const ProfileRequest& request,
                                 profile::RepeatedInput& input) {
  if (profile.signal) throw Unmeasurable(Cause::kInterrupted, "the command was killed, so it was not run again");
  if (const std::optional<std::string> fault = input.end_run()) throw Unmeasurable(Cause::kUnsupported, "{}", *fault);
  request.announce("It has CUDA kernels, so the second run counts what they do.");
  const int given = input.begin_second_run();
  profile::WatchedOutput output(false);
  // Kernels are made to run one at a time, so those that wait for each other would never end.
  const double first_seconds = profile.wall_seconds.value_or(0) + profile.left_out_seconds.value_or(0);
  const profile::gpu_explain::CountingOptions options{
      .launch = {request.command,
                 [&] {
                   if (given != STDIN_FILENO) dup2(given, STDIN_FILENO);
                   output.redirect();
                 }},
      .most_seconds = 120 + 100 * first_seconds,
      .sanitizers = profile::gpu_explain::find_sanitizers(cuda_libraries_of(profile))};
  CountingRun run = profile::gpu_explain::count_kernels(options);
  input.end_run();
  if (!run.exit) {
    throw Unmeasurable(Cause::kCrashed, "the counting run was ended after {}",
                       format_quantity(options.most_seconds, "s"));
  }
  if (run.exit->status != profile.exit_status) {
    throw Unmeasurable(Cause::kUnsettled, "the counting run ended with status {}, and the timed run with {}",
                       run.exit->status, profile.exit_status.value_or(0));
  }
  if (run.lost_records) throw Unmeasurable(Cause::kDisturbed, "records of the counting run were lost");
  warn_of_sanitizer(profile, run, !options.sanitizers.empty());
  return run;
}

// The command may number the GPUs differently than sonde does.
void measure_roofs(document::GpuWork& gpu, const CountingRun& run, const Progress& progress) {
  if (run.kernels.empty()) return;
  const document::Probe all = probe_devices({.devices = {"cuda"}, .only = {"memory.size"}}, progress);
  for (document::GpuDevice& device : gpu.devices) {
    const auto address = run.pci_addresses.find(device.uuid);
    if (address == run.pci_addresses.end()) continue;
    const auto listed = std::ranges::find(all.devices, address->second,
                                          [](const DeviceReport& report) { return report.conditions.pci_address; });
    if (listed == all.devices.end()) continue;
    ProbeRequest wanted{.devices = {listed->id}, .only = model::roof_findings(run.kernels)};
    const std::vector<std::string> lasting = model::lasting_roof_findings(run.kernels);
    if (device.busy_seconds >= kLastingSeconds && !lasting.empty()) {
      wanted.only.insert(wanted.only.end(), lasting.begin(), lasting.end());
      wanted.sustain_seconds = kLastingSeconds;
    }
    device.roofs = probe_devices(wanted, progress).devices.front().findings;
    for (auto& [name, finding] : device.roofs) finding.sweep.clear();
  }
}

}  // namespace

void explain_gpu_kernels(document::Profile& profile, const ProfileRequest& request, profile::RepeatedInput& input,
                         const Progress& progress) {
  if (profile.gpu == nullptr || profile.gpu->kernels.empty()) return;
  document::GpuWork* const gpu = profile.gpu.get();
  try {
    if (!profile::has_cuda_kernels(profile))
      throw Unmeasurable(Cause::kUnsupported, "only the work of CUDA kernels can be counted");
    const CountingRun run = run_to_count_kernels(profile, request, input);
    try {
      measure_roofs(*gpu, run, progress);
    } catch (const Error& error) {
      profile.warnings.push_back(fmt::format("The GPU's roofs are unknown: {}.", error.what()));
    }
    model::explain_kernels(*gpu, run.kernels, !request.within.empty());
  } catch (const Unmeasurable& withheld) {
    model::withhold_explanations(*gpu, withheld.why());
  } catch (const Error& error) {
    model::withhold_explanations(*gpu, {Cause::kUnsupported, error.what()});
  }
}

}  // namespace sonde::app
