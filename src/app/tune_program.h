#pragma once

#include <string>

#include "app/tune.h"

namespace sonde::app {

struct ProgramTuning {
  document::Tune result;
  std::string save_error;  // why the capture could not be saved, which must not cost the run its tuning
};

// Tunes the launches of the request's command, or of its saved capture. The document is that of the kernel with the
// most time, and holds the others. Throws os::LaunchError too.
ProgramTuning tune_program(const TuneRequest& request, const Progress& progress);

// A kernel of a saved capture, and the configurations that the request would try.
struct CapturedSpace {
  std::string name;
  document::ProgramLaunch launch;
  tune::Space space;
};

// These need no device.
std::vector<CapturedSpace> captured_spaces(const TuneRequest& request);
document::Tune list_document(std::span<const CapturedSpace> kernels);

}  // namespace sonde::app
