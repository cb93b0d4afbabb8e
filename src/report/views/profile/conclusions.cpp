#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "core/units.h"
#include "document/finding.h"
#include "report/views/profile/parts.h"

namespace sonde::report::profile {
namespace {

constexpr double kNotableShare = 0.1;
constexpr std::size_t kLongestName = 60;
constexpr std::size_t kMostModulesNamed = 3;
constexpr std::array kArithmeticGroups = {kX87, kScalar, k128, k256, k512, kMatrix};

std::string counted_noun(std::size_t count, std::string_view noun) {
  return count == 1 ? fmt::format("one {}", noun) : fmt::format("{} {}s", count, noun);
}

// The first thread may only sleep, as in a server or a benchmark of set length, while the others keep a core busy.
bool others_work(const Contents& contents) {
  const double unblocked = contents.digest->wall_seconds - contents.digest->blocked_seconds();
  const double work = contents.time.seconds - contents.whole.tally().spin_seconds;
  const auto ranks = static_cast<double>(std::max<std::size_t>(contents.profile.ranks.size(), 1));
  const auto cpus =
      static_cast<double>(std::max<std::size_t>(contents.profile.header.conditions.allowed_cpus.size(), 1));
  return contents.digest->graph.tasks.size() > 1 &&
         work / ranks - cpus * unblocked > 0.5 * contents.digest->blocked_seconds();
}

struct HottestFunction {
  std::string name;
  document::Cost cost;
  double called_seconds = 0;  // the part that is in other functions
};

// Sentences about a profile's time or, where it was only counted, its instructions.
class Narrator {
 public:
  explicit Narrator(const Contents& contents)
      : contents_(contents),
        measure_(contents.measure()),
        noun_(!contents.timed         ? "instructions"
              : mostly_runs(contents) ? "time"
                                      : "CPU time"),
        total_(contents.whole.tally().of(measure_)),
        groups_(groups_of(contents.whole)),
        modules_(contents.whole.split(Level::kModule, measure_)),
        threads_(contents.whole.split(Level::kThread, measure_)) {
    std::erase_if(modules_, [](const Part& module) {
      return module.first().function == module.first().module ||
             module.tally().spin_seconds > module.tally().seconds / 2;
    });
    std::erase_if(threads_, [](const Part& thread) { return thread.first().thread == document::kLostName; });
  }

  // Two runs' threads are pooled where they cannot be matched.
  bool threads_apart() const { return !contents_.profile.ipc || contents_.profile.ipc->threads_matched; }

  std::string x87() const {
    if (groups_[kX87] < kNotableShare * total_ || modules_.empty()) return {};
    const Part& module =
        *std::ranges::max_element(modules_, {}, [&](const Part& part) { return groups_of(part)[kX87]; });
    return fmt::format("x87 code takes {}, {} of that in {}.", share_text(groups_[kX87]),
                       whole_percent(groups_of(module)[kX87] / groups_[kX87]), module.first().module);
  }

  void add_modules(std::vector<std::string>& sentences, bool with_minor) const {
    // With lines to name, a module is news only where the time is split.
    const bool has_lines = contents_.digest && !contents_.digest->lines.empty();
    if (!with_minor && has_lines &&
        (modules_.size() < 2 || !mostly_runs(contents_) || modules_[1].size() < 2 * kNotableShare * total_))
      return;
    for (std::size_t index = 0; index < std::min(modules_.size(), kMostModulesNamed); ++index) {
      const Part& module = modules_[index];
      if (index > 0 && module.size() < kNotableShare * total_) break;
      const std::size_t threads = module.split(Level::kThread, measure_).size();
      const std::string of_all = threads < threads_.size() ? fmt::format(" of {}", threads_.size()) : "";
      const std::string where =
          threads_apart() ? fmt::format(", on {}{}", counted_noun(threads, "thread"), of_all) : "";
      sentences.push_back(fmt::format("{} takes {}, {}{}.", module.first().module,
                                      share_text(module.size(), module.tally().samples), kind_of_code(module), where));
    }
  }

