#include "x86/replay/accesses.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <set>
#include <unordered_map>
#include <utility>

namespace sonde::x86 {
namespace {

using document::AccessOrder;

constexpr int kFewestStrides = 32;

// With 64 sets for lines, as every x86 L1 has; the least recently used goes.
class SimulatedCache {
 public:
  SimulatedCache(std::size_t sets, std::size_t ways) : sets_(sets), ways_(ways), entries_(sets * ways) {}

  bool hits(std::uint64_t key, std::uint64_t hash) {
    const std::span set = std::span(entries_).subspan(hash % sets_ * ways_, ways_);
    const auto found = std::find(set.begin(), set.end() - 1, key);
    const bool hit = *found == key;
    std::shift_right(set.begin(), found + 1, 1);
    set.front() = key;
    return hit;
  }

 private:
  std::size_t sets_;
  std::size_t ways_;
  std::vector<std::uint64_t> entries_;
};

struct LineHistory {
  std::size_t first = 0;  // counted in accesses
  std::size_t last = 0;
  BusyLine use;
};

struct SiteHistory {
  std::uint64_t runs = 0;
  std::uint64_t previous = 0;
  // Boyer and Moore's vote, and how often a stride was the one before it.
  std::int64_t stride = 0;
  std::int64_t votes = 0;
  std::int64_t last_stride = 0;
  std::uint64_t steady = 0;
  std::vector<std::uint64_t> missed;
  std::size_t beside_recent = 0;
  std::size_t seen_before = 0;
  std::size_t in_l1 = 0;
  std::uint16_t bytes = 0;

  void follow(const Access& access) {
    const auto step = static_cast<std::int64_t>(access.address - std::exchange(previous, access.address));
    steady += step == std::exchange(last_stride, step) ? 1 : 0;
    if (votes == 0) stride = step;
    votes += step == stride ? 1 : -1;
    bytes = access.bytes;
    ++runs;
  }
  bool is_regular() const { return steady * 5 >= runs * 3; }
};

class AccessHistory {
 public:
  AccessHistory(std::size_t l1_bytes, std::size_t recent_accesses)
      : l1_(64, std::max<std::size_t>(l1_bytes / kPageBytes, 8)), recent_accesses_(recent_accesses) {}

  void add(const Step& step, const Access& access, bool is_member, bool is_warm) {
    const std::uint64_t line = access.last_line();
    const std::uint64_t page = access.address / kPageBytes;
    const bool in_l1 = l1_.hits(line, line);
    const bool in_tlb = tlb_.hits(page, page * 0x9e3779b97f4a7c15 >> 40);
    const auto [entry, is_new] = lines_.try_emplace(line, LineHistory{.first = ++now_});
    entry->second.last = now_;
    if (!is_member) return;
    note_use(step, access, entry->second.use);
    SiteHistory& site = sites_[step.address];
    site.follow(access);
    if (!is_warm || (in_l1 && in_tlb)) return;
    site.missed.push_back(access.address);
    site.beside_recent += is_recent(line - 1) || is_recent(line + 1) ? 1 : 0;
    site.seen_before += is_new ? 0 : 1;
    site.in_l1 += in_l1 ? 1 : 0;
  }

  AccessStudy finish(double warm_steps) {
    constexpr std::size_t kMostBusyLines = 512;
    AccessStudy study{.lines = lines_.size()};
    std::uint64_t most_runs = 0;
    for (const auto& [address, site] : sites_) most_runs = std::max(most_runs, site.runs);
    for (auto& [address, site] : sites_) {
      if (!site.missed.empty()) study.missing.push_back(describe(address, site, warm_steps));
      if (site.runs * 4 < most_runs || (site.stride == 0 && site.is_regular())) continue;
      study.element_bytes = std::max(study.element_bytes, site.bytes);
      if (!site.is_regular() || !is_dense(site)) study.scattered = address;
    }
    for (const auto& [number, line] : lines_) {
      if (line.use.accesses >= 12 && (line.last - line.first) * 2 > now_) study.busy_lines.push_back(line.use);
    }
    std::ranges::sort(study.busy_lines, std::greater(), &BusyLine::accesses);
    study.busy_lines.resize(std::min(study.busy_lines.size(), kMostBusyLines));
    return study;
  }

 private:
  static void note_use(const Step& step, const Access& access, BusyLine& use) {
    use.address = access.last_line() * kLineBytes;
    const std::uint64_t first = std::max(access.address, use.address) - use.address;
    const std::uint64_t count = access.address + access.bytes - use.address - first;
    use.bytes |= UINT64_MAX >> (kLineBytes - count) << first;
    if (access.writes || !use.written) use.instruction = step.address;
    use.written = use.written || access.writes;
    ++use.accesses;
  }

  bool is_recent(std::uint64_t line) const {
    const auto found = lines_.find(line);
    return found != lines_.end() && now_ - found->second.last <= recent_accesses_;
  }

  // Whether the stride is its own size times the copies of an unrolled loop, or the fields of a record.
  bool is_dense(const SiteHistory& site) const {
    const auto same_stride = [&](const auto& other) { return other.second.stride == site.stride; };
    return std::abs(site.stride) <= site.bytes * std::ranges::count_if(sites_, same_stride);
  }

