#include "translator/runtime/code/links.h"

#include <span>

#include "translator/runtime/code/landings.h"
#include "translator/runtime/code/reclaiming.h"
#include "translator/runtime/code/reshaping.h"
#include "translator/runtime/code/snapshots.h"
#include "translator/runtime/support/chunks.h"
#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

constexpr std::size_t kMaxStubBytes = 256;

Counter entry_counter(Node& node) {
  if (node.entries == 0) node.entries = add_edge(nullptr, nullptr, node);
  return node.entries;
}

bool needs_approach(const Arrival& arrival, const Node& node) {
  if (arrival.exit != nullptr) return arrival.exit->presumed != &node && arrival.exit->bridged != &node;
  return arrival.indirect && find_landing(arrival.table, node.block->start) == nullptr;
}

// Only an indirect branch can leave a watched function. The dispatcher judges each that lands above its stack frame.
void write_stack_check(Assembler& out, Address address, bool all_flags_dead) {
  Exit& exit = create_exit(address, nullptr);
  exit.stays_unlinked = true;
  if (all_flags_dead) return out.jump_if_above_stack_limit(exit.stub);
  Assembler aside(space.blocks.reserve(kMaxStubBytes));
  const Byte* above = aside.here();
  aside.restore_flags();
  aside.jump(exit.stub);
  space.blocks.commit(aside.here());
  out.save_flags();
  out.jump_if_above_stack_limit(above);
  out.restore_flags();
}

void write_increment(Assembler& out, Counter counter, const Node& node) {
  if (node.flags_dead) return out.increment(counter, node.carry_dead);
  out.park(kRcx);
  out.increment_keeping_flags(counter);
  out.unpark(kRcx);
}

void write_bridge(Assembler& out, const Exit& exit, Node& node) {
  if (exit.presumed == nullptr) return write_count(out, node);
  const Counter counter = add_edge(exit.source, exit.presumed, node);
  if (!node.flags_dead || exit.source == nullptr) return write_increment(out, counter, node);
  Exit& report = create_exit(node.block->start, &node);
  report.stays_unlinked = true;
  report.carries = counter;
  out.increment_low_bits(counter, report.stub);
}

void write_counter_or_landing(Assembler& out, const Arrival& arrival, Node& node) {
  if (Exit* exit = arrival.exit) {
    exit->bridge = out.here();
    exit->bridged = &node;
    write_bridge(out, *exit, node);
    return;
  }
  write_landing(out, *node.trace, arrival.table, node.block->start, &node);
  write_landed(out, arrival.table, node.block->start, &node);
}

void write_call_entry(Assembler& out, Node& node) {
  node.called = out.here();
  out.drop_from_stack(kWordBytes);
}

}  // namespace

Exit& create_exit(Address target, Node* presumed, bool calls) {
  Exit& exit = *create<Exit>();
  Assembler out(space.blocks.reserve(kMaxStubBytes));
  exit = {.stub = out.here(), .target = target, .presumed = presumed, .calls = calls};
  if (calls) out.drop_from_stack(kWordBytes);
  out.leave(kFirstExitReference + (address_of(&exit) - space.heap.start()));
  space.blocks.commit(out.here());
  return exit;
}

Exit& exit_at(std::uint32_t reference) {
  return *pointer_to<Exit>(space.heap.start() + reference - kFirstExitReference);
}

void write_count(Assembler& out, Node& node) { write_increment(out, entry_counter(node), node); }

void write_landed(Assembler& out, Table table, Address address, Node* node) {
  if (session().watch.enabled != 0 && table != kCallTable) {
    out.unpark(kRcx);
    // Unlike an increment, its comparison changes the carry too.
    write_stack_check(out, address, node != nullptr && node->carry_dead);
  }
  if (node != nullptr) {
    node->flags_dead ? out.increment(entry_counter(*node), node->carry_dead)
                     : out.increment_keeping_flags(entry_counter(*node));
  }
  out.unpark(kRcx);
}

void write_approach(Assembler& out, const Arrival& arrival, Node& head) {
  const bool approaches = needs_approach(arrival, head);
  if (approaches) write_counter_or_landing(out, arrival, head);
  if (approaches ? arrival.calls() : head.block->called.load()) write_call_entry(out, head);
}

void link(const Arrival& arrival, Node& node) {
  Exit* exit = arrival.exit;
  if (!node.trace->awake || (exit != nullptr && exit->linked != nullptr)) return;
  const bool approaches = needs_approach(arrival, node);
  if (approaches || (exit != nullptr && exit->calls && node.called == nullptr)) {
    Assembler out(space.traces.reserve(kMaxStubBytes));
    if (approaches) write_counter_or_landing(out, arrival, node);
    if (arrival.calls()) node.called == nullptr ? write_call_entry(out, node) : out.drop_from_stack(kWordBytes);
    out.jump(node.code);
    space.traces.commit(out.here());
    if (exit == nullptr) chain_landing(*node.trace->landings);
  }
  if (node.block->module != nullptr) note_lasting_work();
  if (exit == nullptr) return;
  exit->linked = &node;
  exit->next_incoming = node.incoming;
  node.incoming = exit;
  exit->site.aim(exit->presumed != &node ? exit->bridge : exit->calls ? node.called : node.code);
}

void wake_trace(Trace& trace) {
  if (is_reclaiming()) return;
  trace.awake = true;
  for (Landing* landing = trace.landings; landing != nullptr; landing = landing->next_of_trace) chain_landing(*landing);
  for (Node& node : std::span(trace.nodes, trace.size)) {
    if (node.block->entry == nullptr) node.block->entry.store(&node, std::memory_order_release);
  }
}

void put_trace_to_sleep(Trace& trace) {
  if (!trace.awake) return;
  trace.awake = false;
  for (Landing* landing = trace.landings; landing != nullptr; landing = landing->next_of_trace) {
    unchain_landing(*landing);
  }
  for (Node& node : std::span(trace.nodes, trace.size)) {
    if (node.block->entry == &node) node.block->entry = nullptr;
    for (Exit* exit = node.incoming; exit != nullptr; exit = exit->next_incoming) {
      exit->site.aim(exit->stub);
      exit->linked = nullptr;
    }
    node.incoming = nullptr;
  }
}

}  // namespace sonde::translator
