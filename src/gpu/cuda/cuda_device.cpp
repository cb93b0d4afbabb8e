#include <algorithm>

#include "core/stats.h"
#include "core/units.h"
#include "gpu/apis.h"
#include "gpu/cuda/describe.h"
#include "gpu/cuda/driver.h"
#include "gpu/cuda/gate.h"
#include "gpu/cuda/module.h"

namespace sonde::gpu {
namespace cuda {
namespace {

class CudaBuffer : public Buffer {
 public:
  explicit CudaBuffer(std::size_t bytes) {
    require(driver().allocate(&handle_, bytes), "allocating " + format_quantity(bytes, "B"));
    size_ = bytes;
  }
  ~CudaBuffer() override { driver().free(handle_); }
};

class CudaPinnedMemory : public PinnedMemory {
 public:
  explicit CudaPinnedMemory(std::size_t bytes) : size_(bytes) {
    require(driver().allocate_host(&start_, bytes), "pinning " + format_quantity(bytes, "B"));
  }
  ~CudaPinnedMemory() override { driver().free_host(start_); }
  std::span<std::byte> bytes() override { return {static_cast<std::byte*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  std::size_t size_;
};

class CudaTexture : public Buffer {
 public:
  CudaTexture(TexelLayout layout, std::size_t side, std::span<const std::byte> texels) {
    constexpr std::array kArrayFormats{0x01, 0x10, 0x20};  // CUarray_format, by TexelLayout::Channel
    constexpr int kHostMemory = 1;
    constexpr int kArrayMemory = 3;
    constexpr int kClamp = 1;
    constexpr int kLinear = 1;
    const ArrayShape shape{side, side, kArrayFormats.at(static_cast<std::size_t>(layout.channel)), layout.channels};
    Handle array = nullptr;
    require(driver().create_array(&array, &shape), "creating a texture");
    array_.reset(array);
    const Copy2d upload{.from = {.memory_type = kHostMemory, .host = texels.data(), .pitch = side * layout.bytes},
                        .to = {.memory_type = kArrayMemory, .array = array},
                        .row_bytes = side * layout.bytes,
                        .rows = side};
    require(driver().copy_2d(&upload), "filling a texture");
    const TextureResource resource{.array = array};
    const TextureSampling sampling{.address_modes = {kClamp, kClamp, kClamp}, .filter_mode = kLinear};
    require(driver().create_texture(&handle_, &resource, &sampling, nullptr), "creating a texture");
    size_ = texels.size();
  }
  ~CudaTexture() override { driver().destroy_texture(handle_); }

 private:
  std::unique_ptr<void, Result (*)(Handle)> array_{nullptr, driver().destroy_array};
};

class CudaDevice : public Device {
 public:
  explicit CudaDevice(std::size_t index) : device_(device_at(index)) {
    description_ = describe(index);
    require(driver().retain_context(&context_, device_), "opening " + description_.id);
  }
  // Streams and events go with the context.
  ~CudaDevice() override {
    gate_.reset();
    driver().release_context(device_);
  }

  std::optional<std::size_t> free_memory() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    require(current().memory_info(&free, &total), "asking for free memory");
    return free;
  }

  std::unique_ptr<Module> load_source(std::string_view source, const std::string& /*options*/) override {
    current();
    return load_binary(compile_ptx(source));
  }

  std::unique_ptr<Module> load_binary(std::string_view binary) override {
    current();
    return std::make_unique<CudaModule>(binary);
  }

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    current();
    return std::make_unique<CudaBuffer>(bytes);
  }

  std::unique_ptr<PinnedMemory> allocate_pinned(std::size_t bytes) override {
    current();
    return std::make_unique<CudaPinnedMemory>(bytes);
  }

  std::unique_ptr<Buffer> create_texture(TexelFormat format, std::size_t side,
                                         std::span<const std::byte> texels) override {
    current();
    return std::make_unique<CudaTexture>(layout_of(format), side, texels);
  }

  void write(Buffer& to, std::span<const std::byte> from) override {
    finish(current().copy_to_device(to.handle(), from.data(), from.size()), "copying to the GPU");
  }

  void read(const Buffer& from, std::span<std::byte> to) override { read_part(from, 0, to); }

  void read_part(const Buffer& from, std::size_t offset, std::span<std::byte> to) override {
    require(current().copy_to_host(to.data(), from.handle() + offset, to.size()), "copying from the GPU");
  }

  void copy(Buffer& to, const Buffer& from, std::size_t bytes) override {
    finish(current().copy(to.handle(), from.handle(), bytes), "copying a buffer");
  }

  void fill(Buffer& buffer, std::uint32_t word) override {
    finish(current().fill(buffer.handle(), word, buffer.size() / sizeof word), "filling a buffer");
  }

  bool connect(Device& peer) override {
    constexpr Result kAlreadyEnabled = 704;
    const Result result = current().enable_peer(dynamic_cast<CudaDevice&>(peer).context_, 0);
    return result == 0 || result == kAlreadyEnabled;
  }

