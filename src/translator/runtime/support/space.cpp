#include "translator/runtime/support/space.h"

#include <sys/mman.h>

#include <algorithm>

#include "translator/runtime/code/offsets.h"
#include "translator/runtime/support/chunks.h"
#include "translator/runtime/support/ledger.h"
#include "translator/runtime/system_calls/memory_limits.h"

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];

namespace sonde::translator {
namespace {

// All sizes are multiples of a unit, which is about a 64th of what a process reserves.
constexpr std::size_t kLargestUnit = std::size_t{kLongMode ? 16 : 4} << 20;
constexpr std::size_t kUnitsPerLimit = 256;
// The code ends below this. In 64-bit mode that is just under 2 GiB, where an address fits in an instruction, and is in
// the way of neither a heap that grows from below nor a sanitizer's shadow.
constexpr Address kCodeCeiling = kLongMode ? 0x7fc00000 : 0xe0000000;
constexpr Address kLowestProgram = 0x200000;  // where lld and mold put one with fixed addresses
constexpr Address kThreadsOf32BitMode = 0xf0000000;
// The first chunks lie where a sanitizer allows the program's own memory, and the rest where there is room.
constexpr std::size_t kNearChunks = 1024;
constexpr int kPlainMemory = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

constinit std::size_t unit = 0;
constinit Address next_hint = 0;
constinit bool has_window = false;
constinit std::size_t reserved = kSessionBytes;

Address map_anonymous(Address hint, std::size_t size, int flags) {
  const long result = map_memory(hint, size, PROT_READ | PROT_WRITE, kPlainMemory | flags);
  if (failed(result)) return 0;
  reserved += size;
  sys(SYS_madvise, result, size, MADV_DONTDUMP);
  return result;
}

Address map_aligned(Address hint, std::size_t size, std::size_t alignment, int flags = 0) {
  const Address hinted = map_anonymous(hint, size, flags);
  if (hinted % alignment == 0) return hinted;
  unmap_reserved(hinted, size);
  return round_up(map_anonymous(0, size + alignment, flags), alignment);
}

Address map_or_stop_program(Address hint, std::size_t size, std::size_t alignment = kHugePageBytes, int flags = 0) {
  const Address start = map_aligned(hint, size, alignment, flags);
  if (start == 0) stop(Text() << "there is no address space for the translator");
  return start;
}

int protection_of_area(const Area* area) {
  return PROT_READ | PROT_WRITE | (area == &space.traces || area == &space.blocks ? PROT_EXEC : 0);
}

}  // namespace

constinit Space space;

Byte* Area::reserve(std::size_t size) {
  if (size > end_ - next_) stop(Text() << "it has run more distinct code than the translator has room for");
  return pointer_to(next_);
}

Byte* Area::take(std::size_t size) {
  size = round_up(size, 8);
  Byte* start = reserve(size);
  next_ += size;
  return start;
}

void Area::clear() {
  // It is mapped afresh, as it may have come from a file.
  map_memory(start_, end_ - start_, protection_of_area(this), kPlainMemory | MAP_FIXED);
  sys(SYS_madvise, start_, end_ - start_, MADV_DONTDUMP);
  if (this != &space.literals) sys(SYS_madvise, start_, end_ - start_, MADV_HUGEPAGE);
  next_ = start_;
}

void Area::map_used_part(int file, std::uint64_t offset) const {
  if (used() == 0) return;
  const int flags = MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED;
  if (failed(map_memory(start_, round_up(used(), kPageBytes), protection_of_area(this), flags, file, offset))) {
    stop(Text() << "the translations of an earlier process cannot be mapped");
  }
}

void reserve_space() {
  const auto [address_space, data] = real_memory_limits();
  const std::uint64_t limit = std::min(address_space.hard, data.hard);
  unit = std::max(round_down(std::min<std::uint64_t>(limit / kUnitsPerLimit, kLargestUnit), kHugePageBytes),
                  kHugePageBytes);
  Address next = 0;
  const auto carve = [&](std::size_t units) { return Area((next += units * unit) - units * unit, units * unit); };
  const Address tables = kCodeCeiling - (1 + session().anchor / kChunkBytes % 32) * kHugePageBytes;
  constexpr int kLow = kLongMode ? MAP_32BIT : 0;
  const Address usual = map_aligned(tables, kHugePageBytes, kHugePageBytes, kLow);
  // Static arrays of over 2 GiB leave no room but below their program.
  constexpr std::size_t kLowTableBytes = kHugePageBytes / 4 * 3;
  space.tables = usual != 0
                     ? Area(usual, kHugePageBytes)
                     : Area(map_or_stop_program(kLowestProgram - kLowTableBytes, kLowTableBytes, kPageBytes, kLow),
                            kLowTableBytes);
  next = map_or_stop_program(tables - 17 * unit, 17 * unit);
  space.traces = carve(8);
  space.blocks = carve(8);
  space.literals = carve(1);
  if (failed(sys(SYS_mprotect, space.traces.start(), 16 * unit, protection_of_area(&space.traces)))) {
    stop(Text() << "the system forbids memory that is both writable and executable");
  }
  next = map_or_stop_program(kLongMode ? static_cast<Address>(session().anchor) : kCodeCeiling, 32 * unit);
  space.nodes = carve(7);
  space.edges = carve(2);
  space.block_records = carve(14);
  space.heap = carve(8);
  space.lasting = carve(1);
  sys(SYS_madvise, space.tables.start(), space.tables.end() - space.tables.start(), MADV_HUGEPAGE);
  sys(SYS_madvise, space.traces.start(), 17 * unit, MADV_NOHUGEPAGE);
  sys(SYS_madvise, space.nodes.start(), 32 * unit, MADV_NOHUGEPAGE);
  next_hint = kLongMode ? space.nodes.start() : kThreadsOf32BitMode;
  has_window = kLongMode && limit == UINT64_MAX;
}

void use_huge_pages() {
  constexpr int kCollapse = 25;
  for (const Area* area : {&space.traces, &space.blocks, &space.nodes, &space.block_records, &space.heap}) {
    sys(SYS_madvise, area->start(), area->end() - area->start(), MADV_HUGEPAGE);
    sys(SYS_madvise, area->start(), round_up(area->used(), kHugePageBytes), kCollapse);
  }
}

std::size_t reserved_bytes() { return reserved; }
std::size_t counter_bytes() { return has_window ? kChunkBytes : unit * 3 / 2; }
std::size_t slot_counters_offset() { return counter_bytes() / 4; }
std::size_t log_bytes() { return std::min(8 * unit, kChunkBytes); }

Address map_reserved(Address hint, std::size_t size) { return map_anonymous(hint, size, 0); }

void unmap_reserved(Address address, std::size_t size) {
  if (!failed(sys(SYS_munmap, address, size))) reserved -= size;
}

Address map_out_of_the_way(std::size_t size, std::size_t alignment) {
  next_hint = round_down(next_hint - size, alignment);
  return map_aligned(next_hint, size, alignment);
}

Address place_in_window(std::size_t index) {
  const std::uint64_t below_anchor = index < kNearChunks ? kNearChunks * kChunkBytes * 3 / 2 : 2 * kSessionFileBytes;
  return has_window ? static_cast<Address>(session().anchor - below_anchor + std::uint64_t{index} * kChunkBytes) : 0;
}

bool within_reach(Address address) {
  return fits_32_bits(static_cast<std::intptr_t>(address - space.traces.start())) &&
         fits_32_bits(static_cast<std::intptr_t>(address - space.literals.end()));
}

bool overlaps_runtime(Address start, Address end) {
  const auto overlaps = [&](Address low, Address high) { return start < high && low < end; };
  return overlaps(address_of(__ehdr_start), address_of(_end)) ||
         std::ranges::any_of(space.all(), [&](const Area* area) { return overlaps(area->start(), area->end()); });
}

}  // namespace sonde::translator
