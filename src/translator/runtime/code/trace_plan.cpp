#include "translator/runtime/code/trace_plan.h"

#include <span>

#include "translator/runtime/code/blocks.h"
#include "translator/runtime/code/invalidation.h"
#include "translator/runtime/code/reshaping.h"
#include "translator/runtime/support/ledger.h"
#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

constexpr unsigned kMaxTraceNodes = 96;
constexpr unsigned kMaxCopiedNodes = 12;
// A block that ran less than this says too little about where it goes.
constexpr unsigned kWarmRuns = kHotRuns / 4;
// A counter takes some eight cycles to be ready for the next increment, so shorter loops are unrolled to this size.
constexpr unsigned kUnrolledBytes = 160;
constexpr unsigned kMaxUnrolling = 8;
constexpr unsigned kMaxFlagLookahead = 4;

bool has_direct_target(const Node& node) {
  const Flow flow = node.flow();
  return flow == Flow::kNext || flow == Flow::kJump || flow == Flow::kBranch || flow == Flow::kCall;
}

Address likely_target(const Block& block) {
  if (block.ending == Flow::kJump || block.ending == Flow::kCall) return block.target;
  return block.ending == Flow::kBranch && block.outcomes[1] > block.outcomes[0] ? block.target : block.end();
}

// Whether the flags are overwritten before anything can read them. A JIT may rewrite other pages at any time.
bool is_dead_at(const Block* block, FlagUse Block::* flags) {
  if (!block->trusted) return false;
  for (unsigned step = 0; step < kMaxFlagLookahead && block->*flags == FlagUse::kNeither; ++step) {
    const Block* next = find_block(likely_target(*block));
    if (next == nullptr || !next->trusted || (next->page != block->page && next->page->module == nullptr)) return false;
    block = next;
  }
  return block->*flags == FlagUse::kOverwrites;
}

// A return is predicted only if it lands after the call that was made, so blocks that overlap must share their call.
Node& add_node(Trace& trace, Block& block) {
  Node& node = trace.nodes[trace.size++];
  node = {.block = &block,
          .trace = &trace,
          .next_of_block = block.nodes,
          .size = block.calls() && block.body_size > 0 ? block.body_size : block.size,
          .flags_dead = is_dead_at(&block, &Block::flags)};
  node.carry_dead = node.flags_dead && is_dead_at(&block, &Block::carry);
  block.nodes = &node;
  return node;
}

Node* own_node(const Trace& trace, Address address) {
  for (Node& node : std::span(trace.nodes, trace.size)) {
    if (node.block->start == address) return &node;
  }
  return nullptr;
}

void unroll(Trace& trace, Node& head) {
  const std::span<Node> loop(&head, trace.nodes + trace.size);
  head.heads_loop = true;
  unsigned bytes = 0;
  for (const Node& node : loop) {
    if (node.calls()) return;
    bytes += node.block->size;
  }
  for (unsigned copies = 2; copies <= kMaxUnrolling && copies * bytes <= kUnrolledBytes; ++copies) {
    if (trace.size + loop.size() > kMaxTraceNodes) return;
    for (const Node& node : loop) add_node(trace, *node.block);
  }
}

// Adds a block, and returns the one that should follow it.
Block* extend(Trace& trace, Block& block, unsigned& copied) {
  const Node& node = add_node(trace, block);
  if (!node.calls() && !has_direct_target(node)) return nullptr;
  const Address address = node.calls() ? node.end() : likely_target(node);
  if (Node* head = own_node(trace, address)) {
    unroll(trace, *head);
    return nullptr;
  }
  Block* next = find_block(address);
  const bool before_call = node.size < block.size;
  if (Obstacle none; before_call && (next == nullptr || !is_traceable(*next))) next = build_block(address, none);
  if (next == nullptr) return nullptr;
  const bool is_free = next->entry == nullptr || (block.busy && can_be_copied(*next) && ++copied <= kMaxCopiedNodes);
  const bool fits = is_free && (before_call || next->runs >= kWarmRuns);
  return fits && trace.size < kMaxTraceNodes && is_traceable(*next) ? next : nullptr;
}

// Counts flow only onwards within a trace, or into an older one, so they never go round in a circle.
void choose_successor(Trace& trace, Node& node) {
  if (!has_direct_target(node)) return;
  if (!node.calls() && &node != &trace.nodes[trace.size - 1]) {
    node.successor = &node + 1;
  } else if (Node* next = node_for(trace, likely_target(node)); next != nullptr && next->trace != &trace) {
    node.successor = next;
  }
}

}  // namespace

Trace& plan_trace(Block& head) {
  Trace& trace = *create<Trace>(reinterpret_cast<Node*>(space.nodes.reserve(kMaxTraceNodes * sizeof(Node))));
  unsigned copied = 0;
  for (Block* block = &head; block != nullptr;) block = extend(trace, *block, copied);
  trace.copies = trace.nodes[trace.size - 1].block->busy;
  space.nodes.take(trace.size * sizeof(Node));
  for (unsigned index = trace.size; index-- > 0;) {
    Node& node = trace.nodes[index];
    choose_successor(trace, node);
    node.slot = log_part(node.block->slot, 0, node.size, node.successor != nullptr ? node.successor->slot : 0);
    if (node.successor != nullptr) add_way_to_successor(node);
  }
  return trace;
}

// A call must stay the only one that returns to its landing, and a loop is better entered than unrolled again.
bool can_be_copied(const Block& block) {
  const Node* entry = block.entry;
  return block.busy && !(block.calls() && block.body_size == 0) && (entry == nullptr || !entry->heads_loop);
}

Address likely_target(const Node& node) { return node.flow() == Flow::kNext ? node.end() : likely_target(*node.block); }

Node* node_for(const Trace& trace, Address address) {
  if (Node* node = own_node(trace, address)) return node;
  const Block* block = find_block(address);
  return block != nullptr ? block->entry.load() : nullptr;
}

}  // namespace sonde::translator
