#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "inject/interpose/dlsym_stub.h"
#include "inject/library/channel.h"
#include "inject/trace/calls.h"
#include "inject/trace/cupti_tracer.h"
#include "inject/trace/loaded_files.h"

// CUPTI serves one client at a time, and says nothing when a second one comes. So the program's own imports of it are
// bound to functions that pause the tracer first, and note when the program has done.
namespace sonde::inject::trace {

extern "C" void* sonde_watched_dlsym(void* handle, const char* symbol);

namespace {

using cupti::api;
using cupti::Result;

constexpr std::uint64_t kQuietBeforeReturnNs = 100'000'000;
constexpr std::uint32_t kWholeDomain = UINT32_MAX;

// What the program has asked of CUPTI. It is guarded by cupti_control().
struct Guest {
  void* subscriber = nullptr;
  std::atomic<cupti::Callback> callback = nullptr;
  std::set<std::uint32_t> driver_callbacks;
  std::set<std::pair<void*, std::uint32_t>> kinds;  // with their context
  bool has_records_to_flush = false;
  cupti::BufferRequest request = nullptr;
  std::atomic<cupti::BufferReturn> give_back = nullptr;
  cupti::TimeSource clock = nullptr;
  std::uint64_t last_call = 0;
  int calls_in_progress = 0;
  bool stays = false;  // the tracer cannot come back
};

std::uint32_t watching_generation = 0;
interpose::Dlsym programs_dlsym = nullptr;

Guest& guest() {
  static Guest& only = *new Guest;
  return only;
}

void restore_guest_settings() {
  if (guest().request != nullptr) api.ActivityRegisterCallbacks(guest().request, guest().give_back);
  if (guest().clock != nullptr) api.ActivityRegisterTimestampCallback(guest().clock);
}

void give_way() {
  guest().last_call = monotonic_ns();
  if (!is_tracing()) return;
  pause_tracing();
  notify(Notice::kGaveWay);
  restore_guest_settings();
}

// The call itself is made without the lock, as it may wait for a thread that is in one of the guest's callbacks.
Result guest_call(FunctionRef<Result()> call, FunctionRef<void()> on_success) {
  std::unique_lock lock(cupti_control());
  give_way();
  ++guest().calls_in_progress;
  lock.unlock();
  const Result result = call();
  lock.lock();
  --guest().calls_in_progress;
  if (result == cupti::kSuccess) on_success();
  return result;
}

// PyTorch stays subscribed for good, so the tracer borrows its subscription.
void on_shared_callback(void* user, int domain, std::uint32_t id, const void* data) {
  (domain == cupti::kDriverDomain && is_tracing() ? on_driver_call : guest().callback.load())(user, domain, id, data);
}

template <auto kFunction, class... More>
Result guest_subscribes(void** subscriber, cupti::Callback callback, void* user, More... more) {
  const auto subscribe = [&] {
    if (guest().subscriber == nullptr) guest().callback = callback;
    return (api.*kFunction)(subscriber, callback != nullptr ? on_shared_callback : nullptr, user, more...);
  };
  return guest_call(subscribe, [&] {
    guest().subscriber = *subscriber;
    guest().stays |= callback == nullptr;
  });
}

void forget_subscription() {
  guest().subscriber = nullptr;
  guest().driver_callbacks.clear();
}

void note_callback(std::uint32_t enable, int domain, std::uint32_t id) {
  if (domain != cupti::kDriverDomain) return;
  if (enable == 0 && id == kWholeDomain) guest().driver_callbacks.clear();
  enable != 0 ? static_cast<void>(guest().driver_callbacks.insert(id))
              : static_cast<void>(guest().driver_callbacks.erase(id));
}

void note_kind(void* context, std::uint32_t kind) {
  guest().kinds.insert({context, kind});
  guest().has_records_to_flush = true;
}

// A function that makes the program's call, and then tells `note` its arguments.
template <auto kFunction, auto kNote, class... Arguments>
Result noting(Arguments... arguments) {
  return guest_call([&] { return (api.*kFunction)(arguments...); }, [&] { kNote(arguments...); });
}

template <auto kFunction, auto kNote, class... Arguments>
void* noting_like(Result (*real)(Arguments...)) {
  return real != nullptr ? reinterpret_cast<void*>(noting<kFunction, kNote, Arguments...>) : nullptr;
}

void* watched_cupti_function(std::string_view symbol) {
  using cupti::Functions;
  using Id = std::uint32_t;
#define SONDE_NOTE(name, ...) \
  if (symbol == "cupti" #name) return noting_like<&Functions::name, (__VA_ARGS__)>(api.name)
  SONDE_NOTE(Unsubscribe, [](void*) { forget_subscription(); });
  SONDE_NOTE(EnableCallback, [](Id enable, void*, int domain, Id id) { note_callback(enable, domain, id); });
  SONDE_NOTE(EnableDomain, [](Id enable, void*, int domain) { note_callback(enable, domain, kWholeDomain); });
  SONDE_NOTE(EnableAllDomains, [](Id enable, void*) { note_callback(enable, cupti::kDriverDomain, kWholeDomain); });
  SONDE_NOTE(ActivityEnable, [](Id kind) { note_kind(nullptr, kind); });
  SONDE_NOTE(ActivityEnableContext, note_kind);
  SONDE_NOTE(ActivityDisable, [](Id kind) { guest().kinds.erase({nullptr, kind}); });
  SONDE_NOTE(ActivityDisableContext, [](void* context, Id kind) { guest().kinds.erase({context, kind}); });
  SONDE_NOTE(ActivitySetAttribute, [](int, std::size_t*, void*) {});
  SONDE_NOTE(ActivityRegisterTimestampCallback, [](cupti::TimeSource clock) { guest().clock = clock; });
  SONDE_NOTE(ActivityFlushAll, [](Id) { guest().has_records_to_flush = !guest().kinds.empty(); });
  SONDE_NOTE(ActivityRegisterCallbacks, [](cupti::BufferRequest request, cupti::BufferReturn give_back) {
    guest().request = request;
    guest().give_back = give_back;
  });
  SONDE_NOTE(Finalize, [] {
    forget_subscription();
    guest().kinds.clear();
    guest().has_records_to_flush = false;
  });
#undef SONDE_NOTE
  if (symbol == "cuptiSubscribe") return reinterpret_cast<void*>(guest_subscribes<&Functions::Subscribe>);
  if (symbol != "cuptiSubscribe_v2" || api.Subscribe_v2 == nullptr) return nullptr;
  return reinterpret_cast<void*>(guest_subscribes<&Functions::Subscribe_v2, void*>);
}

// Python's multiprocessing ends its children so, which skips the handlers of exit().
void flush_and_exit(int status) {
  flush_before_exit();
  _exit(status);
}

// A second copy of CUPTI, such as Proton's, refuses to start once another has run, even after cuptiFinalize. So the
// program gets the tracer's copy for whatever that has. Null for any other symbol.
void* shared_cupti_function(const char* symbol) {
  if (!std::string_view(symbol).starts_with("cupti")) return nullptr;
  if (void* watched = watched_cupti_function(symbol)) return watched;
  void* plain = programs_dlsym(cupti::library, symbol);
  if (plain == nullptr) dlerror();
  return plain;
}

void rebind_files(const std::set<const void*>& files) {
  const auto rebind = [&](FunctionRef<void*(std::string_view)> replacement) {
    each_loaded_file([&](const dl_phdr_info& file) {
      if (files.contains(file.dlpi_phdr)) rebind_imports(file, replacement);
    });
  };
  // This waits for another thread's dlopen, which may not have relocated its files yet.
  Dl_info ignored{};
  dladdr(&watching_generation, &ignored);
  // dlsym could deadlock while the list of files is held.
  std::map<std::string, void*, std::less<>> wanted;
  rebind([&](std::string_view symbol) -> void* {
    if (symbol.starts_with("cupti")) wanted.emplace(symbol, nullptr);
    if (symbol == "dlsym") return reinterpret_cast<void*>(sonde_watched_dlsym);
    return symbol == "_exit" ? reinterpret_cast<void*>(flush_and_exit) : nullptr;
  });
  if (wanted.empty()) return;
  for (auto& [symbol, function] : wanted) function = shared_cupti_function(symbol.c_str());
  rebind([&](std::string_view symbol) {
    const auto found = symbol.starts_with("cupti") ? wanted.find(symbol) : wanted.end();
    return found != wanted.end() ? found->second : nullptr;
  });
}

// Whoever loads a library asks dlsym for something in it, and so leads here.
void rebind_new_files() {
  static std::atomic_flag is_busy;
  static LoadCounts seen;
  static auto& done = *new std::set<const void*>;
  if (is_busy.test_and_set()) return;
  const LoadCounts now = load_counts();
  if (std::exchange(seen.unloads, now.unloads) != now.unloads) done.clear();
  std::set<const void*> fresh;
  if (std::exchange(seen.loads, now.loads) != now.loads) {
    each_loaded_file([&](const dl_phdr_info& file) {
      const std::string_view name = file_name_of(file);
      const bool is_tool = name.starts_with("libcupti") || name.starts_with("libcuda.so") ||
                           name.starts_with("libnvidia") || name.starts_with("libOpenCL.so");
      if (!is_tool && !is_this_library(file) && done.insert(file.dlpi_phdr).second) fresh.insert(file.dlpi_phdr);
    });
  }
  if (!fresh.empty()) rebind_files(fresh);
  is_busy.clear();
}

std::uint64_t calendar_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

interpose::Lookup watch_lookup(void* handle, const char* symbol, const void* /*caller*/) {
  const interpose::Lookup passed_on{nullptr, programs_dlsym};
  // A forked child cannot use CUDA, and may have inherited a lock that is held.
  if (fork_generation() != watching_generation) return passed_on;
  rebind_new_files();
  void* shared = shared_cupti_function(symbol);
  return shared != nullptr && programs_dlsym(handle, symbol) != nullptr ? interpose::Lookup{shared, nullptr}
                                                                        : passed_on;
}

}  // namespace

SONDE_DLSYM_STUB(sonde_watched_dlsym, watch_lookup);

void watch_for_other_profilers() {
  watching_generation = fork_generation();
  programs_dlsym = reinterpret_cast<interpose::Dlsym>(dlsym(RTLD_DEFAULT, "dlsym"));
  if (programs_dlsym != nullptr) rebind_new_files();
}

void come_back_if_free() {
  Guest& other = guest();
  const bool is_using = other.calls_in_progress > 0 || !other.kinds.empty() || other.has_records_to_flush ||
                        !other.driver_callbacks.empty() || monotonic_ns() - other.last_call < kQuietBeforeReturnNs;
  if (other.stays || is_using) return;
  // PyTorch's clock counts cycles.
  if (other.clock != nullptr) api.ActivityRegisterTimestampCallback(calendar_ns);
  other.stays = resume_tracing(other.subscriber) != cupti::kSuccess;
  if (!other.stays) return notify(Notice::kCameBack);
  restore_guest_settings();
}

void return_buffer(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size, std::size_t used) {
  const cupti::BufferReturn theirs = guest().give_back;
  if (!take_buffer(buffer, used) && theirs != nullptr) theirs(context, stream, buffer, size, used);
}

}  // namespace sonde::inject::trace