  std::vector<double> time(const Launch& launch, int repeats) override {
    check(launch);
    const Driver& api = current();
    grow(events_, repeats + 1, api.create_event, 0);
    require(api.record_event(events_[0], nullptr), "recording an event");
    for (int i = 1; i <= repeats; ++i) {
      static_cast<CudaKernel*>(launch.kernel)->enqueue(launch, nullptr);
      require(api.record_event(events_[i], nullptr), "running a kernel");
    }
    require(api.synchronize(), "running a kernel");
    std::vector<double> seconds(repeats);
    for (int i = 0; i < repeats; ++i) seconds[i] = seconds_after(i);
    return seconds;
  }

  std::vector<double> time_afresh(const Launch& launch, std::span<const PartCopy> copies, int repeats) override {
    return time_without_overhead(launch, copies, repeats, 1);
  }

  std::vector<double> time_in_rows(const Launch& launch, int launches, int repeats) override {
    return time_without_overhead(launch, {}, repeats, launches);
  }

  void run(const Launch& launch, std::size_t queues) override {
    constexpr unsigned kNonBlocking = 1;
    check(launch);
    const Driver& api = current();
    grow(streams_, queues, api.create_stream, kNonBlocking);
    for (std::size_t i = 0; i < queues; ++i) static_cast<CudaKernel*>(launch.kernel)->enqueue(launch, streams_[i]);
    require(api.synchronize(), "running a kernel");
  }

 private:
  // The driver, with this device's context as the calling thread's.
  const Driver& current() const {
    require(driver().set_context(context_), "choosing the GPU");
    return driver();
  }

  std::vector<double> time_without_overhead(const Launch& launch, std::span<const PartCopy> copies, int repeats,
                                            int launches) {
    check(launch);
    current();
    if (!gate_) gate_.emplace(*this);
    std::optional<double>& overhead = event_overheads_[copies.empty() ? 0 : 1];
    if (!overhead) overhead = measure_event_overhead(!copies.empty());
    std::vector<double> seconds = time_behind_gate(launch, copies, repeats, launches);
    for (double& time : seconds) time = std::max(time - *overhead, time / 4) / launches;
    return seconds;
  }

  // Each time is that of `launches` in a row.
  std::vector<double> time_behind_gate(const Launch& launch, std::span<const PartCopy> copies, std::size_t repeats,
                                       int launches) {
    const Driver& api = driver();
    grow(events_, 2 * repeats, api.create_event, 0);
    {
      const Gate::Closed closed = gate_.value().close();
      for (std::size_t i = 0; i < repeats; ++i) {
        for (const auto& [to, from, offset, bytes] : copies)
          require(api.copy(to->handle() + offset, from->handle() + offset, bytes), "copying a buffer");
        require(api.record_event(events_[2 * i], nullptr), "running a kernel");
        for (int k = 0; k < launches; ++k) static_cast<CudaKernel*>(launch.kernel)->enqueue(launch, nullptr);
        require(api.record_event(events_[2 * i + 1], nullptr), "running a kernel");
      }
    }
    require(api.synchronize(), "running a kernel");
    std::vector<double> seconds(repeats);
    for (std::size_t i = 0; i < repeats; ++i) seconds[i] = seconds_after(2 * i);
    return seconds;
  }

  // What a pair of events adds to a launch: 1.4 µs on an H100, and 2 between copies.
  double measure_event_overhead(bool between_copies) {
    constexpr std::size_t kRepeats = 15;
    constexpr int kInARow = 9;
    constexpr std::size_t kCopiedBytes = 4'096;
    const Launch nothing = gate_.value().empty_launch();
    const std::array buffers{allocate(kCopiedBytes), allocate(kCopiedBytes)};
    const PartCopy part{buffers[0].get(), buffers[1].get(), 0, kCopiedBytes};
    const std::span<const PartCopy> copies(&part, between_copies ? 1 : 0);
    time_behind_gate(nothing, copies, 1, 1);
    const double one = median(time_behind_gate(nothing, copies, kRepeats, 1));
    const double many = median(time_behind_gate(nothing, copies, kRepeats, kInARow));
    return std::clamp(one - (many - one) / (kInARow - 1), 0.0, one);
  }

  // From an event to the next.
  double seconds_after(std::size_t event) const {
    float milliseconds = 0;
    require(driver().elapsed_milliseconds(&milliseconds, events_[event], events_[event + 1]), "reading an event");
    return 1e-3 * milliseconds;
  }

  static void finish(Result started, std::string_view action) {
    require(started, action);
    require(driver().synchronize(), action);
  }

  static void grow(std::vector<Handle>& pool, std::size_t size, Result (*create)(Handle*, unsigned), unsigned flags) {
    while (pool.size() < size) {
      Handle handle = nullptr;
      require(create(&handle, flags), "creating a stream or an event");
      pool.push_back(handle);
    }
  }

  int device_;
  Handle context_ = nullptr;
  std::vector<Handle> events_;
  std::vector<Handle> streams_;
  std::optional<Gate> gate_;
  std::array<std::optional<double>, 2> event_overheads_;  // without copies, and with
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Device> open_cuda_device(std::size_t index) { return std::make_unique<cuda::CudaDevice>(index); }

}  // namespace sonde::gpu
