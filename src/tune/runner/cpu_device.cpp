#include "tune/runner/cpu_device.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "os/host.h"
#include "os/proc.h"

namespace sonde::tune {
namespace {

// Waking a thread on a free core takes less.
constexpr double kHarmlessWaitShare = 0.1;

double seconds_waited(std::span<const pid_t> threads) {
  std::uint64_t sum = 0;
  for (const pid_t thread : threads) {
    const os::ThreadFile file(getpid(), thread, "schedstat");
    sum += os::parse_thread_usage(file.read()).value_or(os::ThreadUsage{}).runnable_ns;
  }
  return 1e-9 * static_cast<double>(sum);
}

// The process's clock lags for threads that are still running, and their own clocks do not. These are numbered as
// pthread_getcpuclockid does it, which takes no thread's number.
double seconds_run(std::span<const pid_t> threads) {
  constexpr unsigned kSchedulersThreadClock = 6;
  double sum = 0;
  for (const pid_t thread : threads) {
    timespec time{};
    clock_gettime(static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | kSchedulersThreadClock), &time);
    sum += static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }
  return sum;
}

}  // namespace

CpuLaunchTime uncrowded_time(double measured, ThreadTimes threads, std::size_t groups, std::size_t cores) {
  const std::size_t rounds = (groups + cores - 1) / cores;
  const double alone = threads.running * static_cast<double>(rounds) / static_cast<double>(groups);
  const bool was_crowded = threads.waiting > kHarmlessWaitShare * threads.running && alone > 0 && alone < measured;
  return {was_crowded ? alone : measured, was_crowded};
}

CpuLaunchTime time_on_cpu(gpu::Device& device, const gpu::Launch& launch) {
  const std::vector<pid_t> threads = os::threads_of(getpid());
  const double waited = seconds_waited(threads);
  const double ran = seconds_run(threads);
  const double measured = device.time(launch);
  const ThreadTimes during{seconds_run(threads) - ran, seconds_waited(threads) - waited};
  const std::size_t cores = std::clamp<std::size_t>(device.description().multiprocessors, 1, os::allowed_cpus().size());
  return uncrowded_time(measured, during, launch.grid.count(), cores);
}

}  // namespace sonde::tune
