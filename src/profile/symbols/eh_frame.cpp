#include "profile/symbols/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstring>
#include <map>

namespace sonde::profile {
namespace {

// libdw splits the section into entries, but leaves their pointers encoded.
class EncodedPointers {
 public:
  EncodedPointers(const std::uint8_t* start, const std::uint8_t* end, bool is_32_bit)
      : next_(start), end_(end), word_bytes_(is_32_bit ? 4 : 8) {}

  std::optional<std::uint64_t> read(std::uint8_t encoding) {
    // The low bits give the size: a word, LEB128 (which no linker uses for these), or 2, 4 or 8 bytes.
    const int format = encoding & 0x07;
    const std::ptrdiff_t size = format == DW_EH_PE_absptr ? word_bytes_ : 1 << (format - 1);
    if (format == DW_EH_PE_uleb128 || size > 8 || end_ - next_ < size) return std::nullopt;
    std::uint64_t value = 0;
    std::memcpy(&value, next_, size);
    next_ += size;
    const std::ptrdiff_t unused_bits = 64 - 8 * size;
    return (encoding & DW_EH_PE_signed) != 0 ? static_cast<std::int64_t>(value << unused_bits) >> unused_bits : value;
  }
  std::uint8_t byte() { return next_ < end_ ? *next_++ : std::uint8_t{DW_EH_PE_omit}; }

 private:
  const std::uint8_t* next_;
  const std::uint8_t* end_;
  int word_bytes_;
};

std::uint8_t address_encoding(const Dwarf_CIE& cie, bool is_32_bit) {
  EncodedPointers data(cie.augmentation_data, cie.augmentation_data + cie.augmentation_data_size, is_32_bit);
  for (const char letter : std::string_view(cie.augmentation)) {
    if (letter == 'R') return data.byte();
    if (letter == 'L') data.byte();
    if (letter == 'P') data.read(data.byte());
  }
  return DW_EH_PE_absptr;
}

}  // namespace

std::vector<Symbol> bounds_from_eh_frame(const ElfFile& file) {
  const ElfFile::Section* section = file.section(".eh_frame");
  Elf_Data* data = section != nullptr ? elf_rawdata(section->handle, nullptr) : nullptr;
  if (data == nullptr || data->d_buf == nullptr) return {};
  const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(file.handle(), nullptr));

  std::vector<Symbol> bounds;
  std::map<Dwarf_Off, std::uint8_t> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0; dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0;
       offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[offset] = address_encoding(entry.cie, file.is_32_bit());
      continue;
    }
    const std::uint8_t encoding = encodings[entry.fde.CIE_pointer];
    EncodedPointers pointers(entry.fde.start, entry.fde.end, file.is_32_bit());
    std::optional<std::uint64_t> start = pointers.read(encoding);
    const std::optional<std::uint64_t> size = pointers.read(encoding);
    if (!start || !size) continue;
    if ((encoding & 0x70) == DW_EH_PE_pcrel) {
      *start += section->header.sh_addr + (entry.fde.start - static_cast<const std::uint8_t*>(data->d_buf));
    }
    bounds.push_back({*start, *start + *size});
  }
  // They are nearly in order, which is the worst case of a quicksort.
  std::ranges::stable_sort(bounds, {}, &Symbol::start);
  return bounds;
}

}  // namespace sonde::profile
