#include "inject/interpose/hook.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "inject/interpose/dlsym_stub.h"

// The linker gives the ends of the section that SONDE_INTERPOSE fills.
extern "C" [[gnu::visibility("hidden")]] sonde::inject::interpose::Hook* __start_sonde_hooks;
extern "C" [[gnu::visibility("hidden")]] sonde::inject::interpose::Hook* __stop_sonde_hooks;

namespace sonde::inject::interpose {
namespace {

constexpr const char* kOwnProgram = "/proc/self/exe";

Dlsym next_dlsym() {
  static constinit std::atomic<Dlsym> next = nullptr;
  if (next == nullptr) next = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  return next;
}

std::span<Hook* const> all_hooks() { return {&__start_sonde_hooks, &__stop_sonde_hooks}; }

bool is_in_this_library(const void* address) { return file_holding(address) == file_holding(&__start_sonde_hooks); }

// A library that is found stays loaded, so that its address can be kept.
void* symbol_in_file(const std::string& file, const char* symbol) {
  if (file.empty() || file == kOwnProgram) return nullptr;
  void* const library = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* const found = real_dlsym(library, symbol);
  if (found != nullptr && !is_in_this_library(found)) return found;
  dlclose(library);
  return nullptr;
}

void* symbol_in_any_file(const char* symbol) {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &files);
  for (const std::string& file : files) {
    if (void* const found = symbol_in_file(file, symbol)) return found;
  }
  return nullptr;
}

// Python loads its extensions, and so their libraries, outside the global scope that RTLD_NEXT searches.
void* symbol_for_caller(const void* caller, const char* symbol) {
  void* const found = symbol_beside(caller, symbol);
  return found != nullptr ? found : real_dlsym(RTLD_NEXT, symbol);
}

// "cuMemAlloc" for "cuMemAlloc_v2", and whether it is the form for per-thread default streams.
std::pair<std::string_view, bool> plain_name(std::string_view symbol) {
  return {symbol.substr(0, symbol.find('_')), symbol.ends_with("_ptsz") || symbol.ends_with("_ptds")};
}

}  // namespace

void* real_dlsym(void* handle, const char* symbol) {
  void* found = next_dlsym()(handle, symbol);
  asm volatile("" : "+r"(found));  // no tail call: RTLD_NEXT means the library after the one that the call returns to
  return found;
}

void* symbol_beside(const void* code, const char* symbol) { return symbol_in_file(file_holding(code), symbol); }

// dladdr would also search the file's symbols, which takes milliseconds in a large library.
std::string file_holding(const void* address) {
  struct Search {
    std::uintptr_t address;
    std::string file;
  } search{reinterpret_cast<std::uintptr_t>(address), ""};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
        Search& wanted = *static_cast<Search*>(data);
        for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || wanted.address - (object->dlpi_addr + segment.p_vaddr) >= segment.p_memsz)
            continue;
          wanted.file = *object->dlpi_name == 0 ? kOwnProgram : object->dlpi_name;
          return 1;
        }
        return 0;
      },
      &search);
  return search.file;
}

void* Hook::entry_for(void* definition) {
  for (int slot = 0; slot < kMostDefinitions; ++slot) {
    if (definition == entry(slot)) return definition;
  }
  for (int slot = 0; slot < kMostDefinitions; ++slot) {
    void* held = nullptr;
    if (definitions[slot].compare_exchange_strong(held, definition) || held == definition) return entry(slot);
  }
  return definition;
}

void* Hook::definition_for(const void* caller) const {
  // Never destroyed: programs call CUDA from their own destructors.
  static auto& known = *new std::map<std::pair<const Hook*, const void*>, void*>;
  static constinit std::mutex lock;
  {
    const std::lock_guard held(lock);
    if (const auto found = known.find({this, caller}); found != known.end()) return found->second;
  }
  // The loader takes its own lock, so ours is not held meanwhile.
  void* definition = symbol_for_caller(caller, symbol);
  // After a tail call, `caller` is in a library that may not depend on the right one.
  if (definition == nullptr) definition = symbol_in_any_file(symbol);
  dlerror();
  const std::lock_guard held(lock);
  if (definition != nullptr) known[{this, caller}] = definition;
  return definition;
}

void* entry_for_driver_function(std::string_view name, bool per_thread, void* function,
                                void* (*ask)(const char* name, int version, bool per_thread)) {
  // A name stands for different signatures in different versions, so only the very same function is replaced.
  for (const bool wanted_form : {per_thread, false}) {
    for (Hook* hook : all_hooks()) {
      if (plain_name(hook->symbol) != std::pair(name, wanted_form)) continue;
      if (ask(std::string(name).c_str(), hook->version, wanted_form) == function) return hook->entry_for(function);
    }
  }
  return function;
}

namespace {

Lookup look_up_with_hooks(void* handle, const char* symbol, const void* caller) {
  if (handle == RTLD_NEXT) return {nullptr, next_dlsym()};
  for (Hook* hook : all_hooks()) {
    if (std::strcmp(hook->symbol, symbol) != 0) continue;
    void* found = real_dlsym(handle, symbol);
    if (found != nullptr && is_in_this_library(found)) found = symbol_for_caller(caller, symbol);
    if (found == nullptr) return {nullptr, nullptr};
    dlerror();
    return {hook->entry_for(found), nullptr};
  }
  return {nullptr, next_dlsym()};
}

}  // namespace

SONDE_DLSYM_STUB(dlsym, look_up_with_hooks);

}  // namespace sonde::inject::interpose
