#include "inject/trace/loaded_files.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <span>

namespace sonde::inject::trace {
namespace {

constexpr std::uint64_t kPageMask = ~std::uint64_t{4095};

template <class Item>
Item* pointer_to(std::uint64_t address) {
  return reinterpret_cast<Item*>(address);  // NOLINT(performance-no-int-to-ptr)
}

const Elf64_Phdr* segment_of(const dl_phdr_info& file, std::uint32_t type) {
  const std::span segments(file.dlpi_phdr, file.dlpi_phnum);
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found != segments.end() ? &*found : nullptr;
}

void write_slot(const dl_phdr_info& file, std::uint64_t slot, void* function) {
  const Elf64_Phdr* sealed = segment_of(file, PT_GNU_RELRO);
  const std::uint64_t start = sealed != nullptr ? file.dlpi_addr + sealed->p_vaddr : 0;
  const bool is_sealed =
      sealed != nullptr && slot >= (start & kPageMask) && slot < ((start + sealed->p_memsz) & kPageMask);
  void* page = pointer_to<void>(slot & kPageMask);
  if (is_sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  __atomic_store_n(pointer_to<void*>(slot), function, __ATOMIC_RELEASE);
  if (is_sealed) mprotect(page, 1, PROT_READ);
}

}  // namespace

void each_loaded_file(FunctionRef<void(const dl_phdr_info&)> visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* argument) {
        (*static_cast<decltype(visit)*>(argument))(*file);
        return 0;
      },
      &visit);
}

LoadCounts load_counts() {
  LoadCounts counts;
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* argument) {
        *static_cast<LoadCounts*>(argument) = {file->dlpi_adds, file->dlpi_subs};
        return 1;
      },
      &counts);
  return counts;
}

std::string_view file_name_of(const dl_phdr_info& file) {
  const std::string_view path = file.dlpi_name;
  return path.substr(path.rfind('/') + 1);
}

bool holds_address(const dl_phdr_info& file, const void* address) {
  return std::ranges::any_of(std::span(file.dlpi_phdr, file.dlpi_phnum), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD &&
           reinterpret_cast<std::uintptr_t>(address) - file.dlpi_addr - segment.p_vaddr < segment.p_memsz;
  });
}

bool is_this_library(const dl_phdr_info& file) { return holds_address(file, &kPageMask); }

void overwrite_pointer(void* place, void* pointer) {
  dl_phdr_info owner{};
  each_loaded_file([&](const dl_phdr_info& file) {
    if (holds_address(file, place)) owner = file;
  });
  write_slot(owner, reinterpret_cast<std::uint64_t>(place), pointer);
}

void rebind_imports(const dl_phdr_info& file, FunctionRef<void*(std::string_view)> replacement) {
  const Elf64_Phdr* dynamic = segment_of(file, PT_DYNAMIC);
  if (dynamic == nullptr) return;
  std::array<std::uint64_t, DT_JMPREL + 1> tags{};
  std::uint64_t relative = 0;  // these come first, and are most
  for (const auto* entry = pointer_to<Elf64_Dyn>(file.dlpi_addr + dynamic->p_vaddr); entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag <= DT_JMPREL) tags[entry->d_tag] = entry->d_un.d_val;
    if (entry->d_tag == DT_RELACOUNT) relative = entry->d_un.d_val;
  }
  // The loader has turned these into addresses, unless the segment is read-only.
  const auto table = [&](int tag) { return tags[tag] < file.dlpi_addr ? file.dlpi_addr + tags[tag] : tags[tag]; };
  const auto relocations = [&](int tag, int size) {
    return std::span(pointer_to<Elf64_Rela>(table(tag)), tags[size] / sizeof(Elf64_Rela));
  };
  for (const auto part : {relocations(DT_RELA, DT_RELASZ).subspan(relative), relocations(DT_JMPREL, DT_PLTRELSZ)}) {
    for (const Elf64_Rela& relocation : part) {
      const std::uint64_t type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      const Elf64_Sym& symbol = pointer_to<Elf64_Sym>(table(DT_SYMTAB))[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_shndx != SHN_UNDEF) continue;
      void* function = replacement(pointer_to<char>(table(DT_STRTAB) + symbol.st_name));
      if (function != nullptr) write_slot(file, file.dlpi_addr + relocation.r_offset, function);
    }
  }
}

}  // namespace sonde::inject::trace
