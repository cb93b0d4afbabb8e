#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "profile/symbols/elf_file.h"
#include "profile/symbols/symbol.h"

namespace sonde::profile {

// The functions of an ELF file, by address.
class SymbolTable {
 public:
  // `sources` are the files whose symbols describe `file`. All must outlive this.
  SymbolTable(const ElfFile& file, std::span<const ElfFile* const> sources);

  // Any thread may ask this.
  const Symbol* named_function_at(std::uint64_t address) const { return symbol_at(functions_, address); }
  // Failing that, a label or the bounds of a function without a name.
  const Symbol* function_at(std::uint64_t address);
  std::span<const Symbol> functions() const { return functions_; }
  std::span<const Symbol> labels() const { return labels_; }
  // Whether an IFUNC's symbol is there. It names the code that chooses an implementation, and that runs once.
  bool is_resolver(std::uint64_t address) const { return resolvers_.contains(address); }

 private:
  void read_symbols(const ElfFile& source);

  const ElfFile& file_;
  std::vector<Symbol> functions_;
  std::vector<Symbol> labels_;  // symbols without a size, each of which reaches to the next
  std::set<std::uint64_t> resolvers_;
  std::optional<std::vector<Symbol>> bounds_;
  std::size_t function_hint_ = 0;
  std::size_t bounds_hint_ = 0;
};

}  // namespace sonde::profile
