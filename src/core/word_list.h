#pragma once

#include <string_view>

namespace sonde {

// Whether `word` is a whole word of `words`, which are separated by spaces.
constexpr bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  while (!words.empty()) {
    const std::size_t space = words.find(' ');
    if (words.substr(0, space) == word) return true;
    words.remove_prefix(space == std::string_view::npos ? words.size() : space + 1);
  }
  return false;
}

}  // namespace sonde
