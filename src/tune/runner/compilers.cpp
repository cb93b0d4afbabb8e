#include "tune/runner/compilers.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "core/error.h"
#include "core/text.h"
#include "core/units.h"
#include "gpu/device.h"
#include "os/clock.h"
#include "tune/problem/entry_point.h"
#include "tune/runner/worker_side.h"
#include "tune/trial.h"

namespace sonde::tune {
namespace {

constexpr std::size_t kMaxKnownBytes = 128 << 20;
constexpr std::size_t kMaxLogBytes = 4'000;
constexpr double kWaitSeconds = 0.05;
// Below the measuring worker, whose launches must not wait for a core.
constexpr int kCompilerNiceness = 10;

// A compiler frees tens of megabytes after each program. Keeping them saves 8% of NVRTC's time in page faults.
void keep_freed_memory() {
  constexpr int kKeptBytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);
  mallopt(M_TOP_PAD, kKeptBytes);
  mallopt(M_TRIM_THRESHOLD, 4 * kKeptBytes);
}

// It travels with the binary.
struct CompileReport {
  std::string kernel_name;
  std::string log;
  std::optional<Signature> signature;
  bool device_is_taken = false;
};

void fields(Fields& list, CompileReport& report) {
  list.required("kernel", report.kernel_name);
  list.required("log", report.log);
  list.required("signature", report.signature);
  list.required("device_is_taken", report.device_is_taken);
}

Compiled compile_opencl(gpu::Device& device, const std::string& text, const std::string& kernel_name,
                        const std::string& options) {
  try {
    const std::unique_ptr<gpu::Module> module = device.load_source(text, options);
    const Signature& types = module->kernel(kernel_name).attributes().parameter_types;
    return {module->binary(), kernel_name, "", types.empty() ? std::nullopt : std::optional(types)};
  } catch (const gpu::DeviceError& error) {
    return {.log = error.what()};
  }
}

// Warnings may push the error out of the part that is kept.
std::string shortened(const std::string& log) {
  if (log.size() <= kMaxLogBytes) return log;
  return log.substr(headline(log).data() - log.data(), kMaxLogBytes);
}

}  // namespace

std::string opencl_options(const KernelSpec& kernel, const KernelSource& source, bool is_own) {
  return is_own ? kernel.own.value().options : join(source.options(), " ") + " -cl-kernel-arg-info";
}

Compilers::Compilers(const KernelSpec& kernel, const KernelSource& source, gpu::Description device, std::size_t jobs,
                     double timeout)
    : kernel_(kernel), source_(source), device_(std::move(device)), timeout_(timeout), slots_(jobs) {
  // It loads once, for all the workers that are forked later.
  if (kernel.api == gpu::Api::kCuda && !kernel.is_compiled() && !(kernel.own && kernel.own->serves_all))
    nvrtc_.emplace(CudaTarget{device_.compute_capability, device_.cuda_version});
}

// Each takes milliseconds to end, so they do it side by side.
Compilers::~Compilers() {
  for (const Slot& slot : slots_) {
    if (slot.worker && slot.worker->pid() > 0) kill(slot.worker->pid(), SIGKILL);
  }
}

std::string Compilers::name() const {
  return nvrtc_ ? fmt::format("NVRTC {}.{}", nvrtc_->version() / 1000, nvrtc_->version() % 1000 / 10) : "";
}

// A file is taken as it is unless it compiles only without its host code.
Compiled Compilers::compile_cuda(const Variant& variant, std::optional<bool>& has_host_code) const {
  const auto attempt = [&](bool without_host_code) {
    std::vector<std::string> options = source_.options();
    // What is left with no __device__ is constexpr, which nvcc lets a kernel call.
    if (without_host_code) options.emplace_back("--device-as-default-execution-space");
    Compiled compiled =
        nvrtc_.value().compile(source_.cuda_program(variant, without_host_code), variant.kernel_name, options);
    if (!compiled.binary.empty()) has_host_code = without_host_code;
    return compiled;
  };
  const Compiled first = attempt(has_host_code.value_or(false));
  return has_host_code.has_value() ? first : attempt(true);
}

