#include "tune/tuner.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <tuple>
#include <unordered_map>

#include "core/error.h"
#include "core/units.h"
#include "os/clock.h"
#include "os/interrupt.h"
#include "tune/capture/block_order.h"
#include "tune/digest.h"
#include "tune/finals.h"
#include "tune/results/journal.h"
#include "tune/search/order.h"
#include "tune/search/search.h"

namespace sonde::tune {
namespace {

constexpr int kRunsPerTrial = 5;
// A clear loser is slower than the best by this factor, and by more than a launch's jitter.
constexpr double kLoserFactor = 1.3;
constexpr double kLaunchJitter = 2e-6;
constexpr double kFinalsSeconds = 0.15;
constexpr std::size_t kLikeFailuresToStop = 16;
constexpr std::size_t kLikeTimeoutsToStop = 7;
// Compiling runs this many configurations a worker ahead, so that one slow compile leaves no core idle.
constexpr std::size_t kLeadPerJob = 16;
// A search that chooses far ahead of its results learns little: at most this share of its budget is under way.
constexpr std::size_t kBudgetPerPending = 8;

std::size_t planned_trials(const Problem& problem) {
  const std::size_t size = problem.space.size();
  const bool unbounded = size <= kSmallSpace || problem.budget.seconds;
  return std::min(size, problem.budget.trials.value_or(unbounded ? size : kDefaultBudget));
}

// To the journal, any limit that the user gives is longer than one that follows the reference.
document::TrialTimeouts asked_timeouts(const RunnerSettings& settings) {
  return {settings.timeouts.compile, settings.tightens_timeout ? 0 : settings.timeouts.run};
}

bool all_alike(std::span<const TuningTrial> failures) {
  return std::ranges::all_of(failures, [&](const TuningTrial& trial) {
    return trial.status == failures[0].status &&
           (trial.status == TrialStatus::kWrong || headline(trial.message) == headline(failures[0].message));
  });
}

void add_warnings(TuningRun& outcome, bool is_captured) {
  using enum document::CheckKind;
  const std::size_t wrong = std::ranges::count(outcome.trials, TrialStatus::kWrong, &TuningTrial::status);
  const std::size_t ok = std::ranges::count_if(outcome.trials, &TuningTrial::ok);
  if (wrong > (outcome.check.kind == kUnchecked ? 0 : ok) && outcome.check.kind != kVerified) {
    outcome.warnings.push_back(
        fmt::format("{} of the {} configurations that ran are wrong. Where outputs differ, the reference may be the "
                    "wrong one; if they are meant to differ, use a wider --tolerance or --no-check.",
                    wrong, wrong + ok));
  }
  if (outcome.complete) return;
  const char* resumption = is_captured ? "Tuning a saved capture again" : "The same command";
  outcome.warnings.push_back(os::interrupted() != 0
                                 ? fmt::format("Tuning was interrupted. {} resumes it.", resumption)
                                 : fmt::format("Other ranks have yet to do {} of the {} trials. The last to finish "
                                               "reports the winner, and a rerun finishes the share of any that died.",
                                               outcome.search.planned - outcome.trials.size(), outcome.search.planned));
}

class Tuner {
 public:
  Tuner(const Problem& problem, const TuneSettings& settings, const Progress& progress)
      : problem_(problem),
        space_(problem.space),
        settings_(settings),
        progress_(progress),
        source_(problem),
        runner_(problem, source_, settings.runner),
        order_(space_),
        baseline_(space_.default_configuration()),
        identity_(identity()),
        journal_(settings.journal_folder, identity_, settings.rank.rank, space_, asked_timeouts(settings.runner)),
        planned_(planned_trials(problem)),
        exhaustive_(planned_ == space_.size() && !problem.budget.seconds),
        quota_((planned_ + settings.rank.ranks - 1 - settings.rank.rank) / settings.rank.ranks) {}

  TuningRun run() {
    if (settings_.fresh) journal_.clear();
    for (TuningTrial& trial : journal_.read()) remember(std::move(trial));
    const std::size_t resumed = trials_.size();
    bool complete = false;
    try {
      if (exhaustive_) look_ahead();
      find_reference();
      exhaustive_ ? try_all() : search();
      runner_.settle_check();
      for (TuningTrial& trial : journal_.read()) remember(std::move(trial));
      // Of several ranks, the last to finish sees all trials, and settles the winner.
      if (trials_.size() >= planned_ || out_of_time()) {
        settle_winner(trials_.size() > resumed || own_);
        complete = true;
      }
    } catch (const Interruption&) {
      return outcome(resumed, false);
    }
    return outcome(resumed, complete);
  }

