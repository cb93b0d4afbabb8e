#include "shader/measure/draw_sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/units.h"
#include "os/clock.h"
#include "shader/infer/infer.h"

namespace sonde::shader {
namespace {

constexpr double kLongestRepeatedDraw = 1;
constexpr double kSettledWidth = 0.005;
constexpr std::size_t kRetimedTiles = 12;

// To move in each direction, over all samples.
constexpr std::size_t kTransferBytes = std::size_t{1} << 27;

constexpr std::int64_t kFewestSampledTiles = 30;
constexpr double kEstimateSeconds = 5;
constexpr double kEstimateWidth = 0.1;

constexpr std::int64_t kFewestJoins = 5;
constexpr int kMostJoins = 16;
constexpr double kJoinSeconds = 3;

int transfer_samples(const Resources& resources, bool uploads) {
  std::size_t bytes = 0;
  for (const auto& resource : resources) {
    const Slot& slot = resource->slot();
    if (uploads ? slot.is_uploaded() : slot.output) bytes += slot.bytes();
  }
  return bytes == 0 ? 0 : std::clamp<std::size_t>(kTransferBytes / bytes, 4, 15);
}

}  // namespace

void JobContext::refresh(const Resources& resources) {
  for (const auto& resource : resources) {
    if (!data_drifts || !resource->slot().input || !resource->slot().output) continue;
    progress(0, Step::kUploading);
    resource->initialise(staging);
  }
}

DrawSampler::DrawSampler(JobContext& context, const std::shared_ptr<const Program>& program, const Settings& settings,
                         Extent size, ShaderRun& run)
    : context_(context),
      settings_(settings),
      run_(run),
      pass_(program, settings, size, allocate(plan_slots(*program, settings, size))) {
  time_upload();
  pass_.warm_up(context_.progress);
}

void DrawSampler::time_upload() {
  std::vector<double> totals(transfer_samples(pass_.resources(), true));
  for (const auto& resource : pass_.resources()) {
    context_.progress(0, Step::kUploading);
    if (!resource->slot().is_uploaded()) {
      resource->initialise(context_.staging);
      continue;
    }
    const std::span<const std::byte> content = resource->initial_content(context_.staging);
    resource->upload(content);
    for (double& total : totals) {
      context_.progress(0, Step::kUploading);
      const double start = os::now();
      resource->upload(content);
      total += os::now() - start;
    }
  }
  for (const double total : totals) run_.sweeps.draws.curve(kUpload, "s").add(pixels(), total);
}

void DrawSampler::time_read_back() {
  if (contention_) run_.sweeps.draws.curve(kWaiting, "").add(pixels(), contention_->waiting_share());
  pass_.bind();
  // The first is a warm-up.
  for (int sample = 0; sample <= transfer_samples(pass_.resources(), false); ++sample) {
    // A driver may keep its copy of an output that has not changed.
    if (first_draw_.wall < kLongestTileSeconds) draw_tile(Grid{grid_.domain, pass_.smallest_tile()}.at(0), 0);
    context_.progress(0, Step::kReadingBack);
    const double start = os::now();
    for (const auto& resource : pass_.resources()) {
      if (resource->slot().output) resource->read_back(context_.staging);
    }
    if (sample > 0) run_.sweeps.draws.curve(kReadBack, "s").add(pixels(), os::now() - start);
  }
}

Timing DrawSampler::draw_tile(const Tile& tile, double fraction) {
  context_.progress(fraction, Step::kDrawing);
  return pass_.draw(tile);
}

void DrawSampler::check_timeout(const Timing& so_far) const {
  const auto timeout = context_.job.timeout;
  if (!timeout || so_far.wall <= *timeout) return;
  throw Error("{} was stopped: one draw did not finish within the timeout of {}. --estimate times a sample of it",
              run_.shader, format_quantity(*timeout, "s"));
}

void DrawSampler::draw_opening_frame() {
  Settings opening = settings_;
  opening.frame = 0;
  for (const char* clock : {"iFrame", "iTime"}) opening.uniforms.erase(clock);
  Pass pass(pass_.shared_program(), opening, pass_.size(), pass_.resources());
  pass.warm_up(context_.progress);
  const auto draw = [&](const Tile& tile) {
    context_.progress(0, Step::kDrawing);
    return pass.draw(tile).wall;
  };
  Timing so_far;
  draw_once(find_grid(pass.domain(), pass.smallest_tile(), draw), [&](const Tile& tile) {
    const double seconds = draw(tile);
    check_timeout(so_far += {seconds});
    return seconds;
  });
}

void DrawSampler::reset_outputs() {
  context_.progress(0, Step::kUploading);
  for (const auto& resource : pass_.resources()) {
    if (resource->slot().output) resource->initialise(context_.staging);
  }
}

void DrawSampler::draw_first(bool may_estimate) {
  pass_.bind();
  grid_ = find_grid(pass_.domain(), pass_.smallest_tile(), [&](const Tile& tile) { return draw_tile(tile, 0).wall; });
  if (on_software_device()) contention_.emplace();
  if (may_estimate && context_.job.estimate && estimate()) return;

  reset_outputs();
  double done = 0;
  const auto timed = [&](const Tile& tile) {
    const Timing timing = draw_tile(tile, done / grid_.domain.area());
    done += tile.size.area();
    first_timings_.emplace_back(tile, timing);
    check_timeout(first_draw_ += timing);
    return timing.wall;
  };
  const std::uint64_t fragments = count_fragments([&] { tiles_ = draw_once(grid_, timed); });
  if (!pass_.program().is_compute()) coverage_ = static_cast<double>(fragments) / pixels();
  run_.sweeps.draws.curve(kTiles, "").add(pixels(), is_repeatable() ? tiles_.size() : first_timings_.size());
}

bool DrawSampler::is_repeatable() const {
  return is_complete() && (first_draw_.wall <= kLongestRepeatedDraw || first_timings_.size() < 4);
}

bool DrawSampler::is_settled() const {
  return median_estimate(Timer{}.series(run_.sweeps.draws, kDraw)->samples_at(pixels())).relative_width() <
         kSettledWidth;
}

// A long draw is timed once. Timing some of its tiles again shows how far a second draw would differ.
void DrawSampler::retime_some_tiles() {
  context_.refresh(pass_.resources());
  pass_.bind();
  std::vector<std::pair<Tile, Timing>> slowest = first_timings_;
  std::ranges::sort(slowest, std::greater{}, [](const auto& entry) { return entry.second.wall; });
  longest_tile_ = slowest.front().second.wall;
  // Only tiles that matter to the total, and not the extremes, which are likely to have been disturbed.
  const double mean = first_draw_.wall / static_cast<double>(slowest.size());
  std::erase_if(slowest, [&](const auto& entry) { return entry.second.wall < mean / 4; });
  const std::size_t count = std::clamp<std::size_t>(slowest.size(), 3, kRetimedTiles);
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [tile, before] = slowest[(2 * i + 1) * slowest.size() / (2 * count)];
    record_draw(first_draw_ * (draw_tile(tile, 1).wall / before.wall));
  }
}

