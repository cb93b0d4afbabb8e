#pragma once

#include <cstdint>
#include <memory>

#include "shader/measure/step.h"
#include "shader/opengl/pass.h"

// Counts what a shader does, by running a copy that keeps counters on a sample of its pixels.
namespace sonde::shader {

struct WorkCounts {
  // For the average invocation.
  double fetches = 0;   // from samplers
  double loads = 0;     // from images
  double accesses = 0;  // to elements of storage buffers, and stores to images
  double atomics = 0;
  double iterations = 0;
  double branches = 0;                // that were taken
  std::uint32_t most_iterations = 0;  // of all loops together, in any one invocation
  bool none_ended = false;
  bool cut_short = false;  // the driver ended some loop early
};

// Runs a program of the counting variant on the original's resources, which it may change.
WorkCounts count_work(const std::shared_ptr<const Program>& counting, const Settings& settings, Extent size,
                      Resources resources, const Heartbeat& progress);

}  // namespace sonde::shader