void Compilers::serve(os::Channel& channel) const {
  setpriority(PRIO_PROCESS, 0, std::min(19, getpriority(PRIO_PROCESS, 0) + kCompilerNiceness));
  silence_driver();
  keep_freed_memory();
  std::unique_ptr<gpu::Device> opencl;
  try {
    if (kernel_.api == gpu::Api::kOpenCl) opencl = gpu::open_device(device_.id);
  } catch (const Error&) {
    // The measuring worker has opened it.
    channel.receive_bytes();
    return channel.send_bytes(with_program(CompileReport{.device_is_taken = true}, ""));
  }
  enter_folder_of(kernel_.file);
  std::optional<bool> has_host_code;
  while (const std::optional<Variant> variant = channel.take<Variant>()) {
    const Compiled compiled = opencl ? compile_opencl(*opencl, source_.text(*variant), variant->kernel_name,
                                                      opencl_options(kernel_, source_, variant->is_own))
                                     : compile_cuda(*variant, has_host_code);
    channel.send_bytes(with_program(CompileReport{compiled.kernel_name, shortened(compiled.log), compiled.signature},
                                    compiled.binary));
  }
}

// What goes to the measuring worker as it is.
Compiled Compilers::uncompiled(const Variant& variant) const {
  if (variant.is_own) return {"own", variant.kernel_name, "", std::nullopt, kernel_.own.value().is_source};
  Compiled compiled{source_.text(variant), variant.kernel_name};
  compiled.is_source = !kernel_.is_compiled();
  if (compiled.is_source) return compiled;
  compiled.kernel_name = entry_point(compiled.binary, variant.kernel_name);
  compiled.signature = function_name_in(compiled.kernel_name).signature;
  if (!compiled.signature) compiled.signature = signature_in_ptx(compiled.binary, compiled.kernel_name);
  return compiled;
}

std::shared_ptr<const Build> Compilers::request(const Variant& variant) {
  if (const auto found = known_.find(variant); found != known_.end()) return found->second;
  if (known_bytes_ > kMaxKnownBytes) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.use_count() == 1; });
    known_bytes_ = 0;
  }
  const auto build = known_[variant] = std::make_shared<Build>(Build{variant});
  if (kernel_.is_compiled() || variant.is_own || device_is_taken_) {
    build->result = uncompiled(variant);
  } else {
    queue_.push_back(build);
  }
  return build;
}

void Compilers::dispatch() {
  for (; device_is_taken_ && !queue_.empty(); queue_.pop_front())
    queue_.front()->result = uncompiled(queue_.front()->variant);
  for (Slot& slot : slots_) {
    if (queue_.empty()) return;
    if (slot.build) continue;
    if (!slot.worker) slot.worker = std::make_unique<os::Worker>([this](os::Channel& channel) { serve(channel); });
    slot.build = std::move(queue_.front());
    queue_.pop_front();
    slot.deadline = waited_ + timeout_;
    slot.worker->post(slot.build->variant);
  }
}

bool Compilers::busy() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.build != nullptr; });
}

void Compilers::collect(Slot& slot) {
  os::Reply reply = slot.worker->receive(0);
  const std::shared_ptr<Build> build = std::move(slot.build);
  if (reply.status == os::Reply::Status::kThrew) throw Error("{}", reply.reason);
  if (reply.ok()) {
    auto [report, binary] = split_program<CompileReport>(std::move(reply.bytes));
    device_is_taken_ |= report.device_is_taken;
    if (report.device_is_taken) slot.worker.reset();
    build->result = report.device_is_taken ? uncompiled(build->variant)
                                           : Compiled{std::move(binary), std::move(report.kernel_name),
                                                      std::move(report.log), std::move(report.signature)};
    known_bytes_ += build->result->binary.size() + build->result->log.size();
    return;
  }
  slot.worker.reset();
  if (was_killed(reply) && ++build->kills < kMostKills) return queue_.push_front(build);
  build->timed_out = reply.status == os::Reply::Status::kTimedOut;
  build->result = Compiled{.log = build->timed_out ? "compiling took over " + format_quantity(timeout_, "s")
                                                   : "the compiler " + reply.reason};
}

bool Compilers::wait(os::Worker* other) {
  std::vector<os::Worker*> workers;
  std::vector<Slot*> working;
  for (Slot& slot : slots_) {
    if (!slot.build) continue;
    workers.push_back(slot.worker.get());
    working.push_back(&slot);
  }
  if (other != nullptr) workers.push_back(other);
  const double start = os::now();
  const std::optional<std::size_t> ready = os::Worker::first_ready(workers, kWaitSeconds);
  waited_ += std::min(os::now() - start, 2 * kWaitSeconds);
  for (std::size_t i = 0; i < working.size(); ++i) {
    if (ready == i || waited_ > working[i]->deadline) collect(*working[i]);
  }
  return ready == working.size();
}

}  // namespace sonde::tune
