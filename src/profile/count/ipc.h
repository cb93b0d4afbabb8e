#pragma once

#include <optional>

#include "profile/analysis.h"
#include "profile/count/streams.h"
#include "profile/sample/sampler.h"

namespace sonde::profile {

// Cycles and instructions of a command. Without hardware counters it is run twice: natively for its time, which the
// measured clock turns into cycles, and then counted. Only the first run's output is shown.
document::Profile measure_ipc(const SampleOptions& sampling, const AnalysisOptions& analysis);

// Sees both runs as they were collected, for conclusions of its own.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  virtual Companion* companion() = 0;  // of the first run
  virtual void take_sampled(const Profile& sampled) = 0;
  virtual void take_counted(const Profile& counted) = 0;
  // `doubt` says why the two runs may not have done the same work; `about_as_much_work`, that their output or their
  // time is alike even so.
  virtual void conclude(const document::Profile& timed, const Finding& clock, const std::optional<Withheld>& doubt,
                        bool about_as_much_work) = 0;
};

bool has_cuda_kernels(const document::Profile& profile);

// The same two runs on every machine, but only the first if that has CUDA kernels. Unless `with_ipc`, the result is the
// first run's profile alone.
document::Profile observe_two_runs(const SampleOptions& sampling, const AnalysisOptions& analysis, RepeatedInput& input,
                                   RunObserver& observer, bool with_ipc);

}  // namespace sonde::profile
