#include "probe/sustain.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <stop_token>
#include <thread>

#include "core/text.h"
#include "core/units.h"
#include "os/clock.h"

namespace sonde::probe {
namespace {

// However long a load lasts, its curves have about this many points.
constexpr double kWindowsPerLoad = 100;
constexpr double kShortestWindowSeconds = 0.05;
constexpr std::string_view kThrottledBy = "throttled by ";

double window_of(double seconds) { return std::max(kShortestWindowSeconds, seconds / kWindowsPerLoad); }

using SensorLog = std::vector<std::pair<double, SensorReading>>;

SensorLog poll_sensors(const std::function<SensorReading()>& sensors, double start, double interval,
                       const std::stop_token& stop) {
  SensorLog log;
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    const SensorReading reading = sensors();
    log.emplace_back(os::now() - start, reading);
    stopped.wait_for(lock, stop, std::chrono::duration<double>(interval), [] { return false; });
  }
  return log;
}

void add_sensor_curves(Sweep& sweep, const SensorLog& log) {
  std::set<std::string> reasons;
  for (const auto& [time, reading] : log) {
    if (reading.throttled_by) reasons.insert(reading.throttled_by->begin(), reading.throttled_by->end());
  }
  for (const auto& [time, reading] : log) {
    if (reading.watts) sweep.curve("power", "W").add(time, *reading.watts);
    if (reading.celsius) sweep.curve("temperature", "°C").add(time, *reading.celsius);
    if (!reading.throttled_by) continue;
    sweep.curve("throttled", "").add(time, reading.throttled_by->empty() ? 0 : 1);
    for (const std::string& reason : reasons) {
      sweep.curve(std::string(kThrottledBy) + reason, "").add(time, std::ranges::count(*reading.throttled_by, reason));
    }
  }
}

// The units whose results differed, and how often.
class Mismatches {
 public:
  void add(const Lap& lap, double time) {
    ++laps_;
    for (const std::string& unit : std::set(lap.wrong.begin(), lap.wrong.end())) ++laps_wrong_[unit];
    if (!lap.wrong.empty() && !first_time_) first_time_ = time;
  }

  // Whatever ends the load later must not hide a wrong result.
  Lap guard(const std::function<Lap()>& lap) const try { return lap(); } catch (const Error&) {
    if (const auto wrong = verdict()) throw Unmeasurable(*wrong);
    throw;
  }

  std::optional<Withheld> verdict() const {
    constexpr std::size_t kMostNamed = 4;
    if (!first_time_) return std::nullopt;
    std::vector<std::pair<std::string, int>> worst(laps_wrong_.begin(), laps_wrong_.end());
    std::ranges::stable_sort(worst, std::greater(), [](const auto& unit) { return unit.second; });
    std::vector<std::string> named(std::min(kMostNamed, worst.size()));
    for (std::size_t i = 0; i < named.size(); ++i) {
      named[i] = fmt::format("{} in {} of {} comparisons", worst[i].first, worst[i].second, laps_);
    }
    if (worst.size() > named.size()) named.push_back(fmt::format("and {} more", worst.size() - named.size()));
    return Withheld{Cause::kWrongResult, fmt::format("a wrong result came from {}, first after {}", join(named),
                                                     format_quantity(*first_time_, "s"))};
  }

