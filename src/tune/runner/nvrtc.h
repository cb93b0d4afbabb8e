#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tune/problem/signature.h"
#include "tune/source/kernel_source.h"

namespace sonde::tune {

// What a compiler made of a program.
struct Compiled {
  std::string binary;       // empty if it failed
  std::string kernel_name;  // as the binary has it
  std::string log;          // why it failed
  std::optional<Signature> signature;
  bool is_source = false;  // `binary` is OpenCL C that the measuring worker must build
};

// Versions are 1000 times the major one plus 10 times the minor one, and a compute capability is 90 for 9.0.
struct CudaTarget {
  int compute_capability = 0;
  int driver_version = 0;
};

// What one NVRTC can do.
struct NvrtcAbilities {
  int version = 0;
  std::vector<int> architectures;
};

// The -arch option with which it serves the target: machine code if it can, else PTX for the driver to compile.
// Nothing if the driver could load neither.
std::optional<std::string> architecture_option(const NvrtcAbilities& nvrtc, const CudaTarget& target);

// NVIDIA's run-time compiler. It needs no GPU or driver.
class Nvrtc {
 public:
  // Loads the first of the installed ones that suits the target. Throws, saying what to install, if none does.
  explicit Nvrtc(const CudaTarget& target);
  ~Nvrtc();

  int version() const;
  // The kernel's name may be qualified or a template's instance.
  Compiled compile(const CudaProgram& program, const std::string& kernel_name,
                   std::span<const std::string> options) const;

 private:
  struct Library;

  Compiled compile_with(const CudaProgram& source, const std::string& kernel_name,
                        std::span<const std::string> words) const;
  std::vector<std::string> all_options(std::span<const std::string> given) const;

  std::unique_ptr<Library> library_;
  mutable std::optional<bool> tries_minimal_;  // unknown until a program has compiled
  std::string architecture_;
};

}  // namespace sonde::tune
