#include "translator/runtime/code/traces.h"

#include "translator/runtime/code/blocks.h"
#include "translator/runtime/code/landings.h"
#include "translator/runtime/code/links.h"
#include "translator/runtime/code/reclaiming.h"
#include "translator/runtime/code/snapshots.h"
#include "translator/runtime/code/trace_plan.h"
#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

constexpr std::size_t kLoopAlignment = 32;

INHERITED constinit std::atomic<std::size_t> written_node_count = 0;

class TraceWriter {
 public:
  explicit TraceWriter(Trace& trace)
      : trace_(trace), out_(space.traces.reserve((trace.size + 1) * 2 * kMaxBlockCodeBytes)) {}

  void write(const Arrival& arrival) {
    write_approach(out_, arrival, trace_.nodes[0]);
    for (Node& node : std::span(trace_.nodes, trace_.size)) {
      if (node.heads_loop) out_.align(kLoopAlignment);
      node.code = out_.here();
      if (!node.block->trusted) write_comparison(node);
      node.body = out_.here();
      copy_body(out_, *node.block);
      node.ending = out_.here();
      write_ending(node);
      if (node.block->module != nullptr) note_lasting_work();
    }
    space.traces.commit(out_.here());
    written_node_count += trace_.size;
    wake_trace(trace_);
    while (Exit* exit = foreseen_) {
      foreseen_ = exit->next_incoming;
      link({.exit = exit}, *exit->presumed);
    }
  }

 private:
  Node* next(Node& node) const { return &node + 1 != trace_.nodes + trace_.size ? &node + 1 : nullptr; }

  void write_comparison(Node& node) {
    const Block& block = *node.block;
    Exit& exit = create_exit(block.start, &node);
    exit.stays_unlinked = true;
    Assembler aside(space.blocks.reserve(kMaxBlockCodeBytes));
    const Byte* mismatch = aside.here();
    aside.end_comparing();
    aside.jump(exit.stub);
    space.blocks.commit(aside.here());
    out_.compare_memory(block.start, {block.bytes, block.size}, mismatch);
    out_.end_comparing();
  }

  void write_ending(Node& node) {
    Block& block = *node.block;
    switch (node.flow()) {
      case Flow::kNext:
        return go_on(node, node.end());
      case Flow::kJump:
        return go_on(node, block.target);
      case Flow::kBranch:
        return write_branch(node);
      case Flow::kCall:
      case Flow::kIndirectCall:
        return write_call(node);
      case Flow::kReturn:
        return write_return(node);
      case Flow::kIndirectJump:
        return write_table_branch(out_, load_target(node));
      case Flow::kCounterBranch:
      case Flow::kTransaction: {
        Exit& taken = create_exit(block.target, nullptr);
        taken.site = write_unusual_branch(out_, block);
        taken.site.aim(taken.stub);
        return go_to(block.end(), nullptr);
      }
      case Flow::kBarrier:
        return go_to(block.end(), nullptr);
      default: {
        Exit& exit = create_exit(block.end(), nullptr);
        exit.system_call = &block;
        out_.jump(exit.stub);
      }
    }
  }

  // Other threads still change what is likely, so the plan's choice is read back from the successor.
  void write_branch(Node& node) {
    const Block& block = *node.block;
    const Address likely = node.successor != nullptr ? node.successor->block->start : likely_target(node);
    const bool taken = likely == block.target;
    const unsigned if_likely = block.condition ^ (taken ? 0 : 1);
    Exit& unlikely = create_exit(taken ? block.end() : block.target, node.successor);
    unlikely.source = &node;
    if (node.successor != nullptr && next(node) == nullptr) {
      Exit& onward = foresee(likely, *node.successor);
      onward.site = out_.jump_if(if_likely, onward.stub);
      unlikely.site = out_.jump(unlikely.stub);
    } else {
      unlikely.site = out_.jump_if(if_likely ^ 1, unlikely.stub);
      go_on(node, likely);
    }
  }

  // The stack gets the program's return address. The real call leaves the landing's with the CPU's predictor, and the
  // callee drops it from the stack.
  void write_call(Node& node) {
    const Block& block = *node.block;
    if (block.ending == Flow::kCall && block.target == block.end()) {
      // It only asks for its own address, and will never return.
      out_.push_constant(block.end());
      return go_to(block.target, node.successor);
    }
    const Table table = block.ending == Flow::kIndirectCall ? load_target(node) : kTables;
    end_fault_window(node, out_.here() + 1);
    out_.push_constant_at_once(block.end());
    if (block.ending == Flow::kCall) {
      Exit& exit = node.successor != nullptr ? foresee(block.target, *node.successor, true)
                                             : create_exit(block.target, nullptr, true);
      node.call_at = out_.here() - node.ending;
      exit.site = out_.call(exit.stub);
    } else {
      node.call_at = out_.here() + kIndexingBytes - node.ending;
      write_table_branch(out_, table);
    }
    Node* continuation = next(node) != nullptr ? next(node) : node_for(trace_, block.end());
    write_landing(out_, trace_, kReturnTable, block.end(), continuation).follows_call = true;
    write_landed(out_, kReturnTable, block.end(), continuation);
    if (next(node) == nullptr) go_to(block.end(), continuation);
  }

  void write_return(Node& node) {
    end_fault_window(node, load_return_address(out_, node.block->extra_bytes_dropped()));
    write_table_return(out_);
  }

  Table load_target(Node& node) {
    const Table table = load_indirect_target(out_, *node.block);
    end_fault_window(node, out_.here());
    return table;
  }

  static void end_fault_window(Node& node, const Byte* end) { node.fault_window = end - node.ending - 1; }

  void go_on(Node& node, Address target) {
    if (next(node) == nullptr) go_to(target, node.successor);
  }

  // `counted` is the target's node if this entry into it is counted already.
  void go_to(Address target, Node* counted) {
    if (counted == nullptr) {
      counted = node_for(trace_, target);
      if (counted != nullptr) write_count(out_, *counted);
    }
    Exit& exit = counted != nullptr ? foresee(target, *counted) : create_exit(target, nullptr);
    exit.site = out_.jump(exit.stub);
  }

  // An exit to be linked as soon as the trace is written.
  Exit& foresee(Address target, Node& node, bool calls = false) {
    Exit& exit = create_exit(target, &node, calls);
    exit.next_incoming = foreseen_;
    foreseen_ = &exit;
    return exit;
  }

  Trace& trace_;
  Assembler out_;
  Exit* foreseen_ = nullptr;
};

}  // namespace

void prepare_traces() { written_node_count = 0; }

void build_trace(Block& head, const Arrival& arrival) {
  TraceWriter(plan_trace(head)).write(arrival);
  check_room();
}

std::span<const Node> written_nodes() { return {pointer_to<Node>(space.nodes.start()), written_node_count}; }

}  // namespace sonde::translator
