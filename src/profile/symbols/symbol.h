#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace sonde::profile {

// A range of addresses that holds one function.
struct Symbol {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::string_view name;  // mangled; empty where only the bounds are known
  int preference = 0;     // among the names of one address, the highest wins
};

// The symbol that holds an address, among symbols that are sorted by start. Null if there is none. `hint` is where the
// last search ended, which spares the next one if its address is near.
inline const Symbol* symbol_at(const std::vector<Symbol>& symbols, std::uint64_t address, std::size_t& hint) {
  // Hand-written assembly nests a few entry points inside one function.
  constexpr int kMostNested = 8;
  if ((hint > 0 && address < symbols[hint - 1].start) || (hint < symbols.size() && symbols[hint].start <= address)) {
    hint = std::ranges::upper_bound(symbols, address, {}, &Symbol::start) - symbols.begin();
  }
  auto symbol = symbols.begin() + static_cast<std::ptrdiff_t>(hint);
  for (int looked = 0; symbol != symbols.begin() && looked < kMostNested; ++looked) {
    if (address < (--symbol)->end) return &*symbol;
  }
  return nullptr;
}

inline const Symbol* symbol_at(const std::vector<Symbol>& symbols, std::uint64_t address) {
  std::size_t hint = 0;
  return symbol_at(symbols, address, hint);
}

}  // namespace sonde::profile
