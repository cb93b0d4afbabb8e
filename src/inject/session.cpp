#include "inject/session.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "core/error.h"
#include "core/memory_file.h"
#include "embedded/injected_library.h"

namespace sonde::inject {
namespace {

void append_to_variable(const char* name, std::string_view old, const std::string& item) {
  const std::string value = fmt::format("{}{}{}", old, old.empty() || item.empty() ? "" : ":", item);
  if (value != environment_value(name)) setenv(name, value.c_str(), 1);
}

void* map_shared(const FileDescriptor& file, std::size_t offset, std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), static_cast<off_t>(offset));
  if (memory == MAP_FAILED) throw_errno("cannot map the memory that sonde shares with the program");
  return memory;
}

// A daemon keeps its variables after sonde has ended, when another user's process can take sonde's PID. Only root could
// open that process's files, so root's paths go through a link that only root can make and that ends with the session.
std::string own_process_link() { return fmt::format("/run/sonde-{}", getpid()); }
std::string own_process_folder() { return fmt::format("/proc/{}", getpid()); }

}  // namespace

std::string_view environment_value(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

std::string path_for_others(const FileDescriptor& file) {
  const bool is_linked = access(own_process_link().c_str(), X_OK) == 0;
  return fmt::format("{}/fd/{}", is_linked ? own_process_link() : own_process_folder(), file.get());
}

std::string libraries_of_other_tools(const char* variable) {
  std::string list(environment_value(variable));
  const std::string_view outer = environment_value(kSessionVariable);
  const std::string_view folder = outer.substr(0, outer.rfind('/') + 1);
  for (std::size_t at = list.find(folder); folder.ends_with("/fd/") && at != std::string::npos; at = list.find(folder))
    list.erase(at, list.find_first_not_of("0123456789", at + folder.size()) - at);
  list.erase(list.find_last_not_of(':') + 1);
  return list.erase(0, list.find_first_not_of(':'));
}

Session::Session(const Options& options) : preload_(options.preload) {
  // Only pages that are written take memory, but the whole counts as a file's size.
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  if (file_size.rlim_cur < ring_offset(kChannels)) throw Error("the limit on the size of files (ulimit -f) is too low");
  std::string settings;
  for (const auto& [name, value] : options.settings) settings.append(name).append(1, 0).append(value).append(1, 0);
  if (settings.size() > sizeof head_->settings) throw Error("the settings for the injected library are too long");

  library_ = ExecutableMemoryFile(kLibraryName).file;
  memory_ = ExecutableMemoryFile("sonde-session").file;
  if (!write_all(library_.get(), embedded::injected_library()) || ftruncate(memory_.get(), ring_offset(kChannels)) != 0)
    throw_errno("cannot make the files that sonde shares with the program");
  head_ = static_cast<SessionHead*>(map_shared(memory_, 0, sizeof(SessionHead)));
  head_->mode = options.mode;
  head_->settings_bytes = settings.size();
  std::ranges::copy(settings, head_->settings.begin());
  if (geteuid() == 0) std::ignore = symlink(own_process_folder().c_str(), own_process_link().c_str());
}

Session::~Session() {
  head_->closed = 1;
  unlink(own_process_link().c_str());
  for (const Sender& sender : senders_) {
    if (sender.ring != nullptr) munmap(const_cast<char*>(sender.ring), kRingBytes);
  }
  munmap(head_, sizeof(SessionHead));
}

std::string Session::library_path() const { return path_for_others(library_); }

os::Launch Session::injected(os::Launch launch) const {
  launch.before_exec = [library = library_path(), memory = path_for_others(memory_), preload = preload_,
                        next = std::move(launch.before_exec)] {
    // These two hold one tool each, and another that is there stays.
    for (const char* name : {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"}) {
      if (libraries_of_other_tools(name).empty()) setenv(name, library.c_str(), 1);
    }
    append_to_variable("OPENCL_LAYERS", libraries_of_other_tools("OPENCL_LAYERS"), library);
    // A loader without layers must open the library before any driver.
    append_to_variable("OCL_ICD_FILENAMES", library, libraries_of_other_tools("OCL_ICD_FILENAMES"));
    append_to_variable("LD_PRELOAD", libraries_of_other_tools("LD_PRELOAD"), preload ? library : "");
    // AddressSanitizer would refuse to start.
    if (preload) append_to_variable("ASAN_OPTIONS", environment_value("ASAN_OPTIONS"), "verify_asan_link_order=0");
    setenv(kSessionVariable, memory.c_str(), 1);
    if (next) next();
  };
  return launch;
}

void Session::drain(FunctionRef<void(const Record&)> take) {
  senders_.resize(std::clamp<std::size_t>(head_->channels_used, senders_.size(), kChannels));
  for (std::size_t index = 0; index < senders_.size(); ++index) {
    Sender& sender = senders_[index];
    if (sender.pid == 0) {
      sender.pid = std::max(head_->channels[index].pid.load(), 0);
      if (sender.pid == 0) continue;
      sender.process = processes_++;
    }
    if (sender.ring == nullptr) sender.ring = static_cast<char*>(map_shared(memory_, ring_offset(index), kRingBytes));
    const bool has_ended = kill(sender.pid, 0) != 0 && errno == ESRCH;
    drain_channel(index, take);
    if (has_ended) free_channel(index);
  }
}

void Session::drain_channel(std::size_t index, FunctionRef<void(const Record&)> take) {
  Channel& channel = head_->channels[index];
  const Sender& sender = senders_[index];
  const std::uint64_t end = channel.written.load(std::memory_order_acquire);
  for (std::uint64_t position = channel.read; position < end;) {
    const std::size_t offset = position % kRingBytes / 8 * 8;
    RecordHead head;
    std::memcpy(&head, sender.ring + offset, sizeof head);
    const std::size_t size = head.kind == 0 ? kRingBytes - offset : padded_record_size(head.bytes);
    if (end - position > kRingBytes || size > kRingBytes - offset) {
      ++dropped_;
      break;
    }
    if (head.kind != 0) take({sender.process, sender.pid, head.kind, {sender.ring + offset + sizeof head, head.bytes}});
    position += size;
  }
  channel.read.store(end, std::memory_order_release);
}

void Session::free_channel(std::size_t index) {
  Channel& channel = head_->channels[index];
  fallocate(memory_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(ring_offset(index)),
            kRingBytes);
  dropped_ += channel.dropped.exchange(0);
  channel.written = channel.read = 0;
  channel.pid = senders_[index].pid = 0;
}

std::uint64_t Session::dropped_records() const {
  std::uint64_t dropped = dropped_;
  for (std::size_t index = 0; index < senders_.size(); ++index) dropped += head_->channels[index].dropped;
  return dropped;
}

}  // namespace sonde::inject
