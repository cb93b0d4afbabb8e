#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/progress.h"
#include "document/profile.h"

namespace sonde::app {

struct ProfileRequest {
  // What to profile: one of these, or a command together with `all`.
  std::vector<std::string> command;
  std::optional<std::int64_t> pid;
  bool all = false;

  document::ProfileMode mode = document::ProfileMode::kSample;
  std::optional<double> duration;      // of a process or of the system
  std::optional<double> frequency;     // of samples
  std::optional<std::int64_t> repeat;  // runs of a command
  std::string within;                  // a pattern: keep only what runs under such a function
  std::string disassemble;             // a pattern of the functions to list
  bool gpu = true;                     // traces the GPU work of a command
  bool explain = false;                // what limits each hot loop and GPU kernel
  bool roofline = false;               // with `explain`: the IPC, headroom and roofline of the same two runs
  // Told in a sentence, before it happens, that the command will run again.
  std::function<void(std::string_view)> announce = [](std::string_view) {};
  std::vector<std::string> debug_folders;
  bool source_text = true;    // of the lines near samples
  bool summary_only = false;  // leaves out what the terminal's short tables do not show, and is quicker
};

double default_frequency();

// Throws UsageError for a request that contradicts itself, os::LaunchError if the command cannot be started, and Error
// if it cannot be profiled. A command that fails still gives a profile, with its `exit_status`.
document::Profile profile(const ProfileRequest& request, const Progress& progress = {});

}  // namespace sonde::app
