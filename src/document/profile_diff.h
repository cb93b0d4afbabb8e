#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "document/call_graph.h"
#include "document/loops.h"

// What changed between two profiles.
namespace sonde::document {

// One run's amount on each side.
struct Shift {
  double before = 0;
  double after = 0;
  double low = 0;  // of the difference, at 95%
  double high = 0;
  bool significant = false;  // beyond the noise, allowing for the number of rows in its list

  double difference() const { return after - before; }
};

enum class Presence : std::uint8_t { kBoth, kNew, kGone };

// A row of any list, which fills the names that it has.
struct Change {
  Shift shift;
  std::string function;  // or a GPU kernel
  std::string module;
  Presence presence = Presence::kBoth;
  std::string caller;
  std::optional<State> kind;  // of a wait
  std::string file;
  std::uint32_t line = 0;  // in the new source, unless it is gone
  std::uint32_t old_line = 0;
  std::string source;
  std::string old_source;  // where it differs
};

// A node of the two call trees laid over each other, with all that it calls.
struct PathChange {
  Shift shift;
  std::string function;
  std::uint32_t depth = 0;  // its caller is the nearest shallower node before it
};

// The hot loops of one function in two explained profiles. A fix changes their lines and their iterations.
struct LoopChange {
  std::string function;
  double seconds_before = 0;
  double seconds_after = 0;
  std::optional<LoopLimit> limit_before;  // of the loop with most time
  std::optional<LoopLimit> limit_after;
  Finding predicted_gain;
};

enum class Metric : std::uint8_t { kWallSeconds, kCpuSeconds, kWaitSeconds, kInstructions, kFlops, kGpuSeconds };

// "s", "FLOP", or empty for instructions.
std::string_view unit_of(Metric metric);

// CPU time or instructions, by place.
struct Breakdown {
  Metric metric = Metric::kCpuSeconds;
  std::vector<Change> functions;  // the largest change first
  std::vector<Change> lines;      // these two have the significant ones first, and leave the smallest out
  std::vector<Change> callers;
  std::vector<PathChange> paths;
};

struct TotalChange {
  Metric metric = Metric::kCpuSeconds;
  Shift shift;
};

struct ComparedProfile {
  std::string source;  // a file's name, or a command
  std::vector<std::string> command;
  std::string cpu;
  std::size_t runs = 1;
};

// What makes two profiles unfit to pass a gate.
struct Obstacle {
  enum class Kind : std::uint8_t { kFailedRun, kIncomplete, kNothingRan, kOtherCpu, kOtherKernels };

  Kind kind = Kind::kFailedRun;
  std::string reason;
};

struct ProfileRegression {
  Metric metric = Metric::kCpuSeconds;
  double share = 0;        // of the old total
  bool by_places = false;  // the total is too noisy, and `share` is what the places settle
  std::optional<Change> place;
};

struct Gate {
  double tolerance = 0;
  std::vector<ProfileRegression> regressions;
};

struct ProfileDiff {
  ComparedProfile before;
  ComparedProfile after;
  std::string within;
  bool in_turns = false;
  std::vector<TotalChange> totals;
  Breakdown main;                 // instructions if both were counted
  std::optional<Breakdown> time;  // if both were timed as well
  std::vector<Change> flops;      // by function
  std::vector<Change> waits;
  std::vector<Change> kernels;
  std::vector<LoopChange> loops;
  std::vector<Obstacle> obstacles;
  std::optional<Gate> gate;

  bool passed() const { return obstacles.empty() && (!gate || gate->regressions.empty()); }
  // Null if the profiles do not both have it.
  const Shift* total(Metric metric) const;
};

std::span<const std::string_view> names_of(Presence);
std::span<const std::string_view> names_of(Metric);
std::span<const std::string_view> names_of(Obstacle::Kind);
void fields(Fields& list, ProfileDiff& diff);

}  // namespace sonde::document
