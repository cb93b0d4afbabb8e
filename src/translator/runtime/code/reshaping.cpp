#include "translator/runtime/code/reshaping.h"

#include <algorithm>

#include "translator/runtime/code/landings.h"
#include "translator/runtime/code/links.h"
#include "translator/runtime/code/trace_plan.h"
#include "translator/runtime/code/traces.h"
#include "translator/runtime/support/ledger.h"
#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

// Looks come after a number of reports that doubles from the first to the last, and then stays.
constexpr unsigned kFirstLook = 8;
constexpr unsigned kLongestWait = 4096;
// A look takes time for every node, so it waits for a report for each so many.
constexpr std::size_t kNodesPerReport = 1024;
// A new trace costs about as much as so many needless jumps.
constexpr std::int64_t kWorthATrace = 20'000;

struct Edge {
  Counter counter;
  const Node* source;
  const Node* presumed;
  const Node* target;
  const Edge* next;
};

INHERITED constinit const Edge* newest_edge = nullptr;
constinit std::atomic<unsigned> reports = 0;

// How often one thread has run each node, and left it by the side, but for the few runs that the dispatcher began.
class Flows {
 public:
  explicit Flows(const Thread& thread)
      : nodes_(written_nodes()), flows_(pointer_to<Flow>(map_reserved(0, nodes_.size() * sizeof(Flow)))) {
    if (flows_ == nullptr) return;
    for (const Edge* edge = newest_edge; edge != nullptr; edge = edge->next) {
      const std::int64_t count = thread.edge_counter(edge->counter);
      if (count == 0) continue;
      of(*edge->target).runs += count;
      if (edge->presumed != nullptr) of(*edge->presumed).runs -= count;
      if (edge->source != nullptr) of(*edge->source).aside += count;
    }
    for_each_trace([&](const Trace& trace) {
      for (const Node& node : std::span(trace.nodes, trace.size)) {
        if (node.successor != nullptr && runs(node) != 0) of(*node.successor).runs += runs(node);
      }
    });
  }
  Flows(const Flows&) = delete;
  Flows& operator=(const Flows&) = delete;
  ~Flows() {
    if (flows_ != nullptr) unmap_reserved(address_of(flows_), nodes_.size() * sizeof(Flow));
  }

  explicit operator bool() const { return flows_ != nullptr; }
  std::int64_t runs(const Node& node) const { return of(node).runs; }
  std::int64_t aside(const Node& node) const { return of(node).aside; }

  // The newest first, as counts flow.
  template <class Visit>
  void for_each_trace(const Visit& visit) const {
    for (std::size_t end = nodes_.size(); end > 0; end -= nodes_[end - 1].trace->size) visit(*nodes_[end - 1].trace);
  }

 private:
  struct Flow {
    std::int64_t runs;
    std::int64_t aside;
  };

  Flow& of(const Node& node) const { return flows_[&node - nodes_.data()]; }

  std::span<const Node> nodes_;
  Flow* flows_;
};

bool has_known_outcomes(const Node& node) { return node.flow() == Flow::kBranch && node.successor != nullptr; }
bool expects_taken(const Node& node) { return node.successor->block->start == node.block->target; }

// Over all its copies.
void learn_outcomes(Block& block, const Flows& flows) {
  std::array<std::int64_t, 2> outcomes{};
  for (const Node* node = block.nodes; node != nullptr; node = node->next_of_block) {
    if (!has_known_outcomes(*node)) continue;
    outcomes[expects_taken(*node)] += flows.runs(*node) - flows.aside(*node);
    outcomes[!expects_taken(*node)] += flows.aside(*node);
  }
  block.outcomes[0] = outcomes[0] >= outcomes[1] ? UINT8_MAX : 0;
  block.outcomes[1] = outcomes[0] >= outcomes[1] ? 0 : UINT8_MAX;
}

// The jumps that a new trace would have saved so far.
std::int64_t needless_jumps(const Trace& trace, const Flows& flows) {
  std::int64_t jumps = 0;
  for (const Node& node : std::span(trace.nodes, trace.size)) {
    if (flows.runs(node) < kWorthATrace / 8) continue;
    Block& block = *node.block;
    block.busy = flows.runs(node) >= kWorthATrace || block.busy;
    if (!has_known_outcomes(node)) continue;
    learn_outcomes(block, flows);
    const bool has_turned = (block.outcomes[1] > block.outcomes[0]) != expects_taken(node);
    if (has_turned)
      jumps += std::max<std::int64_t>(0, 2 * (2 * flows.aside(node) - flows.runs(node)) - flows.runs(node) / 4);
  }
  const Node& last = trace.nodes[trace.size - 1];
  if (!trace.copies && last.successor != nullptr && !last.calls() && can_be_copied(*last.successor->block)) {
    jumps += flows.runs(last) - flows.aside(last);
  }
  return jumps;
}

}  // namespace

void prepare_reshaping() { newest_edge = nullptr; }

Counter add_edge(const Node* source, const Node* presumed, const Node& target) {
  const Counter counter = log_edge(presumed != nullptr ? presumed->slot : 0, target.slot);
  newest_edge = create<Edge>(counter, source, presumed, &target, newest_edge);
  return counter;
}

void consider_reshaping(const Thread& thread) {
  const unsigned report = ++reports;
  if (report < kFirstLook || ((report & (report - 1)) != 0 && report % kLongestWait != 0)) return;
  if (report < written_nodes().size() / kNodesPerReport) return;
  const Locked locked;
  const Flows flows(thread);
  if (!flows) return;
  flows.for_each_trace([&](Trace& trace) {
    if (!trace.awake) return;
    trace.superseded = needless_jumps(trace, flows) > kWorthATrace;
    if (trace.superseded) put_trace_to_sleep(trace);
  });
  const auto weight = [&](const Landing& landing) {
    return landing.node != nullptr && landing.node->entries != 0 ? thread.edge_counter(landing.node->entries) : 0;
  };
  const auto is_used = [&](const Trace& trace) {
    return std::any_of(trace.nodes, trace.nodes + trace.size, [&](const Node& node) { return flows.runs(node) > 0; });
  };
  // A return that finds another's landing first is mispredicted.
  flows.for_each_trace([&](const Trace& trace) {
    if (!trace.awake || !is_used(trace)) return;
    for (Landing* landing = trace.landings; landing != nullptr; landing = landing->next_of_trace) {
      if (weight(*landing) < kWorthATrace / 8 || find_landing(landing->table, landing->address) != landing) continue;
      const Landing& first = first_in_chain(*landing);
      if (first.address != landing->address && weight(*landing) > 2 * weight(first)) move_to_front(*landing);
    }
  });
}

}  // namespace sonde::translator
