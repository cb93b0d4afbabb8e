#pragma once

#include <optional>
#include <string>

#include "gpu/description.h"
#include "os/worker.h"
#include "tune/problem/problem.h"
#include "tune/problem/signature.h"
#include "tune/runner/workload.h"
#include "tune/source/kernel_source.h"
#include "tune/trial.h"

// The worker that owns the device.
namespace sonde::tune {

// How much timing a configuration gets after the launch that warms it up and is checked.
struct Effort {
  int runs = 1;
  std::optional<double> hopeless_above;  // one run is enough if it takes longer
  bool is_first = false;                 // for the configuration, which then gets the costlier checks too
};

// What the reference's launch showed, and how all that follow are checked.
struct CheckState {
  bool has_force = true;          // a kernel that computes nothing would fail
  std::optional<bool> identical;  // whether a replay gives the very bits of the program's launch
  DataChanges changes = DataChanges::kNone;
  bool seeks_races = false;     // the reference shows none, so that one which is found is real
  std::optional<bool> runs_on;  // timed launches follow each other as in a program, with no data restored between
};

// It travels with the binary.
struct MeasureRequest {
  Configuration configuration = 0;
  std::string kernel_name;
  Effort effort;
  bool is_reference = false;  // its outputs are those that later ones must match
  CheckState check;           // so far; of the changes, the most to try
  bool is_own = false;        // the worker has the code already
  bool is_source = false;
  std::optional<Signature> signature;
};

struct MeasureReport {
  TrialResult result;
  bool poisoned = false;            // only a new worker can use the device
  bool misfits = false;             // the arguments do not suit the kernel's parameters
  std::optional<CheckState> check;  // known once the reference has run
  std::size_t crowded_samples = 0;  // on a CPU device whose cores other programs took
};

// The part of the device's description that the supervisor needs, or why the one asked for is not there.
struct DeviceChoice {
  gpu::Description device;
  std::optional<std::string> wrong_usage;
};

void fields(Fields& list, CheckState& check);
void fields(Fields& list, MeasureRequest& request);
void fields(Fields& list, MeasureReport& report);
void fields(Fields& list, DeviceChoice& choice);

struct MeasurerSettings {
  std::string device;  // an id; empty for the first GPU, or this rank's
  bool cold = false;
  std::string preferred_name;  // where no id is given, a device of this name comes before all others
};

// Sends its DeviceChoice, then an empty message when the data is in place. For each request it then sends an empty
// message before and after each launch, and last a MeasureReport.
void serve_measurements(os::Channel& channel, const Problem& problem, const KernelSource& source,
                        const MeasurerSettings& settings);

}  // namespace sonde::tune
