#include "translator/runtime/code/block_index.h"

#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

constexpr std::size_t kFirstIndexEntries = 1 << 14;
// An entry has a block's number above so many bits of a check, which spare a look at most other blocks.
constexpr unsigned kCheckBits = 10;
constexpr std::uint32_t kCheckMask = (1 << kCheckBits) - 1;

// Open addressing, at most half full. One that has been outgrown stays as it is, for those that still read it.
struct BlockIndex {
  std::atomic<std::uint32_t>* entries;
  std::size_t mask;
  std::size_t used;
};

INHERITED constinit std::atomic<BlockIndex*> block_index = nullptr;

struct IndexPlace {
  std::atomic<std::uint32_t>* entry;
  std::uint32_t check;
  Block* block;  // null if the entry is free
};

Block* numbered_block(std::uint32_t number) { return pointer_to<Block>(space.block_records.start()) + number - 1; }

// Neighbours in the program share a cache line here.
inline IndexPlace place_in(const BlockIndex& index, Address address) {
  const auto hash = static_cast<std::uint32_t>(std::uint64_t{address >> 7} * 0x9E3779B97F4A7C15 >> 32);
  const std::uint32_t check = ((hash & 7) << 7 | address % 128) & kCheckMask;
  for (std::size_t at = (hash >> 8) * 16 + (address / 8 + (hash >> 3)) % 16;; ++at) {
    std::atomic<std::uint32_t>& entry = index.entries[at & index.mask];
    const std::uint32_t value = entry.load(std::memory_order_acquire);
    if (value == 0) return {&entry, check, nullptr};
    Block* block = numbered_block(value >> kCheckBits);
    if ((value & kCheckMask) == check && block->start == address) return {&entry, check, block};
  }
}

Block* enter_in(BlockIndex& index, Block& block) {
  const IndexPlace place = place_in(index, block.start);
  place.entry->store((&block - numbered_block(1) + 1) << kCheckBits | place.check, std::memory_order_release);
  if (place.block == nullptr) ++index.used;
  return place.block;
}

BlockIndex* create_index(std::size_t entries) {
  constexpr std::size_t kLineBytes = 64;
  space.heap.take(-space.heap.used() % kLineBytes);
  return create<BlockIndex>(create_zeroed<std::atomic<std::uint32_t>>(entries), entries - 1);
}

}  // namespace

void prepare_block_index() { block_index = create_index(kFirstIndexEntries); }

Block* find_block(Address address) { return place_in(*block_index, address).block; }

Block* index_block(Block& block) {
  BlockIndex& index = *block_index;
  Block* replaced = enter_in(index, block);
  if (index.used <= index.mask / 2) return replaced;
  BlockIndex* larger = create_index(4 * (index.mask + 1));
  for (Block& known : all_blocks()) {
    if (known.size != 0 && !known.retired) enter_in(*larger, known);
  }
  block_index = larger;
  return replaced;
}

std::span<Block> all_blocks() { return {numbered_block(1), space.block_records.used() / sizeof(Block)}; }

}  // namespace sonde::translator
