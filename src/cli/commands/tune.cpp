#include "app/tune.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "app/tune_program.h"
#include "cli/commands.h"
#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "core/units.h"
#include "document/stored.h"
#include "os/child.h"
#include "os/host.h"
#include "os/interrupt.h"
#include "report/views/tuned_launch.h"
#include "tune/capture/capture_file.h"
#include "tune/results/settings.h"
#include "tune/results/t4.h"

namespace sonde::cli {
namespace {

class TuneCommand : public Command {
 public:
  Usage usage() override {
    return {
        .options =
            {{"FILE", &files_, "FILE", "A T1 file, a kernel's .cu, .cl, .ptx or .cubin file, or a saved capture"},
             {"--device", &request_.settings.runner.measurer.device, "DEVICE",
              "Default: the first GPU that runs the kernel's language"},
             {"--list", &list_, "", "Print the valid configurations, and a capture's kernels; needs no device"},
             {"--budget", &budget_, "N", "Try this many, chosen by a model. Default: all of up to 5000, else 500"},
             {"--exhaustive", &request_.exhaustive, "", "Try all, whatever the size and the file's Budget"},
             {"--time-limit", &time_limit_, "TIME", "Search for this long, such as 90s"},
             {"--seed", &seed_, "N", "Of the search"},
             {"--replay", &request_.replay, "FILE", "Search a file of Kernel Tuner, KTT or T4, with no device"},
             {"--objective", &request_.objective, "NAME",
              "What a replay ranks by, such as energy or max:score. Default: the file's"},
             {"--kernel", &request_.problem.kernel, "GLOB",
              "The exact name in a kernel's file, or a pattern for a program's. Default: those with most time"},
             {"--skip", &skip_, "N", "With a program: capture each kernel after this many of its launches"},
             {"--max-data", &max_data_, "SIZE", "With a program: the most memory to capture. Default: 8GiB"},
             output_option("--save", &request_.save,
                           "With a program: also save the capture, to tune it later or elsewhere"),
             {"--size", &request_.problem.size, "N", "With a kernel's file: threads in all, such as 1e6 or 4096x4096"},
             {"--arg", &request_.problem.arguments, "ARG",
              "Each argument in order: int=N, in:float[N], out:float[2*N], int[N]=i%7, {float=2,int=N}, "
              "local:float[64]"},
             {"--param", &request_.problem.parameters, "NAME=LIST", "Also tune this macro, such as tile=1,2,4"},
             {"--where", &request_.problem.conditions, "CONDITION", "Keep only the configurations that meet it"},
             {"--grid-div", &request_.problem.grid_divisors, "EXPRESSION",
              "What one block covers in x, then y and z. Default: its threads"},
             {"--shared", &request_.problem.shared_bytes, "EXPRESSION",
              "Bytes of dynamic shared memory, such as 4*block_size_x"},
             {"--option", &request_.compiler_options, "FLAG", "For the compiler, such as --option=-use_fast_math"},
             {"--tolerance", &request_.tolerance, "X",
              "Relative, for floats. Default: 1e-4; 1e-9 for double, 1e-2 for half"},
             {"--no-check", &no_check_, "", "Compare no outputs, for parameters that are meant to change them"},
             {"--cold", &request_.settings.runner.measurer.cold, "", "Empty the L2 cache before each launch"},
             {"--timeout", &run_timeout_, "TIME", "For one launch. Default: 10s, or 50 times a captured launch"},
             {"--compile-timeout", &compile_timeout_, "TIME", "For compiling one configuration. Default: 60s"},
             {"--jobs", &jobs_, "N", "Compiling processes. Default: one a core"},
             {"--journal", &journal_, "FOLDER", "Where trials are kept for a rerun. Default: ~/.cache/sonde/tune"},
             {"--fresh", &request_.settings.fresh, "", "Forget the journal's trials, and measure again"},
             output_option("--t4", &t4_, "Save the trials in the T4 format"),
             {"--best", &best_, "FILE", "Add the winner to a JSON table of settings by device and kernel"},
             output_option("--header", &header_, "Save those settings as a C++ header with a lookup function"),
             {"--merge", &merge_, "", "Merge the winners in several FILEs, from --json or --best"}},
        .examples =
            {"sonde tune -- ./simulate input.dat",
             "sonde tune stencil.cu --kernel stencil --param tile=1,2,4 --grid-div 'tile*block_size_x' -- ./simulate",
             ("sonde tune saxpy.cu --kernel saxpy --size 1e8 --arg int=N --arg float=2 --arg 'in:float[N]' "
              "--arg 'float[N]'"),
             "sonde tune examples/tune/convolution.cuda.json --best best.json --header best.h",
             "sonde tune --replay cache.json.gz --budget 100 --seed 1",
             "sonde tune --merge a100.json h100.json --header best.h"},
        .command_line = &request_.command,
        .needs_dashes = true};
  }

