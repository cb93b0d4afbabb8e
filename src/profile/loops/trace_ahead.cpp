#include "profile/loops/trace_ahead.h"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <string>
#include <utility>

#include "os/clock.h"
#include "os/proc.h"
#include "os/system_call_filter.h"
#include "x86/replay/tracer.h"

namespace sonde::profile {
namespace {

// Enough to outlast a branch predictor's memory and L1, and short enough to hold a thread for.
constexpr std::size_t kMostTracedSteps = 100'000;
constexpr std::size_t kMostTracedLines = 8192;
constexpr std::uint64_t kLongestTraceNs = 2'500'000;
constexpr std::size_t kLeastTracedSteps = 12'000;
constexpr std::size_t kStepsOfPlace = 2000;

class DeviceRanges {
 public:
  explicit DeviceRanges(pid_t pid) : pid_(pid) {}

  void refresh() {
    if (os::now() < trusted_until_) return;
    const double start = os::now();
    ranges_.clear();
    std::ifstream maps(fmt::format("/proc/{}/maps", pid_));
    for (std::string line; std::getline(maps, line);) {
      if (!may_map_device(line)) continue;
      ranges_.emplace_back(std::stoull(line, nullptr, 16), std::stoull(line.substr(line.find('-') + 1), nullptr, 16));
    }
    trusted_until_ = os::now() + 100 * (os::now() - start);
  }

  bool contain(std::uint64_t address) const {
    return std::ranges::any_of(ranges_,
                               [&](const auto& range) { return range.first <= address && address < range.second; });
  }

 private:
  pid_t pid_;
  double trusted_until_ = 0;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges_;
};

}  // namespace

bool may_map_device(std::string_view line) {
  // VFIO and DMA buffers have no path.
  const std::string_view name = line.substr(std::min({line.find('/'), line.find("anon_inode:"), line.size()}));
  const auto starts = [name](std::string_view start) { return name.starts_with(start); };
  return std::ranges::any_of(std::array{"/dev/", "/sys/", "/proc/", "/dmabuf", "anon_inode:"}, starts) &&
         std::ranges::none_of(std::array{"/dev/shm/", "/dev/zero", "/dev/hugepages/"}, starts);
}

void fields(Fields& list, TracedCode& code) {
  list.required("first", code.first);
  list.required("pages", code.pages);
}

void serve_traces(os::Channel& channel, pid_t pid, int memory) {
  // Fresh pages would take longer than the tracing.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  os::forbid_system_calls_from_new_code();
  DeviceRanges devices(pid);
  const auto read = [&](std::uint64_t address, std::span<std::uint8_t> buffer) {
    return !devices.contain(address) &&
           pread(memory, buffer.data(), buffer.size(), static_cast<off_t>(address)) == std::ssize(buffer);
  };
  while (const std::optional<std::string> request = channel.receive_bytes()) {
    devices.refresh();
    x86::Snapshot snapshot = x86::Snapshot::from_bytes(*request);
    x86::Tracer tracer(snapshot.state, read);
    const std::uint64_t deadline = os::thread_cpu_ns() + kLongestTraceNs;
    x86::Trace first;
    snapshot.length = tracer.run(kStepsOfPlace, &first);
    for (std::size_t ran = snapshot.length; ran == kStepsOfPlace && snapshot.length < kMostTracedSteps;) {
      const bool is_late = snapshot.length >= kLeastTracedSteps && os::thread_cpu_ns() > deadline;
      if (is_late || tracer.memory().touched().size() > kMostTracedLines) break;
      ran = tracer.run(kStepsOfPlace);
      snapshot.length += ran;
    }
    std::set<std::uint64_t> pieces = {snapshot.state.address / kCodePieceBytes};
    for (const x86::Step& step : first.steps) pieces.insert(step.address / kCodePieceBytes);
    channel.post(TracedCode{{pieces.begin(), pieces.end()}, tracer.code_pages()});
    snapshot.lines = tracer.memory().touched();
    channel.send_bytes(snapshot.to_bytes());
  }
}

}  // namespace sonde::profile
