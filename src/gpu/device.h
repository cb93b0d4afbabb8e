#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/error.h"
#include "gpu/description.h"

// Drivers do not survive a fork and can hang, so everything here runs in an os::Worker.
namespace sonde::gpu {

class DeviceError : public Error {
 public:
  enum class Kind {
    kBuild,    // the program did not compile or load; the message holds the build log
    kRefused,  // the call was turned down, and the device is as usable as before
    kNoMemory,
    kFault,  // a kernel went wrong: the context is poisoned, and only a new process gets a working one
  };

  DeviceError(Kind error_kind, std::string_view message) : Error("{}", message), kind(error_kind) {}

  Kind kind;
};

// Device memory or a texture. Like modules and kernels, it must not outlive its device.
class Buffer {
 public:
  virtual ~Buffer() = default;
  std::size_t size() const { return size_; }
  // What a kernel is passed for it.
  std::uint64_t handle() const { return handle_; }

 protected:
  Buffer() = default;

  std::size_t size_ = 0;
  std::uint64_t handle_ = 0;
};

// Host memory that the device reaches directly.
class PinnedMemory {
 public:
  virtual ~PinnedMemory() = default;
  virtual std::span<std::byte> bytes() = 0;
};

enum class TexelFormat { kR8, kRgba8, kR32f, kRgba16f, kRgba32f };

struct TexelLayout {
  enum class Channel { kUnorm8, kHalf, kFloat };

  Channel channel;
  unsigned channels;
  std::size_t bytes;
};

TexelLayout layout_of(TexelFormat format);

struct KernelAttributes {
  std::optional<int> registers;   // per thread; OpenCL does not say
  std::size_t shared_bytes = 0;   // static, per block
  std::size_t private_bytes = 0;  // per thread, spills included
  std::size_t max_threads = 0;    // per block
  // The size of each parameter, or 0 for one whose size is unknown. Nothing if the driver does not count them.
  std::optional<std::vector<std::size_t>> parameters;
  // Their types, such as "__global const float*". Only OpenCL says, of source built with -cl-kernel-arg-info.
  std::vector<std::string> parameter_types;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  const KernelAttributes& attributes() const { return attributes_; }

 protected:
  KernelAttributes attributes_;
};

class Module {
 public:
  virtual ~Module() = default;
  // It lives as long as the module. Throws if there is none of that name.
  virtual Kernel& kernel(const std::string& name) = 0;
  // OpenCL only: what load_binary takes, in this process or another.
  virtual std::string binary() const;
  // CUDA only: a __constant__ or __device__ variable, or null. It must not outlive the module.
  virtual std::unique_ptr<Buffer> find_symbol(const std::string& /*name*/) { return nullptr; }
  // CUDA only: sets the start of a __constant__ or __device__ variable.
  virtual void write_symbol(const std::string& name, std::span<const std::byte> bytes);
};

// Dynamic shared memory. In OpenCL it is a __local pointer parameter; in CUDA it takes no parameter.
struct SharedBytes {
  std::size_t bytes = 0;
};

using Scalar = std::vector<std::byte>;
using Argument = std::variant<Scalar, const Buffer*, SharedBytes>;

template <class Value>
Scalar scalar(const Value& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

struct Launch {
  Kernel* kernel = nullptr;
  Extent grid;   // in blocks, for OpenCL too
  Extent block;  // in threads
  std::vector<Argument> arguments;
  WorkRange range;
};

// A part of one buffer, to be copied to the same place in another.
struct PartCopy {
  Buffer* to = nullptr;
  const Buffer* from = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

// Every call returns once the device has finished it, and throws DeviceError. Modules may be loaded on any
// number of threads at once; nothing else may be done on more than one.
class Device {
 public:
  virtual ~Device() = default;
  const Description& description() const { return description_; }
  // Nothing where the driver does not say.
  virtual std::optional<std::size_t> free_memory() const { return std::nullopt; }

  // PTX for CUDA, which takes no options; OpenCL C for OpenCL.
  virtual std::unique_ptr<Module> load_source(std::string_view source, const std::string& options) = 0;
  // A cubin, a fatbin or PTX for CUDA; a Module::binary for OpenCL.
  virtual std::unique_ptr<Module> load_binary(std::string_view binary) = 0;

  virtual std::unique_ptr<Buffer> allocate(std::size_t bytes) = 0;
  virtual std::unique_ptr<PinnedMemory> allocate_pinned(std::size_t bytes) = 0;
  // A square image that is filtered bilinearly, clamped, and addressed in texels.
  virtual std::unique_ptr<Buffer> create_texture(TexelFormat format, std::size_t side,
                                                 std::span<const std::byte> texels) = 0;

  // These three work on the start of their buffers.
  virtual void write(Buffer& to, std::span<const std::byte> from) = 0;
  virtual void read(const Buffer& from, std::span<std::byte> to) = 0;
  virtual void copy(Buffer& to, const Buffer& from, std::size_t bytes) = 0;
  virtual void read_part(const Buffer& from, std::size_t offset, std::span<std::byte> to);
  // Repeats a word over the whole buffer. Up to three bytes at the end stay as they were.
  virtual void fill(Buffer& buffer, std::uint32_t word) = 0;
  // Lets `copy` take buffers of another device of the same API. False if such copies pass through the host.
  virtual bool connect(Device& peer);

  // Launches `repeats` times back to back, and gives the seconds that each took by the device's events.
  virtual std::vector<double> time(const Launch& launch, int repeats) = 0;
  double time(const Launch& launch) { return time(launch, 1).front(); }
  // The same for up to kMostFreshLaunches, each after these copies. The host's delays and the events' own cost
  // are kept out, so a time is what a launch adds to a queue of them.
  static constexpr int kMostFreshLaunches = 64;
  virtual std::vector<double> time_afresh(const Launch& launch, std::span<const PartCopy> copies, int repeats);
  // Times of one launch, from rows of `launches` with no copies. In CUDA no event parts a row, so its launches follow
  // each other as closely as in a program's loop.
  virtual std::vector<double> time_in_rows(const Launch& launch, int launches, int repeats);
  // Launches once on each of `queues` independent queues, with no timing.
  virtual void run(const Launch& launch, std::size_t queues) = 0;

 protected:
  // Throws kRefused, with the limit that is exceeded, for a launch that cannot work.
  void check(const Launch& launch) const;

  Description description_;
};

// Throws Error, saying why, where there is no driver or no device.
std::vector<Description> list_devices(Api api);

// By id: cuda:0, opencl:1. Throws UsageError, listing the valid ones, for an unknown one.
std::unique_ptr<Device> open_device(std::string_view id);

}  // namespace sonde::gpu
