#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "inject/interpose/dlsym_stub.h"
#include "inject/interpose/hook.h"
#include "inject/library/channel.h"
#include "inject/library/opencl_layer.h"
#include "inject/trace/loaded_files.h"
#include "os/opencl_query.h"

// The loader in CUDA's toolkit takes no layers. It does load the drivers that OCL_ICD_FILENAMES names, and this library
// is the first of them. It offers no platform, but watches the loader open the others, and puts the layer's hooks into
// their dispatch tables, through which the loader makes every call.
extern "C" void* sonde_loaders_dlsym(void* handle, const char* symbol);

namespace sonde::inject {
namespace {

// All of OpenCL's parameters are integers or pointers, and no function has more than 14. So on x86-64 this type can
// pass on a call of any of them.
using Word = void*;
using AnyEntry = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
using Entries = std::array<AnyEntry, sizeof(cl_icd_dispatch) / sizeof(AnyEntry)>;

constexpr const char* kDriverEntry = "clGetExtensionFunctionAddress";
constexpr const char* kPlatformsEntry = "clIcdGetPlatformIDsKHR";
constexpr std::size_t kMostDriverTables = 16;

struct DriverTable {
  const AnyEntry* address = nullptr;
  Entries original{};
};

// Only the loader's start, which runs once, adds to them.
constinit std::array<DriverTable, kMostDriverTables> driver_tables;
constinit std::atomic<std::size_t> driver_table_count = 0;
constinit const cl_icd_dispatch* hooks_for_drivers = nullptr;
constinit interpose::Dlsym loaders_own_dlsym = nullptr;

// Every object of OpenCL starts with the address of its driver's table.
AnyEntry* table_of(Word object) { return *static_cast<AnyEntry**>(object); }

const AnyEntry* original_of(const AnyEntry* table) {
  for (const DriverTable& known : std::span(driver_tables).first(driver_table_count)) {
    if (known.address == table) return known.original.data();
  }
  return table;
}

template <std::size_t kSlot, class... Rest>
Word call_driver(Word first, Word second, Rest... rest) {
  constexpr bool kTakesList = kSlot * sizeof(AnyEntry) == offsetof(cl_icd_dispatch, clWaitForEvents);
  Word object = kTakesList ? *static_cast<Word*>(second) : first;
  if (object == nullptr) return reinterpret_cast<Word>(CL_INVALID_VALUE);  // NOLINT(performance-no-int-to-ptr)
  return original_of(table_of(object))[kSlot](first, second, rest...);
}

template <std::size_t... kSlots>
constexpr Entries entries_of_drivers(std::index_sequence<kSlots...> /*all*/) {
  return {call_driver<kSlots>...};
}

constexpr Entries kEntriesOfDrivers = entries_of_drivers(std::make_index_sequence<std::tuple_size_v<Entries>>());

// A table ends with the functions of its driver's version.
std::size_t table_bytes(std::string_view version) {
  if (version < "OpenCL 1.2") return offsetof(cl_icd_dispatch, clCreateSubDevices);
  if (version < "OpenCL 2.0") return offsetof(cl_icd_dispatch, clCreateCommandQueueWithProperties);
  if (version < "OpenCL 2.1") return offsetof(cl_icd_dispatch, clCloneKernel);
  return version < "OpenCL 3.0" ? offsetof(cl_icd_dispatch, clCreateBufferWithProperties) : sizeof(cl_icd_dispatch);
}

void hook_table_of(cl_platform_id platform) {
  AnyEntry* const table = table_of(platform);
  if (original_of(table) != table || driver_table_count == kMostDriverTables) return;
  const auto* named = reinterpret_cast<const cl_icd_dispatch*>(table);
  const std::size_t bytes =
      table_bytes(os::opencl::query_text(named->clGetPlatformInfo, platform, CL_PLATFORM_VERSION));
  DriverTable& known = driver_tables[driver_table_count];
  known.address = table;
  std::copy_n(table, bytes / sizeof(AnyEntry), known.original.begin());
  ++driver_table_count;
  const auto* hooks = reinterpret_cast<const AnyEntry*>(hooks_for_drivers);
  for (std::size_t slot = 0; slot < known.original.size(); ++slot) {
    if (hooks[slot] != kEntriesOfDrivers[slot] && known.original[slot] != nullptr)
      trace::overwrite_pointer(static_cast<void*>(&table[slot]), reinterpret_cast<void*>(hooks[slot]));
  }
}

void hook_driver(void* (*find)(const char*)) {
  const auto list = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(find(kPlatformsEntry));
  cl_uint count = 0;
  if (list == nullptr || list(0, nullptr, &count) != CL_SUCCESS || count == 0) return;
  std::vector<cl_platform_id> platforms(count);
  if (list(count, platforms.data(), nullptr) != CL_SUCCESS) return;
  for (cl_platform_id platform : platforms) {
    if (platform != nullptr) hook_table_of(platform);
  }
}

interpose::Lookup watch_loaders_lookup(void* handle, const char* symbol, const void* /*caller*/) {
  if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && std::strcmp(symbol, kDriverEntry) == 0) {
    if (void* find = interpose::real_dlsym(handle, symbol)) hook_driver(reinterpret_cast<void* (*)(const char*)>(find));
  }
  return {nullptr, loaders_own_dlsym};
}

bool takes_layers(const dl_phdr_info& loader) {
  return std::ranges::any_of(std::span(loader.dlpi_phdr, loader.dlpi_phnum), [&](const Elf64_Phdr& segment) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const std::string_view bytes(reinterpret_cast<const char*>(loader.dlpi_addr + segment.p_vaddr), segment.p_filesz);
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 && bytes.find("OPENCL_LAYERS") != bytes.npos;
  });
}

void watch_loader_at(const void* code) {
  const auto previous = reinterpret_cast<interpose::Dlsym>(dlsym(RTLD_DEFAULT, "dlsym"));
  trace::each_loaded_file([&](const dl_phdr_info& file) {
    if (!trace::holds_address(file, code) || takes_layers(file)) return;
    const cl_icd_dispatch* hooks = start_opencl_layer(kEntriesOfDrivers.data(), sizeof kEntriesOfDrivers);
    if (hooks == nullptr) return;
    hooks_for_drivers = hooks;
    loaders_own_dlsym = previous;
    trace::rebind_imports(file, [](std::string_view symbol) {
      return symbol == "dlsym" ? reinterpret_cast<void*>(sonde_loaders_dlsym) : nullptr;
    });
  });
}

}  // namespace

SONDE_DLSYM_STUB(sonde_loaders_dlsym, watch_loaders_lookup);

// A loader asks this of each driver. Where the library is preloaded, the program's own calls come here too.
SONDE_EXPORT void* clGetExtensionFunctionAddress(const char* name) {
  const void* caller = __builtin_return_address(0);
  if (name != nullptr && std::strcmp(name, kPlatformsEntry) == 0) {
    if (session_mode()) watch_loader_at(caller);
    return nullptr;
  }
  static constinit const interpose::Hook unhooked{kDriverEntry, 0, nullptr};
  const auto loaders = reinterpret_cast<void* (*)(const char*)>(unhooked.definition_for(caller));
  return loaders != nullptr ? loaders(name) : nullptr;
}

}  // namespace sonde::inject