 private:
  document::JournalIdentity identity() const {
    return {.device = runner_.device().name,
            .driver = runner_.device().driver,
            .compiler = runner_.compiler(),
            .kernel = problem_.kernel.name,
            .source = source_.fingerprint(),
            .options = problem_.kernel.options,
            .problem_size = problem_.kernel.problem_size,
            .launch = digest(fingerprint(problem_.kernel)),
            .reference = is_verified(problem_.kernel) ? "given" : space_.text(baseline_),
            .cold = settings_.runner.measurer.cold};
  }

  bool is_mine(Configuration configuration) const {
    return order_.owner(configuration, settings_.rank.ranks) == static_cast<std::size_t>(settings_.rank.rank);
  }
  bool is_open(Configuration configuration) const { return is_mine(configuration) && !places_.contains(configuration); }
  bool out_of_time() const {
    return problem_.budget.seconds && !trials_.empty() && os::now() - start_ > *problem_.budget.seconds;
  }
  // Earlier runs may have been divided differently, so the total counts too.
  bool may_try(std::size_t pending) const {
    return mine_ + pending < quota_ && (exhaustive_ || trials_.size() + pending < planned_) && !out_of_time();
  }

  void remember(TuningTrial trial) {
    best_seconds_ = std::min(best_seconds_, trial.seconds().value_or(HUGE_VAL));
    const auto [place, is_new] = places_.try_emplace(trial.configuration, trials_.size());
    if (is_new && is_mine(trial.configuration)) ++mine_;
    (is_new ? trials_.emplace_back() : trials_[place->second]) = std::move(trial);
  }

  TuningTrial attempt(Configuration configuration) {
    const std::string best = best_seconds_ < HUGE_VAL ? ", best " + format_quantity(best_seconds_, "s") : "";
    const double by_time = problem_.budget.seconds ? (os::now() - start_) / *problem_.budget.seconds : 0;
    progress_(std::max(by_time, static_cast<double>(mine_) / static_cast<double>(quota_ + 1)),
              fmt::format("{} tried{}", mine_, best));
    Effort effort{.runs = kRunsPerTrial, .is_first = true};
    if (best_seconds_ < HUGE_VAL) effort.hopeless_above = best_seconds_ * kLoserFactor + kLaunchJitter;
    TuningTrial trial = run_unless_doomed(configuration, effort);
    if (is_mine(configuration)) {
      journal_.append(trial);
      remember(trial);
    }
    return trial;
  }

  bool varies_only_blocks() const { return problem_.kernel.own && problem_.kernel.own->serves_all; }

  TuningTrial run_unless_doomed(Configuration configuration, const Effort& effort) {
    for (const auto& [crashed, status] : crashed_) {
      if (!lies_beyond(problem_, crashed, configuration)) continue;
      return {{.status = status,
               .message = fmt::format("not tried, as {} {}", space_.text(crashed),
                                      status == TrialStatus::kTimeout ? "hung" : "crashed")},
              configuration};
    }
    TuningTrial trial = runner_.run(configuration, effort);
    if (varies_only_blocks() && runner_.lost_worker() && !trial.ok() && !trial.passing &&
        trial.status != TrialStatus::kWrong)
      crashed_.emplace_back(configuration, trial.status);
    return trial;
  }

  // False if only its source can serve on this device.
  bool replay_own_launch() {
    TuningTrial own = runner_.run(kOwnLaunch, {});
    if (own.status == TrialStatus::kCompile && !varies_only_blocks()) return false;
    if (own.status == TrialStatus::kCompile)
      throw Error("its code does not load on {}, so give its source too: {}", runner_.device().name,
                  headline(own.message));
    if (own.status == TrialStatus::kWrong) {
      throw Error(
          "a replay does not give the program's results, so no other launch can be checked: {}. If threads race "
          "or add atomically, use --tolerance or --no-check",
          own.message);
    }
    if (!own.ok()) throw Error("a replay of the program's own launch fails: {}", own.message);
    own_ = std::move(own);
    return true;
  }

