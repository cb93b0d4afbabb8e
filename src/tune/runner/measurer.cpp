#include "tune/runner/measurer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "os/rank.h"
#include "tune/runner/block_races.h"
#include "tune/runner/compilers.h"
#include "tune/runner/cpu_device.h"
#include "tune/runner/worker_side.h"

namespace sonde::tune {
namespace {

// Enough for all finalists.
constexpr std::size_t kModulesKept = 16;
// A short kernel is launched for about this long for one sample.
constexpr double kSampleSeconds = 400e-6;
constexpr int kMostLaunchesPerSample = 12;
// The first row finds the cache as restoring the data left it.
constexpr int kRowsPerSample = 3;
// A long one needs fewer samples, as it varies less.
constexpr double kTrialSeconds = 10e-3;

// It has the median's resistance, and is finer than the ticks of the device's timer.
double mean_of_middle_half(std::span<double> times) {
  std::ranges::sort(times);
  const std::span<double> middle = times.subspan(times.size() / 4, times.size() - times.size() / 4 * 2);
  return std::accumulate(middle.begin(), middle.end(), 0.0) / static_cast<double>(middle.size());
}

gpu::Description choose_device(gpu::Api api, const MeasurerSettings& settings) {
  const std::string& wanted = settings.device;
  std::vector<gpu::Description> devices = gpu::list_devices(api);
  if (devices.empty()) throw Error("there is no {} device", gpu::name_of(api));
  if (wanted.empty() || wanted == gpu::name_of(api)) {
    const auto is_other = [&](const gpu::Description& device) { return device.name != settings.preferred_name; };
    if (!std::ranges::all_of(devices, is_other)) std::erase_if(devices, is_other);
    const auto is_cpu = [](const gpu::Description& device) { return device.is_cpu; };
    if (!std::ranges::all_of(devices, is_cpu)) std::erase_if(devices, is_cpu);
    // The ranks on a host spread over the devices of one model.
    std::erase_if(devices, [first = devices[0].name](const gpu::Description& device) { return device.name != first; });
    return devices[os::cluster_rank().value_or(os::Rank{}).local_rank % devices.size()];
  }
  std::vector<std::string> known;
  for (const gpu::Description& device : devices) {
    if (device.id == wanted) return device;
    known.push_back(fmt::format("{} ({})", device.id, device.name));
  }
  throw UsageError("there is no device '{}' for this {} kernel; there is {}", wanted, gpu::name_of(api), join(known));
}

document::LaunchResources resources_of(const gpu::Launch& launch) {
  const gpu::KernelAttributes& kernel = launch.kernel->attributes();
  std::size_t shared = kernel.shared_bytes;
  for (const gpu::Argument& argument : launch.arguments) {
    if (const auto* dynamic = std::get_if<gpu::SharedBytes>(&argument)) shared += dynamic->bytes;
  }
  return {static_cast<int>(launch.block.count()), shared, kernel.private_bytes, kernel.registers};
}

class Measurer {
 public:
  Measurer(os::Channel& channel, const Problem& problem, const KernelSource& source,
           const std::function<gpu::Device&()>& open_device, bool cold)
      : channel_(channel),
        problem_(problem),
        source_(source),
        kernel_(problem.kernel),
        cold_(cold),
        workload_(kernel_, open_device),
        device_(open_device()),
        races_(device_, workload_, [this](const gpu::Launch& launch) { timed(launch); }) {}

  MeasureReport answer(const MeasureRequest& request, const std::string& binary) {
    using enum gpu::DeviceError::Kind;
    MeasureReport report;
    try {
      measure(request, binary, report);
      if (request.effort.is_first || !report.result.ok()) undo_stray_writes(report);
    } catch (const gpu::DeviceError& error) {
      report.result.status = error.kind == kBuild ? TrialStatus::kCompile : TrialStatus::kRuntime;
      report.result.samples.clear();
      report.result.message = error.what();
      report.result.passing = error.kind == kNoMemory;
      report.poisoned = error.kind == kFault;
    }
    return report;
  }

