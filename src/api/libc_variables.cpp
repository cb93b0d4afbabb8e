#include <cstdio>

// Debian's static libraries are compiled for executables: they expect these in their own module, where a shared library
// cannot have them. The linker's --wrap points them at copies.
extern "C" {
extern std::FILE* __real_stderr;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stderr = __real_stderr;
extern std::FILE* __real_stdout;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stdout = __real_stdout;
extern char* __real_program_invocation_name;
[[gnu::visibility("hidden")]] char* __wrap_program_invocation_name = __real_program_invocation_name;
}
