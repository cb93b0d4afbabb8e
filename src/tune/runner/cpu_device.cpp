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
std::vector<double> seconds_run(std::span<const pid_t> threads) {
  constexpr unsigned kSchedulersThreadClock = 6;
  std::vector<double> seconds;
  seconds.reserve(threads.size());
  for (const pid_t thread : threads) {
    timespec time{};
    clock_gettime(static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | kSchedulersThreadClock), &time);
    seconds.push_back(static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec));
  }
  return seconds;
}

}  // namespace

CpuLaunchTime uncrowded_time(double measured, ThreadTimes threads, std::size_t groups, std::size_t cores) {
  const double even = threads.running / static_cast<double>(std::min(groups, cores));
  if (threads.waiting <= kHarmlessWaitShare * threads.running || even <= 0 || even >= measured)
    return {measured, measured, false};
  return {even, std::clamp(threads.busiest, even, measured), true};
}

CpuLaunchTime time_on_cpu(gpu::Device& device, const gpu::Launch& launch) {
  const std::vector<pid_t> threads = os::threads_of(getpid());
  const double waited = seconds_waited(threads);
  const std::vector<double> before = seconds_run(threads);
  const double measured = device.time(launch);
  const std::vector<double> after = seconds_run(threads);
  ThreadTimes during{.waiting = seconds_waited(threads) - waited};
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    const double ran = std::max(after[thread] - before[thread], 0.0);
    during.running += ran;
    during.busiest = std::max(during.busiest, ran);
  }
  const std::size_t cores = std::clamp<std::size_t>(device.description().multiprocessors, 1, os::allowed_cpus().size());
  return uncrowded_time(measured, during, launch.grid.count(), cores);
}

}  // namespace sonde::tune
