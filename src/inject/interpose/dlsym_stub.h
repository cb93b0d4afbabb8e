#pragma once

// What RTLD_NEXT and RTLD_DEFAULT mean depends on dlsym's return address. So a function that stands in for it must
// reach the real one by a jump, which C++ cannot promise.
namespace sonde::inject::interpose {

using Dlsym = void* (*)(void*, const char*);

// The answer to a call of dlsym, or the function that is to give it.
struct Lookup {
  void* symbol;
  Dlsym instead;
};

using LookUp = Lookup (*)(void* handle, const char* symbol, const void* caller);

}  // namespace sonde::inject::interpose

// Defines `name` as a function like dlsym that first asks `look_up`, a LookUp.
// clang-format off
#define SONDE_DLSYM_STUB(name, look_up)                                                      \
  extern "C" {                                                                               \
  [[gnu::used, gnu::visibility("hidden")]] constinit ::sonde::inject::interpose::LookUp      \
      sonde_look_up_for_##name = (look_up);                                                  \
  }                                                                                          \
  asm(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"       \
      "  .cfi_startproc\n"                                                                   \
      "  endbr64\n"                                                                          \
      "  mov (%rsp), %rdx\n"                                                                 \
      "  sub $24, %rsp\n"                                                                    \
      "  .cfi_adjust_cfa_offset 24\n"                                                        \
      "  mov %rdi, (%rsp)\n"                                                                 \
      "  mov %rsi, 8(%rsp)\n"                                                                \
      "  call *sonde_look_up_for_" #name "(%rip)\n"                                          \
      "  mov (%rsp), %rdi\n"                                                                 \
      "  mov 8(%rsp), %rsi\n"                                                                \
      "  add $24, %rsp\n"                                                                    \
      "  .cfi_adjust_cfa_offset -24\n"                                                       \
      "  test %rdx, %rdx\n"                                                                  \
      "  jz 1f\n"                                                                            \
      "  jmp *%rdx\n"                                                                        \
      "1:\n"                                                                                 \
      "  ret\n"                                                                              \
      "  .cfi_endproc\n"                                                                     \
      ".size " #name ", . - " #name "\n.popsection")
// clang-format on