bool DrawSampler::estimate() {
  const std::int64_t count = grid_.count();
  if (count <= 2 * kFewestSampledTiles) return false;
  reset_outputs();
  std::set<std::pair<std::int64_t, std::int64_t>> taken;
  std::vector<double> walls;
  const double start = os::now();
  const auto enough = [&] {
    if (std::ssize(taken) < kFewestSampledTiles) return false;
    return std::ssize(taken) > count / 3 || os::now() - start > kEstimateSeconds ||
           mean_of_sample(walls, count).relative_width() < kEstimateWidth;
  };
  // An even spread errs less than a random one, which the interval assumes.
  for (auto n = static_cast<std::int64_t>(context_.job.settings.seed % 1000003); !enough(); ++n) {
    const Tile tile = grid_.scattered(n);
    if (!taken.emplace(tile.x, tile.y).second) continue;
    const Timing timing = draw_tile(tile, (os::now() - start) / kEstimateSeconds);
    walls.push_back(timing.wall);
    first_timings_.emplace_back(tile, timing);
    first_draw_ += timing;
  }
  for (const auto& [tile, timing] : first_timings_) {
    longest_tile_ = timing.wall;
    record_draw(timing * count);
  }
  run_.sweeps.draws.curve(kTiles, "").add(pixels(), count);
  run_.sweeps.draws.curve(kSampledTiles, "").add(pixels(), taken.size());
  return true;
}

void DrawSampler::time_joins() {
  // A CPU's few threads are busy in any tile, and its timings are too unsteady to show a small gain.
  if (grid_.count() == 1 || (is_complete() && on_software_device())) return;
  pass_.bind();
  const double start = os::now();
  const double seconds = is_complete() ? std::min(kJoinSeconds, first_draw_.wall / 2) : kJoinSeconds;
  const auto draw = [&](const Tile& tile) {
    context_.refresh(pass_.resources());
    return draw_tile(tile, std::min(1.0, (os::now() - start) / seconds)).wall;
  };
  std::vector<Joining> joinings;
  const auto fewest = std::min(kFewestJoins, std::max<std::int64_t>(2, grid_.count() / 4));
  for (int n = 0; n < fewest || (n < kMostJoins && os::now() - start < seconds); ++n) {
    // The golden ratio spreads the places evenly over the draw's time.
    double ahead = std::fmod(0.5 + 0.618034 * n, 1.0) * first_draw_.wall;
    const auto place = std::find_if(first_timings_.begin(), first_timings_.end() - 1,
                                    [&](const auto& entry) { return (ahead -= entry.second.wall) < 0; });
    joinings.push_back(join_tiles(grid_, grid_.containing(place->first.x, place->first.y), draw));
  }
  for (const Joining& joining : joinings) {
    run_.sweeps.draws.curve(kJoinedTiles, "").add(pixels(), joining.ratio);
    run_.sweeps.draws.curve(kLastJoin, "").add(pixels(), joining.last_step);
  }
}

Timing DrawSampler::draw() {
  context_.refresh(pass_.resources());
  pass_.bind();
  Timing total;
  longest_tile_ = 0;
  for (std::size_t i = 0; i < tiles_.size(); ++i) {
    const Timing timing = draw_tile(tiles_[i], static_cast<double>(i) / tiles_.size());
    longest_tile_ = std::max(longest_tile_, timing.wall);
    check_timeout(total += timing);
  }
  return total;
}

void DrawSampler::record_draw(const Timing& timing) {
  record(run_.sweeps.draws, kDraw, pixels(), timing);
  if (grid_.count() > 1) run_.sweeps.draws.curve(kLongestTile, "s").add(pixels(), longest_tile_);
}

void DrawSampler::forget_draws() {
  if (!is_complete()) return;
  const Sweep& sweep = run_.sweeps.draws;
  const std::array repeated{Timer{false}.series(sweep, kDraw), Timer{true}.series(sweep, kDraw),
                            sweep.find(kLongestTile)};
  for (Series& series : run_.sweeps.draws.series) {
    if (std::ranges::count(repeated, &series) > 0) series.points.clear();
  }
}

}  // namespace sonde::shader