 private:
  gpu::Module& module_of(const MeasureRequest& request, const std::string& binary) {
    for (const auto& [known, module] : modules_) {
      if (known == binary) return *module;
    }
    if (modules_.size() == kModulesKept) modules_.pop_front();
    const std::string& code = request.is_own ? *kernel_.own.value().code : binary;
    auto module = request.is_source ? device_.load_source(code, opencl_options(kernel_, source_, request.is_own))
                                    : device_.load_binary(code);
    return *modules_.emplace_back(binary, std::move(module)).second;
  }

  // The supervisor holds what happens between these two messages to the limit for a launch.
  template <class Launches>
  auto watched(const Launches& launches) {
    channel_.send_bytes({});
    auto times = launches();
    channel_.send_bytes({});
    return times;
  }

  double timed(const gpu::Launch& launch) {
    return watched([&] { return device_.time_afresh(launch, {}, 1); })[0];
  }

  void prepare(const gpu::Launch& launch, Workload::Data data = Workload::Data::kGiven) {
    workload_.restore(data);
    if (resources_of(launch).shared_bytes > 0) workload_.screens().scrub_shared_memory();
    if (cold_) workload_.screens().evict_cache();
  }

  double run(const gpu::Launch& launch, Workload::Data data = Workload::Data::kGiven) {
    prepare(launch, data);
    return timed(launch);
  }

  // Crowded samples give the two bounds in turn, so that a trial's interval spans them.
  double sample_on_cpu(const gpu::Launch& launch, int launches, std::size_t& crowded_samples) {
    std::vector<double> times(launches);
    int crowded = 0;
    for (double& time : times) {
      prepare(launch);
      const CpuLaunchTime one = watched([&] { return time_on_cpu(device_, launch); });
      time = crowded_samples % 2 == 0 ? one.least : one.most;
      crowded += one.was_crowded ? 1 : 0;
    }
    crowded_samples += 2 * crowded > launches ? 1 : 0;
    return mean_of_middle_half(times);
  }

  double sample(const gpu::Launch& launch, double expected, bool runs_on, std::size_t& crowded_samples) {
    const int launches = static_cast<int>(
        std::clamp<double>(kSampleSeconds / std::max(expected, 1e-9), 1, cold_ ? 1 : kMostLaunchesPerSample));
    if (device_.description().is_cpu) return sample_on_cpu(launch, launches, crowded_samples);
    if (cold_) return run(launch);
    if (runs_on) {
      workload_.restore();
      // A grid that does not fill the device can take two times by turns, so a row has an even count.
      const int in_a_row = launches + launches % 2;
      return median(watched([&] { return device_.time_in_rows(launch, in_a_row, kRowsPerSample); }));
    }
    std::vector<double> times =
        watched([&] { return device_.time_afresh(launch, workload_.undoing_copies(), launches); });
    return mean_of_middle_half(times);
  }

  // Restoring data takes room in the cache that the program's launches have to themselves. It can be left out if a
  // launch takes as long on its own results, which is compared with an empty cache.
  bool can_run_on(const gpu::Launch& launch, const CheckState& check) {
    constexpr double kLongestInCache = 1e-3;
    constexpr double kSameTime = 0.04;
    constexpr int kRounds = 5;
    if (!kernel_.own || !kernel_.own->serves_all || cold_ || device_.description().is_cpu ||
        check.changes != DataChanges::kAll || !workload_.may_run_on() || run(launch) > kLongestInCache)
      return false;
    std::array<std::vector<double>, 2> times;
    for (int round = 0; round < kRounds; ++round) {
      workload_.restore();
      for (std::vector<double>& series : times) {
        workload_.screens().evict_cache();
        series.push_back(timed(launch));
      }
    }
    return std::abs(median(times[1]) / median(times[0]) - 1) < kSameTime;
  }

  // After the reference's first launch.
  void take_reference(const gpu::Launch& launch, CheckState& check) {
    workload_.adopt_outputs();
    if (!kernel_.own) return;
    if (!check.identical) {
      check.identical = workload_.is_identical();
      run(launch);
      check.identical = *check.identical && workload_.is_identical();
    }
    if (!*check.identical || !kernel_.own->may_tighten) return;
    tighten_tolerances(kernel_);
    workload_.reread_tolerances();
  }

