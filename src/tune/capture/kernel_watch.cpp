#include "tune/capture/kernel_watch.h"

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/units.h"
#include "tune/capture/snapshot.h"
#include "tune/problem/signature.h"

namespace sonde::tune {
namespace {

constexpr int kMostSnapshots = 8;  // of one kernel
constexpr double kClearlyMore = 2;
constexpr double kMostSetUpSeconds = 0.1;
// Without a pattern: kernels are taken until they make up this share of the kernels' time.
constexpr double kCoveredShare = 0.9;
constexpr std::size_t kMostUnnamedKernels = 5;
constexpr std::size_t kMostNamedKernels = 16;

// A later offer may find room, once the kernel has shown that it matters.
class NoRoom : public Obstacle {
 public:
  using Obstacle::Obstacle;
};

double threads_of(const wire::Geometry& geometry) {
  double threads = 1;
  for (std::size_t axis = 0; axis < 3; ++axis)
    threads *= static_cast<double>(geometry.grid[axis] * geometry.block[axis]);
  return threads;
}

}  // namespace

bool names_kernel(std::string_view pattern, const std::string& symbol) {
  const FunctionName function = function_name_in(symbol);
  const std::string& name = function.name;
  const std::string plain = name.substr(0, name.find('<'));
  const std::size_t scope = plain.rfind("::") == std::string::npos ? 0 : plain.rfind("::") + 2;
  const std::string whole = fmt::format("{}({})", name, join(function.signature.value_or(Signature{})));
  const auto unspaced = [](std::string text) { return std::erase(text, ' '), text; };
  return std::ranges::any_of(
      std::array{symbol, whole, name, plain, name.substr(scope), plain.substr(scope)},
      [&](const std::string& form) { return glob_matches(unspaced(std::string(pattern)), unspaced(form)); });
}

// Each sample stands for the calls up to the next.
double KernelWatch::seconds_of(std::uint32_t count, const Sampled& sampled) const {
  double seconds = 0;
  std::uint64_t end = tally_.counts[count].calls;
  for (auto sample = sampled.seconds.rbegin(); sample != sampled.seconds.rend(); ++sample) {
    const std::uint64_t start = std::next(sample) == sampled.seconds.rend() ? 0 : std::min(sample->first, end);
    seconds += sample->second * static_cast<double>(end - start);
    end = start;
  }
  return seconds;
}

double KernelWatch::seconds_of(const Watched& kernel) const {
  double seconds = 0;
  for (const auto& [count, sampled] : kernel.geometries) seconds += seconds_of(count, sampled);
  return seconds;
}

bool KernelWatch::wants_snapshot(const Watched& kernel, const wire::Offer& offer) const {
  if (kernel.attempts >= kMostSnapshots) return false;
  if (!kernel.captured) return true;
  if (choice_.skip > 0 || offer.count == kernel.captured_count) return false;
  const Sampled& held = kernel.geometries.at(kernel.captured_count);
  const Sampled& offered = kernel.geometries.at(offer.count);
  const double expected = kernel.captured->launch.launch_seconds * offered.threads / held.threads;
  return (offered.seconds.empty() ? expected : seconds_of(offer.count, offered)) >
         kClearlyMore * seconds_of(kernel.captured_count, held);
}

void KernelWatch::make_room(Watched& kernel, std::uint64_t bytes) {
  const auto no_room = [&] {
    return fmt::format("it has too much data: {} or more, where --max-data allows {} for all kernels",
                       format_quantity(bytes, "B"), format_quantity(choice_.most_bytes, "B"));
  };
  if (bytes > choice_.most_bytes) throw Obstacle("{}", no_room());
  std::uint64_t held = 0;
  std::multimap<double, Watched*> others;
  for (auto& [symbol, other] : kernels_) {
    if (!other.captured || &other == &kernel) continue;
    held += other.captured_bytes;
    others.emplace(seconds_of(other), &other);
  }
  for (const auto& [seconds, other] : others) {
    if (held + bytes <= choice_.most_bytes) return;
    if (kClearlyMore * seconds > seconds_of(kernel)) throw NoRoom("{}", no_room());
    held -= other->captured_bytes;
    other->captured.reset();
    other->obstacle = "its data had to make room for another kernel's: name it with --kernel, or raise --max-data";
  }
}

void KernelWatch::capture(Watched& kernel, OfferedLaunch& offered) {
  std::uint64_t bytes = 0;
  try {
    kernel.captured = take_snapshot(offered, [&](std::uint64_t needed) {
      bytes = needed;
      make_room(kernel, needed);
    });
    kernel.captured_count = offered.offer().count;
    kernel.captured_bytes = bytes + kernel.captured->code_bytes;
    ++kernel.attempts;
  } catch (const NoRoom& error) {
    kernel.obstacle = error.what();
  } catch (const Error& error) {
    kernel.obstacle = error.what();
    kernel.attempts += kMostSnapshots / 3 + 1;
  }
}

void KernelWatch::consider(OfferedLaunch& offered) {
  const wire::Offer& offer = offered.offer();
  const auto [entry, is_new] = kernels_.try_emplace(offered.symbol());
  Watched& kernel = entry->second;
  if (is_new) kernel.is_wanted = choice_.kernel.empty() || names_kernel(choice_.kernel, offered.symbol());
  std::atomic<std::uint64_t>& next_offer = tally_.counts[offer.count].next_offer;
  next_offer = UINT64_MAX;
  if (!kernel.is_wanted) return;
  if (offer.special == wire::Special::kInGraph) {
    if (kernel.obstacle.empty()) kernel.obstacle = "it is launched only through a CUDA graph";
    return;
  }
  Sampled& sampled = kernel.geometries[offer.count];
  sampled.threads = threads_of(offer.geometry);
  if (kernel.offers++ < choice_.skip) {
    kernel.obstacle = kernel.offers == 1 ? "--skip passes over its only launch"
                                         : fmt::format("--skip passes over all its {} launches", kernel.offers);
    next_offer = 0;
    return;
  }
  // A launch that waits for another cannot be timed, and each try would hold the program up.
  const bool is_timed = offer.special == wire::Special::kNone;
  if (wants_snapshot(kernel, offer)) capture(kernel, offered);
  try {
    if (is_timed) sampled.seconds[offer.call] = offered.launch();
    // A first launch can pay for setting up the driver, which no block size changes.
    if (offer.call > 0 && sampled.seconds.contains(0) && sampled.seconds[0] < kMostSetUpSeconds)
      sampled.seconds.erase(0);
    next_offer = offer.call + 1 + offer.call / 2;
  } catch (const Obstacle& error) {
    if (kernel.obstacle.empty()) kernel.obstacle = error.what();
    if (offered.waited_seconds() < 1) next_offer = 2 * offer.call + 1;
  }
}

void KernelWatch::refuse_choice() const {
  if (kernels_.empty()) {
    throw Error(
        "the program launched no CUDA or OpenCL kernel{}. sonde cannot see into a statically linked or setuid program, "
        "nor through an OpenCL loader as old as ocl-icd 2.2",
        tally_.graph_launches > 0 ? " but through graphs, which cannot be captured" : "");
  }
  std::vector<std::string> names;
  names.reserve(kernels_.size());
  for (const auto& [symbol, kernel] : kernels_) names.push_back(function_name_in(symbol).name);
  throw Error("the program launched no kernel that matches '{}'{} It launched: {:.2000}", choice_.kernel,
              did_you_mean(choice_.kernel, names), join(names, "; "));
}

document::Capture KernelWatch::finish() {
  std::multimap<double, std::pair<const std::string, Watched>*, std::greater<>> by_time;
  double total = 0;
  for (auto& entry : kernels_) {
    if (entry.second.is_wanted) total += by_time.emplace(seconds_of(entry.second), &entry)->first;
  }
  if (by_time.empty()) refuse_choice();
  document::Capture capture;
  const bool is_named = !choice_.kernel.empty();
  double covered = 0;
  std::size_t passed_over = 0;
  for (const auto& [seconds, entry] : by_time) {
    auto& [symbol, kernel] = *entry;
    const bool is_full = capture.launches.size() == (is_named ? kMostNamedKernels : kMostUnnamedKernels);
    const bool is_minor = !is_named && !capture.launches.empty() && covered >= kCoveredShare * total && seconds > 0;
    covered += seconds;
    if (is_full || is_minor || (!kernel.captured && capture.skipped.size() == kMostNamedKernels)) {
      ++passed_over;
    } else if (!kernel.captured) {
      capture.skipped.push_back({function_name_in(symbol).name, kernel.obstacle});
    } else {
      document::ProgramLaunch& launch = capture.launches.emplace_back(std::move(*kernel.captured)).launch;
      launch.calls = tally_.counts[kernel.captured_count].calls;
      launch.seconds = seconds_of(kernel.captured_count, kernel.geometries.at(kernel.captured_count));
      for (const auto& [count, sampled] : kernel.geometries) launch.all_calls += tally_.counts[count].calls;
      launch.all_seconds = seconds;
    }
  }
  if (passed_over > 0) {
    capture.warnings.push_back(fmt::format("{} with less time {} not captured: run the program with --kernel for any.",
                                           passed_over == 1 ? "One kernel" : fmt::format("{} kernels", passed_over),
                                           passed_over == 1 ? "was" : "were"));
  }
  if (const std::uint64_t graphs = tally_.graph_launches; graphs > 0)
    capture.warnings.push_back(
        fmt::format("The kernels in CUDA graphs are not counted (launches of graphs: {}).", graphs));
  return capture;
}

}  // namespace sonde::tune
