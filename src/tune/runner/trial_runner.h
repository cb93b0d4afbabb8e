#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "document/journal.h"
#include "os/worker.h"
#include "tune/runner/compilers.h"
#include "tune/runner/measurer.h"
#include "tune/source/kernel_source.h"
#include "tune/trial.h"

namespace sonde::tune {

struct RunnerSettings {
  MeasurerSettings measurer;
  std::size_t jobs = 0;  // compiling processes; 0 for one on each core
  document::TrialTimeouts timeouts;
  bool tightens_timeout = false;  // for a launch, once the reference has shown how long one takes
};

// Thrown at Ctrl-C, in place of a trial that was cut short.
struct Interruption {};

// Turns configurations into trials: many workers compile, and one measures. A worker that a configuration kills,
// hangs or poisons is replaced.
class TrialRunner {
 public:
  // Finds the device.
  TrialRunner(const Problem& problem, const KernelSource& source, RunnerSettings settings);

  const gpu::Description& device() const { return device_; }
  // What makes the binaries, where that is not the driver.
  std::string compiler() const { return compilers_.value().name(); }
  std::size_t jobs() const { return settings_.jobs; }

  // Starts compiling a configuration that will be run later.
  void prepare(Configuration configuration);
  // Waits for any of these, which are prepared, so that one slow compile holds up no other.
  Configuration first_compiled(const std::deque<Configuration>& configurations);
  TuningTrial run(Configuration configuration, const Effort& effort);

  // Whether other programs took the cores of a CPU device from more than a few launches.
  bool was_crowded() const;

  // Whether the last trial cost the measuring worker its life.
  bool lost_worker() const { return !measurer_; }

  // Where no reference is given, the outputs of this configuration serve. Without a call, the first that runs does.
  void set_reference(Configuration configuration) { reference_ = configuration; }
  // Runs the reference, if a journal has spared it that so far.
  void settle_check();
  const CheckState& check() const { return check_; }

 private:
  void start_measurer();
  os::Reply await_measurer(double timeout);
  std::shared_ptr<const Build> built(Configuration configuration);
  void make_ready();
  void tighten_timeout(const TrialResult& reference);
  TrialResult measure(Configuration configuration, const Build& build, const Effort& effort, bool is_reference);

  const Problem& problem_;
  const KernelSource& source_;
  RunnerSettings settings_;
  double launch_timeout_ = settings_.timeouts.run;  // for all but the reference
  gpu::Description device_;
  std::map<Configuration, std::shared_ptr<const Build>> prepared_;
  std::unique_ptr<os::Worker> measurer_;
  std::optional<Compilers> compilers_;
  bool measurer_ready_ = false;
  std::size_t measured_ = 0;  // by the present worker
  os::Reply measurer_end_;    // how the last trial ended it, if it did
  std::optional<Configuration> reference_;
  CheckState check_;
  bool check_is_settled_ = false;
  std::size_t samples_ = 0;
  std::size_t crowded_samples_ = 0;
};

}  // namespace sonde::tune