  void add_hottest_code(std::vector<std::string>& sentences) const {
    const auto hottest = contents_.digest ? hottest_in_graph() : hottest_in_rows();
    if (!hottest) return;
    const auto& [name, cost, called_seconds] = *hottest;
    if (!contents_.timed) {
      sentences.push_back(fmt::format("{} executes the most instructions, {}. Time may go elsewhere: --ipc gives both.",
                                      name, whole_percent(static_cast<double>(cost.instructions) / total_)));
      return;
    }
    std::string at_line;
    if (contents_.digest && !contents_.digest->lines.empty()) {
      const Digest& digest = *contents_.digest;
      const document::HotLine& line = digest.lines.front();
      const std::string place = digest.place(line.file, line.line);
      const bool calls = line.callee != document::kNone && line.in_callee.seconds > line.cost.seconds / 2;
      const std::string inside = calls ? ", mostly inside " + digest.name(line.callee, 40) : "";
      if (digest.name(line.function, kLongestName) == name &&
          std::abs(line.cost.seconds - cost.seconds) < 0.1 * cost.seconds) {
        at_line = fmt::format(" The line is {}{}.", place, inside);
      } else if (line.cost.seconds >= kNotableShare / 3 * total_) {
        sentences.push_back(fmt::format("The hottest line, {} in {}, takes {}{}.", place,
                                        digest.name(line.function, 40), share_text(line.cost, digest.is_blurred(line)),
                                        inside));
        if (line.cost.seconds > cost.seconds || name == "<module>") return;
      }
    }
    std::vector<std::string> parts;
    for (const auto& [seconds, where] :
         {std::pair(called_seconds, "libraries or code without lines"), std::pair(cost.kernel_seconds, "the kernel")}) {
      if (seconds > kNotableShare * cost.seconds)
        parts.push_back(fmt::format(", {} of that in {}", whole_percent(seconds / cost.seconds), where));
    }
    sentences.push_back(
        fmt::format("The hottest function, {}, takes {}{}.{}", name, share_text(cost), join(parts, ""), at_line));
  }

  std::string arithmetic() const {
    double sum = 0;
    for (const Group group : kArithmeticGroups) sum += groups_[group];
    if (sum < 0.01 * total_) return {};
    std::vector<std::string> kinds;
    for (const Group group : kArithmeticGroups) {
      if (groups_[group] >= 0.005 * sum) {
        kinds.push_back(fmt::format("{} {}", whole_percent(groups_[group] / sum), kGroupNames[group]));
      }
    }
    if (!contents_.timed) {
      return fmt::format("Floating-point arithmetic takes {} of the instructions: {}.", whole_percent(sum / total_),
                         join(kinds));
    }
    // A sample cannot tell an instruction that computes from one that waits for its operand.
    if (const double waiting = seconds_waiting_for_memory(); waiting > sum / 4) {
      return fmt::format("About {} of the time is spent waiting for caches and memory. The floating-point code is {}.",
                         whole_percent(std::min(1.0, waiting / total_)), join(kinds));
    }
    return fmt::format("Floating-point instructions, with any waiting for their data, take {} of the time: {}.",
                       whole_percent(sum / total_), join(kinds));
  }

  double seconds_waiting_for_memory() const {
    using enum document::LoopLimit;
    double seconds = 0;
    for (const document::Loop& loop : contents_.profile.loops) {
      const bool waits = loop.limit == kCache || loop.limit == kMemoryLatency || loop.limit == kMemoryBandwidth;
      if (waits) seconds += loop.seconds_saved();
    }
    return seconds;
  }

  std::string cores() const {
    const double wall_seconds = contents_.profile.wall_seconds.value_or(0);
    if (!contents_.timed || wall_seconds <= 0) return {};
    const std::size_t allowed = contents_.profile.header.conditions.allowed_cpus.size();
    const double busy = total_ / wall_seconds;
    const bool comparable = contents_.profile.ranks.empty() && busy < 1.05 * static_cast<double>(allowed);
    // A part's wall time is too low where its threads take turns, and the run waits for none of them.
    if (!contents_.profile.within.empty() && !comparable) return {};
    const std::string busiest = threads_.size() < 2 || !threads_apart()
                                    ? ""
                                    : fmt::format("; the busiest of {} threads took {} of the time", threads_.size(),
                                                  whole_percent(threads_.front().tally().seconds / total_));
    const double spinning = contents_.whole.tally().spin_seconds / wall_seconds;
    const std::string of_all = comparable ? fmt::format("of {} ", allowed) : "";
    if (spinning > kNotableShare / 2 * busy) {
      return fmt::format("On average {:.2f} {}cores worked, and {:.2f} spun.", busy - spinning, of_all, spinning);
    }
    return fmt::format("On average {:.2f} {}cores were busy{}.", busy, of_all, busiest);
  }

  std::string kernel() const {
    // That of sched_yield has been called spinning.
    double seconds = 0;
    for (const document::ProfileRow& row : contents_.profile.rows) {
      if (row.time)
        seconds += std::max(row.time->class_seconds[InstructionClass::kKernel] - row.time->spin_seconds, 0.0);
    }
    if (seconds < kNotableShare * total_ || seconds * contents_.time.frequency < kFewSamples / 2) return {};
    const bool faults = contents_.profile.sampling && contents_.profile.sampling->fault_seconds > seconds / 2;
    return fmt::format("The kernel takes {}{}.", share_text(seconds),
                       faults ? ", mostly in page faults: memory that is kept and used again has none" : "");
  }