 private:
  int laps_ = 0;
  std::map<std::string, int> laps_wrong_;
  std::optional<double> first_time_;
};

Sweep run_laps(double start, double seconds, std::string_view unit, const std::function<Lap()>& lap) {
  Sweep sweep{.axis = "time", .axis_unit = "s", .clock = "the wall clock", .context = {{"seconds", seconds}}};
  Series& rates = sweep.curve("rate", unit);
  Mismatches mismatches;
  std::size_t units = 0;
  for (double time = 0; time < seconds;) {
    const double opened = time;
    double work = 0;
    std::vector<double> clocks;
    while (time < opened + window_of(seconds)) {
      const Lap done = mismatches.guard(lap);
      time = os::now() - start;
      work += done.work;
      units = std::max(units, done.units_compared);
      if (done.clock_hz) clocks.push_back(*done.clock_hz);
      mismatches.add(done, time);
    }
    rates.add(time, work / (time - opened));
    if (!clocks.empty())
      sweep.curve("clock", "Hz").add(time, std::reduce(clocks.begin(), clocks.end()) / clocks.size());
  }
  if (units > 0) sweep.context["units_compared"] = units;
  rates.skipped = mismatches.verdict();
  return sweep;
}

// Clocks and fans settle in the first half, so findings are of the second.
std::vector<double> second_half(const Sweep& sweep, const Series& series) {
  std::vector<double> samples;
  for (const Point& point : series.points) {
    if (point.x > sweep.context.at("seconds") / 2) samples.push_back(point.samples.front());
  }
  return samples;
}

// The mean of the second half, within the range that it wanders over.
std::optional<Estimate> settled_level(const Sweep& sweep, std::string_view name) {
  const Series* series = sweep.find(name);
  const std::vector<double> samples = series ? second_half(sweep, *series) : std::vector<double>{};
  if (samples.size() < 3) return std::nullopt;
  const double mean = std::reduce(samples.begin(), samples.end()) / samples.size();
  const Estimate range = summarise(samples, Summary::kWandering);
  return Estimate{mean, std::min(mean, range.low), std::max(mean, range.high)};
}

Finding sustained_rate(const Sweep& sweep, const Series& rates) {
  std::optional<Estimate> level = settled_level(sweep, "rate");
  if (!level) throw Unmeasurable(Cause::kUnsettled, "the load ended too few laps in that time");
  // A window that a stall lengthened counts for as long as it lasted.
  double work = 0;
  double seconds = 0;
  for (std::size_t i = 1; i < rates.points.size(); ++i) {
    if (rates.points[i].x <= sweep.context.at("seconds") / 2) continue;
    const double window = rates.points[i].x - rates.points[i - 1].x;
    work += window * rates.points[i].samples.front();
    seconds += window;
  }
  level->value = work / seconds;
  const std::vector<double> samples = second_half(sweep, rates);
  const std::size_t middle = samples.size() / 2;
  // A power governor swings the rate, so only a fall that is larger than the swings counts.
  const bool is_falling =
      quantile(std::span(samples).subspan(middle), 0.9) < 0.995 * quantile(std::span(samples).first(middle), 0.1);
  std::string note = "over the second half of " + format_quantity(sweep.context.at("seconds"), "s");
  if (is_falling) note += ", and still falling";
  const auto units = sweep.context.find("units_compared");
  note += units == sweep.context.end() ? "; every result was right"
                                       : fmt::format("; every result was right on all {} cores or SMs", units->second);
  return Finding::measured(level->widened(0.01), rates.unit).noting(note);
}

Finding from_sensor(const Estimate& level, std::string unit) {
  Finding finding = Finding::measured(level, std::move(unit));
  finding.origin = Origin::kReported;
  return finding;
}

std::string throttle_reasons(const Sweep& sweep) {
  std::vector<std::string> reasons;
  for (const Series& series : sweep.series) {
    const auto share = series.name.starts_with(kThrottledBy) ? settled_level(sweep, series.name) : std::nullopt;
    if (!share || share->value == 0) continue;
    reasons.push_back(fmt::format("{} for {} of the time", series.name, format_percent(share->value)));
  }
  return join(reasons);
}

void infer_from_sensors(const Sweep& sweep, const std::string& name, Findings& findings) {
  if (const auto celsius = settled_level(sweep, "temperature")) {
    findings[name + ".temperature"] = from_sensor(*celsius, "°C");
  }
  if (const auto share = settled_level(sweep, "throttled")) {
    findings[name + ".throttled"] = Finding::from_system(share->value, "").noting(throttle_reasons(sweep));
  }
  const auto watts = settled_level(sweep, "power");
  if (!watts) return;
  if (sweep.context.at("seconds") < 2) {
    findings[name + ".power"] = findings[name + ".energy"] =
        Finding::withheld(Cause::kUnsettled, "the sensor averages over a second, so the load must last 2 s");
    return;
  }
  constexpr double kPowerSensorError = 0.05;  // nvml.h, of nvmlDeviceGetPowerUsage
  const Finding& rate = findings.at(name);
  const std::string work = rate.unit.substr(0, rate.unit.find('/'));
  findings[name + ".power"] = from_sensor(*watts, "W");
  findings[name + ".energy"] = Finding::modelled(watts->widened(kPowerSensorError) / *rate.estimate, "J/" + work)
                                   .noting("the whole board's reported power, over the rate");
}

Findings infer_sustained(const Sweep& sweep, const std::string& name) {
  const Series* rates = sweep.find("rate");
  if (!rates) throw Unmeasurable(Cause::kUnsettled, "it was not measured");
  if (rates->skipped) throw Unmeasurable(*rates->skipped);
  Findings findings{{name, sustained_rate(sweep, *rates)}};
  if (!findings.at(name).estimate) return findings;
  findings[name + ".duration"] = Finding::from_system(sweep.context.at("seconds"), "s");
  if (const auto clock = settled_level(sweep, "clock")) {
    findings[name + ".clock"] = Finding::measured(clock->widened(0.01), "Hz");
  }
  infer_from_sensors(sweep, name, findings);
  return findings;
}

}  // namespace

Sweep hold_load(double seconds, std::string_view unit, const std::function<Lap()>& lap,
                const std::function<SensorReading()>& sensors) {
  const double start = os::now();
  if (!sensors) return run_laps(start, seconds, unit, lap);
  SensorLog log;
  std::jthread poller(
      [&](const std::stop_token& stop) { log = poll_sensors(sensors, start, window_of(seconds), stop); });
  Sweep sweep = run_laps(start, seconds, unit, lap);
  poller.request_stop();
  poller.join();
  add_sensor_curves(sweep, log);
  return sweep;
}

Experiment sustained_experiment(const SustainedLoad& load) {
  Experiment experiment{.name = load.rate,
                        .method = load.method,
                        .findings = {load.rate},
                        .infer = [name = load.rate](const Sweep& sweep) { return infer_sustained(sweep, name); },
                        .sustains = load.burst};
  for (const char* aspect : {".duration", ".clock", ".power", ".temperature", ".throttled", ".energy"}) {
    experiment.occasional_findings.push_back(load.rate + aspect);
  }
  return experiment;
}

}  // namespace sonde::probe
