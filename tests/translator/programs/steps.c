// Runs instructions whose work depends on a mask or a count, each in a function of its own, and prints what each
// function should be found to have done: "name flops loaded stored".
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "cases.h"

#ifdef __x86_64__
#define KERNEL_CALL
#define MASK "rdi"
#define DATA "rsi"
#else
#define KERNEL_CALL __attribute__((regparm(2)))
#define MASK "eax"
#define DATA "edx"
#endif

enum { kCalls = 300 };

#define FUNCTION(name, code)                                                                                  \
  __asm__(".text; .intel_syntax noprefix; .type " #name ", @function; " #name ": " code "; ret; .size " #name \
          ", . - " #name "; .att_syntax");
// With `lanes` in all, each active one does so much. `fixed` bytes are loaded whatever the mask.
#define MASKED(name, load_bytes, lanes, flops, loaded, stored, fixed)                        \
  {                                                                                          \
    extern KERNEL_CALL void name(const void*, void*);                                        \
    try_masks(#name, name, load_bytes, lanes, (const long[]){flops, loaded, stored, fixed}); \
  }
#define BY_REGISTER(name, code, ...) MASKED(name, 8, __VA_ARGS__)
#define BY_SIGNS(name, code, ...) MASKED(name, 32, __VA_ARGS__)

#define REGISTER_KERNELS(X)                                                                     \
  X(add_ps, "vaddps zmm0{k1}, zmm1, zmm2", 16, 1, 0, 0, 0)                                      \
  X(add_rounded, "vaddpd zmm0{k1}, zmm1, zmm2, {rn-sae}", 8, 1, 0, 0, 0)                        \
  X(fused_pd, "vfmadd231pd ymm0{k1}{z}, ymm1, [" DATA "]", 4, 2, 8, 0, 0)                       \
  X(scalar_sd, "vmulsd xmm0{k1}, xmm1, [" DATA "]", 1, 1, 8, 0, 0)                              \
  X(broadcast_ps, "vmulps xmm0{k1}, xmm1, dword ptr [" DATA "]{1to4}", 4, 1, 0, 0, 4)           \
  X(load_bytes, "vmovdqu8 zmm0{k1}, [" DATA "]", 64, 0, 1, 0, 0)                                \
  X(store_words, "vmovdqu16 [" DATA "]{k1}, zmm0", 32, 0, 0, 2, 0)                              \
  X(compare_in_place, "vpcmpeqb k1{k1}, ymm0, [" DATA "]", 32, 0, 1, 0, 0)                      \
  X(narrowing, "vpmovqb [" DATA "]{k1}, zmm0", 8, 0, 0, 1, 0)                                   \
  X(widening, "vpmovzxbd zmm0{k1}, [" DATA "]", 16, 0, 1, 0, 0)                                 \
  X(compressing, "vcompresspd [" DATA "]{k1}, zmm0", 8, 0, 0, 8, 0)                             \
  X(permuting, "vpermd zmm0{k1}, zmm1, [" DATA "]", 16, 0, 0, 0, 64)                            \
  X(gathering, "vpxor xmm2, xmm2, xmm2; vgatherqps ymm0{k1}, [" DATA " + zmm2]", 8, 0, 4, 0, 0) \
  X(scattering, "vpxor xmm2, xmm2, xmm2; vscatterdpd [" DATA " + xmm2]{k1}, ymm0", 4, 0, 0, 8, 0)

#define SIGN_KERNELS(X)                                                                              \
  X(signs_load, "vmaskmovps ymm0, ymm1, [" DATA "]", 8, 0, 4, 0, 0)                                  \
  X(signs_store, "vpmaskmovq [" DATA "], ymm1, ymm0", 4, 0, 0, 8, 0)                                 \
  X(signs_gather, "vpxor xmm2, xmm2, xmm2; vgatherqps xmm0, [" DATA " + ymm2], xmm1", 4, 0, 4, 0, 0) \
  X(signs_gather_pd, "vpxor xmm2, xmm2, xmm2; vgatherdpd xmm0, [" DATA " + xmm2], xmm1", 2, 0, 8, 0, 0)

#define DEFINE_BY_REGISTER(name, code, ...) FUNCTION(name, "kmovq k1, [" MASK "]; " code)
#define DEFINE_BY_SIGNS(name, code, ...) FUNCTION(name, "vmovdqu ymm1, [" MASK "]; " code)
REGISTER_KERNELS(DEFINE_BY_REGISTER)
SIGN_KERNELS(DEFINE_BY_SIGNS)

static void ignore_signal(int number) { (void)number; }

static void try_masks(const char* name, void(KERNEL_CALL* kernel)(const void*, void*), int mask_bytes, int lanes,
                      const long work[4]) {
  static char data[64];
  const long element = work[1] + work[2];
  long active = 0;
  signal(SIGTRAP, ignore_signal);
  for (int call = 0; call < kCalls; ++call) {
    unsigned char mask[32];
    for (size_t byte = 0; byte < sizeof mask; ++byte) mask[byte] = (unsigned char)(call < 2 ? -call : rand());
    for (int lane = 0; lane < lanes; ++lane) {
      active += mask_bytes == 8 ? mask[lane / 8] >> lane % 8 & 1 : mask[(lane + 1) * element - 1] >> 7;
    }
    __asm__ volatile("int3");  // a debugger steps through the next call
    kernel(mask, data);
  }
  const long always = kCalls * (work[3] + mask_bytes + (long)sizeof(void*));
  printf("%s %ld %ld %ld\n", name, active * work[0], active * work[1] + always, active * work[2]);
}

static void mask_registers(void) {
  if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl")) return;
  REGISTER_KERNELS(BY_REGISTER)
}

static void sign_masks(void) {
  if (!__builtin_cpu_supports("avx2")) return;
  SIGN_KERNELS(BY_SIGNS)
}

// These take their registers as the instructions do.
FUNCTION(copy_words, "rep movsw")
FUNCTION(fill_bytes, "rep stosb")
FUNCTION(scan_bytes, "repne scasb")

#define REPEAT(name, to, from, count)                                                         \
  ({                                                                                          \
    const void *di = to, *si = from;                                                          \
    size_t cx = count;                                                                        \
    __asm__ volatile("call " #name : "+D"(di), "+S"(si), "+c"(cx) : "a"(1) : "cc", "memory"); \
  })

enum { kBufferBytes = 8 << 20 };
static char* buffer;

static void allow_page(int number, siginfo_t* info, void* context) {
  (void)number, (void)context;
  mprotect((void*)((uintptr_t)info->si_addr & -4096), 4096, PROT_READ | PROT_WRITE);
}

static void map_forgiving_buffer(void) {
  buffer = mmap(NULL, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = allow_page, .sa_flags = SA_SIGINFO}, NULL);
}

// Short and long ones, which signals and faults interrupt half way.
static void repetitions(void) {
  map_forgiving_buffer();
  signal(SIGALRM, ignore_signal);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
  long long copied = 0, filled = 0, scanned = 0;
  for (int call = 0; call < kCalls; ++call) {
    const size_t count = call % 10 == 9 ? kBufferBytes / 4 : (size_t)call;
    REPEAT(copy_words, buffer, buffer + kBufferBytes / 2, count), copied += 2 * count;
    buffer[call] = 1;
    REPEAT(scan_bytes, buffer, NULL, -1), scanned += call + 1;
    buffer[call] = 0;
  }
  for (int call = 0; call < kCalls; ++call) {
    mprotect(buffer + 4096, 4096, PROT_NONE);
    REPEAT(fill_bytes, buffer + call, NULL, 10000), filled += 10000;
  }
  signal(SIGALRM, SIG_IGN);
  const long long returns = kCalls * sizeof(void*);
  printf("copy_words 0 %lld %lld\nfill_bytes 0 %lld %lld\n", copied + returns, copied, returns, filled);
  printf("scan_bytes 0 %lld 0\n", scanned + returns);
}

// MASK has the indices. Every lane is active.
FUNCTION(halted_gather, "vmovdqu ymm2, [" MASK "]; vpcmpeqd ymm5, ymm5, ymm5; vpgatherdd ymm0, [" DATA " + ymm2], ymm5")
FUNCTION(halted_wide_gather,
         "vmovdqu xmm2, [" MASK "]; vpcmpeqd ymm5, ymm5, ymm5; vgatherdpd ymm0, [" DATA " + xmm2], ymm5")
FUNCTION(halted_scatter, "vmovdqu ymm2, [" MASK "]; kxnorw k3, k3, k3; vpscatterdd [" DATA " + ymm2]{k3}, ymm0")

// Each lane in turn faults, and the instruction goes on from there. It moves 32 bytes in all.
#define HALTED(name, index_bytes, stores)                                                                       \
  {                                                                                                             \
    extern KERNEL_CALL void name(const void*, void*);                                                           \
    for (int call = 0; call < kCalls; ++call) {                                                                 \
      int indices[8] = {0};                                                                                     \
      indices[call % (index_bytes / 4)] = 4096;                                                                 \
      mprotect(buffer + 4096, 4096, PROT_NONE);                                                                 \
      name(indices, buffer);                                                                                    \
    }                                                                                                           \
    printf(#name " 0 %d %d\n", kCalls*(index_bytes + (int)sizeof(void*) + 32 * !stores), kCalls * 32 * stores); \
  }

static void halted_gathers(void) {
  if (!__builtin_cpu_supports("avx2")) return;
  map_forgiving_buffer();
  HALTED(halted_gather, 32, 0)
  HALTED(halted_wide_gather, 16, 0)
  if (__builtin_cpu_supports("avx512vl")) HALTED(halted_scatter, 32, 1)
}

#ifdef __x86_64__
FUNCTION(tile_loads, "mov eax, 64; tileloadd tmm1, [" DATA " + rax]; tileloaddt1 tmm6, [" DATA " + rax]")
FUNCTION(tile_product, "tdpbf16ps tmm3, tmm1, tmm6")
FUNCTION(tile_store, "mov eax, 64; tilestored [" DATA " + rax], tmm3")

// The same code multiplies matrices of m by k and k by n pairs of numbers, in ever other shapes.
static void tiles(void) {
  enum { kRequestPermission = 0x1023, kTileData = 18 };
  extern void tile_loads(const void*, void*), tile_product(void), tile_store(const void*, void*);
  if (syscall(SYS_arch_prctl, kRequestPermission, kTileData) != 0) return;
  map_forgiving_buffer();
  long flops = 0, loaded = 0, stored = 0;
  for (int call = 0; call < kCalls; ++call) {
    const int m = 16 - call % 16, n = 16 - call % 13, k = 16 - call % 11;
    const struct {
      uint8_t palette[16];
      uint16_t row_bytes[16];
      uint8_t rows[16];
    } shapes = {{1}, {[1] = 4 * k, [3] = 4 * n, [6] = 4 * n}, {[1] = m, [3] = m, [6] = k}};
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
    // Some of the rows fault.
    mprotect(buffer + 4096, 4096, PROT_NONE);
    tile_loads(NULL, buffer + 4096 - 512);
    tile_product();
    tile_store(NULL, buffer);
    flops += 2 * m * n * 2 * k;
    loaded += 4 * (m * k + k * n);
    stored += 4 * m * n;
  }
  printf("tile_loads 0 %ld 0\n", loaded + 8 * kCalls);
  printf("tile_product %ld %d 0\n", flops, 8 * kCalls);
  printf("tile_store 0 %d %ld\n", 8 * kCalls, stored);
}
#else
static void tiles(void) {}
#endif

CASES(CASE(tiles), CASE(halted_gathers), CASE(mask_registers), CASE(sign_masks), CASE(repetitions))
