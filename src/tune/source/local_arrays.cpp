#include "tune/source/local_arrays.h"

#include "tune/source/cpp_tokens.h"

namespace sonde::tune {

bool declares_local_array(std::string_view source, std::string_view kernel) {
  int depth = 0;
  bool in_kernel = false;
  bool in_local_declaration = false;
  for (const CppToken& token : cpp_tokens(source)) {
    if (token.is_shadowed) continue;
    depth += static_cast<int>(token.is("{")) - static_cast<int>(token.is("}"));
    if (depth == 0) {
      in_kernel = token.is(kernel) || (in_kernel && !token.is("}") && !token.is(";"));
    } else if (in_local_declaration && token.is("[")) {
      return true;
    } else {
      const bool begins = in_kernel && (token.is("__local") || token.is("local"));
      in_local_declaration = begins || (in_local_declaration && token.is_word());
    }
  }
  return false;
}

}  // namespace sonde::tune
