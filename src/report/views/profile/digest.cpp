#include "report/views/profile/digest.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "document/profile_row.h"
#include "report/views/profile/names.h"

namespace sonde::report::profile {
namespace {

using document::FrameId;
using document::kNone;

std::vector<HotFunction> ranked_functions(const std::vector<document::Cost>& costs) {
  std::vector<HotFunction> functions;
  for (document::FunctionId id = 0; id < costs.size(); ++id) {
    if (!costs[id].empty()) functions.push_back({id, costs[id]});
  }
  std::ranges::stable_sort(functions,
                           [](const HotFunction& a, const HotFunction& b) { return a.self.exceeds(b.self); });
  return functions;
}

void rank_functions(Digest& digest) {
  const document::CallGraph& graph = digest.graph;
  std::vector<FrameId> host(graph.frames.size());
  std::vector<document::Cost> costs(graph.functions.size());
  std::vector<document::Cost> own_costs(graph.functions.size());
  for (FrameId id = 0; id < host.size(); ++id) {
    host[id] = graph.frames[id].inlined && digest.function_of(id).library ? host[graph.frames[id].caller] : id;
    const document::Charge& charge = digest.charges[id];
    costs[graph.frames[host[charge.code]].function] += digest.self[id];
    if (charge.own != kNone) own_costs[graph.frames[charge.own].function] += digest.self[id];
  }
  digest.functions = ranked_functions(costs);
  digest.own_functions = ranked_functions(own_costs);
}

// Where most code has no lines, the few of a library that has some are not the program's hottest. Nor are
// its small ones of use beside the user's own.
void drop_stray_lines(Digest& digest) {
  const auto size_of = [](const document::Cost& cost) {
    return cost.seconds > 0 ? cost.seconds : static_cast<double>(cost.instructions);
  };
  document::Cost all;
  document::Cost with_lines;
  for (const document::Cost& cost : digest.self) all += cost;
  for (const document::HotLine& line : digest.lines) with_lines += line.cost;
  const bool has_own = !digest.own_functions.empty();
  const double least = size_of(with_lines) < size_of(all) / 2 ? 0.1 : has_own ? 0.02 : 0;
  std::erase_if(digest.lines, [&](const document::HotLine& line) {
    const double size = all.seconds > 0 ? line.cost.seconds : size_of(line.cost);
    return digest.graph.functions[line.function].library && size < least * size_of(all);
  });
}

// For each frame, where a wait in it is said to be, and what was called there. Without lines that is the program's
// innermost function, or else the caller of the C library.
std::vector<std::pair<FrameId, FrameId>> wait_sites(const Digest& digest) {
  std::vector<std::pair<FrameId, FrameId>> sites(digest.graph.frames.size());
  const auto rank_of = [&](FrameId id) {
    const document::Function& function = digest.function_of(id);
    if (digest.charges[id].own == id) return 4;
    if (digest.charges[id].code != id || function.language == document::Language::kMarker) return 0;
    if (is_c_library(function) || starts_thread(function)) return 1;
    return function.library ? 2 : 3;
  };
  for (FrameId id = 0; id < sites.size(); ++id) {
    const FrameId caller = digest.graph.frames[id].caller;
    if (caller == kNone || starts_thread(digest.function_of(id)) || rank_of(id) >= rank_of(sites[caller].first)) {
      sites[id] = {id, kNone};
      continue;
    }
    sites[id] = sites[caller];
    // The interpreter's own frames are passed over, as long as something else follows.
    const FrameId entry = sites[id].second;
    if (entry == kNone || (rank_of(entry) == 0 && rank_of(id) > 0)) sites[id].second = id;
  }
  return sites;
}

// The last call into the C library between `entry` and a frame under it.
FrameId blocking_call(const Digest& digest, FrameId entry, FrameId innermost) {
  FrameId call = kNone;
  for (FrameId id = innermost; entry != kNone && is_c_library(digest.function_of(id));
       id = digest.graph.frames[id].caller) {
    if (id == entry) return kNone;
    call = id;
  }
  return call != kNone && !is_nameless(digest.function_of(call)) ? call : kNone;
}

// The command's first thread, and those that did a notable part of the work. The rest may be an idle pool.
std::vector<bool> threads_that_matter(const document::CallGraph& graph) {
  constexpr double kNotableWork = 0.1;  // of the busiest thread's
  std::vector<double> work(graph.tasks.size());
  for (const document::Weight& weight : graph.weights) work[weight.task] += is_wait(weight.state) ? 0 : weight.seconds;
  const double busiest = work.empty() ? 0 : std::ranges::max(work);
  std::map<std::optional<int>, int> first_pids;
  std::vector<bool> matter;
  for (const document::Task& task : graph.tasks) {
    const bool is_first = first_pids.try_emplace(task.rank, task.pid).first->second == task.tid;
    matter.push_back(is_first || (task.tid != 0 && work[matter.size()] > kNotableWork * busiest));
  }
  return matter;
}

void rank_waits(Digest& digest) {
  const document::CallGraph& graph = digest.graph;
  if (std::ranges::none_of(graph.weights, [](const document::Weight& weight) { return is_wait(weight.state); })) return;
  struct Sums {
    WaitSite wait;
    std::map<document::TaskId, double> by_task;
    double longest = 0;
    std::uint64_t sightings = 0;
  };
  std::map<std::string_view, document::FunctionId> first_of_module;
  const auto sites = wait_sites(digest);
  const std::vector<bool> matter = threads_that_matter(graph);
  std::map<std::tuple<document::State, document::FunctionId, std::uint32_t, document::FunctionId, document::FunctionId>,
           Sums>
      sums;
  const auto function_at = [&](FrameId id) { return id == kNone ? kNone : graph.frames[id].function; };
  for (const document::Weight& weight : graph.weights) {
    // Where a thread was when it lost its CPU says nothing about the cause.
    if (!is_wait(weight.state) || weight.state == document::State::kRunnable) continue;
    auto [site, entry] = sites[weight.frame];
    document::FunctionId function = graph.frames[site].function;
    // A stripped runtime's waiting functions tell the reader no more than its name does.
    if (is_nameless_library(graph.functions[function])) {
      function = first_of_module.try_emplace(graph.functions[function].module, function).first->second;
      entry = kNone;
    }
    const FrameId call = blocking_call(digest, entry, weight.frame);
    Sums& sum = sums[{weight.state, function, graph.frames[site].line, function_at(entry), function_at(call)}];
    if (weight.seconds >= sum.longest) {
      sum.longest = weight.seconds;
      std::tie(sum.wait.kind, sum.wait.site, sum.wait.entry, sum.wait.call, sum.wait.task) =
          std::tuple(weight.state, site, entry, call, weight.task);
    }
    sum.wait.seconds += weight.seconds;
    sum.wait.wall_seconds += weight.wall_seconds;
    sum.by_task[weight.task] += weight.seconds;
    sum.sightings += weight.samples;
  }
  // A run that waits for a lock or a future, while no thread works, is held up by what the other threads wait for.
  const bool waits_for_threads = digest.wall_in(document::State::kLock) > 0.1 * digest.wall_seconds;
  constexpr std::uint64_t kFewSightings = 3;
  for (auto& [key, sum] : sums) {
    sum.wait.threads = sum.by_task.size();
    sum.wait.relevance = sum.wait.wall_seconds;
    sum.wait.recurs =
        digest.charges[sum.wait.site].own == sum.wait.site && sum.sightings > kFewSightings * sum.wait.threads;
    for (const auto& [task, seconds] : sum.by_task) {
      if (matter[task] || (waits_for_threads && sum.wait.recurs) || sum.wait.kind == document::State::kSpin)
        sum.wait.relevance = std::max(sum.wait.relevance, seconds);
    }
    digest.waits.push_back(sum.wait);
  }
  std::ranges::stable_sort(digest.waits, std::greater(),
                           [](const WaitSite& wait) { return wait.wall_seconds + wait.relevance; });
}

}  // namespace

Digest::Digest(const document::CallGraph& source)
    : graph(source), self(self_costs(source)), charges(charges_of(source)), lines(own_lines(source)) {
  for (const document::Weight& weight : graph.weights) {
    wall_by_state[static_cast<std::size_t>(weight.state)] += weight.wall_seconds;
    wall_seconds += weight.wall_seconds;
  }
  std::vector<bool> cut_short(graph.frames.size());
  for (FrameId id = 0; id < cut_short.size(); ++id) {
    const FrameId caller = graph.frames[id].caller;
    cut_short[id] = caller == kNone ? function_of(id).name == document::kCutShortName : cut_short[caller];
    cut_short_seconds += cut_short[id] ? self[id].seconds : 0;
  }
  rank_functions(*this);
  drop_stray_lines(*this);
  rank_waits(*this);
}

double Digest::blocked_seconds() const {
  using enum document::State;
  return wall_in(kSleep) + wall_in(kLock) + wall_in(kIo) + wall_in(kChild) + wall_in(kGpu) + wall_in(kOther);
}

std::string Digest::place(document::FileId file, std::uint32_t line) const {
  if (file == kNone || line == 0) return {};
  const std::string_view path = graph.files[file].path;
  return fmt::format("{}:{}", cut_name(path.substr(path.rfind('/') + 1), 40), line);
}

std::string Digest::name(document::FunctionId function, std::size_t most) const {
  const document::Function& known = graph.functions[function];
  if (known.language == document::Language::kPython && known.name == "_find_and_load") return "import";
  return short_name(name_in_stack(known), most);
}

std::string Digest::whereabouts(document::FunctionId function, document::FrameId frame) const {
  const document::Function& known = graph.functions[function];
  if (known.language == document::Language::kMarker) return {};
  // A native library's line means less than its name.
  if (!known.library || known.language == document::Language::kPython) {
    std::string line = frame == kNone ? place(known.file, known.line) : place(frame);
    if (!line.empty()) return line;
  }
  return known.name.starts_with(known.module) ? "" : cut_name(known.module, 30);
}

bool Digest::is_blurred(const document::HotLine& line) const {
  return graph.functions[line.function].language == document::Language::kNative &&
         std::max(line.in_callee.seconds, line.cost.kernel_seconds) < line.cost.seconds / 2;
}

document::Cost Digest::total_of(document::FunctionId function) const {
  document::Cost total;
  std::vector<bool> under(graph.frames.size());
  for (FrameId id = 0; id < under.size(); ++id) {
    const document::Frame& frame = graph.frames[id];
    under[id] = frame.function == function || (frame.caller != kNone && under[frame.caller]);
    if (under[id]) total += self[id];
  }
  return total;
}

}  // namespace sonde::report::profile
