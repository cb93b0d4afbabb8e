#include "tune/runner/nvrtc.h"

#include <algorithm>
#include <array>

#include "core/demangle.h"
#include "core/error.h"
#include "core/text.h"
#include "os/clock.h"
#include "os/nvidia_libraries.h"
#include "os/shared_library.h"

namespace sonde::tune {
namespace {

constexpr int kFirstVersionWithCache = 12'090;
constexpr int kFirstVersionWithExactTargets = 12'000;
constexpr int kFirstExactTarget = 90;

// --minimal leaves out the declarations of textures and of CUDA's runtime, which saves 10 ms. A program that needs them
// is then compiled twice, once in each process, so it is tried only after the first has compiled quickly.
constexpr int kFirstVersionWithMinimal = 12'040;
constexpr double kQuickSeconds = 1;

// NVRTC has no C library, though it has printf, assert and the maths functions. These let kernels written for nvcc
// keep their includes.
constexpr const char* kIntegerTypes =
    "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;"
    "typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;"
    "typedef unsigned long uint64_t; typedef long intptr_t; typedef unsigned long uintptr_t;";
constexpr std::array kStandInNames = {"stdint.h", "cstdint", "stdio.h",  "cstdio",  "stdlib.h", "cstdlib",
                                      "math.h",   "cmath",   "assert.h", "cassert", "stddef.h", "cstddef"};
constexpr std::array kStandInTexts = {kIntegerTypes, kIntegerTypes, "", "", "", "", "", "", "", "", "", ""};

// The name of this variable's instance holds the kernel's type, which an extern "C" kernel's own name does not.
constexpr std::string_view kTypeProbe = "\ntemplate <class T> __device__ char sonde_type_of;\n";

std::optional<Signature> probed_signature(std::string_view symbol) {
  const std::string name = demangled(symbol);
  const std::size_t open = name.find('(');
  if (open == std::string::npos) return std::nullopt;
  return function_name_in("f" + name.substr(open, name.rfind(')') + 1 - open)).signature;
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace

struct Nvrtc::Library {
  using Program = void*;

  explicit Library(const std::filesystem::path& file) : folder(file.parent_path()) {
    const os::SharedLibrary library{file.c_str()};
    int (*get_version)(int*, int*) = nullptr;
    int (*count_architectures)(int*) = nullptr;
    int (*get_architectures)(int*) = nullptr;
    library.bind(get_version, "nvrtcVersion");
    library.bind(count_architectures, "nvrtcGetNumSupportedArchs");
    library.bind(get_architectures, "nvrtcGetSupportedArchs");
    library.bind(error_text, "nvrtcGetErrorString");
    library.bind(create, "nvrtcCreateProgram");
    library.bind(destroy, "nvrtcDestroyProgram");
    library.bind(add_name, "nvrtcAddNameExpression");
    library.bind(compile, "nvrtcCompileProgram");
    library.bind(lowered_name, "nvrtcGetLoweredName");
    library.bind(log_size, "nvrtcGetProgramLogSize");
    library.bind(log, "nvrtcGetProgramLog");
    library.bind(cubin_size, "nvrtcGetCUBINSize");
    library.bind(cubin, "nvrtcGetCUBIN");
    library.bind(ptx_size, "nvrtcGetPTXSize");
    library.bind(ptx, "nvrtcGetPTX");
    int major = 0;
    int minor = 0;
    int count = 0;
    require(get_version(&major, &minor));
    require(count_architectures(&count));
    abilities = {1000 * major + 10 * minor, std::vector<int>(count)};
    require(get_architectures(abilities.architectures.data()));
    // It opens this one by name, and a wheel's folder is on no search path.
    const auto builtins = folder / ("libnvrtc-builtins.so." + version_text(abilities.version));
    if (std::filesystem::exists(builtins)) os::SharedLibrary{builtins.c_str()};
  }

  void require(int status) const {
    if (status != 0) throw Error("NVRTC failed: {}", error_text(status));
  }

  // For cuda_fp16.h and the like: the headers of the toolkit or of the wheels that the library came with.
  // PyTorch's wheels lack CUB, so the others stand behind the first.
  std::vector<std::string> header_options() const {
    std::vector<std::string> options;
    for (const std::filesystem::path& headers : {folder / "../include",
                                                 folder / "../../cuda_runtime/include",
                                                 folder / "../../include",
                                                 {"/usr/local/cuda/include"}}) {
      if (!std::filesystem::exists(headers / "cuda_fp16.h")) continue;
      for (const char* part : {".", "cccl", "../../cuda_cccl/include", "../../cuda_nvcc/include"}) {
        if (std::filesystem::exists(headers / part)) options.push_back("-I" + (headers / part).string());
      }
    }
    return options;
  }

  std::filesystem::path folder;
  NvrtcAbilities abilities;
  const char* (*error_text)(int);
  int (*create)(Program*, const char*, const char*, int, const char* const*, const char* const*);
  int (*destroy)(Program*);
  int (*add_name)(Program, const char*);
  int (*compile)(Program, int, const char* const*);
  int (*lowered_name)(Program, const char*, const char**);
  int (*log_size)(Program, std::size_t*);
  int (*log)(Program, char*);
  int (*cubin_size)(Program, std::size_t*);
  int (*cubin)(Program, char*);
  int (*ptx_size)(Program, std::size_t*);
  int (*ptx)(Program, char*);
};

std::optional<std::string> architecture_option(const NvrtcAbilities& nvrtc, const CudaTarget& target) {
  const int wanted = target.compute_capability;
  // A driver loads the machine code of its whole major version, but no PTX that is newer than itself.
  if (nvrtc.version / 1000 > target.driver_version / 1000) return std::nullopt;
  if (std::ranges::count(nvrtc.architectures, wanted) > 0) {
    const bool is_exact = wanted >= kFirstExactTarget && nvrtc.version >= kFirstVersionWithExactTargets;
    return fmt::format("-arch=sm_{}{}", wanted, is_exact ? "a" : "");
  }
  int newest = 0;
  for (const int known : nvrtc.architectures) newest = known < wanted ? std::max(newest, known) : newest;
  if (newest == 0 || nvrtc.version > target.driver_version) return std::nullopt;
  return fmt::format("-arch=compute_{}", newest);
}

Nvrtc::Nvrtc(const CudaTarget& target) {
  std::vector<std::string> unsuited;
  for (const std::filesystem::path& file : os::find_nvidia_libraries("libnvrtc.so*")) {
    if (file.parent_path().filename() == "stubs") continue;
    std::unique_ptr<Library> library;
    try {
      library = std::make_unique<Library>(file);
    } catch (const Error& error) {
      unsuited.emplace_back(error.what());
      continue;
    }
    const std::optional<std::string> option = architecture_option(library->abilities, target);
    if (!option) unsuited.push_back(fmt::format("{} is {}", file.string(), version_text(library->abilities.version)));
    const bool is_direct = option && option->starts_with("-arch=sm");
    if (!option || (library_ && !is_direct)) continue;
    library_ = std::move(library);
    architecture_ = *option;
    if (is_direct) break;
  }
  if (library_) return;
  // Version 13 dropped all before Turing.
  const int major = std::min(target.driver_version / 1000, target.compute_capability < 75 ? 12 : 13);
  throw Error(
      "compiling CUDA needs an NVRTC for compute capability {}.{} and a driver of CUDA {}, and {}. Install version {} "
      "of the toolkit, or run `pip install {}`, or tune a .ptx or .cubin file",
      target.compute_capability / 10, target.compute_capability % 10, version_text(target.driver_version),
      unsuited.empty() ? "none was found" : join(unsuited, "; "), major,
      major >= 13 ? "nvidia-cuda-nvrtc" : fmt::format("nvidia-cuda-nvrtc-cu{}", major));
}

Nvrtc::~Nvrtc() = default;

int Nvrtc::version() const { return library_->abilities.version; }

std::vector<std::string> Nvrtc::all_options(std::span<const std::string> given) const {
  std::vector<std::string> options(given.begin(), given.end());
  // nvcc's -O3 is for host code, and NVRTC refuses it.
  std::erase_if(options, [](const std::string& option) { return option.size() == 3 && option.starts_with("-O"); });
  const auto names_target = [](const std::string& option) {
    return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
  };
  if (std::ranges::none_of(options, names_target)) options.push_back(architecture_);
  // The cache would start the driver in every compiling process.
  if (version() >= kFirstVersionWithCache) options.emplace_back("--no-cache");
  std::ranges::copy(library_->header_options(), std::back_inserter(options));
  return options;
}

Compiled Nvrtc::compile(const CudaProgram& source, const std::string& kernel_name,
                        std::span<const std::string> options) const {
  std::vector<std::string> words = all_options(options);
  if (tries_minimal_.value_or(false)) {
    words.emplace_back("--minimal");
    if (Compiled quick = compile_with(source, kernel_name, words); !quick.binary.empty()) return quick;
    words.pop_back();
  }
  const double start = os::now();
  Compiled compiled = compile_with(source, kernel_name, words);
  if (!compiled.binary.empty())
    tries_minimal_ =
        !tries_minimal_.has_value() && version() >= kFirstVersionWithMinimal && os::now() - start < kQuickSeconds;
  return compiled;
}

Compiled Nvrtc::compile_with(const CudaProgram& source, const std::string& kernel_name,
                             std::span<const std::string> words) const {
  const Library& api = *library_;
  const bool probes = std::ranges::none_of(
      words, [](const std::string& word) { return word.ends_with("c++03") || word.ends_with("c++11"); });
  std::vector<const char*> names(kStandInNames.begin(), kStandInNames.end());
  std::vector<const char*> texts(kStandInTexts.begin(), kStandInTexts.end());
  for (const auto& [name, text] : source.headers) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  Library::Program program = nullptr;
  api.require(api.create(&program, (source.text + std::string(probes ? kTypeProbe : "")).c_str(), "sonde.cu",
                         static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<Library::Program, int (*)(Library::Program*)> owner(&program, api.destroy);
  const auto fetch = [&](auto size_of, auto copy) {
    std::size_t size = 0;
    api.require(size_of(program, &size));
    std::string bytes(size, '\0');
    if (size > 0) api.require(copy(program, bytes.data()));
    return bytes;
  };
  const auto lowered = [&](const std::string& expression) {
    const char* symbol = nullptr;
    api.require(api.lowered_name(program, expression.c_str(), &symbol));
    return std::string(symbol);
  };

  std::vector<const char*> pointers(words.size());
  std::ranges::transform(words, pointers.begin(), &std::string::c_str);
  const std::string probe = fmt::format("&sonde_type_of<decltype({})>", kernel_name);
  api.require(api.add_name(program, kernel_name.c_str()));
  if (probes) api.require(api.add_name(program, probe.c_str()));
  if (const int status = api.compile(program, static_cast<int>(pointers.size()), pointers.data()); status != 0) {
    std::string log = fetch(api.log_size, api.log);
    std::erase(log, '\0');
    return {.log = std::string(log.empty() ? api.error_text(status) : trim(log))};
  }
  Compiled compiled{fetch(api.cubin_size, api.cubin), lowered(kernel_name)};
  if (compiled.binary.empty()) compiled.binary = fetch(api.ptx_size, api.ptx);
  if (probes) compiled.signature = probed_signature(lowered(probe));
  return compiled;
}

}  // namespace sonde::tune
