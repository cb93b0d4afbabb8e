#include "document/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "core/text.h"
#include "core/units.h"
#include "report/explorer/explorer.h"
#include "report/views.h"
#include "report/views/compare/parts.h"
#include "report/views/profile/gpu_digest.h"
#include "report/views/profile/kernel_limits.h"
#include "report/views/profile/parts.h"

namespace sonde::report {
namespace {

std::string profile_title(const document::Profile& profile) {
  std::vector<std::string> words(profile.command.size());
  std::ranges::transform(profile.command, words.begin(), shell_quoted);
  return fmt::format("{}{}{}", words.empty() ? "Profile" : "Profile of " + profile::cut_name(join(words, " "), 100),
                     profile.ranks.empty() ? "" : fmt::format(", {} ranks", profile.ranks.size()),
                     profile.within.empty() ? "" : ", within " + profile.within);
}

std::string profile_run_facts(const profile::Contents& contents) {
  const document::Profile& profile = contents.profile;
  std::vector<std::string> facts;
  if (profile.wall_seconds) {
    facts.push_back(format_quantity(*profile.wall_seconds, "s") + " of wall time");
    if (profile.left_out_seconds)
      facts.back() += fmt::format(" ({} left out)", format_quantity(*profile.left_out_seconds, "s"));
  }
  if (contents.timed) facts.push_back(format_quantity(contents.time.seconds, "s") + " of CPU time");
  if (profile.gpu && profile.gpu->spin_seconds > 0.01 * contents.time.seconds) {
    facts.push_back(format_quantity(profile.gpu->spin_seconds, "s") + " more spinning for the GPU");
  }
  if (profile.sampling) {
    facts.push_back(
        fmt::format("{:.0f} samples at {:.0f} Hz", contents.whole.tally().samples, contents.time.frequency));
    if (profile.sampling->lost > 0) facts.push_back(fmt::format("{} lost", profile.sampling->lost));
  }
  if (profile.repeats) {
    const auto [least, most] = std::ranges::minmax(profile.repeats->runs, {}, &document::Run::wall_seconds);
    facts.push_back(fmt::format("one of {} runs that took {} to {}", profile.repeats->runs.size(),
                                format_quantity(least.wall_seconds, "s"), format_quantity(most.wall_seconds, "s")));
  }
  if (const int signal = profile.signal.value_or(0)) {
    facts.push_back(fmt::format("ended by signal {} ({})", signal, strsignal(signal)));
  } else if (const int status = profile.exit_status.value_or(0)) {
    facts.push_back(fmt::format("exit status {}", status));
  }
  return join(facts);
}

void add_sections_of_stacks(const profile::Contents& contents, const profile::Limits& limits, Page& page) {
  page.sections.push_back(profile::wall_time_section(*contents.digest));
  page.sections.push_back(profile::waits_section(contents, limits));
  // The code of a program that hardly ran is no part of the answer.
  const bool hardly_ran =
      contents.whole.tally().samples < profile::kFewSamples / 2 && !page.sections.back().blocks.empty();
  const bool mostly_waits = hardly_ran || (contents.time.seconds < 0.05 * contents.digest->wall_seconds &&
                                           !page.sections.back().blocks.empty());
  bool hides_hot_function = false;
  page.sections.emplace_back(profile::hot_paths_section(contents, limits, hides_hot_function)).detail = mostly_waits;
  page.sections.emplace_back(profile::hot_functions_section(contents, limits)).detail =
      mostly_waits || !hides_hot_function;
  page.sections.emplace_back(profile::hot_lines_section(contents, limits)).detail = hardly_ran;
  if (!contents.profile.ranks.empty() || !mostly_waits)
    page.sections.push_back(profile::busiest_threads_section(contents, limits));
}

std::optional<profile::GpuDigest> gpu_digest_of(const profile::Contents& contents) {
  return contents.profile.gpu ? std::optional(profile::GpuDigest(contents)) : std::nullopt;
}

std::vector<std::string> all_conclusions(const profile::Contents& contents,
                                         const std::optional<profile::GpuDigest>& gpu, bool with_minor) {
  std::vector<std::string> of_cpu = profile::conclusions(contents, with_minor);
  if (!gpu) return of_cpu;
  std::vector<std::string> sentences = profile::gpu_conclusions(*gpu, contents.profile);
  if (std::string limits = profile::kernel_limits_sentence(contents.profile); !limits.empty())
    sentences.push_back(std::move(limits));
  if (contents.time.seconds <= 0) return sentences;
  if (!of_cpu.empty()) of_cpu.front().insert(0, "On the CPU: ");
  sentences.insert(sentences.end(), of_cpu.begin(), of_cpu.end());
  return sentences;
}

}  // namespace

std::vector<std::string> profile_conclusions(const document::Profile& profile) {
  const profile::Contents contents(profile);
  return all_conclusions(contents, gpu_digest_of(contents), true);
}

Page view(const document::Profile& profile, const ViewOptions& options) {
  const profile::Contents contents(profile);
  Page page{profile_title(profile)};
  if (options.medium == Medium::kCsv) {
    page.sections.emplace_back().blocks.emplace_back(profile::rows_table(contents));
    return page;
  }
  const profile::Limits limits = profile::limits_for(contents, options);
  const std::optional<profile::GpuDigest> gpu = gpu_digest_of(contents);
  page.summary = all_conclusions(contents, gpu, options.details);
  page.sections.push_back({.blocks = {Paragraph{profile_run_facts(contents)}}});
  if (options.medium == Medium::kTerminal) {
    // The tables are short and explain these sentences, so the answer comes before them.
    Section& answer = page.sections.emplace_back();
    for (std::string& sentence : std::exchange(page.summary, {}))
      answer.blocks.emplace_back(Paragraph{std::move(sentence)});
  }
  profile::add_loop_sections(contents, options, page);
  const bool has_explorer = options.medium == Medium::kHtml && (profile.graph || !profile.rows.empty());
  if (has_explorer) page.sections.push_back({.blocks = {explorer_of(profile)}});
  profile::add_kernel_limit_sections(profile, limits, options.medium == Medium::kHtml, page);
  if (gpu) profile::add_gpu_sections(*gpu, limits, page);
  if (contents.digest && contents.timed) add_sections_of_stacks(contents, limits, page);
  if (contents.time.seconds > 0) profile::add_time_sections(contents, limits, page);
  if (contents.digest && !contents.timed) page.sections.push_back(profile::hot_lines_section(contents, limits));
  if (contents.counted) profile::add_count_sections(contents, limits, page);
  if (profile.headroom) add_headroom(page, *profile.headroom);
  if (profile.roofline) add_roofline(page, *profile.roofline, options);
  profile::add_notes(contents, page);
  if (!has_explorer) profile::add_listing_sections(contents, page);
  // Markdown cannot fold.
  if (options.medium == Medium::kMarkdown && !options.details)
    std::erase_if(page.sections, std::mem_fn(&Section::detail));
  return page;
}

}  // namespace sonde::report
