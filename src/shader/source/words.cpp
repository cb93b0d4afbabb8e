#include "shader/source/words.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/text.h"
#include "core/word_list.h"

namespace sonde::shader {
namespace {

constexpr std::string_view kBeforeExpression = "return else do";

std::size_t find_word(std::string_view code, std::string_view word, std::size_t from) {
  for (std::size_t at = code.find(word, from); at != std::string_view::npos; at = code.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !in_word(code[at - 1])) && (end == code.size() || !in_word(code[end]))) return at;
  }
  return std::string_view::npos;
}

Call opening_at(std::string_view code, std::size_t open) {
  std::size_t end = open;
  while (end > 0 && std::isspace(static_cast<unsigned char>(code[end - 1])) != 0) --end;
  std::size_t begin = end;
  while (begin > 0 && in_word(code[begin - 1])) --begin;
  return {code.substr(begin, end - begin), begin, open};
}

// Whether the name at `begin` follows a comma in a declaration, as the second in "float a, b[2];" does.
bool continues_declaration(std::string_view code, std::size_t begin) {
  if (!trim(code.substr(0, begin)).ends_with(',')) return false;
  for (int depth = 0; begin > 0; --begin) {
    const char c = code[begin - 1];
    depth += static_cast<int>(c == ')' || c == ']') - static_cast<int>(c == '(' || c == '[');
    if (depth < 0 || c == ';' || c == '{' || c == '}') break;
  }
  const std::string_view statement = trim(code.substr(begin));
  const std::string_view type(statement.begin(), std::ranges::find_if_not(statement, in_word));
  const std::string_view rest = trim(statement.substr(type.size()));
  return !type.empty() && !is_one_of(type, kBeforeExpression) && !rest.empty() && in_word(rest.front());
}

// With no variable if the bracket follows anything but a name and its members.
Subscript subscript_at(std::string_view code, std::size_t open) {
  Call root = opening_at(code, open);
  Call before = opening_at(code, root.begin);
  while (!root.name.empty() && before.name.empty() && code.substr(0, before.begin).ends_with('.')) {
    root = opening_at(code, before.begin - 1);
    before = opening_at(code, root.begin);
  }
  const bool is_declared =
      before.name.empty() ? continues_declaration(code, root.begin) : !is_one_of(before.name, kBeforeExpression);
  return {is_declared ? std::string_view() : root.name, code.substr(root.begin, open - root.begin), open};
}

}  // namespace

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::vector<std::string_view> words_in(std::string_view code) {
  std::vector<std::string_view> words;
  for (auto begin = code.begin(); (begin = std::find_if(begin, code.end(), in_word)) != code.end();) {
    const auto end = std::find_if_not(begin, code.end(), in_word);
    words.emplace_back(begin, end);
    begin = end;
  }
  return words;
}

bool mentions(std::string_view code, std::string_view word) {
  return find_word(code, word, 0) != std::string_view::npos;
}

std::string with_word(std::string_view code, std::string_view word, std::string_view replacement) {
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = find_word(code, word, copied)) != std::string_view::npos; copied = at + word.size()) {
    result.append(code.substr(copied, at - copied)).append(replacement);
  }
  return result.append(code.substr(copied));
}

std::vector<Call> calls_in(std::string_view code) {
  std::vector<Call> calls;
  std::vector<std::size_t> open;
  int braces = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const char c = code[i];
    braces += static_cast<int>(c == '{') - static_cast<int>(c == '}');
    if (c == '(') {
      calls.push_back(opening_at(code, i));
      calls.back().global = braces == 0 && open.empty();
      open.push_back(calls.size() - 1);
    } else if (c == ')' && !open.empty()) {
      calls[open.back()].close = i;
      open.pop_back();
    } else if ((c == ',' || c == ';') && !open.empty()) {
      calls[open.back()].separators.push_back(i);
    }
  }
  std::erase_if(calls, [](const Call& call) { return call.name.empty() || call.close == 0; });
  return calls;
}

std::vector<Subscript> subscripts_in(std::string_view code) {
  std::vector<Subscript> subscripts;
  std::vector<std::size_t> open;
  const std::vector<std::string_view> globals = global_statements(code);
  auto next_global = globals.begin();
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (next_global != globals.end() && next_global->data() == &code[i]) {
      i += (next_global++)->size() - 1;
    } else if (code[i] == '[') {
      open.push_back(subscripts.size());
      subscripts.push_back(subscript_at(code, i));
    } else if (code[i] == ']' && !open.empty()) {
      subscripts[open.back()].close = i;
      open.pop_back();
    }
  }
  std::erase_if(subscripts, [](const Subscript& each) { return each.variable.empty() || each.close == 0; });
  return subscripts;
}

std::vector<std::string_view> global_statements(std::string_view code) {
  std::vector<std::string_view> statements;
  std::size_t begin = 0;
  int depth = 0;
  char last = ' ';
  bool in_function = false;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const char c = code[i];
    if (c == '{' && depth++ == 0) in_function = last == ')';
    if (c == '}' && --depth == 0 && in_function) begin = i + 1;
    if (c == ';' && depth == 0) statements.push_back(code.substr(begin, i + 1 - begin));
    if (c == ';' && depth == 0) begin = i + 1;
    if (std::isspace(static_cast<unsigned char>(c)) == 0) last = c;
  }
  return statements;
}

std::string edited(std::string_view code, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return std::pair(edit.offset, edit.length); });
  std::string result;
  std::size_t copied = 0;
  for (const Edit& edit : edits) {
    if (edit.offset < copied) continue;
    result.append(code.substr(copied, edit.offset - copied)).append(edit.text);
    result.append(std::ranges::count(code.substr(edit.offset, edit.length), '\n'), '\n');
    copied = edit.offset + edit.length;
  }
  return result.append(code.substr(copied));
}

}  // namespace sonde::shader
