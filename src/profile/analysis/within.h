#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "document/profile.h"

namespace sonde::profile {

// The outermost frame of what ran in an NVTX range that matches.
inline constexpr std::string_view kRangeName = "[NVTX range]";

// A name matches with or without its class and parameters, and an OpenMP region as the function that it is written in.
bool matches_within(std::string_view pattern, std::string_view name, document::Language language);

// Which frames of a graph, which may still grow, lie in or under a function that matches a pattern.
class WithinFilter {
 public:
  // An empty pattern keeps all.
  WithinFilter(const document::CallGraph& graph, std::string pattern) : graph_(graph), pattern_(std::move(pattern)) {}

  // `frame` may be kNone.
  bool keeps(document::FrameId frame);
  // Those of the weights that it keeps, with their parts of the wall time of what is kept.
  std::vector<document::Weight> inside(const std::vector<document::Weight>& weights);
  // Drops the graph's other weights and their slices. Gives each weight's new id, or kNone.
  std::vector<document::WeightId> drop_outside(document::CallGraph& graph);
  // Sets the result's wall time to that of the weights that are kept, and warns of what may be missing from them.
  void describe(document::Profile& result);

 private:
  const document::CallGraph& graph_;
  std::string pattern_;
  std::vector<bool> functions_;
  std::vector<bool> frames_;
};

}  // namespace sonde::profile