  bool baseline_is_own() const {
    if (!varies_only_blocks() || !places_.contains(baseline_) || !trials_[places_.at(baseline_)].ok()) return false;
    const auto sizes = [](const Shape& shape) {
      return std::tuple(shape.grid.x, shape.grid.y, shape.grid.z, shape.dynamic_shared_bytes, shape.local_bytes);
    };
    return distance_from_own(problem_, baseline_) == 0 &&
           sizes(problem_.shape(baseline_)) == sizes(problem_.shape(kOwnLaunch));
  }

  // Every rank and every rerun goes through the same configurations until one works, so all have one reference.
  void find_reference() {
    if (problem_.kernel.own && replay_own_launch()) {
      if (is_open(baseline_) && may_try(0)) attempt(baseline_);
      return;
    }
    std::vector<TuningTrial> failures;
    Order order(space_);
    while (const std::optional<Configuration> next = order.next()) {
      const auto known = places_.find(*next);
      if (known == places_.end() && is_mine(*next) && !may_try(0)) break;
      TuningTrial trial = known == places_.end() ? attempt(*next) : trials_[known->second];
      if (trial.ok() || (trial.finalist && trial.status == TrialStatus::kWrong && !is_verified(problem_.kernel))) {
        reference_ = next;
        return runner_.set_reference(*next);
      }
      failures.push_back(std::move(trial));
      const std::size_t enough =
          failures[0].status == TrialStatus::kTimeout ? kLikeTimeoutsToStop : kLikeFailuresToStop;
      if (failures.size() == enough && all_alike(failures) && best_seconds_ == HUGE_VAL) break;
    }
    if (failures.empty() || !all_alike(failures) || best_seconds_ < HUGE_VAL) return;
    // The cause may lie outside all that names the journal, and the next run must not take these as settled.
    journal_.clear();
    throw Error("{} ({}). With {}:\n{}",
                failures.size() == 1 ? "the one configuration tried failed"
                                     : fmt::format("the first {} configurations all failed alike", failures.size()),
                name_of(failures[0].status), space_.text(failures[0].configuration), failures[0].message);
  }

  void look_ahead() {
    while (ahead_.size() < kLeadPerJob * runner_.jobs() || varies_only_blocks()) {
      const std::optional<Configuration> next = order_.next();
      if (!next) return;
      if (!is_open(*next)) continue;
      // A rerun needs the reference's outputs before it can check anything.
      if (ahead_.empty()) runner_.prepare(reference_.value_or(baseline_));
      runner_.prepare(*next);
      ahead_.push_back(*next);
    }
  }

  void try_all() {
    if (varies_only_blocks())
      std::ranges::stable_sort(ahead_, {}, [&](Configuration next) { return distance_from_own(problem_, next); });
    for (; !ahead_.empty(); ahead_.pop_front()) {
      if (is_open(ahead_.front())) attempt(ahead_.front());
      look_ahead();
    }
  }

  void search() {
    Search search(space_, settings_.seed, [this](Configuration configuration) { return is_mine(configuration); });
    for (const TuningTrial& trial : trials_) search.observe(trial.configuration, trial.seconds());
    for (;;) {
      const std::size_t scale = problem_.budget.trials || !problem_.budget.seconds ? quota_ : mine_;
      const std::size_t most_pending = std::clamp<std::size_t>(scale / kBudgetPerPending, 1, runner_.jobs());
      while ((ahead_.size() < most_pending || search.is_opening()) && may_try(ahead_.size())) {
        const std::optional<Configuration> next = search.propose();
        if (!next) break;
        runner_.prepare(*next);
        ahead_.push_back(*next);
      }
      if (ahead_.empty() || out_of_time()) return;
      const Configuration ready = runner_.first_compiled(ahead_);
      std::erase(ahead_, ready);
      search.observe(ready, attempt(ready).seconds());
    }
  }

