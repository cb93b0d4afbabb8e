#include "translator/runtime/code/reshaping.h"

#include <algorithm>
#include <ranges>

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
constexpr std::int64_t kFewestRunsToWeigh = kWorthATrace / 8;

// These name nodes by their place in `written_nodes`, plus one, or have zero. A look reads them all, so they are small
// and lie in a row.
struct Edge {
  Counter counter;  // zero for the way from `presumed` to its successor, which has none
  std::uint32_t source;
  std::uint32_t presumed;
  std::uint32_t target;
};

constinit std::atomic<unsigned> reports = 0;

std::uint32_t number_of(const Node* node) { return node != nullptr ? node - written_nodes().data() + 1 : 0; }

void append_edge(const Edge& edge) { new (space.edges.take(sizeof edge)) Edge(edge); }

// How often one thread has run each node, and left it by the side, but for the few runs that the dispatcher began.
class Flows {
 public:
  explicit Flows(const Thread& thread) : nodes_(written_nodes()), flows_(pointer_to<Flow>(map_reserved(0, bytes()))) {
    if (flows_ == nullptr) return;
    // A node's edges are all younger than the way to its successor, and so are the ways that lead to it.
    const std::span edges(pointer_to<Edge>(space.edges.start()), space.edges.used() / sizeof(Edge));
    for (const Edge& edge : std::views::reverse(edges)) {
      const std::int64_t count = edge.counter != 0 ? thread.edge_counter(edge.counter) : flows_[edge.presumed].runs;
      if (count == 0) continue;
      flows_[edge.target].runs += count;
      if (edge.counter == 0) continue;
      flows_[edge.presumed].runs -= count;
      flows_[edge.source].aside += count;
    }
  }
  Flows(const Flows&) = delete;
  Flows& operator=(const Flows&) = delete;
  ~Flows() {
    if (flows_ != nullptr) unmap_reserved(address_of(flows_), bytes());
  }

  explicit operator bool() const { return flows_ != nullptr; }
  std::int64_t runs(const Node& node) const { return flows_[number_of(&node)].runs; }
  std::int64_t aside(const Node& node) const { return flows_[number_of(&node)].aside; }

  // The newest first.
  template <class Visit>
  void for_each_busy_trace(const Visit& visit) const {
    for (std::size_t number = nodes_.size(); number > 0; --number) {
      if (flows_[number].runs < kFewestRunsToWeigh) continue;
      Trace& trace = *nodes_[number - 1].trace;
      if (trace.awake) visit(trace);
      number = number_of(trace.nodes);
    }
  }

 private:
  struct Flow {
    std::int64_t runs;
    std::int64_t aside;
  };

  std::size_t bytes() const { return (nodes_.size() + 1) * sizeof(Flow); }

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
    if (flows.runs(node) < kFewestRunsToWeigh) continue;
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

void add_way_to_successor(const Node& node) {
  append_edge({.presumed = number_of(&node), .target = number_of(node.successor)});
}

Counter add_edge(const Node* source, const Node* presumed, const Node& target) {
  const Counter counter = log_edge(presumed != nullptr ? presumed->slot : 0, target.slot);
  append_edge({counter, number_of(source), number_of(presumed), number_of(&target)});
  return counter;
}

void consider_reshaping(const Thread& thread) {
  const unsigned report = ++reports;
  if (report < kFirstLook || ((report & (report - 1)) != 0 && report % kLongestWait != 0)) return;
  if (report < written_nodes().size() / kNodesPerReport) return;
  const Locked locked;
  const Flows flows(thread);
  if (!flows) return;
  flows.for_each_busy_trace([&](Trace& trace) {
    trace.superseded = needless_jumps(trace, flows) > kWorthATrace;
    if (trace.superseded) put_trace_to_sleep(trace);
  });
  const auto weight = [&](const Landing& landing) {
    return landing.node != nullptr && landing.node->entries != 0 ? thread.edge_counter(landing.node->entries) : 0;
  };
  // A return that finds another's landing first is mispredicted.
  flows.for_each_busy_trace([&](const Trace& trace) {
    for (Landing* landing = trace.landings; landing != nullptr; landing = landing->next_of_trace) {
      if (weight(*landing) < kFewestRunsToWeigh || find_landing(landing->table, landing->address) != landing) continue;
      const Landing& first = first_in_chain(*landing);
      if (first.address != landing->address && weight(*landing) > 2 * weight(first)) move_to_front(*landing);
    }
  });
}

}  // namespace sonde::translator
