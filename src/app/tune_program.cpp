#include "app/tune_program.h"

#include <unistd.h>

#include <algorithm>

#include "app/launch_site.h"
#include "core/file.h"
#include "core/text.h"
#include "os/host.h"
#include "os/interrupt.h"
#include "tune/capture/capture_file.h"
#include "tune/capture/capture_program.h"
#include "tune/capture/captured_problem.h"
#include "tune/capture/program_gain.h"

namespace sonde::app {
namespace {

// For a replay of the program's own launch, which may hang on changed data or in parts. Others get a tighter limit.
constexpr double kTimeoutPerLaunchSecond = 200;
constexpr double kLeastLaunchTimeout = 1;
// An OpenCL driver may compile within the launch.
constexpr double kLeastOpenClTimeout = 5;

document::Capture capture_of(const TuneRequest& request) {
  const std::string pattern = tune::kernel_pattern(request.problem);
  if (request.command.empty()) {
    document::Capture capture = tune::read_capture(request.capture);
    const auto is_other = [&](const auto& launch) { return !tune::names_kernel(pattern, launch.symbol); };
    std::vector<std::string> names;
    names.reserve(capture.launches.size());
    for (const document::CapturedLaunch& launch : capture.launches)
      names.push_back(tune::function_name_in(launch.symbol).name);
    if (!pattern.empty() && std::erase_if(capture.launches, is_other) > 0 && capture.launches.empty()) {
      throw Error(
          "{} holds no kernel that matches '{}': capture the program again with this --kernel. It holds: {:.2000}",
          request.capture, pattern, join(names, "; "));
    }
    return capture;
  }
  // A mistake should show before the program has run.
  tune::as_usage([&] { return tune::typed_parameters(request.problem.parameters); });
  if (!request.problem.file.empty()) read_file(request.problem.file, tune::kMaxSourceBytes);
  os::Launch command{request.command};
  if (request.keeps_stdout) command.before_exec = [] { dup2(STDERR_FILENO, STDOUT_FILENO); };
  document::Capture capture = tune::capture_program(command, {pattern, request.skip, request.most_bytes}).capture;
  for (document::CapturedLaunch& captured : capture.launches)
    captured.launch.site = launch_site(captured.stack, captured.symbol);
  return capture;
}

void name_what_was_not_tried(const document::CapturedLaunch& captured, const tune::Problem& problem,
                             const tune::SimpleProblem& typed, std::vector<std::string>& warnings) {
  constexpr std::size_t kLargestBlock = 1'024;
  if (problem.kernel.own.value().serves_all && typed.parameters.empty()) {
    if (captured.static_shared_bytes > 0 && !captured.launch.geometry.block.empty()) {
      warnings.emplace_back(
          "Larger blocks were not tried, as the kernel's fixed shared memory may be sized for the program's. "
          "--param block_size_x=... tries any.");
    } else if (captured.most_threads > 0 && captured.most_threads < kLargestBlock) {
      warnings.push_back(
          fmt::format("The kernel's launch bounds, its registers or the device limit a block to {} threads.",
                      captured.most_threads));
    }
  }
  const tune::Space& space = problem.space;
  const std::vector<std::string> typed_names = tune::names_of(tune::typed_parameters(typed.parameters));
  for (std::size_t i = 0; i < space.parameters().size(); ++i) {
    const tune::Parameter& parameter = space.parameters()[i];
    if (std::ranges::count(typed_names, parameter.name) == 0) continue;
    std::vector<bool> occurs(parameter.values.size());
    for (tune::Configuration configuration = 0; configuration < space.size(); ++configuration)
      occurs[space.choice(configuration, i)] = true;
    std::vector<std::string> missing;
    for (std::size_t k = 0; k < occurs.size(); ++k) {
      if (!occurs[k]) missing.push_back(parameter.values[k].str());
    }
    if (missing.empty()) continue;
    warnings.push_back(fmt::format(
        "{}={:.200} was not tried: no block {} meets the conditions with it.", parameter.name, join(missing, ","),
        captured.is_opencl ? "that divides the global size" : "of a size that the kernel allows"));
  }
}

document::Tune tune_launch(const document::CapturedLaunch& captured, const std::string& identity,
                           const TuneRequest& request, const Progress& progress) {
  tune::Problem problem = tune::captured_problem(captured, identity, request.problem, request.tolerance.has_value());
  adjust_problem(problem, request);
  tune::TuneSettings settings = completed_settings(request);
  settings.runner.measurer.preferred_name = captured.launch.device;
  // Each rank has a capture of its own.
  if (!request.command.empty()) settings.rank = {};
  settings.runner.timeouts.run =
      request.launch_timeout.value_or(std::max(captured.is_opencl ? kLeastOpenClTimeout : kLeastLaunchTimeout,
                                               kTimeoutPerLaunchSecond * captured.launch.launch_seconds));
  if (request.command.empty() && !request.launch_timeout)
    settings.runner.timeouts.run = std::max(settings.runner.timeouts.run, request.settings.runner.timeouts.run);
  settings.runner.tightens_timeout = !request.launch_timeout;

  const tune::TuningRun run = tune::tune(problem, settings, progress);
  document::Tune result = tune::tune_document(problem.space, run);
  document::TunedLaunch& launch = result.launch.emplace(document::TunedLaunch{captured.launch});
  if (run.own && run.own->ok()) launch.replay_seconds = tune::time_estimate(*run.own);
  launch.is_identical = run.replay_is_identical;
  launch.used_changed_data = run.used_changed_data;
  if (const tune::TuningTrial* best = tune::fastest(run.trials))
    launch.best = tune::geometry_of(problem.shape(best->configuration), captured.launch.geometry);
  if ((request.command.empty() || !settings.runner.measurer.device.empty()) && !captured.launch.device.empty() &&
      captured.launch.device != result.device.name) {
    result.findings["program_gain"] = Finding::withheld(Cause::kUnsupported, "the program ran on another device");
    result.warnings.push_back(fmt::format("The launch was captured on {}.", captured.launch.device));
  } else {
    tune::add_program_findings(launch, result.findings);
  }
  name_what_was_not_tried(captured, problem, request.problem, result.warnings);
  return result;
}

}  // namespace

std::vector<CapturedSpace> captured_spaces(const TuneRequest& request) {
  const document::Capture capture = capture_of(request);
  std::vector<CapturedSpace> listed;
  listed.reserve(capture.launches.size());
  for (const document::CapturedLaunch& captured : capture.launches) {
    tune::Problem problem = tune::captured_problem(captured, capture.identity, request.problem, false);
    listed.push_back({tune::function_name_in(captured.symbol).name, captured.launch, std::move(problem.space)});
  }
  return listed;
}

document::Tune list_document(std::span<const CapturedSpace> kernels) {
  if (kernels.empty()) throw Error("the capture holds no kernel");
  const auto document_of = [](const CapturedSpace& kernel) {
    document::Tune listed = tune::list_document(kernel.space);
    listed.kernel.name = kernel.name;
    listed.device.name = kernel.launch.device;
    listed.launch = {kernel.launch};
    return listed;
  };
  document::Tune first = document_of(kernels[0]);
  std::ranges::transform(kernels.subspan(1), std::back_inserter(first.others), document_of);
  return first;
}

ProgramTuning tune_program(const TuneRequest& request, const Progress& progress) {
  document::Capture capture = capture_of(request);
  std::string save_error;
  try {
    if (!request.save.empty() && !capture.launches.empty()) tune::write_capture(request.save, capture);
  } catch (const Error& error) {
    save_error = error.what();
  }
  os::catch_interrupts();
  std::vector<std::string> misfits;
  std::vector<document::Tune> results;
  for (document::CapturedLaunch& captured : capture.launches) {
    const std::string name = tune::function_name_in(captured.symbol).name;
    try {
      if (os::interrupted() == 0) results.push_back(tune_launch(captured, capture.identity, request, progress));
    } catch (const UsageError& error) {
      // What suits one kernel need not suit the next.
      misfits.emplace_back(error.what());
      capture.skipped.push_back({name, error.what()});
    } catch (const Error& error) {
      capture.skipped.push_back(
          {name, captured.doubt.empty() ? error.what() : fmt::format("{}, and {}", captured.doubt, error.what())});
    }
    // Each worker is forked from this process, which is slower the more it holds.
    captured.memory.clear();
  }
  if (!misfits.empty() && misfits.size() == capture.launches.size()) throw UsageError("{}", misfits[0]);
  document::Tune first{.header = os::new_header(), .space = document::TunedSpace{}};
  if (results.empty()) {
    first.kernel.name = capture.skipped.empty() ? request.problem.kernel : capture.skipped[0].name;
    first.findings["time"] =
        Finding::withheld(os::interrupted() != 0 ? Cause::kInterrupted : Cause::kUnsupported,
                          capture.skipped.empty() ? "nothing was tried" : capture.skipped[0].reason);
  } else {
    first = std::move(results[0]);
    first.others.assign(std::make_move_iterator(results.begin() + 1), std::make_move_iterator(results.end()));
  }
  first.complete &= os::interrupted() == 0;
  first.skipped = std::move(capture.skipped);
  first.warnings.insert(first.warnings.end(), capture.warnings.begin(), capture.warnings.end());
  return {std::move(first), save_error};
}

}  // namespace sonde::app
