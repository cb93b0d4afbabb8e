#pragma once

#include <span>
#include <vector>

#include "document/profile_diff.h"

namespace sonde::model {

// For each function that had hot loops before, the one with most time first.
std::vector<document::LoopChange> changed_loops(std::span<const document::Loop> before,
                                                std::span<const document::Loop> after);

}  // namespace sonde::model
