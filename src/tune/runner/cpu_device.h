#pragma once

#include <cstddef>

#include "gpu/device.h"

// A CPU device shares its cores with other programs, which interrupt long launches more than short ones. Its kernels
// run on this process's threads, so their CPU time tells what a launch would take with the cores to itself.
namespace sonde::tune {

// Of all of this process's threads during a launch.
struct ThreadTimes {
  double running = 0;
  double waiting = 0;  // for a core
};

struct CpuLaunchTime {
  double seconds = 0;
  bool was_crowded = false;  // then it is from CPU time, and takes all work-groups to be alike
};

CpuLaunchTime uncrowded_time(double measured, ThreadTimes threads, std::size_t groups, std::size_t cores);

CpuLaunchTime time_on_cpu(gpu::Device& device, const gpu::Launch& launch);

}  // namespace sonde::tune
