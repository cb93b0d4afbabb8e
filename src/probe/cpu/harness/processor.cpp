#include "probe/cpu/harness/processor.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>

#include "core/units.h"
#include "os/clock.h"
#include "os/host.h"
#include "os/numa.h"
#include "probe/cpu/harness/team.h"
#include "x86/timing/features.h"

namespace sonde::probe::cpu {
namespace {

constexpr std::size_t kThreadStackBytes = 8 * kMiB;
constexpr double kLeastLocalShare = 0.97;
constexpr double kLateSeconds = 2.3;
constexpr double kRunPatienceSeconds = 0.6;
constexpr double kLeastPatienceSeconds = 0.03;

void report_caches(const os::CoreKind& cores, Findings& findings) {
  for (const os::Cache& cache : cores.caches) {
    const std::string name = fmt::format("{}.l{}", cache.instructions ? "icache" : "cache", cache.level);
    if (cache.bytes > 0) findings[name + ".size"] = Finding::from_system(cache.bytes, "B");
    if (cache.ways > 0) findings[name + ".ways"] = Finding::from_system(cache.ways, "");
  }
  const os::Cache* first = cores.data_cache(1);
  if (first != nullptr && first->line_bytes > 0) findings["cache.line"] = Finding::from_system(first->line_bytes, "B");
}

}  // namespace

std::vector<int> team_of(const os::CoreKind& cores, std::optional<double> quota) {
  std::vector<int> cpus = cores.cpus();
  if (quota) cpus.resize(std::clamp<std::size_t>(std::ceil(*quota), 1, cpus.size()));
  return cpus;
}

Processor::Processor(os::Topology topology, std::size_t kind)
    : topology_(std::move(topology)),
      kind_(kind),
      team_(team_of(cores(), os::cpu_quota())),
      tenancy_(Tenancy::of_host(cores().cores.size())),
      available_bytes_(os::available_memory()),
      patience_left_(kRunPatienceSeconds),
      opened_at_(os::now()) {
  // Under `ulimit -v` threads count with their whole stacks, and glibc would reserve 64 MiB of heap for each too.
  mallopt(M_ARENA_MAX, 1);
  available_bytes_ -= std::min(available_bytes_ / 2, team_.size() * kThreadStackBytes);
}

DeviceReport Processor::describe() {
  DeviceReport report{.name = x86::host_cpu_name()};
  if (!cores().label.empty()) report.name += ", " + cores().label;
  std::vector<int> cpus = cores().cpus();
  std::sort(cpus.begin(), cpus.end());
  report.conditions = {.architecture = x86::host_cpu_signature(),
                       .cpus = cpus,
                       .vector_bits = 8 * x86::widest_vector_bytes(),
                       .numa_nodes = static_cast<int>(topology_.nodes.size())};
  report.findings["core.count"] = Finding::from_system(cores().cores.size(), "");
  report.findings["core.threads"] = Finding::from_system(cpus.size(), "");
  report_caches(cores(), report.findings);
  if (const auto quota = os::cpu_quota(); quota && *quota < cpus.size()) {
    report.warnings.push_back(
        fmt::format("its CPU quota is {}, so whole-device rates are those of {} of {} threads while they run",
                    format_number(*quota), team_.size(), cpus.size()));
  }
  return report;
}

void Processor::annotate(Sweep& sweep) {
  if (tenancy_.is_virtual && stopwatch_ && !stopwatch_->cycle_log().empty()) {
    const std::vector<double>& cycles = stopwatch_->cycle_log();
    tenancy_.clock_spread = (quantile(cycles, 0.97) - quantile(cycles, 0.03)) / median(cycles);
  }
  tenancy_.note_in(sweep);
}

int Processor::node_of(int cpu) const {
  for (const os::CoreKind& kind : topology_.kinds) {
    for (const os::Core& core : kind.cores) {
      if (std::count(core.cpus.begin(), core.cpus.end(), cpu) > 0) return core.node;
    }
  }
  return topology_.nodes.front();
}

x86::Stopwatch& Processor::stopwatch() {
  if (!stopwatch_) stopwatch_.emplace(cores().on_node(cores().cores.front().node).cpus());
  return *stopwatch_;
}

std::vector<x86::Timing> Processor::time(std::span<const x86::TimedLoop> trials, x86::Effort effort) {
  effort.patience = std::min(effort.patience, is_late() ? 0.005 : std::max(patience_left_, kLeastPatienceSeconds));
  const double waited = stopwatch().seconds_waited();
  std::vector<x86::Timing> timings = stopwatch().time(trials, effort);
  patience_left_ -= stopwatch().seconds_waited() - waited;
  return timings;
}

bool Processor::is_late() const { return os::now() > opened_at_ + kLateSeconds; }

std::size_t Processor::cache_bytes_on(int node) const {
  std::size_t bytes = 0;
  for (const os::CoreKind& kind : topology_.kinds) {
    const os::CoreKind part = kind.on_node(node);
    if (!part.cores.empty()) bytes += cache_to_exceed(part);
  }
  return bytes;
}

const Arena& Processor::memory(int node) {
  if (const auto known = memories_.find(node); known != memories_.end()) return known->second;
  std::vector<int> cpus;
  for (auto kind = topology_.kinds.begin(); cpus.empty(); ++kind) cpus = kind->on_node(node).cpus();
  cpus.resize(std::min(cpus.size(), team_.size()));
  const Arena arena(memory_buffer_bytes(cache_bytes_on(node), topology_.nodes.size(), available_bytes_));
  const bool has_nodes = topology_.nodes.size() > 1;
  const double held_before = has_nodes ? os::bytes_held_on_node(node) : 0;
  run_on_each(cpus, [&](std::size_t thread) {
    for (std::size_t huge = thread * kHugePageBytes; huge < arena.size(); huge += cpus.size() * kHugePageBytes) {
      // Not zero, which a hypervisor may map to one shared page.
      for (std::size_t at = huge; at < huge + kHugePageBytes; at += kPageBytes) {
        *reinterpret_cast<std::size_t*>(arena.data() + at) = ~at;
      }
    }
  });
  if (!has_nodes || os::bytes_held_on_node(node) - held_before >= kLeastLocalShare * arena.size()) {
    nodes_with_own_memory_.insert(node);
  }
  return memories_.emplace(node, arena).first->second;
}

bool Processor::memory_is_on(int node) {
  memory(node);
  return nodes_with_own_memory_.contains(node);
}

}  // namespace sonde::probe::cpu
