#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "inject/session.h"

namespace sonde::profile {

struct Profile;

// A session that traces a command's GPU work. Null if this system does not allow one; `warnings` then says why.
std::unique_ptr<inject::Session> tracing_session(const std::string& program, std::vector<std::string>& warnings);

// Whether the file itself has kernels, or links CUDA's runtime or driver.
bool is_cuda_program(const std::filesystem::path& program);

// Of OpenCL's loaders that the samples have met, those that cannot load the library, such as ocl-icd 2.2.
void warn_of_loaders_without_layers(Profile& profile);

}  // namespace sonde::profile
