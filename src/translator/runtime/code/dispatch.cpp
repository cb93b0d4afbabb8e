// The dispatcher: finds out why translated code was left, and chooses what runs next.

#include "translator/runtime/code/blocks.h"
#include "translator/runtime/code/invalidation.h"
#include "translator/runtime/code/links.h"
#include "translator/runtime/code/reclaiming.h"
#include "translator/runtime/code/reshaping.h"
#include "translator/runtime/code/switch.h"
#include "translator/runtime/code/trace_plan.h"
#include "translator/runtime/code/traces.h"
#include "translator/runtime/code/watching.h"
#include "translator/runtime/signals/faults.h"
#include "translator/runtime/system_calls/system_calls.h"

namespace sonde::translator {
namespace {

// Threads may lose each other's increments, which only delays a trace.
unsigned tally(std::atomic<Byte>& count) {
  const unsigned raised = count.load(std::memory_order_relaxed) + 1;
  if (raised <= UINT8_MAX) count.store(raised, std::memory_order_relaxed);
  return raised;
}

// Null if the program has faulted instead.
Block* current_block_at(Thread& thread) {
  Block* block = find_block(thread.pc);
  if (block != nullptr && (block->trusted || can_run_untrusted(*block))) return block;
  Obstacle obstacle;
  {
    const Locked locked;
    block = find_block(thread.pc);
    if (block == nullptr || !revalidate(*block)) block = build_block(thread.pc, obstacle);
  }
  if (block == nullptr) fault_at_obstacle(thread, obstacle);
  return block;
}

[[gnu::noinline]] Node* connect_to_trace(Block& block, const Arrival& arrival) {
  const Locked locked;
  if (block.entry == nullptr && revalidate(block) && block.entry == nullptr && is_traceable(block)) {
    build_trace(block, arrival);
  }
  Node* node = block.entry;
  if (node != nullptr) link(arrival, *node);
  return node;
}

inline void run(Thread& thread, Block& block, const Arrival& arrival) {
  Node* node = block.entry;
  if (node == nullptr && (arrival.calls() || arrival.from_lone_call))
    block.called.store(true, std::memory_order_relaxed);
  const auto is_hot = [&] { return tally(block.runs) > kHotRuns && (block.trusted || lies_in_shared_pages(block)); };
  if (block.watched) {
    enter_watched_function(thread);
  } else if (node != nullptr ? arrival.exit != nullptr || arrival.indirect : is_hot()) {
    node = connect_to_trace(block, arrival);
  }
  // Only so that it is in the cache when the call returns.
  if (block.calls() && block.followers[0] == nullptr) {
    block.followers[0].store(find_block(block.end()), std::memory_order_release);
  }
  for (const auto& follower : block.followers) __builtin_prefetch(follower.load(std::memory_order_relaxed));
  thread.block = &block;
  thread.bank->code = node != nullptr ? node->code : block.code;
  thread.entered = node != nullptr ? node->slot : block.slot;
  ++thread.counter(thread.entered);
}

// Returns the block, for a caller that wants to remember it.
[[gnu::noinline]] Block& run_from_pc(Thread& thread, const Arrival& arrival) {
  if (reclaiming_wanted) {
    take_part_in_reclaiming(thread);
    sonde_resume();
  }
  Block* block = thread.holding ? nullptr : current_block_at(thread);
  if (block == nullptr) sonde_request_frame();
  run(thread, *block, arrival);
  return *block;
}

// For an arrival that may have unwound the stack.
void run_after_leap(Thread& thread, const Arrival& arrival) {
  if (thread.watched_call.stack_pointer != 0) check_watched_call(thread);
  run_from_pc(thread, arrival);
}

void carry_out_ending(Thread& thread, Block& block) {
  if (block.ending == Flow::kInterruptReturn) {
    return_from_interrupt(thread, block);
    return run_after_leap(thread, {});
  }
  perform_system_call(thread, block);
  run_from_pc(thread, {});
}

void follow_block(Thread& thread, bool branched) {
  Block& block = *thread.block;
  thread.pc = branched ? block.target : block.end();
  if (block.ending >= Flow::kInterruptReturn) return carry_out_ending(thread, block);
  tally(block.outcomes[branched]);
  const Arrival arrival{.from_lone_call = block.ending == Flow::kCall};
  Block* next = block.followers[branched];
  if (next != nullptr && next->trusted && !thread.holding && !reclaiming_wanted) return run(thread, *next, arrival);
  block.followers[branched].store(&run_from_pc(thread, arrival), std::memory_order_release);
}

void follow_exit(Thread& thread, Exit& exit) {
  thread.pc = exit.target;
  if (exit.presumed != nullptr) --thread.counter(exit.presumed->slot);
  if (exit.carries != 0) {
    thread.edge_counter(exit.carries) += kCrossingsPerReport;
    consider_reshaping(thread);
  }
  if (exit.system_call != nullptr) return carry_out_ending(thread, *exit.system_call);
  exit.stays_unlinked ? run_after_leap(thread, {}) : void(run_from_pc(thread, {.exit = &exit}));
}

}  // namespace

extern "C" void sonde_dispatch(Thread& thread, std::uint32_t exit) {
  if (exit == kFellThrough || exit == kBranched) return follow_block(thread, exit == kBranched);
  if (exit >= kFirstExitReference) return follow_exit(thread, exit_at(exit));
  if (exit == kResume) take_up_code(thread);
  if (exit == kNotEntered) --thread.counter(thread.entered);
  if (exit >= kMissedTable) thread.pc = thread.bank->pc;
  run_after_leap(thread, {.indirect = exit >= kMissedTable, .table = Table(exit - kMissedTable)});
}

}  // namespace sonde::translator
