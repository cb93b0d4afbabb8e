#pragma once

#include "translator/runtime/code/code.h"

// Chooses the blocks of a trace from what they did while they ran alone, and the edges that need no counter.
namespace sonde::translator {

// A block starts a trace once it has run so many times by itself.
inline constexpr unsigned kHotRuns = 8;

// Its nodes have slots and successors, but no code yet. Needs the lock.
Trace& plan_trace(Block& head);

// Whether a trace that comes to a block that is in another should have a copy of its own, to save the jump.
bool can_be_copied(const Block& block);

// Where a node most often goes next. For a call, that is the callee.
Address likely_target(const Node& node);

// The first copy of the block at that address in this trace, or else its entry in another. Null if it has neither.
Node* node_for(const Trace& trace, Address address);

}  // namespace sonde::translator
