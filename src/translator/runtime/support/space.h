#pragma once

#include <new>

#include "translator/runtime/support/system.h"

// The runtime's own memory. Nothing in it is reused until all translations are reclaimed at once, so a thread can read
// or run it without the lock.
namespace sonde::translator {

class Area {
 public:
  constexpr Area() = default;
  Area(Address start, std::size_t size) : start_(start), next_(start), end_(start + size) {}

  // The next free byte, with at least `size` behind it. Stops the program if there are not so many.
  Byte* reserve(std::size_t size);
  void commit(const Byte* end) { next_ = address_of(end); }
  Byte* take(std::size_t size);
  // Gives its memory back, so that it is all zeros again.
  void clear();
  // Lays a private copy of part of a file over it.
  void map_used_part(int file, std::uint64_t offset) const;

  Address start() const { return start_; }
  Address end() const { return end_; }
  std::size_t used() const { return next_ - start_; }
  bool has_room() const { return used() < (end_ - start_) / 8 * 6; }
  bool contains(Address address) const { return start_ <= address && address < end_; }

 private:
  Address start_ = 0;
  Address next_ = 0;
  Address end_ = 0;
};

struct Space {
  Area traces;    // hot code
  Area blocks;    // cold code, and stubs
  Area literals;  // data within reach of both
  Area nodes;     // an array, in the order of their code
  Area edges;     // an array
  Area block_records;
  Area heap;
  Area tables;   // below 2 GiB, so that an instruction can index them with no base register
  Area lasting;  // what outlasts the translations

  std::array<Area*, 9> all() {
    return {&traces, &blocks, &literals, &nodes, &edges, &block_records, &heap, &tables, &lasting};
  }
};

extern constinit Space space;

// At the same addresses in every process of a session, unless they are taken. Load a program with fixed addresses
// first.
void reserve_space();

// They spare a large program many faults and TLB misses, but clearing them would double the time of a small one.
void use_huge_pages();

// All the address space that the runtime has taken.
std::size_t reserved_bytes();

// These shrink with the hard limit on address space.
std::size_t counter_bytes();
std::size_t slot_counters_offset();
std::size_t log_bytes();

// Zeroed memory that counts as the runtime's, or zero on failure.
Address map_reserved(Address hint, std::size_t size);
void unmap_reserved(Address address, std::size_t size);
// The same far from the code, and next to the last.
Address map_out_of_the_way(std::size_t size, std::size_t alignment);
// An address for a chunk that is likely to stay free, next to that of its neighbours. Zero if space is scarce.
Address place_in_window(std::size_t index);

// Whether a rip-relative operand can name the address from anywhere in the code.
bool within_reach(Address address);

bool overlaps_runtime(Address start, Address end);

// These need the lock.
template <class T, class... Values>
T* create(Values&&... values) {
  return new (space.heap.take(sizeof(T))) T{static_cast<Values&&>(values)...};
}

template <class T>
T* create_zeroed(std::size_t count, Area& area = space.heap) {
  return reinterpret_cast<T*>(area.take(count * sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
}

}  // namespace sonde::translator