  void make_changed_data(const gpu::Launch& launch, CheckState& check) {
    const auto once = [&] { timed(launch); };
    while (check.changes != DataChanges::kNone && !workload_.make_changed_data(check.changes, once)) {
      check.changes = check.changes == DataChanges::kAll ? DataChanges::kSafe : DataChanges::kNone;
      if (device_.description().is_cpu) workload_.repair();
    }
  }

  std::optional<std::string> misfit(const MeasureRequest& request, const gpu::Launch& launch,
                                    const Shape& shape) const {
    const Signature& reported = launch.kernel->attributes().parameter_types;
    if (kernel_.own || (!request.signature && reported.empty())) return std::nullopt;
    return signature_fault(kernel_, request.signature.value_or(reported),
                           kernel_.api == gpu::Api::kOpenCl && shape.dynamic_shared_bytes > 0);
  }

  std::optional<std::string> fault_on_changed_data(const gpu::Launch& launch) {
    if (!workload_.has_changed_data()) return std::nullopt;
    run(launch, Workload::Data::kChanged);
    const std::optional<std::string> fault = workload_.mismatch(Workload::Data::kChanged);
    workload_.restore();
    return fault ? std::optional("on slightly changed data, " + *fault) : std::nullopt;
  }

  // A kernel that the size of its grid or the order of its blocks matters to cannot be tried in parts.
  bool is_free_of_races(const gpu::Launch& launch, const CheckState& check) {
    try {
      return !races_.find(launch, check.identical.value_or(false));
    } catch (const gpu::DeviceError& error) {
      if (error.kind != gpu::DeviceError::Kind::kNoMemory) throw;
      return false;
    }
  }

  // A block size that the kernel was not made for can write far past its margins, into what others are checked with.
  void undo_stray_writes(MeasureReport& report) {
    if (workload_.seals_hold()) return;
    if (report.result.ok()) {
      report.result = {.status = TrialStatus::kWrong,
                       .message = "it writes outside its memory",
                       .resources = report.result.resources};
    }
    // There the host's copies are within its reach too.
    report.poisoned = device_.description().is_cpu;
    if (report.poisoned) return;
    workload_.repair();
    workload_.seal();
  }

  void measure(const MeasureRequest& request, const std::string& binary, MeasureReport& report) {
    TrialResult& trial = report.result;
    const auto fails = [&](TrialStatus status, const std::optional<std::string>& fault) {
      if (fault) trial = {.status = status, .message = *fault, .resources = trial.resources};
      return fault.has_value();
    };
    const Shape shape = problem_.shape(request.configuration);
    const gpu::Launch launch = workload_.bind(module_of(request, binary), request.kernel_name, shape);
    trial.resources = resources_of(launch);
    report.misfits = fails(TrialStatus::kCompile, misfit(request, launch, shape));
    if (report.misfits) return;

    CheckState check = request.check;
    if (request.is_reference && std::exchange(has_run_, true)) workload_.repair();
    const double warm_up = run(launch);
    if (request.is_reference) take_reference(launch, check);
    std::optional<std::string> fault = workload_.mismatch();
    // An earlier configuration may have written where it should not. That is no fault of this one.
    if (fault && !kernel_.own && workload_.repair()) {
      run(launch);
      fault = workload_.mismatch();
    }
    if (fails(TrialStatus::kWrong, fault)) return;
    if (request.is_reference) {
      make_changed_data(launch, check);
      if (!check.runs_on) check.runs_on = can_run_on(launch, check);
      check.seeks_races = check.seeks_races && is_free_of_races(launch, check);
      check.has_force = workload_.check_has_force();
      report.check = check;
      if (kernel_.own) workload_.seal();
    }
    if (fails(TrialStatus::kWrong, fault_on_changed_data(launch))) return;
    take_samples(launch, request.effort, warm_up, check.runs_on.value_or(false), report);
    if (check.runs_on.value_or(false)) run(launch);
    // A race shows only now and then.
    if (kernel_.own && fails(TrialStatus::kWrong, workload_.mismatch())) return;
    if (check.seeks_races && request.effort.is_first && !request.is_reference)
      fails(TrialStatus::kWrong, races_.find(launch, check.identical.value_or(false)));
  }

