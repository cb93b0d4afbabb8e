#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "shader/measure/contention.h"
#include "shader/measure/job.h"
#include "shader/opengl/pass.h"

namespace sonde::shader {

// What the samplers of a job share.
struct JobContext {
  const Job& job;
  Heartbeat progress;
  std::string& advice;
  Staging staging;
  bool data_drifts = false;  // a shader's own writes change its work, so each timed draw needs the first data again

  // Undoes what draws have done to their own inputs, if that matters.
  void refresh(const Resources& resources);
};

// One shader at one size: its data on the device, its tiles, and its samples, which go into a run.
class DrawSampler {
 public:
  // Uploads the inputs, timing that.
  DrawSampler(JobContext& context, const std::shared_ptr<const Program>& program, const Settings& settings, Extent size,
              ShaderRun& run);

  Pass& pass() { return pass_; }
  const Settings& settings() const { return settings_; }
  ShaderRun& run() { return run_; }
  // One that is safe to draw, from the middle of the target.
  Tile middle_tile() const { return grid_.containing(grid_.domain.width / 2, grid_.domain.height / 2); }

  // Draws frame 0, untimed, for the passes that read it.
  void draw_opening_frame();
  // Finds a safe size of tile, and then draws each pixel exactly once on fresh data, or only estimates.
  void draw_first(bool may_estimate);
  bool is_complete() const { return !tiles_.empty(); }
  // Whether a draw is short enough to repeat.
  bool is_repeatable() const;
  // Whether more samples would hardly narrow the interval.
  bool is_settled() const;
  double first_draw_seconds() const { return first_draw_.wall; }
  // Of the pixels, the share that the first draw wrote; 1 for a compute shader.
  double coverage() const { return coverage_; }

  // Draws everything again.
  Timing draw();
  void record_draw(const Timing& timing);
  // Drops the samples of repeats.
  void forget_draws();
  // The samples of a draw that is too long to repeat.
  void retime_some_tiles();
  // Measures what a draw that is in tiles would gain in one piece.
  void time_joins();
  // Ends the sampling of draws.
  void time_read_back();

 private:
  void time_upload();
  void reset_outputs();
  Timing draw_tile(const Tile& tile, double fraction);
  bool estimate();
  void check_timeout(const Timing& so_far) const;
  double pixels() const { return static_cast<double>(pass_.size().area()); }

  JobContext& context_;
  const Settings& settings_;
  ShaderRun& run_;
  Pass pass_;
  Grid grid_;
  std::vector<Tile> tiles_;
  std::vector<std::pair<Tile, Timing>> first_timings_;
  Timing first_draw_;
  std::optional<Contention> contention_;
  double longest_tile_ = 0;
  double coverage_ = 1;
};

}  // namespace sonde::shader
