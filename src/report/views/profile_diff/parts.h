#pragma once

#include <string>
#include <vector>

#include "document/compare.h"
#include "report/page.h"
#include "report/view_options.h"

namespace sonde::report {

// A smaller one is written as 0%.
inline constexpr double kLeastShownShare = 5e-6;

Page profile_diff_page(const document::ProfileDiff& diff, const std::vector<std::string>& warnings,
                       const ViewOptions& options);

// The verdict, and then what changed most.
std::vector<std::string> profile_diff_conclusions(const document::ProfileDiff& diff);

// "CPU time".
std::string metric_label(document::Metric metric);
// "+1.2 ms", and "+3.1%" of `whole`.
std::string signed_amount(double amount, document::Metric metric);
std::string signed_share(double amount, double whole);
// "solver.cpp:41".
std::string line_label(const document::Change& change);

// Then the figures are of a run that was cut short, and only the details have them.
bool is_void(const document::ProfileDiff& diff);

}  // namespace sonde::report
