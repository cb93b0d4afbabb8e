#include <fmt/core.h>

#include <algorithm>

#include "model/loops/diagnosis.h"

namespace sonde::model {

VectorRoom room_for_vectors(const LoopEvidence& loop, const LoopMachine& machine) {
  const ShapeEvidence& shape = loop.shape;
  const auto no = [](std::string reason) { return VectorRoom{.possible = false, .reason = std::move(reason)}; };
  // Its callees' vectors and chains say nothing of its own.
  if (shape.has_calls) return {.reason = "it calls functions, which would need vector versions"};
  if (shape.operand_bytes >= machine.vector_bytes) return no("it already uses the widest");
  const bool strides = std::ranges::any_of(loop.misses, [](const MissEvidence& miss) {
    return miss.order == document::AccessOrder::kStrided && miss.lines > 0.05;
  });
  // An interchange moves a recurrence down a column to the outer loop.
  if (!shape.only_reductions && !(strides && shape.scattered_access && shape.restarts_in_next_column))
    return no("each iteration needs the result of the last");
  if (shape.operand_bytes == 0) return no("it works on no array");
  if (shape.has_inner_loops) return {.reason = "the loops inside it are short, so it would have to be restructured"};
  if (shape.has_varying_branch) return {.reason = "it branches on its data, which would need masks"};
  const auto branches = std::ranges::find(loop.kinds, document::WorkKind::kBranches, &KindEvidence::kind);
  if (branches != loop.kinds.end() && branches->count > 1.5) {
    return {.reason = "it tests for an early exit or a rare case, which keeps compilers from vectorising it"};
  }
  VectorRoom room{.possible = true,
                  .lanes = std::min({1.0 * machine.vector_bytes / shape.operand_bytes, shape.trips, kMostLanes})};
  if (room.lanes < 2) return no("it runs too few iterations at a time");
  if (shape.scattered_access) {
    room.possible = false;
    room.after_reordering = strides;
    room.reason = fmt::format("{} does not walk memory in order{}", cite(*shape.scattered_access),
                              room.after_reordering ? ", so interchange first" : "");
    return room;
  }
  room.reason = fmt::format(
      "its iterations are independent{}, and it uses {} of {} bytes at a time",
      loop.cut.instructions.empty() ? "" : " but for a reduction, which needs -ffast-math or `omp simd reduction`",
      shape.operand_bytes, machine.vector_bytes);
  return room;
}

}  // namespace sonde::model