  // The copies of an access in an unrolled loop lie evenly within its stride, which is then that of several rows.
  std::int64_t stride_of_source(const SiteHistory& site) const {
    constexpr std::int64_t kShortestRowBytes = 256;
    const std::int64_t stride = std::abs(site.stride);
    for (std::int64_t copies = 16; copies > 1; --copies) {
      if (stride % copies != 0 || stride / copies < kShortestRowBytes) continue;
      std::set<std::int64_t> rows;
      for (const auto& [address, other] : sites_) {
        const auto apart = static_cast<std::int64_t>(other.previous - site.previous);
        if (other.stride == site.stride && std::abs(apart) < 2 * stride && apart % (stride / copies) == 0) {
          rows.insert((apart + 2 * stride) % stride);
        }
      }
      if (std::ssize(rows) == copies) return site.stride / copies;
    }
    return site.stride;
  }

  MissingAccess describe(std::uint64_t address, SiteHistory& site, double warm_steps) const {
    const std::size_t misses = site.missed.size();
    double used_bytes = 0;
    std::size_t written = 0;
    for (const std::uint64_t place : site.missed) {
      const BusyLine& use = lines_.at((place + site.bytes - 1) / kLineBytes).use;
      used_bytes += std::popcount(use.bytes);
      written += use.written ? 1 : 0;
    }
    std::ranges::sort(site.missed);
    // One instruction may serve the heap and the stack, and what lies between them is not its data.
    constexpr std::uint64_t kFurthestInObject = std::uint64_t{1} << 40;
    const std::uint64_t middle = site.missed[misses / 2];
    std::erase_if(site.missed,
                  [&](std::uint64_t place) { return place - middle + kFurthestInObject > 2 * kFurthestInObject; });
    const std::size_t outliers = site.missed.size() / 50;
    MissingAccess access{.instruction = address,
                         .misses = static_cast<double>(misses) / warm_steps,
                         .only_misses_tlb = site.in_l1 * 2 > misses,
                         .comes_back = site.seen_before * 5 > misses * 4,
                         .writes = written * 2 > misses,
                         .stride = site.is_regular() ? site.stride : 0,
                         .used_share = used_bytes / static_cast<double>(misses * kLineBytes),
                         .low = site.missed[outliers],
                         .high = site.missed[site.missed.size() - 1 - outliers]};
    // A multiplicative hash has a stride too, but wraps round its table every few steps, and no interchange helps it.
    const bool wraps = std::abs(access.stride) * kFewestStrides > static_cast<std::int64_t>(access.high - access.low);
    if (wraps && misses > 4 * kFewestStrides && access.used_share < 0.3 && !access.comes_back) access.stride = 0;
    const bool skips_bytes = std::abs(access.stride) >= 32 && access.used_share < 0.3;
    const bool follows = site.beside_recent * 5 >= misses * 3 || (access.stride != 0 && std::abs(access.stride) <= 64);
    access.order = follows && !skips_bytes ? AccessOrder::kSequential
                   : access.stride != 0    ? AccessOrder::kStrided
                                           : AccessOrder::kIrregular;
    if (access.order == AccessOrder::kStrided) access.stride = stride_of_source(site);
    return access;
  }

  SimulatedCache l1_;
  SimulatedCache tlb_{6, 16};
  std::size_t recent_accesses_;
  std::size_t now_ = 0;
  std::unordered_map<std::uint64_t, LineHistory> lines_;
  std::unordered_map<std::uint64_t, SiteHistory> sites_;
};

}  // namespace

AccessStudy study_accesses(const Trace& trace, std::span<const Membership> members, std::size_t l1_bytes) {
  const std::size_t steps = members.size() - std::ranges::count(members, Membership::kOutside);
  const std::size_t iterations = std::ranges::count(members, Membership::kStartsIteration) + 1;
  AccessHistory history(l1_bytes, std::max<std::size_t>(64, 2 * steps / iterations));
  // The first half only fills the caches.
  std::size_t seen = 0;
  for (std::size_t at = 0; at < members.size(); ++at) {
    const bool is_member = members[at] != Membership::kOutside;
    seen += is_member ? 1 : 0;
    for (const Access& access : trace.accesses_of(trace.steps[at])) {
      history.add(trace.steps[at], access, is_member, seen > steps / 2);
    }
  }
  const auto second_half = steps - steps / 2;
  return history.finish(static_cast<double>(second_half));
}

void fields(Fields& list, MissingAccess& access) {
  list.required("instruction", access.instruction);
  list.required("order", access.order);
  list.required("misses", access.misses);
  list.required("only_misses_tlb", access.only_misses_tlb);
  list.required("comes_back", access.comes_back);
  list.required("writes", access.writes);
  list.required("stride", access.stride);
  list.required("used_share", access.used_share);
  list.required("low", access.low);
  list.required("high", access.high);
}

void fields(Fields& list, BusyLine& line) {
  list.required("address", line.address);
  list.required("bytes", line.bytes);
  list.required("instruction", line.instruction);
  list.required("accesses", line.accesses);
  list.required("written", line.written);
}

void fields(Fields& list, AccessStudy& study) {
  list.required("missing", study.missing);
  list.required("busy_lines", study.busy_lines);
  list.required("lines", study.lines);
  list.required("scattered", study.scattered);
  list.required("element_bytes", study.element_bytes);
}

}  // namespace sonde::x86
