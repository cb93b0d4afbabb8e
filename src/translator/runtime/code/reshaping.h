#pragma once

#include "translator/runtime/code/code.h"

// A trace is laid out from a few runs, and a program may behave otherwise later. Now and then the counters say how it
// really did, and traces that are mostly left by the side make way for new ones.
namespace sonde::translator {

// Bridges report whenever they have been crossed so often. Their counters have 16 bits until the dispatcher carries.
inline constexpr std::int64_t kCrossingsPerReport = 1 << 16;

// Once the node has its slot.
void add_way_to_successor(const Node& node);

// Logs an edge and remembers it. `source` is the branch that it leaves, if it is one. Needs the lock.
Counter add_edge(const Node* source, const Node* presumed, const Node& target);

// A bridge has reported.
void consider_reshaping(const Thread& thread);

}  // namespace sonde::translator
