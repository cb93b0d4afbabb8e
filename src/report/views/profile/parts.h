#pragma once

#include <string>
#include <vector>

#include "report/page.h"
#include "report/views/profile/tally.h"
#include "report/views/profile/tree.h"

namespace sonde::report::profile {

// Below this, a share's interval is about as wide as the share.
inline constexpr double kFewSamples = 20;

inline constexpr std::string_view kFewSamplesHint = "too few samples";

// These five need the call graph. Each is empty where it has nothing to say.
Section wall_time_section(const Digest& digest);
Section waits_section(const Contents& contents, const Limits& limits);
// Sets `hides_hot_function` if a function is hot only in the sum over paths that are not shown.
Section hot_paths_section(const Contents& contents, const Limits& limits, bool& hides_hot_function);
Section hot_functions_section(const Contents& contents, const Limits& limits);
Section hot_lines_section(const Contents& contents, const Limits& limits);

Section busiest_threads_section(const Contents& contents, const Limits& limits);
void add_time_sections(const Contents& contents, const Limits& limits, Page& page);
void add_count_sections(const Contents& contents, const Limits& limits, Page& page);
// What --explain found of the hot loops.
void add_loop_sections(const Contents& contents, const ViewOptions& options, Page& page);
// Of the loop that could save most; empty where that is little.
std::string loop_sentence(const Contents& contents);
void add_listing_sections(const Contents& contents, Page& page);
// Warnings and what is missing, and then how it was measured.
void add_notes(const Contents& contents, Page& page);
// Every row, flat.
Table rows_table(const Contents& contents);

// Whether a share of the CPU time can be called a share of the time.
bool mostly_runs(const Contents& contents, double most_blocked = 0.25);
// The weightiest first. The minor ones only repeat what a table shows.
std::vector<std::string> conclusions(const Contents& contents, bool with_minor);
// Of the waits, and of spinning; empty where they are small.
std::string waiting_sentence(const Digest& digest);
std::string spinning_sentence(const Contents& contents);
std::string runnable_sentence(const Contents& contents);

// The tree and, where it splits functions among threads, the list of functions.
void add_drill_down(const Contents& contents, Measure measure, const Limits& limits, const std::string& subject,
                    const std::vector<Column>& columns, const CellMaker& cells_of, Page& page);
// "x87 84%", with a bar of all groups.
Cell mix_cell(const ByClass& classes);
// "12.1-14.0%", marked where it rests on few samples. 0 samples is a time from a clock.
Cell interval_cell(const Contents& contents, double seconds, double samples = 0);
Cell interval_cell(const Contents& contents, const document::Cost& cost);
// Empty for next to nothing.
Cell share_cell(const Contents& contents, const document::Cost& cost);
// "61%".
std::string whole_percent(double share);

}  // namespace sonde::report::profile