 private:
  // A function of the user's answers for the libraries that it calls.
  std::optional<HottestFunction> hottest_in_graph() const {
    const Digest& digest = *contents_.digest;
    auto hottest = std::ranges::find_if(digest.functions, [&](const HotFunction& hot) {
      return !digest.graph.functions[hot.function].name.starts_with('[');
    });
    if (hottest == digest.functions.end()) return std::nullopt;
    const bool own_is_hotter =
        !digest.own_functions.empty() && !hottest->self.exceeds(digest.own_functions.front().self);
    if (own_is_hotter) hottest = digest.own_functions.begin();
    if (contents_.share_of(hottest->self).value <= 0) return std::nullopt;
    const auto alone = std::ranges::find(digest.functions, hottest->function, &HotFunction::function);
    const document::Cost itself = alone != digest.functions.end() ? alone->self : document::Cost{};
    // The kernel's part is told apart.
    const auto in_user_mode = [](const document::Cost& cost) { return cost.seconds - cost.kernel_seconds; };
    return HottestFunction{digest.name(hottest->function, kLongestName), hottest->self,
                           in_user_mode(hottest->self) - in_user_mode(itself)};
  }

  std::optional<HottestFunction> hottest_in_rows() const {
    std::optional<Part> hottest;
    for (const Part& module : modules_) {
      if (hottest && module.size() <= hottest->size()) break;
      for (Part& function : module.split(Level::kFunction, measure_)) {
        if (function.first().function.starts_with('[')) continue;
        if (!hottest || function.size() > hottest->size()) hottest = std::move(function);
        break;
      }
    }
    if (!hottest) return std::nullopt;
    const Tally& tally = hottest->tally();
    const auto whole = [](double count) { return static_cast<std::uint64_t>(std::clamp(count, 0.0, 0x1p63)); };
    return HottestFunction{short_name(hottest->first().function, kLongestName),
                           document::Cost{tally.seconds, 0, 0, whole(tally.samples), whole(tally.instructions)}};
  }

  ByGroup groups_of(const Part& part) const {
    return grouped(contents_.timed ? part.tally().class_seconds : part.tally().classes);
  }

  std::string share_text(const document::Cost& cost, bool blurred = false) const {
    if (!contents_.timed) return share_text(static_cast<double>(cost.instructions));
    std::string share = blurred ? fmt::format("about {} of the {}", whole_percent(cost.seconds / total_), noun_)
                                : share_text(cost.seconds, static_cast<double>(cost.samples));
    if (mostly_runs(contents_)) return share;
    return fmt::format("{} and {} of the run", share,
                       format_percent(cost.wall_seconds / contents_.digest->wall_seconds));
  }

  std::string share_text(double amount, double samples = 0) const {
    std::string share = fmt::format("{} of the {}", whole_percent(amount / total_), noun_);
    if (contents_.time.frequency <= 0) return share;
    const Estimate interval = contents_.time.share_of(amount, samples);
    const int decimals = interval.high - interval.low < 0.02 ? 1 : 0;
    return fmt::format("{0} ({1:.{3}f}-{2:.{3}f}%)", share, 100 * interval.low, 100 * interval.high, decimals);
  }

  // Arithmetic is what users ask about, so a notable share of it is named before a larger one of integer code.
  std::string kind_of_code(const Part& part) const {
    const ByGroup groups = groups_of(part);
    const double size = part.size();
    const auto size_of = [&](Group group) { return groups[group]; };
    Group named = std::max(std::ranges::max(kArithmeticGroups, {}, size_of), kSimd,
                           [&](Group a, Group b) { return groups[a] < groups[b]; });
    if (groups[named] < kNotableShare * size) named = std::ranges::max({kInteger, kOtherSimd, kUnknown}, {}, size_of);
    return fmt::format("{} of {} in {} code", whole_percent(groups[named] / size), contents_.timed ? "it" : "them",
                       kGroupNames[named]);
  }

