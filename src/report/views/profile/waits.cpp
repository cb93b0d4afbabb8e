#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/text.h"
#include "core/units.h"
#include "report/views/profile/parts.h"

namespace sonde::report::profile {
namespace {

using document::State;

constexpr double kNotableWait = 0.1;

struct StateWords {
  State state;
  std::string_view label;   // in a table
  std::string_view clause;  // after "waits 40%"
};

constexpr std::array<StateWords, 10> kStateWords = {{
    {State::kUser, "Running", ""},
    {State::kKernel, "In the kernel", ""},
    {State::kSpin, "Spinning", ""},
    {State::kSleep, "Sleeping", "sleeping"},
    {State::kLock, "Waiting for a lock or a thread", "for a lock or a thread"},
    {State::kIo, "Waiting for I/O", "for I/O"},
    {State::kChild, "Waiting for a child", "for a child"},
    {State::kGpu, "Waiting for the GPU", "for the GPU"},
    {State::kRunnable, "Ready, but without a CPU", ""},
    {State::kOther, "Waiting for something else", "for something else"},
}};

std::vector<StateWords> longest_states(const Digest& digest) {
  std::vector<StateWords> states(kStateWords.begin(), kStateWords.end());
  std::ranges::stable_sort(states, std::greater(),
                           [&](const StateWords& words) { return digest.wall_in(words.state); });
  return states;
}

// "main > fetch > read": the site's nearest callers, without the frames that start a thread.
std::string wait_path(const Digest& digest, const WaitSite& wait, std::size_t name_length) {
  constexpr std::size_t kMostCallers = 3;
  const bool in_own_code = digest.charges[wait.site].own == wait.site;
  std::vector<std::string> names;
  for (document::FrameId id = wait.site; id != document::kNone; id = digest.graph.frames[id].caller) {
    const document::Function& function = digest.function_of(id);
    const bool passed_over = in_own_code ? digest.charges[id].own != id : is_c_library(function);
    if (id != wait.site && starts_thread(function)) break;
    if (id != wait.site && passed_over) continue;
    if (is_nameless_library(function)) {
      if (names.empty()) names.push_back(cut_name(function.module, name_length));
      continue;
    }
    names.push_back(names.size() < kMostCallers ? digest.name(digest.graph.frames[id].function, name_length) : "…");
    if (names.size() > kMostCallers) break;
  }
  std::ranges::reverse(names);
  if (wait.entry != document::kNone)
    names.push_back(digest.name(digest.graph.frames[wait.entry].function, name_length));
  if (wait.call != document::kNone) {
    if (digest.graph.frames[wait.call].caller != wait.entry) names.emplace_back("…");
    names.push_back(digest.name(digest.graph.frames[wait.call].function, name_length));
  }
  return join(names, " > ");
}

std::string who_waits(const Digest& digest, const WaitSite& wait) {
  if (digest.graph.tasks.size() < 2) return {};
  if (wait.threads > 1) return fmt::format("{} threads", wait.threads);
  const document::Task& task = digest.graph.tasks[wait.task];
  return fmt::format("{} ({})", cut_name(task.thread, 16), task.tid);
}

// What other threads kept waiting for, while one waited for them.
std::string meanwhile_sentence(const Digest& digest, const WaitSite& waiter) {
  constexpr std::size_t kMostNamed = 2;
  std::vector<std::string> places;
  for (const WaitSite& wait : digest.waits) {
    const bool is_elsewhere = wait.task != waiter.task && wait.wall_seconds < wait.seconds / 2;
    if (!wait.recurs || !is_elsewhere || uses_cpu(wait.kind) || wait.seconds < waiter.wall_seconds / 4) continue;
    places.push_back(fmt::format("{} {} in {} ({})", format_quantity(wait.seconds, "s"),
                                 std::ranges::find(kStateWords, wait.kind, &StateWords::state)->clause,
                                 digest.name(digest.graph.frames[wait.site].function, 40), digest.place(wait.site)));
    if (places.size() == kMostNamed) break;
  }
  return places.empty() ? "" : fmt::format(" Its other threads wait {}.", join(places, ", and "));
}

// How many times as fast the run could be, if the threads that work or spin shared the work evenly.
struct Balance {
  std::size_t threads = 0;
  double gain = 1;
};

bool is_short_of_cpus(const Digest& digest) {
  return digest.wall_in(State::kRunnable) > kNotableWait * digest.wall_seconds;
}

Balance balance_of(const Contents& contents, const Digest& digest) {
  std::vector<double> busy(digest.graph.tasks.size());
  std::vector<double> work(busy.size());
  for (const document::Weight& weight : digest.graph.weights) {
    busy[weight.task] += uses_cpu(weight.state) ? weight.seconds : 0;
    work[weight.task] += is_wait(weight.state) ? 0 : weight.seconds;
  }
  const double busiest = std::ranges::max(busy);
  Balance balance{
      static_cast<std::size_t>(std::ranges::count_if(busy, [&](double each) { return each > 0.2 * busiest; }))};
  const std::size_t cpus = contents.profile.header.conditions.allowed_cpus.size();
  if (cpus > 0 && contents.profile.ranks.empty()) balance.threads = std::min(balance.threads, cpus);
  if (balance.threads < 2 || digest.wall_seconds <= 0) return balance;
  const double on_cpu = digest.wall_in(State::kUser) + digest.wall_in(State::kKernel) + digest.wall_in(State::kSpin);
  const double blocked = digest.blocked_seconds();
  // Threads that are short of CPUs also spin for one that is not running, which no balance cures. Then only the
  // differences in their work count.
  const double now = is_short_of_cpus(digest) ? std::ranges::max(work) : std::max(on_cpu, busiest);
  const double even = std::accumulate(work.begin(), work.end(), 0.0) / static_cast<double>(balance.threads);
  balance.gain = (blocked + now) / (blocked + even);
  return balance;
}

}  // namespace

Section wall_time_section(const Digest& digest) {
  if (digest.wall_seconds <= 0) return {};
  Table table{.columns = {{""}, {"Time", true}, {"Share", true}}};
  for (const StateWords& words : longest_states(digest)) {
    const double share = digest.wall_in(words.state) / digest.wall_seconds;
    if (share < 0.005) break;
    table.rows.push_back(
        {{text_cell(std::string(words.label)), quantity_cell(digest.wall_in(words.state), "s"), percent_cell(share)}});
    table.rows.back().cells.back().bar = {share};
  }
  return {"Where the wall time went", {std::move(table)}};
}

Section waits_section(const Contents& contents, const Limits& limits) {
  const Digest& digest = *contents.digest;
  const double wall_seconds = digest.wall_seconds > 0 ? digest.wall_seconds : contents.profile.wall_seconds.value_or(0);
  Table table{.columns = {{"Time", true}, {"Of the run", true}, {"Kind"}, {"Thread"}, {"Line"}, {"Callers"}}};
  bool passed_on = false;
  double unshown = 0;
  for (const WaitSite& wait : digest.waits) {
    const double relevance = limits.folded_sections ? wait.seconds : wait.relevance;
    if (relevance < 3 * limits.least_share * wall_seconds || table.rows.size() == limits.listed) {
      unshown += wait.seconds;
      continue;
    }
    const bool holds_up = wait.wall_seconds > 0.0005 * wall_seconds;
    passed_on |= wait.kind != State::kSpin && wait.wall_seconds < 0.5 * wait.seconds;
    table.rows.push_back(
        {{quantity_cell(wait.seconds, "s"),
          holds_up ? percent_cell(wait.wall_seconds / wall_seconds) : text_cell("-", Tone::kFaint),
          text_cell(std::string(name_of(wait.kind))), text_cell(who_waits(digest, wait), Tone::kFaint),
          text_cell(digest.place(wait.site)), text_cell(wait_path(digest, wait, limits.name_length * 2 / 3))}});
  }
  if (table.rows.empty()) return {};
  Section section{"Waits", {std::move(table)}};
  std::vector<std::string> notes;
  if (passed_on)
    notes.emplace_back("\"Of the run\" leaves out waiting for other threads: that time goes to what they do.");
  if (unshown > kNotableWait * wall_seconds) {
    notes.push_back(fmt::format("Short waits and those of idle threads add {}.", format_quantity(unshown, "s")));
  }
  if (!notes.empty()) section.blocks.emplace_back(Paragraph{join(notes, " "), Tone::kFaint});
  return section;
}

std::string waiting_sentence(const Digest& digest) {
  const double blocked = digest.blocked_seconds();
  std::vector<std::string> kinds;
  std::string_view main_kind;
  for (const StateWords& words : longest_states(digest)) {
    const double seconds = words.clause.empty() ? 0 : digest.wall_in(words.state);
    if (seconds <= 0.03 * digest.wall_seconds) continue;
    if (kinds.empty()) main_kind = words.clause;
    kinds.push_back(fmt::format("{} {}", whole_percent(seconds / digest.wall_seconds), words.clause));
  }
  // Starting a program takes some milliseconds, and more on a busy machine, in waits of no known kind or place.
  constexpr double kLongestStartSeconds = 0.1;
  double starting = 0;
  for (const WaitSite& wait : digest.waits) {
    const bool has_no_stack = digest.function_of(wait.site).language == document::Language::kMarker;
    if (has_no_stack && wait.kind == State::kOther) starting += wait.wall_seconds;
  }
  const double known = blocked - std::min(starting, kLongestStartSeconds);
  if (kinds.empty() || known <= std::max(kNotableWait * digest.wall_seconds, kLongestStartSeconds / 10)) return {};
  std::string sentence =
      fmt::format("The program waits for {} of its run{}.", whole_percent(blocked / digest.wall_seconds),
                  kinds.size() == 1 ? fmt::format(", {}", main_kind) : ": " + join(kinds));
  const auto longest = std::ranges::max_element(
      digest.waits, {}, [](const WaitSite& wait) { return uses_cpu(wait.kind) ? 0 : wait.wall_seconds; });
  if (longest == digest.waits.end() || digest.function_of(longest->site).language == document::Language::kMarker)
    return sentence;
  const std::string place = digest.place(longest->site);
  return fmt::format("{} It waits most in {}{}: {} in all.{}", sentence, wait_path(digest, *longest, 40),
                     place.empty() ? "" : ", at " + place, format_quantity(longest->wall_seconds, "s"),
                     longest->kind == State::kLock ? meanwhile_sentence(digest, *longest) : "");
}

std::string spinning_sentence(const Contents& contents) {
  const double seconds = contents.whole.tally().spin_seconds;
  if (seconds <= kNotableWait / 2 * contents.time.seconds || seconds * contents.time.frequency < kFewSamples / 2)
    return {};
  std::map<std::string_view, double> by_module;
  for (const document::ProfileRow& row : contents.profile.rows) {
    if (row.time && row.module != document::kKernelName) by_module[row.module] += row.time->spin_seconds;
  }
  const auto most = std::ranges::max_element(by_module, {}, [](const auto& entry) { return entry.second; });
  const bool has_module = most != by_module.end() && most->second > seconds / 2;
  std::string sentence = fmt::format("Threads spin for {} of the CPU time{}: that is waiting, not work.",
                                     whole_percent(seconds / contents.time.seconds),
                                     has_module ? fmt::format(", in {}", cut_name(most->first, 40)) : "");
  if (has_module && (most->first.find("blas") != std::string_view::npos || most->first.starts_with("libblis"))) {
    return sentence + " Its workers spin for a while after each call; with fewer of them, less CPU time is lost.";
  }
  if (!contents.digest || contents.digest->graph.tasks.empty()) return sentence;
  const Balance balance = balance_of(contents, *contents.digest);
  if (balance.gain >= 1.1 && std::isfinite(balance.gain) && seconds >= 2 * kNotableWait * contents.time.seconds) {
    sentence += fmt::format(" With the work balanced over the {} threads, the run would be up to {:.1f} times as fast.",
                            balance.threads, balance.gain);
  }
  if (contents.digest->wall_in(State::kRunnable) > 2 * kNotableWait * contents.digest->wall_seconds) {
    sentence += " They were short of CPUs, which makes them spin longer.";
  }
  return sentence;
}

std::string runnable_sentence(const Contents& contents) {
  if (!contents.digest || !is_short_of_cpus(*contents.digest)) return {};
  const Digest& digest = *contents.digest;
  const std::size_t cpus = std::max<std::size_t>(contents.profile.header.conditions.allowed_cpus.size(), 1);
  // Had its own threads kept each other from the cores, they would have filled them for that time.
  const bool by_itself = digest.graph.tasks.size() > cpus &&
                         contents.time.seconds > 0.9 * static_cast<double>(cpus) * digest.wall_in(State::kRunnable);
  return fmt::format(
      "For {} of the run it was ready but had no CPU: {}.",
      whole_percent(digest.wall_in(State::kRunnable) / digest.wall_seconds),
      by_itself ? "there were more busy threads than free cores" : "other programs held the cores, or a quota did");
}

}  // namespace sonde::report::profile
