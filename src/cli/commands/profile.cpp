#include "app/profile.h"

#include "cli/commands.h"
#include "cli/profile_exports.h"
#include "core/error.h"
#include "os/child.h"

namespace sonde::cli {
namespace {

class ProfileCommand : public Command {
 public:
  Usage usage() override {
    std::vector<Option> options = {
        {"--count", &count_, "", "Count every instruction and FLOP of a command exactly, in place of sampling"},
        {"--ipc", &ipc_, "", "Add cycles and IPC. Without hardware counters this RUNS THE COMMAND TWICE"},
        {"--explain", &request_.explain, "", "Say what limits each hot loop and GPU kernel. RUNS THE COMMAND AGAIN"},
        {"--no-gpu", &no_gpu_, "", "Leave out the GPU's work, and load nothing into the command"},
        {"--pid", &request_.pid, "PID", "Sample a running process, until it ends or Ctrl-C"},
        {"--all", &request_.all, "", "Sample the whole system; needs root or CAP_PERFMON"},
        {"--duration", &request_.duration, "SECONDS", "Stop --pid or --all after this long"},
        {"--frequency", &frequency_, "HZ", "Samples a second of each running thread"},
        {"--repeat", &request_.repeat, "N", "Run the command N times, so that `sonde compare` knows its noise"},
        {"--within", &request_.within, "GLOB", "Keep only what runs under a matching function or NVTX range"},
        {"--disassemble", &request_.disassemble, "GLOB", "Show the code of matching functions, with its samples"},
        {"--debug-dir", &request_.debug_folders, "FOLDER", "Look for separate debug files here too"}};
    for (Option& option : exports_.options()) options.push_back(std::move(option));
    return {
        .options = std::move(options),
        .examples = {"sonde profile -- python3 train.py", "sonde profile --html solver.html --within solve -- ./solver",
                     "sonde profile --count -- ./solver", "sonde profile --pid 4242 --duration 10",
                     "sonde profile --stacks --folded solver.folded -- ./solver"},
        .command_line = &request_.command};
  }

  int run(Output& output) override {
    using enum document::ProfileMode;
    const Destinations& to = output.destinations();
    request_.mode = ipc_ ? kIpc : count_ ? kCount : kSample;
    request_.frequency = frequency_;
    request_.gpu = !no_gpu_;
    request_.roofline = !to.html.empty();
    request_.announce = warn;
    request_.source_text = exports_.source_text();
    request_.summary_only = !ipc_ && !request_.explain && !to.details && !exports_.any() &&
                            (to.json + to.html + to.markdown + to.csv).empty();
    if (request_.mode == kCount && exports_.stacks())
      throw UsageError("--stacks needs samples: leave out --count, or use --ipc");
    exports_.reserve();
    output.print_tables_to_stderr();
    try {
      return publish(app::profile(request_, output.progress()), output);
    } catch (const os::LaunchError& error) {
      warn(error.what());
      return error.status();
    }
  }

 private:
  // A failure to write never hides the command's own.
  int publish(document::Profile profile, Output& output) const {
    const int status = profile.exit_status.value_or(0);
    bool written = exports_.write(profile);
    try {
      output.publish(std::move(profile));
    } catch (const Error& error) {
      warn(error.what());
      written = false;
    }
    return status == 0 && !written ? 1 : status;
  }

  app::ProfileRequest request_;
  bool count_ = false;
  bool ipc_ = false;
  bool no_gpu_ = false;
  double frequency_ = app::default_frequency();
  ProfileExports exports_;
};

}  // namespace

std::unique_ptr<Command> profile_command() { return std::make_unique<ProfileCommand>(); }

}  // namespace sonde::cli