  void take_samples(const gpu::Launch& launch, const Effort& effort, double warm_up, bool runs_on,
                    MeasureReport& report) {
    std::vector<double>& samples = report.result.samples;
    double least = warm_up;
    do {
      samples.push_back(sample(launch, least, runs_on, report.crowded_samples));
      if (!(samples.back() > 0))
        throw Error("the device's timer gives {} s for a launch, so it cannot rank configurations", samples.back());
      least = std::min(least, samples.back());
    } while (std::ssize(samples) < effort.runs && least <= effort.hopeless_above.value_or(HUGE_VAL) &&
             (samples.size() < 2 || device_.description().is_cpu ||
              least * static_cast<double>(samples.size()) < kTrialSeconds));
  }

  os::Channel& channel_;
  const Problem& problem_;
  const KernelSource& source_;
  KernelSpec kernel_;  // with tolerances of its own
  bool cold_;
  bool has_run_ = false;
  Workload workload_;
  gpu::Device& device_;
  BlockRaces races_;
  std::deque<std::pair<std::string, std::unique_ptr<gpu::Module>>> modules_;
};

}  // namespace

void fields(Fields& list, CheckState& check) {
  list.required("has_force", check.has_force);
  list.required("identical", check.identical);
  list.required("changes", check.changes);
  list.required("seeks_races", check.seeks_races);
  list.required("runs_on", check.runs_on);
}

void fields(Fields& list, MeasureRequest& request) {
  list.required("configuration", request.configuration);
  list.required("kernel", request.kernel_name);
  list.required("runs", request.effort.runs);
  list.required("hopeless_above", request.effort.hopeless_above);
  list.required("is_first", request.effort.is_first);
  list.required("is_reference", request.is_reference);
  list.required("check", request.check);
  list.required("is_own", request.is_own);
  list.required("is_source", request.is_source);
  list.required("signature", request.signature);
}

void fields(Fields& list, MeasureReport& report) {
  list.required("result", report.result);
  list.required("poisoned", report.poisoned);
  list.required("misfits", report.misfits);
  list.required("check", report.check);
  list.required("crowded_samples", report.crowded_samples);
}

void fields(Fields& list, DeviceChoice& choice) {
  list.required("id", choice.device.id);
  list.required("name", choice.device.name);
  list.required("driver", choice.device.driver);
  list.required("is_cpu", choice.device.is_cpu);
  list.required("compute_capability", choice.device.compute_capability);
  list.required("cuda_version", choice.device.cuda_version);
  list.required("memory_bytes", choice.device.memory_bytes);
  list.required("wrong_usage", choice.wrong_usage);
}

void serve_measurements(os::Channel& channel, const Problem& problem, const KernelSource& source,
                        const MeasurerSettings& settings) {
  gpu::Description device;
  try {
    device = choose_device(problem.kernel.api, settings);
  } catch (const UsageError& error) {
    return channel.post(DeviceChoice{.wrong_usage = error.what()});
  }
  std::unique_ptr<gpu::Device> opened;
  const auto open_device = [&]() -> gpu::Device& {
    if (!opened) opened = gpu::open_device(device.id);
    return *opened;
  };
  // OpenCL's compilers open the device too, and must not be the first on one that admits a single process.
  if (problem.kernel.api == gpu::Api::kOpenCl) open_device();
  channel.post(DeviceChoice{device});
  silence_driver();
  Measurer measurer(channel, problem, source, open_device, settings.cold);
  enter_folder_of(problem.kernel.file);
  channel.send_bytes({});
  while (std::optional<std::string> bytes = channel.receive_bytes()) {
    const auto [request, binary] = split_program<MeasureRequest>(std::move(*bytes));
    channel.post(measurer.answer(request, binary));
  }
}

}  // namespace sonde::tune
