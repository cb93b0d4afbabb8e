#include "profile/symbols/symbol_table.h"

#include <algorithm>

#include "profile/symbols/eh_frame.h"

namespace sonde::profile {
namespace {

constexpr std::size_t kMostSymbolsExpected = 1 << 20;

// Of a function's aliases, users know the plainest: malloc, not __GI___libc_malloc.
int preference_of(const GElf_Sym& symbol, std::string_view name) {
  const int underscores = static_cast<int>(std::min<std::size_t>(name.find_first_not_of('_'), 4));
  const bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
  return -(underscores * 2 + (local ? 1 : 0)) * 256 - static_cast<int>(std::min<std::size_t>(name.size(), 255));
}

void sort_symbols(std::vector<Symbol>& symbols) {
  std::ranges::sort(symbols, {}, [](const Symbol& symbol) { return std::pair(symbol.start, -symbol.preference); });
  symbols.erase(std::unique(symbols.begin(), symbols.end(), [](auto& a, auto& b) { return a.start == b.start; }),
                symbols.end());
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& file, std::span<const ElfFile* const> sources) : file_(file) {
  for (const ElfFile* source : sources) read_symbols(*source);
  for (const ElfFile::Section& section : file_.sections()) {
    if (!section.name.starts_with(".plt")) continue;
    functions_.push_back({section.header.sh_addr, section.header.sh_addr + section.header.sh_size, "[plt]"});
  }
  sort_symbols(functions_);
  sort_symbols(labels_);
  for (std::size_t index = 0; index < labels_.size(); ++index) {
    Symbol& label = labels_[index];
    const auto function = std::ranges::lower_bound(functions_, label.start, {}, &Symbol::start);
    if (function != functions_.end()) label.end = std::min(label.end, function->start);
    if (index + 1 < labels_.size()) label.end = std::min(label.end, labels_[index + 1].start);
  }
}

void SymbolTable::read_symbols(const ElfFile& source) {
  const ElfFile::Section* full = source.section(".symtab");
  const ElfFile::Section* table = full != nullptr ? full : source.section(".dynsym");
  if (table == nullptr) return;
  functions_.reserve(std::min<std::size_t>(table->header.sh_size / sizeof(Elf32_Sym), kMostSymbolsExpected));
  source.each_symbol(*table, [&](const GElf_Sym& symbol, std::string_view name, const GElf_Shdr& home) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || (home.sh_flags & SHF_EXECINSTR) == 0)
      return;
    if (type == STT_GNU_IFUNC) resolvers_.insert(symbol.st_value);
    name = name.substr(0, name.find('@'));
    if (symbol.st_size > 0) {
      functions_.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name, preference_of(symbol, name)});
    } else if (full != nullptr) {
      // Among exported symbols alone, a label would swallow the stripped functions after it.
      labels_.push_back({symbol.st_value, home.sh_addr + home.sh_size, name, preference_of(symbol, name)});
    }
  });
}

const Symbol* SymbolTable::function_at(std::uint64_t address) {
  if (const Symbol* function = symbol_at(functions_, address, function_hint_)) return function;
  if (!bounds_) bounds_ = bounds_from_eh_frame(file_);
  const Symbol* bounds = symbol_at(*bounds_, address, bounds_hint_);
  const Symbol* label = symbol_at(labels_, bounds != nullptr ? bounds->start : address);
  const bool label_fits = label != nullptr && (bounds == nullptr || label->start == bounds->start);
  return label_fits ? label : bounds;
}

}  // namespace sonde::profile