  const Contents& contents_;
  Measure measure_;
  std::string_view noun_;
  double total_;
  ByGroup groups_;
  std::vector<Part> modules_;  // those with code
  std::vector<Part> threads_;
};

std::string counts_sentence(const Contents& contents) {
  const Tally& tally = contents.whole.tally();
  const std::string width = tally.vector_bits > 0 && tally.flops > 0
                                ? fmt::format("; SSE and AVX arithmetic was {:.0f} bits wide on average",
                                              tally.vector_bits / tally.vector_instructions)
                                : "";
  const bool may_use_gpu = std::ranges::any_of(contents.profile.modules, [](const document::ModuleFile& module) {
    return module.name.starts_with("libcuda.so") || module.name.starts_with("libOpenCL") ||
           module.name.starts_with("libamdhip");
  });
  return fmt::format(
      "It executed {} instructions and {} floating-point operations{}.{}", format_quantity(tally.instructions, ""),
      tally.flops > 0 ? format_quantity(tally.flops, "") : "no", width,
      may_use_gpu ? " It loaded a GPU's driver, and work on a GPU is not in these counts: profile it without --count."
                  : "");
}

std::string ipc_sentence(const Contents& contents) {
  const Tally& tally = contents.whole.tally();
  const std::optional<document::TwoRunIpc>& ipc = contents.profile.ipc;
  if (ipc && !ipc->withheld.empty()) return fmt::format("IPC is withheld: {}.", ipc->withheld);
  if (const std::optional<Estimate> estimate = ipc ? ipc->value.estimate : std::nullopt) {
    return fmt::format("IPC is {:.2f} ({:.2f} to {:.2f}), an estimate from two runs and the measured clock.",
                       estimate->value, estimate->low, estimate->high);
  }
  if (tally.cycles <= 0 || tally.instructions <= 0) return {};
  return fmt::format("IPC is {:.2f}.", tally.instructions / tally.cycles);
}

// It comes before the shares of the code, which lack this time.
std::string short_threads_sentence(const Contents& contents) {
  const auto [seconds, frequency] = contents.time;
  if (frequency <= 0 || seconds * frequency < 2) return {};
  double too_short = 0;
  for (const Part& thread : contents.whole.split(Level::kThread, Measure::kSeconds)) {
    // A thread's id is 0 where it stands for many.
    if (thread.size() * frequency >= 2 && thread.first().tid != 0) continue;
    for (const Entry* entry : thread.entries()) {
      if (entry->row->module == document::kUnsampledName && entry->row->thread != document::kLostName)
        too_short += entry->row->seconds();
    }
  }
  if (too_short <= 0.05 * seconds) return {};
  return fmt::format(
      "{} of the time was in threads too short to be sampled, so their code's shares are too low. A higher --frequency "
      "sees into them.",
      whole_percent(too_short / seconds));
}

std::string coverage_sentence(const Contents& contents) {
  const auto [seconds, frequency] = contents.time;
  if (frequency <= 0) return {};
  if (seconds * frequency < 2) return "It was too short to be sampled. A higher --frequency samples sooner.";
  if (seconds * frequency >= 10 * kFewSamples) return {};
  return "With so few samples these shares are rough. A longer run or a higher --frequency narrows them.";
}

}  // namespace

bool mostly_runs(const Contents& contents, double most_blocked) {
  if (!contents.digest || others_work(contents)) return true;
  const double blocked = contents.digest->blocked_seconds();
  return blocked <=
         most_blocked * (contents.digest->wall_seconds - contents.digest->wall_in(document::State::kRunnable));
}

std::vector<std::string> conclusions(const Contents& contents, bool with_minor) {
  const Digest* digest = contents.digest ? &*contents.digest : nullptr;
  const std::string waiting = digest != nullptr && !others_work(contents) ? waiting_sentence(*digest) : "";
  if (contents.whole.tally().of(contents.measure()) <= 0) return {waiting.empty() ? "Nothing ran." : waiting};
  const Narrator narrator(contents);
  const bool tell_of_cpu = with_minor || mostly_runs(contents);
  std::vector<std::string> sentences = {mostly_runs(contents) ? "" : waiting, spinning_sentence(contents),
                                        tell_of_cpu ? short_threads_sentence(contents) : ""};
  // A handful of samples supports no conclusion about the code.
  if (contents.time.frequency <= 0 || contents.whole.tally().samples >= kFewSamples) {
    sentences.push_back(narrator.x87());
    narrator.add_hottest_code(sentences);
    sentences.push_back(loop_sentence(contents));
    narrator.add_modules(sentences, with_minor);
    if (tell_of_cpu) sentences.push_back(narrator.arithmetic());
  }
  sentences.insert(sentences.end(),
                   {narrator.kernel(), mostly_runs(contents) ? waiting : "", runnable_sentence(contents)});
  if (contents.counted) sentences.push_back(counts_sentence(contents));
  sentences.insert(sentences.end(),
                   {ipc_sentence(contents), tell_of_cpu ? narrator.cores() : "", coverage_sentence(contents)});
  std::erase(sentences, "");
  return sentences;
}

}  // namespace sonde::report::profile
