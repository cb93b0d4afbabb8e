#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "gpu/description.h"
#include "os/worker.h"
#include "tune/runner/nvrtc.h"
#include "tune/source/kernel_source.h"

namespace sonde::tune {

struct Build {
  Variant variant;
  std::optional<Compiled> result;  // once it has ended
  bool timed_out = false;
  int kills = 0;  // of its compiler, from outside
};

// What an OpenCL driver is given to build the variant.
std::string opencl_options(const KernelSpec& kernel, const KernelSource& source, bool is_own);

// Worker processes that compile variants in the order asked for.
class Compilers {
 public:
  Compilers(const KernelSpec& kernel, const KernelSource& source, gpu::Description device, std::size_t jobs,
            double timeout);
  Compilers(const Compilers&) = delete;
  Compilers& operator=(const Compilers&) = delete;
  ~Compilers();

  // What makes the binaries, where that is not the driver.
  std::string name() const;

  // Queues the variant, unless it is known.
  std::shared_ptr<const Build> request(const Variant& variant);
  // Gives queued variants to the workers that have none.
  void dispatch();
  bool busy() const;
  // Collects results for a moment, or until `other` has something to receive, and says whether it has.
  bool wait(os::Worker* other = nullptr);
  // The seconds spent in wait(). Time in which this process was stopped does not count.
  double waited() const { return waited_; }

 private:
  struct Slot {
    std::unique_ptr<os::Worker> worker;
    std::shared_ptr<Build> build;
    double deadline = 0;
  };

  void serve(os::Channel& channel) const;
  Compiled compile_cuda(const Variant& variant, std::optional<bool>& has_host_code) const;
  Compiled uncompiled(const Variant& variant) const;
  void collect(Slot& slot);

  const KernelSpec& kernel_;
  const KernelSource& source_;
  gpu::Description device_;
  std::optional<Nvrtc> nvrtc_;
  bool device_is_taken_ = false;  // it admits one process only
  double timeout_;
  std::vector<Slot> slots_;
  std::deque<std::shared_ptr<Build>> queue_;
  std::map<Variant, std::shared_ptr<Build>> known_;
  std::size_t known_bytes_ = 0;
  double waited_ = 0;
};

}  // namespace sonde::tune
