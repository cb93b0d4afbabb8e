#pragma once

#include <array>
#include <string>
#include <vector>

#include "document/hot_spots.h"

namespace sonde::report::profile {

struct HotFunction {
  document::FunctionId function = 0;
  document::Cost self;  // with the kernel's time that it caused, and the libraries' code that was inlined into it
};

// The waits of one kind at one place, in all threads.
struct WaitSite {
  document::State kind = document::State::kOther;
  document::FrameId site = 0;                 // the user's own code, where there is any
  document::FrameId entry = document::kNone;  // what that called
  document::FrameId call = document::kNone;   // the C library's function that waits, if `entry` only leads to it
  document::TaskId task = 0;                  // the one that waited longest
  std::size_t threads = 0;
  double seconds = 0;
  double wall_seconds = 0;
  double relevance = 0;  // the time for which it held up the run or a thread that matters
  bool recurs = false;   // in the user's own code, and again and again in each thread, unlike an idle pool's
};

// What the tables and the sentences need of a call graph. Every list has the weightiest first.
struct Digest {
  explicit Digest(const document::CallGraph& source);

  double wall_in(document::State state) const { return wall_by_state[static_cast<std::size_t>(state)]; }
  // The wall time in which the run neither had nor wanted a CPU.
  double blocked_seconds() const;
  const document::Function& function_of(document::FrameId frame) const {
    return graph.functions[graph.frames[frame].function];
  }
  // "solver.c:41", or nothing.
  std::string place(document::FileId file, std::uint32_t line) const;
  std::string place(document::FrameId frame) const { return place(graph.frames[frame].file, graph.frames[frame].line); }
  std::string name(document::FunctionId function, std::size_t most) const;
  // The line of one of its frames, or else its own line or module.
  std::string whereabouts(document::FunctionId function, document::FrameId frame = document::kNone) const;
  // Whether its time is mostly in its own native instructions, where a sample may be due to a neighbouring line.
  bool is_blurred(const document::HotLine& line) const;
  // The work in and under a function, with recursion counted once.
  document::Cost total_of(document::FunctionId function) const;

  const document::CallGraph& graph;
  std::vector<document::Cost> self;  // by frame
  std::vector<document::Charge> charges;
  std::array<double, static_cast<std::size_t>(document::State::kOther) + 1> wall_by_state{};
  double wall_seconds = 0;  // 0 where it is unknown what the run waited for
  double cut_short_seconds = 0;
  std::vector<HotFunction> functions;
  std::vector<HotFunction> own_functions;  // the user's, each with the libraries that it called
  std::vector<document::HotLine> lines;
  std::vector<WaitSite> waits;
};

}  // namespace sonde::report::profile
