#include "gpu/device.h"

#include "core/text.h"
#include "gpu/apis.h"

namespace sonde::gpu {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw DeviceError(DeviceError::Kind::kRefused, why); }

void check_extent(std::string_view what, const Extent& asked, const Extent& limit) {
  if (asked.x == 0 || asked.y == 0 || asked.z == 0) {
    refuse(fmt::format("a {} of {}x{}x{} is empty", what, asked.x, asked.y, asked.z));
  }
  if (asked.x > limit.x || asked.y > limit.y || asked.z > limit.z) {
    refuse(fmt::format("a {} of {}x{}x{} exceeds the device's {}x{}x{}", what, asked.x, asked.y, asked.z, limit.x,
                       limit.y, limit.z));
  }
}

// CUDA reads as many arguments as the kernel has, of the sizes that it has, whatever it was given.
void check_arguments(const Launch& launch, Api api) {
  const auto& expected = launch.kernel->attributes().parameters;
  if (!expected) return;
  std::vector<std::size_t> given;
  for (const Argument& argument : launch.arguments) {
    if (api == Api::kCuda && std::holds_alternative<SharedBytes>(argument)) continue;
    const auto* value = std::get_if<Scalar>(&argument);
    given.push_back(value ? value->size() : sizeof(std::uint64_t));
  }
  if (given.size() != expected->size()) {
    refuse(fmt::format("the kernel takes {} arguments, not {}", expected->size(), given.size()));
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    if ((*expected)[i] != 0 && (*expected)[i] != given[i]) {
      refuse(fmt::format("the kernel's argument {} has {} bytes, not {}", i + 1, (*expected)[i], given[i]));
    }
  }
}

}  // namespace

std::string_view name_of(Api api) { return api == Api::kCuda ? "cuda" : "opencl"; }

std::string Description::architecture() const {
  return compute_capability == 0 ? instruction_set
                                 : fmt::format("{}.{}", compute_capability / 10, compute_capability % 10);
}

std::string format_pci_address(unsigned domain, unsigned bus, unsigned slot) {
  return fmt::format("{:04x}:{:02x}:{:02x}", domain, bus, slot);
}

TexelLayout layout_of(TexelFormat format) {
  using enum TexelLayout::Channel;
  constexpr std::array<TexelLayout, 5> kLayouts{
      {{kUnorm8, 1, 1}, {kUnorm8, 4, 4}, {kFloat, 1, 4}, {kHalf, 4, 8}, {kFloat, 4, 16}}};
  return kLayouts.at(static_cast<std::size_t>(format));
}

std::string Module::binary() const { refuse("only an OpenCL program gives its binary"); }

void Module::write_symbol(const std::string& name, std::span<const std::byte> /*bytes*/) {
  refuse(fmt::format("OpenCL cannot set '{}' from the host: pass it as a __constant argument", name));
}

bool Device::connect(Device& /*peer*/) { refuse("OpenCL has no copy from one device to another"); }

void Device::read_part(const Buffer& /*from*/, std::size_t /*offset*/, std::span<std::byte> /*to*/) {
  refuse("this device reads only the start of a buffer");
}

std::vector<double> Device::time_afresh(const Launch& /*launch*/, std::span<const PartCopy> /*copies*/,
                                        int /*repeats*/) {
  refuse("this device cannot queue copies between launches");
}

std::vector<double> Device::time_in_rows(const Launch& launch, int launches, int repeats) {
  return time_afresh(launch, {}, launches * repeats);
}

void Device::check(const Launch& launch) const {
  check_extent("block", launch.block, description_.max_block);
  check_extent("grid", launch.grid, description_.max_grid);
  const KernelAttributes& kernel = launch.kernel->attributes();
  const std::size_t threads = launch.block.count();
  if (threads > description_.max_threads_per_block) {
    refuse(fmt::format("a block of {} threads exceeds the device's {}", threads, description_.max_threads_per_block));
  }
  // NVIDIA's OpenCL says 256 of every kernel, and launches more.
  if (threads > kernel.max_threads && kernel.registers) {
    refuse(fmt::format("a block of {} threads exceeds the {} that this kernel's {} registers or launch bounds allow",
                       threads, kernel.max_threads, *kernel.registers));
  }
  std::size_t shared = kernel.shared_bytes;
  for (const Argument& argument : launch.arguments) {
    if (const auto* dynamic = std::get_if<SharedBytes>(&argument)) shared += dynamic->bytes;
  }
  if (shared > description_.max_shared_bytes_per_block) {
    refuse(fmt::format("{} bytes of shared memory exceed the device's {} a block", shared,
                       description_.max_shared_bytes_per_block));
  }
  check_arguments(launch, description_.api);
}

std::vector<Description> list_devices(Api api) {
  return api == Api::kCuda ? list_cuda_devices() : list_opencl_devices();
}

std::unique_ptr<Device> open_device(std::string_view id) {
  for (const Api api : {Api::kCuda, Api::kOpenCl}) {
    if (id.substr(0, id.find(':')) != name_of(api)) continue;
    std::vector<std::string> known;
    for (const Description& device : list_devices(api)) {
      if (device.id == id) return api == Api::kCuda ? open_cuda_device(known.size()) : open_opencl_device(known.size());
      known.push_back(fmt::format("{} ({})", device.id, device.name));
    }
    throw UsageError("there is no device '{}'; there is {}", id, join(known));
  }
  throw UsageError("'{}' is not a CUDA or OpenCL device, such as cuda:0 or opencl:0", id);
}

}  // namespace sonde::gpu
