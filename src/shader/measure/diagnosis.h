#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shader/measure/draw_sampler.h"
#include "shader/measure/work_counts.h"
#include "shader/source/unit.h"

namespace sonde::shader {

// The experiments that tell what limits a draw. They fill a run's references.
class Diagnosis {
 public:
  // Counts the shader's fetches and loops. Throws if the driver is cutting its loops short.
  Diagnosis(JobContext& context, DrawSampler& sampler);

  // Whether the shader's writes to its own inputs have changed how much work it does.
  bool has_drifted(const Pass& pass) const;
  // Times a tile again with no fetches, or failing that, with inputs so small that every fetch hits the cache. And with
  // its accesses to storage in order.
  void try_variants(DrawSampler& sampler);
  // Times shaders that only write, only fetch and only compute. The sampler may have ended.
  void time_references();

 private:
  bool keeps_path(const std::shared_ptr<const Program>& counting, const Resources& resources) const;
  std::optional<Pass> with_cached_inputs(const Pass& real);
  std::optional<Pass> without_fetches(const Pass& real);
  std::optional<Pass> with_ordered_accesses(const Pass& real);
  std::optional<Pass> variant_on_same_path(const Pass& real, const Variant& variant);

  JobContext& context_;
  const Settings& settings_;
  ShaderRun& run_;
  Stage stage_;
  Extent size_;
  std::vector<Slot> slots_;
  std::shared_ptr<const Resource> largest_input_;  // if it is a 2D texture, which the references can read too
  std::shared_ptr<const Program> counting_;
  std::optional<WorkCounts> counts_;
};

}  // namespace sonde::shader
