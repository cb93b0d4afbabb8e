#include <fmt/core.h>

#include <algorithm>

#include "probe/cpu/experiments.h"
#include "probe/cpu/harness/samples.h"
#include "probe/cpu/kernels/chase.h"

namespace sonde::probe::cpu {
namespace {

constexpr int kCacheLevels = 3;
constexpr std::size_t kSmallestRing = 8 * kKiB;
constexpr std::size_t kFineSizesUpTo = 4 * kMiB;
// A buffer whose loads take this share of the memory latency is past the last cache.
constexpr double kMemoryShare = 0.5;

// Quiet samples where a point has them, and otherwise the fast ones from a shared core.
model::Curve latency_curve(const Sweep& sweep) {
  model::Curve curve;
  for (const double x : points_of(sweep, "ring")) {
    const x86::Timing timing = timing_at(sweep, "ring", x);
    const std::vector<double>& samples = timing.quiet.size() >= 3 ? timing.quiet : timing.shared;
    if (samples.size() >= 3) curve.push_back({x, quantile(samples, 0.25)});
  }
  return curve;
}

// The sizes whose loads took `factor` times as long as those of some larger buffer.
std::vector<double> swings_of(const model::Curve& curve, double factor) {
  std::vector<double> sizes;
  for (auto point = curve.begin(); point != curve.end(); ++point) {
    const auto is_far_faster = [&](const model::CurvePoint& later) { return factor * later.y < point->y; };
    if (std::any_of(point, curve.end(), is_far_faster)) sizes.push_back(point->x);
  }
  return sizes;
}

Finding memory_latency(const Sweep& sweep) {
  return memory_cycles_at(sweep, "flushed", sweep.context.at("buffer_bytes"));
}

Sweep measure_latency(Processor& processor, const Request& request) {
  Sweep sweep = cycle_sweep("buffer size", "B");
  const Arena& memory = processor.local_memory();
  sweep.context["buffer_bytes"] = memory.size();
  const x86::Loop loop = chase_loop();
  std::byte* cursor = nullptr;

  const Links cold = cold_ring(memory);
  cursor = cold.front();
  Batch flushed;
  flushed.add("flushed", memory.size(), kHopsPerIteration, {loop, &cursor, [&] { flush_lines(cold); }, 16});
  flushed.run(processor, sweep, {.passes = 6, .rounds = 8, .patience = 0});
  if (!request.wants("cache.*")) return sweep;

  BufferRing ring;
  const auto add_size = [&](Batch& batch, std::size_t bytes, std::uint64_t iterations) {
    // Other pages for each burst: small ones can crowd into a part of a cache that is indexed by physical address.
    const auto lay = [&, bytes, start = std::size_t{0}]() mutable {
      if (start + bytes > memory.size()) start = 0;
      cursor = ring.lay({memory.data() + start, bytes});
      start += kFineSizesUpTo;
    };
    batch.add("ring", bytes, kHopsPerIteration, {loop, &cursor, lay, iterations});
  };
  Batch fine;
  for (const std::size_t bytes : model::octave_steps(kSmallestRing, std::min(kFineSizesUpTo, memory.size()), 4)) {
    add_size(fine, bytes, bytes <= 128 * kKiB ? 0 : 64);
  }
  fine.run(processor, sweep, {.passes = 4, .rounds = 5, .patience = 0.25});

  // Large rings are slow to lay, so they come in coarser steps and end where memory begins.
  const Finding limit = memory_latency(sweep);
  const std::size_t largest = std::min(memory.size(), 3 * cache_to_exceed(processor.cores()));
  int past_caches = 0;
  for (const std::size_t bytes : model::octave_steps(kFineSizesUpTo, largest, 2)) {
    if (bytes == kFineSizesUpTo) continue;
    Batch coarse;
    add_size(coarse, bytes, 32);
    coarse.run(processor, sweep, {.passes = 1, .rounds = 12, .patience = 0});
    const model::Curve curve = latency_curve(sweep);
    const bool past = limit.estimate && !curve.empty() && curve.back().y > kMemoryShare * limit.estimate->value;
    past_caches = past ? past_caches + 1 : 0;
    if (past_caches == 2) break;
  }
  // One burst is all that a large ring got, so one that was slower than a larger ring gets another.
  Batch again;
  for (const double bytes : swings_of(latency_curve(sweep), 1.25)) {
    if (bytes > kFineSizesUpTo) add_size(again, static_cast<std::size_t>(bytes), 32);
  }
  again.run(processor, sweep, {.passes = 1, .rounds = 12, .patience = 0});
  return sweep;
}

// The plateaus below memory. They end at the first gap that could hide a level, or later ones would be misnumbered.
std::vector<model::Plateau> cache_plateaus(const model::Curve& curve, double memory_cycles) {
  std::vector<model::Plateau> caches;
  double reached = kSmallestRing;
  for (const auto& plateau : model::find_plateaus(curve, {.flatness = 0.2, .least_span = 1.9, .least_step = 1.7})) {
    const double gap = caches.empty() ? 2 : 5;
    if (plateau.level.value > kMemoryShare * memory_cycles || plateau.first_x > gap * reached) break;
    caches.push_back(plateau);
    reached = plateau.last_x;
  }
  return caches;
}

Finding plateau_latency(const Sweep& sweep, const model::Plateau& cache) {
  const model::Curve quiet = quiet_curve(sweep, "ring");
  const auto on_plateau = [&](const model::CurvePoint& p) { return cache.first_x <= p.x && p.x <= cache.last_x; };
  if (std::any_of(quiet.begin(), quiet.end(), on_plateau))
    return Finding::measured(cache.level.widened(0.01), "cycles");
  return x86::on_shared_core(cache.level.widened(0.1));
}

Finding usable_size(const Sweep& sweep, const model::Curve& curve, int level, const model::Plateau& cache,
                    double next_cycles) {
  const double cycles = cache.far_level.value;
  // The rise is capped for where the next plateau is memory only because the one between was too short to see.
  const auto where_misses_reach = [&](double share) {
    return model::crossing(curve, cycles + share * std::min(next_cycles - cycles, 3 * cycles));
  };
  std::optional<Estimate> size = where_misses_reach(0.4);
  if (!size)
    return Finding::withheld(Cause::kUnsupported, "the largest buffer that free memory allows still fits in it");
  const bool quiet = quiet_around(sweep, "ring", *size);
  size->low = std::min(size->low, cache.last_x);
  if (level == kCacheLevels) {
    const auto is_inside = [&](double bytes) { return cache.first_x <= bytes && bytes <= size->high; };
    if (std::ranges::count_if(swings_of(curve, 1.5), is_inside) > 1) {
      return Finding::withheld(Cause::kDisturbed, "the latency curve swings up and down instead of settling");
    }
    // What the other tenants leave halves and doubles within seconds.
    if (Tenancy::noted_in(sweep).is_virtual) {
      size = {size->value, std::min(size->low, size->value / 1.5), std::max(size->high, 2 * size->value)};
    }
    return Finding::measured(*size, "B").noting("what other cores and tenants left of it");
  }
  if (!quiet) return Finding::withheld(shared_core());
  // A neighbour that waits for memory takes no issue slots, but its lines still make misses begin early.
  const std::optional<Estimate> mostly_missed = where_misses_reach(0.7);
  if (!mostly_missed || mostly_missed->value > 1.5 * size->value)
    return Finding::withheld(Cause::kDisturbed, "the curve has no sharp step");
  // Zen 3's L2 still serves most loads of a buffer half as large again, so its size is where the misses begin.
  if (const auto begun = where_misses_reach(0.2); begun && level == 2) size->value = std::max(size->low, begun->value);
  return Finding::measured(*size, "B");
}

Findings infer_latency(const Sweep& sweep) {
  Findings findings{{"memory.latency", memory_latency(sweep)}};
  const model::Curve curve = latency_curve(sweep);
  if (curve.empty()) return findings;
  const double memory = value_of(findings, "memory.latency").value_or(curve.back().y);
  const std::vector<model::Plateau> caches = cache_plateaus(curve, memory);
  for (int level = 1; level <= kCacheLevels; ++level) {
    Finding& latency = findings[fmt::format("cache.l{}.latency", level)];
    Finding& size = findings[fmt::format("cache.l{}.size", level)];
    if (level > std::ssize(caches)) {
      latency = size = Finding::withheld(Cause::kUnsettled, "the latency curve has no plateau for this level");
      continue;
    }
    const model::Plateau& cache = caches[level - 1];
    latency = plateau_latency(sweep, cache);
    if (level == kCacheLevels) latency = among_tenants(sweep, latency, kLastCacheLatencySway);
    size = usable_size(sweep, curve, level, cache, level < std::ssize(caches) ? caches[level].level.value : memory);
  }
  return findings;
}

}  // namespace

Experiment latency_experiment() {
  Experiment experiment{
      .name = "latency",
      .method =
          "Chases a ring of pointers through buffers of rising size. Each plateau is a cache, and its "
          "end the size that a program can use. Memory is timed on lines flushed from every cache.",
      .findings = {"memory.latency"},
      .measure = on(measure_latency),
      .infer = infer_latency};
  for (int level = 1; level <= kCacheLevels; ++level) {
    for (const char* metric : {"size", "latency"})
      experiment.findings.push_back(fmt::format("cache.l{}.{}", level, metric));
  }
  return experiment;
}

}  // namespace sonde::probe::cpu