  // The finalists' new times can fall behind another's first one, which then earns a final too.
  void settle_winner(bool has_new_trials) {
    for (const TuningTrial* best; (best = fastest(trials_)) != nullptr && (has_new_trials || !best->finalist);
         has_new_trials = false) {
      progress_(1, "measuring the finalists again");
      std::vector<Configuration> finalists = choose_finalists(trials_, baseline_);
      if (own_ && !baseline_is_own()) finalists.push_back(kOwnLaunch);
      for (const Configuration configuration : finalists) runner_.prepare(configuration);
      const double deadline = os::now() + kFinalsSeconds;
      const auto run_once = [&](Configuration configuration) { return runner_.run(configuration, {}); };
      for (TuningTrial& result : run_finals(finalists, run_once, [&] { return os::now() < deadline; })) {
        if (result.configuration == kOwnLaunch || (result.configuration == baseline_ && baseline_is_own()))
          own_ = result;
        if (result.configuration == kOwnLaunch) continue;
        journal_.append(result);
        remember(std::move(result));
      }
    }
  }

  // A mistyped name would be tuned like any other, and have a best value.
  void warn_of_idle_parameters(std::vector<std::string>& warnings) const {
    const std::string launch = fingerprint(problem_.kernel);
    for (const Parameter& parameter : space_.parameters()) {
      if (parameter.values.size() > 1 && !source_.may_name(parameter.name) &&
          launch.find(parameter.name) == std::string::npos)
        warnings.push_back(
            fmt::format("Neither the source nor the launch names {}, so it has no effect.", parameter.name));
    }
  }

  TuningRun outcome(std::size_t resumed, bool complete) {
    KernelSpec kernel = problem_.kernel;
    const CheckState& check = runner_.check();
    if (check.identical.value_or(false) && kernel.own && kernel.own->may_tighten) tighten_tolerances(kernel);
    const gpu::Description& device = runner_.device();
    using enum document::SearchMethod;
    TuningRun result{.kernel = {.name = kernel.name,
                                .file = kernel.has_own_source ? "" : kernel.file.filename(),
                                .language = std::string(gpu::name_of(kernel.api)),
                                .options = kernel.options,
                                .problem_size = kernel.problem_size},
                     .device = {.name = device.name,
                                .id = device.id,
                                .driver = device.driver,
                                .architecture = device.architecture(),
                                .compiler = runner_.compiler()},
                     .check = describe_check(kernel, check.has_force),
                     .search = {.method = exhaustive_ ? kExhaustive : kModel,
                                .planned = planned_,
                                .seed = settings_.seed,
                                .resumed = resumed,
                                .journal = journal_.path()},
                     .trials = std::move(trials_),
                     .baseline = baseline_,
                     .complete = complete,
                     .own = own_,
                     .replay_is_identical = check.identical.value_or(false),
                     .used_changed_data = check.changes != DataChanges::kNone};
    if (kernel.own && !check.seeks_races) {
      result.warnings.emplace_back(
          "Races between blocks were not sought, as the program's own launch cannot be run in parts.");
    }
    if (runner_.was_crowded()) {
      result.warnings.emplace_back(
          "Other programs took this device's cores, so the times of launches that had to wait are bounded by their CPU "
          "time, and their intervals are wide.");
    }
    warn_of_idle_parameters(result.warnings);
    add_warnings(result, kernel.own.has_value());
    result.check.cold = settings_.runner.measurer.cold;
    if (reference_ && !is_verified(kernel) && !kernel.own) result.check.reference = space_.named(*reference_);
    std::string everything = encode(identity_) + std::to_string(space_.size());
    for (const Parameter& parameter : space_.parameters()) everything += Value(parameter.values).repr();
    result.fingerprint = digest(everything);
    return result;
  }

  const Problem& problem_;
  const Space& space_;
  const TuneSettings& settings_;
  const Progress& progress_;
  const double start_ = os::now();
  const KernelSource source_;
  TrialRunner runner_;
  Order order_;
  const Configuration baseline_;
  const document::JournalIdentity identity_;
  Journal journal_;
  const std::size_t planned_;  // for all ranks
  const bool exhaustive_;
  const std::size_t quota_;  // for this one

  std::vector<TuningTrial> trials_;
  std::unordered_map<Configuration, std::size_t> places_;  // in trials_
  std::size_t mine_ = 0;
  double best_seconds_ = HUGE_VAL;
  std::optional<Configuration> reference_;
  std::deque<Configuration> ahead_;  // being compiled
  std::optional<TuningTrial> own_;
  std::vector<std::pair<Configuration, TrialStatus>> crashed_;
};

}  // namespace

TuningRun tune(const Problem& problem, const TuneSettings& settings, const Progress& progress) {
  return Tuner(problem, settings, progress).run();
}

}  // namespace sonde::tune
