#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Finds and replaces words in preprocessed code, where no comment, macro or conditional can hide or fake one.
namespace sonde::shader {

bool in_word(char c);
std::vector<std::string_view> words_in(std::string_view code);
bool mentions(std::string_view code, std::string_view word);
std::string with_word(std::string_view code, std::string_view word, std::string_view replacement);

// A word with parentheses after it: a call, a function's head or a statement such as `for`. Positions are offsets.
struct Call {
  std::string_view name;
  std::size_t begin = 0;
  std::size_t open = 0;
  std::size_t close = 0;
  std::vector<std::size_t> separators;  // its own commas and semicolons
  bool global = false;                  // outside all braces and other parentheses
};

// In the order in which they open.
std::vector<Call> calls_in(std::string_view code);

// The first index into a variable or its members, as in `table.rows[i]`. Positions are offsets.
struct Subscript {
  std::string_view variable;
  std::string_view array;  // all before the bracket
  std::size_t open = 0;
  std::size_t close = 0;
};

// Those inside functions, without the sizes in declarations.
std::vector<Subscript> subscripts_in(std::string_view code);

// What ends in a semicolon at global scope, so all but the definitions of functions.
std::vector<std::string_view> global_statements(std::string_view code);

// Replaces `length` bytes at `offset`.
struct Edit {
  std::size_t offset = 0;
  std::size_t length = 0;
  std::string text;
};

// Line ends are never removed, and an edit inside what another removes is dropped.
std::string edited(std::string_view code, std::vector<Edit> edits);

}  // namespace sonde::shader
