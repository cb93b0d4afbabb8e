#pragma once

#include <link.h>

#include <cstdint>
#include <string_view>

#include "core/function_ref.h"

// The program and the shared libraries of this process.
namespace sonde::inject::trace {

// None is unloaded meanwhile.
void each_loaded_file(FunctionRef<void(const dl_phdr_info&)> visit);

struct LoadCounts {
  std::uint64_t loads = 0;
  std::uint64_t unloads = 0;
};

LoadCounts load_counts();

// Without its folder. It is empty for the program.
std::string_view file_name_of(const dl_phdr_info& file);
bool holds_address(const dl_phdr_info& file, const void* address);
bool is_this_library(const dl_phdr_info& file);

// Works in the part of a loaded file that is read-only once relocated, too.
void overwrite_pointer(void* place, void* pointer);

// Makes a file call other functions in place of some that it imports. `replacement` gives null for those that stay.
// The file must have been relocated.
void rebind_imports(const dl_phdr_info& file, FunctionRef<void*(std::string_view symbol)> replacement);

}  // namespace sonde::inject::trace
