#include "document/vocabulary.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>
#include <vector>

namespace sonde {
namespace {

constexpr Meaning higher(std::string_view unit) { return {unit, Better::kHigher}; }
constexpr Meaning lower(std::string_view unit) { return {unit, Better::kLower}; }
constexpr Meaning neither(std::string_view unit) { return {unit, Better::kNeither}; }
constexpr Meaning capacity(std::string_view unit) { return {unit, Better::kHigher, true}; }

constexpr auto kVocabulary = std::to_array<VocabularyEntry>({
    // Clocks and peaks
    {"clock", higher("Hz")},
    {"clock.under_load", higher("Hz")},
    {"clock.assumed", higher("Hz")},
    {"lanes", higher("")},
    {"peak.f32", higher("FLOP/s")},
    {"peak.f64", higher("FLOP/s")},
    {"peak.dot.bf16", higher("FLOP/s")},
    {"peak.dot.int8", higher("OP/s")},
    {"peak.matrix.tf32", higher("FLOP/s")},
    {"peak.matrix.bf16", higher("FLOP/s")},
    {"peak.matrix.f16", higher("FLOP/s")},
    {"peak.matrix.fp8", higher("FLOP/s")},
    {"peak.matrix.int8", higher("OP/s")},
    {"all_cores.peak.*", higher("FLOP/s")},
    {"all_cores.memory.read", higher("B/s")},
    {"scaling.f32.one_thread", higher("FLOP/s")},
    {"scaling.read.one_thread", higher("B/s")},
    {"scaling.*.speedup", higher("")},
    {"scaling.read.threads_for_90_percent", neither("")},
    // Sustained loads
    {"sustained.f32", higher("FLOP/s")},
    {"sustained.f64", higher("FLOP/s")},
    {"sustained.matrix.*", higher("FLOP/s")},
    {"sustained.memory", higher("B/s")},
    {"sustained.*.duration", neither("s")},
    {"sustained.*.clock", higher("Hz")},
    {"sustained.*.power", neither("W")},
    {"sustained.*.temperature", neither("°C")},
    {"sustained.*.throttled", neither("")},
    {"sustained.f32.energy", lower("J/FLOP")},
    {"sustained.f64.energy", lower("J/FLOP")},
    {"sustained.memory.energy", lower("J/B")},
    {"sustained.matrix.*.duration", neither("s")},
    {"sustained.matrix.*.clock", higher("Hz")},
    {"sustained.matrix.*.power", neither("W")},
    {"sustained.matrix.*.temperature", neither("°C")},
    {"sustained.matrix.*.throttled", neither("")},
    {"sustained.matrix.*.energy", lower("J/FLOP")},
    // Operations
    {"op.*.*.latency", lower("cycles")},
    {"op.*.*.throughput", higher("results/cycle")},
    {"op.*.*.in_flight", neither("")},
    {"op.*.*.in_flight_per_warp", neither("")},
    {"denormal.*.*.latency", lower("cycles")},
    {"denormal.penalty", lower("")},
    {"ports.*.*", neither("")},
    {"issue.*", neither("")},
    // Memory and caches
    {"memory.latency", lower("cycles")},
    {"memory.read", higher("B/s")},
    {"memory.write", higher("B/s")},
    {"memory.copy", higher("B/s")},
    {"memory.bandwidth", higher("B/s")},
    {"memory.size", capacity("B")},
    {"memory.max_alloc", capacity("B")},
    {"memory.loads_in_flight", neither("")},
    {"memory.warps_to_hide.*", neither("")},
    {"numa.*.latency", lower("cycles")},
    {"numa.*.read", higher("B/s")},
    {"numa.*.*.latency", lower("cycles")},
    {"numa.*.*.read", higher("B/s")},
    {"cache.line", neither("B")},
    {"cache.sector", neither("B")},
    {"cache.*.size", capacity("B")},
    {"cache.*.near_size", capacity("B")},
    {"cache.*.ways", higher("")},
    {"cache.*.latency", lower("cycles")},
    {"cache.*.far_latency", lower("cycles")},
    {"cache.*.read", higher("B/s")},
    {"cache.*.write", higher("B/s")},
    {"cache.*.read_per_cycle", higher("B/cycle")},
    {"icache.*.size", capacity("B")},
    {"icache.*.instructions", capacity("")},
    {"icache.*.ways", higher("")},
    {"tlb.*.reach", capacity("B")},
    {"tlb.*.miss_penalty", lower("cycles")},
    {"store_forwarding.*", lower("cycles")},
    {"shared.latency", lower("cycles")},
    {"shared.bandwidth", higher("B/s")},
    {"shared.banks", higher("")},
    {"shared.bank_conflict_cost", lower("")},
    {"constant.size", capacity("B")},
    {"constant.*.size", capacity("B")},
    {"constant.*.latency", lower("cycles")},
    {"texture.bilinear_rate", higher("texels/s")},
    {"texture.*.bilinear_rate", higher("texels/s")},
    {"texture.cache.latency", lower("cycles")},
    {"texture.cache.size", capacity("B")},
    {"texture.max_size", capacity("")},
    {"transfer.bandwidth", higher("B/s")},
    {"transfer.to_device.*", higher("B/s")},
    {"transfer.to_host.*", higher("B/s")},
    {"transfer.to_peer", higher("B/s")},
    // A CPU's cores
    {"core.count", higher("")},
    {"core.threads", higher("")},
    {"core.issue_width", higher("instructions/cycle")},
    {"core.op_cache_size", capacity("instructions")},
    {"core.rob_size", capacity("")},
    {"core_to_core.*", lower("s")},
    {"branch.miss_penalty", lower("cycles")},
    {"smt.*", neither("")},
    // A GPU's multiprocessors
    {"sm.count", higher("")},
    {"sm.lanes", higher("")},
    {"sm.max_blocks", higher("")},
    {"sm.max_threads", higher("")},
    {"sm.registers", higher("")},
    {"sm.shared_bytes", capacity("B")},
    {"sm.warps_to_hide.*", neither("")},
    {"block.max_threads", higher("")},
    {"block.max_shared_bytes", capacity("B")},
    {"warp.size", neither("")},
    {"warp.issue_cycles", lower("cycles")},
    {"divergence.cost", lower("")},
    {"kernels.concurrent", higher("")},
    {"launch.latency", lower("s")},
    // OpenGL's stages
    {"fragment.peak.f32", higher("FLOP/s")},
    {"fragment.lanes", higher("")},
    {"fragment.texel_rate", higher("texels/s")},
    {"fragment.share", higher("")},
    {"compute.peak.f32", higher("FLOP/s")},
    {"compute.lanes", higher("")},
    {"compute.texel_rate", higher("texels/s")},
    {"fill.rate", higher("pixel/s")},
    // A user's shader
    {"compile.time", lower("s")},
    {"upload.time", lower("s")},
    {"readback.time", lower("s")},
    {"draw.time", lower("s")},
    {"draw.arithmetic", neither("")},
    {"draw.fill", neither("")},
    {"draw.texturing", neither("")},
    {"draw.ratio", neither("")},
    {"draw.crossover", neither("")},
    {"total.time", lower("s")},
    {"total.ratio", neither("")},
    {"total.crossover", neither("")},
    {"pixel.time", lower("s")},
    {"pixel.fetches", neither("")},
    {"pixel.fma_equivalent", lower("")},
    {"fit.fixed_time", lower("s")},
    {"fit.pixel_time", lower("s")},
    // A kernel's occupancy and tuning
    {"blocks", neither("")},
    {"warps", neither("")},
    {"occupancy", neither("")},
    {"registers", neither("")},
    {"shared_bytes", neither("B")},
    {"threads_to_hide", neither("")},
    {"warps_to_hide", neither("")},
    {"warps_to_hide.*", neither("")},
    {"peak_share", higher("")},
    {"peak_share.ceiling", higher("")},
    {"time", lower("s")},
    {"gain", neither("")},
    // A program's headroom
    {"gain.*", neither("")},
    {"claim.*", neither("")},
});

constexpr auto kDrifts = std::to_array<std::pair<std::string_view, double>>({
    // The host's own cores, memory and interrupts do much of this work.
    {"transfer.*.pageable", 0.45},
    {"transfer.*.pinned", 0.15},
    {"launch.latency", 0.3},
    // A GPU's second level is nearer to some addresses than to others.
    {"op.*.atomic_global.latency", 0.25},
    {"cache.l2.latency", 0.1},
    // The power limit sets the clock.
    {"peak.matrix.*", 0.1},
});

std::string_view first_segment(std::string_view name) { return name.substr(0, name.find('.')); }

}  // namespace

bool VocabularyEntry::matches(std::string_view name) const {
  std::size_t at = 0;
  for (const char wanted : pattern) {
    if (at == name.size()) return false;
    if (wanted == '*' && name[at] != '.') {
      at = std::min(name.find('.', at), name.size());
    } else if (wanted != name[at++]) {
      return false;
    }
  }
  return at == name.size();
}

std::span<const VocabularyEntry> vocabulary() { return kVocabulary; }

const Meaning* find_meaning(std::string_view name) {
  static const auto families = [] {
    std::unordered_map<std::string_view, std::vector<const VocabularyEntry*>> index;
    for (const VocabularyEntry& entry : kVocabulary) index[first_segment(entry.pattern)].push_back(&entry);
    return index;
  }();
  const auto family = families.find(first_segment(name));
  if (family == families.end()) return nullptr;
  const auto found = std::ranges::find_if(family->second, [&](const auto* entry) { return entry->matches(name); });
  return found == family->second.end() ? nullptr : &(*found)->meaning;
}

double drift_of(std::string_view name) {
  const auto found =
      std::ranges::find_if(kDrifts, [&](const auto& entry) { return VocabularyEntry{entry.first}.matches(name); });
  return found == kDrifts.end() ? 0 : found->second;
}

Meaning meaning_of(std::string_view name, std::string_view unit) {
  if (const Meaning* known = find_meaning(name)) return *known;
  if (unit == "s" || unit == "cycles") return lower(unit);
  return unit == "Hz" || unit.ends_with("/s") || unit.ends_with("/cycle") ? higher(unit) : neither(unit);
}

}  // namespace sonde