  int run(Output& output) override {
    sort_files();
    check_usage();
    reserve_exports();
    if (merge_) return merge(output);
    if (list_) return list(output);
    complete_request();
    if (!is_program()) return finish(output, app::tune_kernel(request_, output.progress()));
    const Destinations& to = output.destinations();
    const auto is_stdout = [](const std::string& name) { return name == "-" || name == "/dev/stdout"; };
    request_.keeps_stdout =
        std::ranges::any_of(std::vector{to.json, to.html, to.markdown, to.csv, t4_, best_, header_}, is_stdout);
    if (!request_.command.empty()) output.print_tables_to_stderr();
    try {
      app::ProgramTuning tuning = app::tune_program(request_, output.progress());
      return finish(output, std::move(tuning.result), tuning.save_error);
    } catch (const os::LaunchError& error) {
      warn(error.what());
      return error.status();
    }
  }

 private:
  bool is_program() const { return !request_.command.empty() || !request_.capture.empty(); }

  void sort_files() {
    // Before there was a command to run, "--" only ended the options.
    const bool is_typed = !request_.problem.arguments.empty() || list_;
    const bool is_json = request_.command.size() == 1 && lowercase(request_.command[0]).ends_with(".json");
    if (merge_ || (files_.empty() && (is_typed || is_json)))
      std::ranges::move(std::exchange(request_.command, {}), std::back_inserter(files_));
    if (const auto capture = std::ranges::find_if(files_, tune::is_capture_file); capture != files_.end() && !merge_) {
      request_.capture = *capture;
      files_.erase(capture);
    }
    if (!files_.empty()) request_.problem.file = files_[0];
  }

  static void require(bool satisfied, std::string_view fault) {
    if (!satisfied) throw UsageError("{}", fault);
  }

  void check_program_usage() const {
    require(request_.command.empty() || request_.capture.empty(), "give a capture or a command, and not both");
    require(files_.size() <= 1 && request_.replay.empty(),
            "a program or a capture takes at most the kernel's source, and no --replay");
    require(!list_ || request_.command.empty(), "--list runs no program: give it a capture from --save");
    require(request_.problem.arguments.empty(),
            "--arg is for a kernel's file: a capture has the program's own arguments");
    const std::string extension = lowercase(request_.problem.file.extension().string());
    require(extension != ".json" && extension != ".ptx" && extension != ".cubin" && extension != ".fatbin",
            "the FILE beside a program or a capture is the kernel's source");
    require(files_.empty() || !request_.problem.kernel.empty() || !request_.capture.empty(),
            "--kernel is needed with the source: it says which kernel is in it");
  }

