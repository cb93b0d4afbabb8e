#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/units.h"
#include "model/loops/diagnosis.h"
#include "model/loops/verdict.h"

namespace sonde::model {
namespace {

using document::AccessOrder;
using document::LoopLimit;

constexpr double kCacheLineBytes = 64;
constexpr std::int64_t kSmallPageBytes = 4096;
// No thread has more of a server's last cache to itself.
constexpr double kLargestUsableCacheBytes = 48 << 20;
// Where `probe` has no figure. They only bound what misses can cost, and are never reported.
constexpr double kUsualMemoryLatencyCycles = 400;
constexpr double kUsualMemoryBytesPerCycle = 4;
constexpr double kUsualL2BytesPerCycle = 32;

// The first cache that holds that much, from 0; or the number of caches.
std::size_t level_holding(double bytes, const LoopMachine& machine) {
  std::size_t level = 1;
  for (; level < machine.cache_bytes.size(); ++level) {
    const bool is_shared = level + 1 == machine.cache_bytes.size();
    if (bytes <= std::min(machine.cache_bytes[level] * (is_shared ? 0.75 : 1), kLargestUsableCacheBytes)) break;
  }
  return level;
}

bool is_in_memory(double bytes, const LoopMachine& machine) {
  return level_holding(bytes, machine) >= machine.cache_bytes.size();
}

std::string level_name(double bytes, const LoopMachine& machine) {
  return fmt::format("L{}",
                     std::min(level_holding(bytes, machine) + 1, std::max<std::size_t>(machine.cache_bytes.size(), 2)));
}

double memory_bytes_per_cycle(const LoopMachine& machine) {
  return machine.memory_bytes_per_second ? *machine.memory_bytes_per_second / machine.hertz : kUsualMemoryBytesPerCycle;
}

// For data of that size, between the sizes that were measured.
double stream_bytes_per_cycle(double bytes, const LoopMachine& machine) {
  const std::map<double, double>& rates = machine.stream_rates;
  const auto above = rates.lower_bound(bytes);
  if (above == rates.end()) {
    if (!rates.empty() && bytes < 2 * rates.rbegin()->first) return rates.rbegin()->second;
    return level_holding(bytes, machine) == 1 ? kUsualL2BytesPerCycle : memory_bytes_per_cycle(machine);
  }
  if (above == rates.begin()) return above->second;
  const auto below = std::prev(above);
  return std::lerp(below->second, above->second,
                   std::log(bytes / below->first) / std::log(above->first / below->first));
}

// What a line of that order is likely to cost, which tells the orders of one loop apart.
double likely_cycles(const MissEvidence& miss, const LoopMachine& machine) {
  const bool far = is_in_memory(miss.footprint, machine);
  const bool near = level_holding(miss.footprint, machine) == 1;
  if (miss.order == AccessOrder::kSequential) {
    return (miss.lines + miss.written_lines) * (near ? 2 : kCacheLineBytes / memory_bytes_per_cycle(machine));
  }
  const double latency = far ? machine.memory_latency_cycles.value_or(kUsualMemoryLatencyCycles) : near ? 20 : 80;
  return miss.lines * latency / (miss.is_chained ? 1 : 6);
}

const MissEvidence& dearest_miss(const LoopEvidence& loop, const LoopMachine& machine) {
  return *std::ranges::max_element(loop.misses, {},
                                   [&](const MissEvidence& one) { return likely_cycles(one, machine); });
}

// What it would fetch if it walked memory in order. The rates of streams include writing some of it back.
double bytes_in_order(const MissEvidence& miss) {
  const double used_share = miss.order == AccessOrder::kStrided ? std::min(miss.used_share, 0.125) : 1;
  return miss.lines * kCacheLineBytes * used_share;
}

// A few windows give a footprint only within a factor of two, so it is the nearest power of two.
std::string rough_size(double bytes) { return format_quantity(std::exp2(std::round(std::log2(bytes))), "B"); }

std::string rate_against_probe(double bytes_per_second, const LoopEvidence& loop, const LoopMachine& machine) {
  std::string text = format_quantity(bytes_per_second, "B/s");
  if (loop.threads >= 1.5) text += fmt::format(" on each of {:.0f} threads", loop.threads);
  if (!machine.memory_bytes_per_second) return text;
  return fmt::format("{}, where `probe` reads memory at {} on one thread", text,
                     format_quantity(*machine.memory_bytes_per_second, "B/s"));
}

Diagnosis sequential_misses(const MissEvidence& miss, const LoopEvidence& loop, const LoopMachine& machine) {
  const double rate = (miss.lines + miss.written_lines) * kCacheLineBytes / loop.observed.value * machine.hertz;
  const double read_rate = miss.lines * kCacheLineBytes / loop.observed.value * machine.hertz;
  const bool outruns_memory = machine.memory_bytes_per_second && read_rate > 1.5 * *machine.memory_bytes_per_second;
  const std::string start =
      fmt::format("It streams through about {}, as with {},", rough_size(miss.footprint), cite(miss.instruction));
  if (is_in_memory(miss.footprint, machine) && !outruns_memory) {
    return {.limit = LoopLimit::kMemoryBandwidth,
            .evidence = fmt::format("{} and moves {}.", start, rate_against_probe(rate, loop, machine)),
            .remedy =
                "Move fewer bytes: fuse loops over the same data, work in blocks that fit a cache, or use "
                "narrower types."};
  }
  return {.limit = LoopLimit::kCache,
          .evidence = fmt::format("{} which {} delivers at {}.", start, level_name(miss.footprint, machine),
                                  format_quantity(rate, "B/s")),
          .remedy = "Work in blocks that fit a nearer cache, or do more with each value while it is there."};
}

Diagnosis strided_misses(const MissEvidence& miss, const LoopMachine& machine) {
  const std::int64_t stride = std::abs(miss.stride);
  const std::string start = fmt::format("{} strides by {} bytes", cite(miss.instruction), stride);
  if (miss.only_misses_tlb) {
    return {.limit = LoopLimit::kCache,
            .evidence = start + ", so each access misses the first TLB, though its line is in L1.",
            .remedy = "Pack the data into fewer pages, or use huge pages."};
  }
  const bool conflicts = stride % (kSmallPageBytes / 4) == 0;
  return {.limit = LoopLimit::kCache,
          .evidence = fmt::format(
              "{}, so each access needs a new line{}, from {}{}.", start,
              stride >= kSmallPageBytes ? " and a new page" : "",
              is_in_memory(miss.footprint, machine) ? "memory" : level_name(miss.footprint, machine) + " or beyond",
              conflicts ? ": at that stride the lines compete for a few sets of each cache" : ""),
          .remedy = stride < 256 ? "Keep the fields that the loop uses in arrays of their own."
                    : conflicts
                        ? "Interchange or tile the loops so that the inner one walks memory in order, or pad the rows."
                        : "Interchange or tile the loops so that the inner one walks memory in order."};
}

Diagnosis irregular_misses(const MissEvidence& miss, const LoopMachine& machine, double lost) {
  const double each = lost / miss.lines;
  bool far = is_in_memory(miss.footprint, machine);
  // One miss at a time takes the latency of its level, whatever size the system gives for the caches.
  if (miss.is_chained && machine.memory_latency_cycles) {
    far = each > (far ? 0.25 : 0.6) * *machine.memory_latency_cycles;
  }
  const std::string start =
      fmt::format("{} {} about {}", cite(miss.instruction),
                  miss.is_chained ? "chases pointers through" : "jumps around", rough_size(miss.extent));
  const std::string cost =
      fmt::format("each miss costs {} cycles{}", roughly(each), miss.is_chained ? "" : " as they overlap");
  if (!far) {
    return {.limit = LoopLimit::kCache,
            .evidence = miss.only_misses_tlb
                            ? fmt::format("{}, in more pages than the first TLB holds: {}.", start, cost)
                            : fmt::format("{}, which {} serves: {}.", start, level_name(miss.footprint, machine), cost),
            .remedy = "Make the data smaller, or visit it in the order in which it is stored."};
  }
  return {.limit = LoopLimit::kMemoryLatency,
          .evidence = fmt::format("{}: {}{}.", start, cost,
                                  machine.memory_latency_cycles ? fmt::format(", where `probe` waits {} for memory",
                                                                              roughly(*machine.memory_latency_cycles))
                                                                : ""),
          .remedy = miss.is_chained
                        ? "Store the nodes in the order in which they are visited, or walk several chains at once."
                        : "Sort or bucket the accesses, prefetch further ahead, or use huge pages."};
}

bool leaves_l2(const LoopEvidence& loop, const LoopMachine& machine, bool irregular) {
  return std::ranges::any_of(loop.misses, [&](const MissEvidence& miss) {
    return (miss.order == AccessOrder::kIrregular) == irregular && level_holding(miss.extent, machine) > 1 &&
           likely_cycles(miss, machine) > 0.1 * loop.observed.value;
  });
}

}  // namespace

bool needs_memory_bandwidth(const LoopEvidence& evidence, const LoopMachine& machine) {
  return leaves_l2(evidence, machine, false);
}

bool needs_memory_latency(const LoopEvidence& evidence, const LoopMachine& machine) {
  return leaves_l2(evidence, machine, true);
}

double longest_stream_bytes(const LoopEvidence& evidence) {
  double bytes = 0;
  for (const MissEvidence& miss : evidence.misses) {
    if (miss.extent < 2 * kLargestUsableCacheBytes) bytes = std::max(bytes, miss.extent);
  }
  return bytes;
}

double most_miss_cycles(const LoopEvidence& loop, const LoopMachine& machine) {
  double cycles = 0;
  for (const MissEvidence& miss : loop.misses) {
    // Data that L1 holds is no stream: the trace only met it for the first time.
    if (miss.order == AccessOrder::kSequential && !machine.cache_bytes.empty() && miss.extent < machine.cache_bytes[0])
      continue;
    // Near its replay's time, it is more likely slowed by another thread on the core than by a stream that is dear.
    if (miss.order == AccessOrder::kSequential && !machine.stream_rates.empty() && loop.threads < 1.5 &&
        loop.observed.value <= kLooseAgreement * loop.core.value) {
      cycles += bytes_in_order(miss) / stream_bytes_per_cycle(miss.extent, machine);
      continue;
    }
    // Walks of the page tables, conflicts and other threads' traffic make a miss several times as dear.
    const bool streams_from_afar = miss.order == AccessOrder::kSequential && level_holding(miss.footprint, machine) > 1;
    cycles += likely_cycles(miss, machine) * (streams_from_afar                     ? std::max(5.0, loop.threads)
                                              : miss.order == AccessOrder::kStrided ? 40
                                                                                    : 10);
  }
  return cycles;
}

double scattered_miss_cycles(const LoopEvidence& loop, const LoopMachine& machine) {
  double cycles = 0;
  for (const MissEvidence& miss : loop.misses) {
    if (miss.order != AccessOrder::kSequential) cycles += likely_cycles(miss, machine);
  }
  return cycles;
}

double streaming_cycles(const LoopEvidence& loop, const LoopMachine& machine, bool in_blocks) {
  double cycles = 0;
  for (const MissEvidence& miss : loop.misses) {
    if (in_blocks && (miss.order != AccessOrder::kSequential || level_holding(miss.extent, machine) == 1)) continue;
    cycles += bytes_in_order(miss) / stream_bytes_per_cycle(in_blocks ? 0 : miss.extent, machine);
  }
  return cycles;
}

// Each access then moves a whole vector, also where the compiler had been putting vectors together from elements.
double reordered_cycles(const LoopEvidence& loop, const LoopMachine& machine) {
  const double lanes = std::clamp(1.0 * machine.vector_bytes / std::max(loop.shape.element_bytes, 1), 1.0, kMostLanes);
  double bytes = 0;
  for (const MissEvidence& miss : loop.misses) bytes += bytes_in_order(miss);
  return std::max(fastest_variant(loop) / lanes, bytes / stream_bytes_per_cycle(0, machine));
}

bool is_far_below_bandwidth(const LoopEvidence& loop, const LoopMachine& machine) {
  double lines = 0;
  for (const MissEvidence& miss : loop.misses) lines += miss.lines + miss.written_lines;
  const double rate = loop.threads * lines * kCacheLineBytes / loop.observed.value * machine.hertz;
  return dearest_miss(loop, machine).order == AccessOrder::kSequential &&
         rate < 0.25 * machine.memory_bytes_per_second.value_or(0);
}

Diagnosis diagnose_memory(const LoopEvidence& loop, const LoopMachine& machine, double lost) {
  const MissEvidence& miss = dearest_miss(loop, machine);
  Diagnosis found = miss.order == AccessOrder::kSequential ? sequential_misses(miss, loop, machine)
                    : miss.order == AccessOrder::kStrided  ? strided_misses(miss, machine)
                                                           : irregular_misses(miss, machine, lost);
  found.without = loop.observed.value - lost;
  found.evidence += fmt::format(" With its data in L1, an iteration takes {} cycles instead of {}.",
                                roughly(found.without), roughly(loop.observed.value));
  found.culprits = {miss.instruction};
  return found;
}

}  // namespace sonde::model
