#pragma once

#include <cstddef>

#include "gpu/device.h"

// A CPU device shares its cores with other programs, which interrupt long launches more than short ones. Its kernels
// run on this process's threads, so their CPU time tells what a launch would take with the cores to itself.
namespace sonde::tune {

// Of all of this process's threads during a launch.
struct ThreadTimes {
  double running = 0;
  double busiest = 0;  // one thread's part of that
  double waiting = 0;  // for a core
};

// Both are the measured time, unless the launch was crowded. A thread that lost its core then left its work-groups to
// the others, which cannot be told from uneven work.
struct CpuLaunchTime {
  double least = 0;  // with the work shared evenly
  double most = 0;   // with it shared as it was
  bool was_crowded = false;
};

CpuLaunchTime uncrowded_time(double measured, ThreadTimes threads, std::size_t groups, std::size_t cores);

CpuLaunchTime time_on_cpu(gpu::Device& device, const gpu::Launch& launch);

}  // namespace sonde::tune