  void check_file_usage() const {
    require(!merge_ || (!files_.empty() && request_.replay.empty() && !list_ && t4_.empty()),
            "--merge takes files of results, and no --replay, --list or --t4");
    require(merge_ || files_.size() + (request_.replay.empty() ? 0 : 1) == 1,
            "give one FILE to tune, or -- and a command, or --replay with neither");
    const tune::SimpleProblem& problem = request_.problem;
    std::error_code missing;
    require(merge_ || problem.file.has_extension() || !std::filesystem::is_regular_file(problem.file, missing) ||
                access(problem.file.c_str(), X_OK) != 0,
            "to tune a program, put -- before it");
    const bool typed = !(problem.kernel + problem.size + problem.shared_bytes).empty() ||
                       problem.arguments.size() + problem.parameters.size() + problem.conditions.size() +
                               problem.grid_divisors.size() >
                           0;
    require(!typed || (!merge_ && request_.replay.empty() && !app::is_t1(problem)),
            "--kernel, --size, --arg, --param, --where, --grid-div and --shared go with a kernel's own file");
  }

  void check_usage() const {
    is_program() ? check_program_usage() : check_file_usage();
    require(!request_.command.empty() || (!skip_ && (max_data_ + request_.save).empty()),
            "--skip, --max-data and --save go with a command, after --");
    require(skip_.value_or(0) >= 0, "--skip cannot be negative");
    require(request_.save != "-", "--save takes a file");
    require(request_.objective.empty() || !request_.replay.empty(), "--objective goes with --replay");
    require(budget_.value_or(1) > 0, "--budget must be at least 1");
    require(!request_.exhaustive || (!budget_ && time_limit_.empty()),
            "--exhaustive goes with no --budget or --time-limit");
    require(request_.replay.empty() || time_limit_.empty(), "a replay takes --budget, and no --time-limit");
    require(jobs_.value_or(1) >= 1 && jobs_.value_or(1) <= 1024, "--jobs must be from 1 to 1024");
    require(request_.tolerance.value_or(0) >= 0, "--tolerance cannot be negative");
    require(!request_.settings.fresh || request_.settings.rank.ranks == 1,
            "with --fresh, ranks would erase each other's trials: name a new folder with --journal");
  }

  static double seconds_in(const std::string& text, std::string_view option) {
    const double seconds = parse_quantity(text, "s");
    if (seconds <= 0) throw UsageError("{} must be above zero", option);
    return seconds;
  }

  void complete_request() {
    request_.budget = budget_;
    if (!time_limit_.empty()) request_.time_limit = seconds_in(time_limit_, "--time-limit");
    request_.skip = skip_.value_or(0);
    if (!max_data_.empty()) {
      const double bytes = parse_quantity(max_data_, "B");
      require(bytes >= 1 && bytes < 0x1p60, "--max-data must be a size above zero");
      request_.most_bytes = static_cast<std::uint64_t>(bytes);
    }
    request_.save = reserve_output(request_.save);
    request_.check_outputs = !no_check_;
    tune::TuneSettings& settings = request_.settings;
    settings.seed = seed_;
    settings.journal_folder = journal_;
    settings.runner.jobs = jobs_.value_or(0);
    if (!run_timeout_.empty()) request_.launch_timeout = seconds_in(run_timeout_, "--timeout");
    if (!compile_timeout_.empty()) settings.runner.timeouts.compile = seconds_in(compile_timeout_, "--compile-timeout");
  }

  // Only a rank that has all trials writes these, so the ranks may share their names.
  void reserve_exports() {
    for (std::string* name : {&t4_, &best_, &header_}) {
      *name = os::name_for_rank(*name, os::host_name(), {.rank = request_.settings.rank.rank});
      if (!name->empty() && *name != "-") check_writable(*name);
    }
    if (!best_.empty()) tune::existing_settings(best_);
  }

  static void print_configurations(const tune::Space& space, std::string_view indent) {
    std::string lines;
    for (tune::Configuration configuration = 0; configuration < space.size(); ++configuration) {
      lines.append(indent).append(printable(space.text(configuration))).append("\n");
      if (lines.size() > 1 << 16) write_output("-", std::exchange(lines, {}));
    }
    write_output("-", lines);
  }

