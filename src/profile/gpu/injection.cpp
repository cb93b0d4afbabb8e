#include "profile/gpu/injection.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "core/error.h"
#include "core/text.h"
#include "inject/trace/records.h"
#include "os/nvidia_libraries.h"
#include "profile/profile.h"
#include "profile/symbols/elf_file.h"

namespace sonde::profile {
namespace {

using inject::environment_value;

// Far quicker than a search for the libraries, which every other machine is spared.
bool may_have_cuda() {
  const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
  const auto has_driver = [&](std::string_view folder) { return exists(std::string(folder) + "/libcuda.so.1"); };
  return std::ranges::any_of(std::initializer_list<const char*>{"/dev/nvidiactl", "/dev/dxg", "/dev/nvgpu"}, exists) ||
         std::ranges::any_of(split(environment_value("LD_LIBRARY_PATH"), ':'), has_driver);
}

inject::Session::Options tracing_options(const std::string& program) {
  if (!may_have_cuda()) return {};
  const std::string_view chosen = environment_value("SONDE_CUPTI");
  if (lowercase(chosen) == "none") return {.preload = true, .settings = {{inject::trace::kNoCuptiSetting, "1"}}};
  if (!chosen.empty()) return {.settings = {{inject::trace::kChosenCuptiSetting, std::string(chosen)}}};
  std::vector<std::string> copies;
  for (const auto& path : os::find_nvidia_libraries("libcupti.so.*")) copies.push_back(path);
  // Only a library that was there first sees the driver's calls without CUPTI. But every descendant inherits
  // LD_PRELOAD, which kills one built on musl and makes a 32-bit one complain, so other programs are spared it.
  return {.preload = copies.empty() && is_cuda_program(os::find_program(program)),
          .settings = {{inject::trace::kCuptiSetting, join(copies, "\n")}}};
}

}  // namespace

bool is_cuda_program(const std::filesystem::path& program) {
  const FileDescriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const ElfFile elf(file.get());
  if (elf.section(".nv_fatbin") != nullptr) return true;
  const ElfFile::Section* names = elf.section(".dynstr");
  const Elf_Data* data = names != nullptr ? elf_getdata(names->handle, nullptr) : nullptr;
  if (data == nullptr || data->d_buf == nullptr) return false;
  return std::string_view(static_cast<const char*>(data->d_buf), data->d_size).find("libcuda") !=
         std::string_view::npos;
}

void warn_of_loaders_without_layers(Profile& profile) {
  constexpr std::size_t kLargestLoader = 8 << 20;
  for (const Module& module : profile.modules) {
    if (!module.name().starts_with("libOpenCL.so") || module.file() < 0) continue;
    const std::string bytes(module.read(0, kLargestLoader));
    if (bytes.find("OPENCL_LAYERS") != std::string::npos || bytes.find("OCL_ICD_FILENAMES") != std::string::npos)
      continue;
    profile.warnings.push_back(
        fmt::format("OpenCL's work is not shown, because its loader, {}, takes no layers. Put one that does, such as "
                    "ocl-icd 2.3, first on LD_LIBRARY_PATH.",
                    module.path()));
  }
}

std::unique_ptr<inject::Session> tracing_session(const std::string& program, std::vector<std::string>& warnings) try {
  if (const std::string tool = inject::libraries_of_other_tools("CUDA_INJECTION64_PATH"); !tool.empty()) {
    warnings.push_back(fmt::format("CUDA's work is left to the tool that CUDA_INJECTION64_PATH names, {}.", tool));
  }
  return std::make_unique<inject::Session>(tracing_options(program));
} catch (const Error& error) {
  warnings.push_back(fmt::format("GPU work was not looked for: {}.", error.what()));
  return nullptr;
}

}  // namespace sonde::profile
