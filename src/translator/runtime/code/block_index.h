#pragma once

#include "translator/runtime/code/code.h"

// The blocks by their address.
namespace sonde::translator {

void prepare_block_index();

// Needs no lock. The block may be out of date.
Block* find_block(Address address);

// Returns the block whose place it takes, if there is one. Needs the lock.
Block* index_block(Block& block);

// In the order of their making, with those that are retired or have no size.
std::span<Block> all_blocks();

}  // namespace sonde::translator