  int list(const Output& output) const {
    const Destinations& to = output.destinations();
    if (!(to.html + to.markdown + to.csv).empty()) throw UsageError("--list gives plain lines or --json");
    if (request_.capture.empty()) {
      const tune::Space space = app::tuning_space(request_);
      if (!to.json.empty()) write_output(to.json, document::text_of(tune::list_document(space)));
      if (to.json != "-") print_configurations(space, "");
      return 0;
    }
    const std::vector<app::CapturedSpace> kernels = app::captured_spaces(request_);
    if (!to.json.empty()) write_output(to.json, document::text_of(app::list_document(kernels)));
    if (to.json == "-") return 0;
    for (const auto& [name, launch, space] : kernels) {
      write_output("-", printable(report::launch_text(name, {launch})) + "\n");
      print_configurations(space, "  ");
    }
    return 0;
  }

  void save(tune::Settings settings) const {
    if (best_ == "-") {
      write_output(best_, tune::settings_text(settings));
    } else if (!best_.empty()) {
      const tune::Settings offered = std::exchange(settings, tune::update_settings(best_, settings));
      if (tune::overrules(settings, offered))
        warn(fmt::format("{} keeps a winner that was checked, in place of one that is not", best_));
    }
    if (!header_.empty()) write_output(header_, tune::settings_header(settings));
  }

  void publish(Output& output, document::Document result) const {
    if (t4_ == "-" || best_ == "-" || header_ == "-") output.print_tables_to_stderr();
    output.publish(std::move(result));
  }

  int merge(Output& output) const {
    document::Settings table = app::merge_winners(files_);
    save(table.settings);
    publish(output, std::move(table));
    return 0;
  }

  static std::string why_none_won(const document::Tune& result) {
    if (result.trials.empty() && !result.skipped.empty()) return "no kernel could be tuned";
    const auto did_not_compile = [](const document::TriedConfiguration& trial) {
      return trial.result.status == document::TrialStatus::kCompile;
    };
    return !result.trials.empty() && std::ranges::all_of(result.trials, did_not_compile)
               ? "no configuration compiled"
               : "no configuration gave a right result";
  }

  int finish(Output& output, document::Tune result, const std::string& save_error = "") const {
    const bool complete = result.complete;
    const tune::Settings winner = tune::settings_in(result);
    const bool has_winner = !winner.empty();
    const bool saves_t4 = !t4_.empty() && (complete || request_.settings.rank.ranks == 1);
    const std::string t4 = saves_t4 ? tune::to_t4(result) : "";
    const std::string failure = why_none_won(result);
    // One output that fails must not cost the others.
    std::vector<std::string> failures;
    if (!save_error.empty()) failures.push_back(save_error);
    const auto attempt = [&](const auto& write) {
      try {
        write();
      } catch (const Error& error) {
        failures.emplace_back(error.what());
      }
    };
    attempt([&] { publish(output, std::move(result)); });
    if (saves_t4) attempt([&] { write_output(t4_, t4); });
    if (complete && has_winner) attempt([&] { save(winner); });
    if (!failures.empty()) throw Error("{}", join(failures, "\n"));
    if (os::interrupted() != 0) return 128 + os::interrupted();
    if (complete && !has_winner) throw Error("{}", failure);
    return 0;
  }

  std::vector<std::string> files_;
  app::TuneRequest request_{.settings = {.rank = os::cluster_rank().value_or(os::Rank{})}};
  bool list_ = false;
  bool merge_ = false;
  bool no_check_ = false;
  std::optional<std::int64_t> budget_;
  std::optional<std::int64_t> jobs_;
  std::optional<std::int64_t> skip_;
  std::int64_t seed_ = 0;
  std::string max_data_, time_limit_, run_timeout_, compile_timeout_, journal_, t4_, best_, header_;
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace sonde::cli
