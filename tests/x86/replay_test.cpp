// The truth is the CPU's: each routine is also run as it stands.
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <random>
#include <vector>

#include "core/error.h"
#include "os/proc.h"
#include "os/system_call_filter.h"
#include "os/worker.h"
#include "x86/replay/accesses.h"
#include "x86/replay/branches.h"
#include "x86/replay/chains.h"
#include "x86/replay/loop_overhead.h"
#include "x86/replay/stream_rate.h"
#include "x86/replay/unrolled.h"
#include "x86/timing/features.h"

// Each takes an array of 8-byte cells and a count, and its loop starts at NAME_loop.
asm(R"(
.intel_syntax noprefix
.macro routine name
  .globl \name, \name\()_loop
  \name: xor eax, eax; xor ecx, ecx; xorps xmm0, xmm0
  \name\()_loop:
.endm
.macro again name
  inc rcx; cmp rcx, rsi; jb \name\()_loop; ret
.endm
.text
routine traced_mix
  mov rdx, [rdi + 8 * rcx]; push rdx; call 2f; pop r8
  test dl, 4; jz 1f; rol rax, cl; adc rax, r8; 1: cmovs rdx, rax; sete r9b
  xor rax, [rip + 3f]; lea r10, [rip + 3f]; add al, [r10 + 1]; lock xadd [rdi + 8 * rcx], rdx
again traced_mix
2: push rbp; mov rbp, rsp; sub rsp, 32; mov [rbp - 8], rdx; imul rax, [rsp + 24]; add rax, 3; leave; ret
3: .quad 0x0123456789abcdef

routine traced_x87
  fild dword ptr [rdi + 8 * rcx]; fld1; fxch; fmul st, st; fadd st, st(1); fsqrt; fdivrp; fchs
  fstp qword ptr [rdi + 8 * rcx]
again traced_x87

routine traced_sine
  fild dword ptr [rdi + 8 * rcx]; fsin; fstp qword ptr [rdi + 8 * rcx]
again traced_sine

routine traced_gather
  vmovdqu ymm1, [rdi + 8 * rcx]; vpsrld ymm1, ymm1, 27; vmovdqu ymm2, [rdi + 8 * rcx + 8]; vpxor xmm3, xmm3, xmm3
  vpgatherdd ymm3, [rdi + 4 * ymm1], ymm2; vpaddd ymm0, ymm0, ymm3; vmovdqu [rdi + 8 * rcx], ymm0; vzeroupper
again traced_gather

routine traced_masks
  vmovdqu64 zmm17, [rdi + 8 * rcx]; kmovw k1, [rdi + 8 * rcx]; vpsrld zmm18, zmm17, 27
  vpaddd zmm17{k1}{z}, zmm17, dword ptr [rdi + 64]{1to16}; vmovdqu32 [rdi + 8 * rcx + 128]{k1}, zmm17
  vpscatterdd [rdi + 4 * zmm18]{k1}, zmm17; vzeroupper
again traced_masks

routine traced_sum
  cvtsi2sd xmm1, dword ptr [rdi + 8 * rcx]; addsd xmm0, xmm1; xorps xmm1, xmm1
again traced_sum

routine traced_scan
  mov rdx, [rdi + 8 * rcx]; imul rdx, rdx, 3; mov [rdi + 8 * rcx + 8], rdx
again traced_scan

routine traced_spills
  push rcx; push rdi; mov rdx, [rdi + 8 * rcx]; mov [rdi + 8 * rcx + 4096], rdx; pop rdi; pop rcx
again traced_spills

routine traced_ramp
  mov rdx, [rdi + 8 * rcx]; add rdx, 1; mov [rdi + 8 * rcx + 8], rdx
again traced_ramp

routine traced_column
  imul rdx, rcx, 1024; add rax, [rdi + rdx]
again traced_column

routine traced_hash
  imul edx, ecx, 4111; and edx, 32767; add rax, [rdi + 8 * rdx]
again traced_hash

routine traced_dot
  cvtsi2sd xmm1, dword ptr [rdi + 8 * rcx]; addsd xmm1, [rdi + 8192]; movsd [rdi + 8192], xmm1; xorps xmm1, xmm1
again traced_dot

routine traced_maximum
  movss xmm1, [rdi + 8 * rcx]; maxss xmm0, xmm1
again traced_maximum

routine traced_two_rows
  imul rdx, rcx, 1024; add rax, [rdi + rdx]; add r8, [rdi + rdx + 512]
again traced_two_rows

routine traced_walk
  mov rdx, [rdi]; lea rdi, [rdi + 8 * r9]; mov r8, [rdi]; lea rdi, [rdi + 8 * r9]; mov [rdi + 64], rdx
again traced_walk

routine traced_relaxation
  addsd xmm0, [rip + 1f]; addsd xmm0, [rip + 1f]; mulsd xmm0, [rip + 1f]; addsd xmm0, [rip + 1f]
again traced_relaxation
1: .double 0.5

routine traced_x87_spill
  fild dword ptr [rdi + 8 * rcx]; fstp qword ptr [rsp - 8]; fld1; fadd qword ptr [rsp - 8]; fstp qword ptr [rdi]
again traced_x87_spill

# Two visits to a recurrence down a column.
.macro columns name, between:vararg
routine \name
  imul rdx, rcx, 128; imul r8, r8; add r8, [rdi + rdx]; inc rcx; cmp rcx, rsi; jb \name\()_loop
  xor ecx, ecx; \between; inc eax; add rdi, r9; cmp eax, 2; jb \name\()_loop; ret
.endm
columns traced_restarting, xor r8d, r8d
columns traced_continuing, inc r8

routine traced_system_call
  mov eax, 39; syscall
again traced_system_call
.att_syntax
)");

#define ROUTINE(name)                                           \
  extern "C" std::uint64_t name(std::uint64_t*, std::uint64_t); \
  extern "C" void name##_loop()
ROUTINE(traced_mix);
ROUTINE(traced_x87);
ROUTINE(traced_sine);
ROUTINE(traced_gather);
ROUTINE(traced_masks);
ROUTINE(traced_sum);
ROUTINE(traced_scan);
ROUTINE(traced_spills);
ROUTINE(traced_ramp);
ROUTINE(traced_column);
ROUTINE(traced_hash);
ROUTINE(traced_dot);
ROUTINE(traced_maximum);
ROUTINE(traced_two_rows);
ROUTINE(traced_walk);
ROUTINE(traced_relaxation);
ROUTINE(traced_x87_spill);
ROUTINE(traced_restarting);
ROUTINE(traced_continuing);
ROUTINE(traced_system_call);

namespace sonde::x86 {
namespace {

using Routine = std::uint64_t (*)(std::uint64_t*, std::uint64_t);

bool read_own_memory(std::uint64_t address, std::span<std::uint8_t> buffer) {
  const std::string bytes = os::read_process_memory(getpid(), address, buffer.size());
  std::ranges::copy(bytes, buffer.begin());
  return bytes.size() == buffer.size();
}

ThreadState fresh_state() {
  ThreadState state{.flags = 2};
  state.legacy.cwd = 0x37f;
  state.legacy.mxcsr = 0x1f80;
  return state;
}

class Replays : public testing::Test {
 protected:
  static constexpr std::uint64_t kIterations = 300;

  // Up to the routine's return, which goes to address 0.
  Tracer record(Routine routine, void (*loop)(), std::uint64_t r9 = 0) {
    std::ranges::generate(cells, std::mt19937_64(1));
    ThreadState state = fresh_state();
    state.address = reinterpret_cast<std::uint64_t>(routine);
    state.general[kStackPointer] = reinterpret_cast<std::uint64_t>(&stack[48]);
    state.general[6] = kIterations;
    state.general[9] = r9;
    state.general[7] = reinterpret_cast<std::uint64_t>(cells.data());
    Tracer tracer(state, read_own_memory);
    snapshot = {state, tracer.run(1'000'000, &trace), tracer.memory().touched()};
    for (const Step& step : trace.steps) {
      members.push_back(step.address == reinterpret_cast<std::uint64_t>(loop) ? Membership::kStartsIteration
                                                                              : Membership::kInside);
    }
    return tracer;
  }

  void expect_the_cpus_results(Routine routine, void (*loop)()) {
    Tracer tracer = record(routine, loop);
    ASSERT_EQ(tracer.state().address, 0);
    std::vector<std::uint64_t> traced(cells.size());
    ASSERT_TRUE(tracer.memory().read(snapshot.state.general[7], traced.data(), traced.size() * 8));
    EXPECT_NE(traced, cells) << "the program's own memory has to stay as it was";
    EXPECT_EQ(tracer.state().general[0], routine(cells.data(), kIterations));
    EXPECT_EQ(traced, cells);
    EXPECT_TRUE(replay({}).reproduces(false));
    EXPECT_TRUE(replay({.unrolls = true}).reproduces(false));
  }

  Window window() const {
    const Stretch stretch = stretch_to_unroll(trace, members).value();
    return window_of(Snapshot::from_bytes(snapshot.to_bytes()), stretch.begin, stretch.end);
  }
  Replay replay(const Variant& variant) const { return replay_unrolled(window(), 0, variant); }

  std::vector<std::uint64_t> cells = std::vector<std::uint64_t>(128 * kIterations);
  static inline std::array<std::uint64_t, 64> stack{};  // a sanitizer's heap leaves no room for a replay beside it
  Snapshot snapshot;
  Trace trace;
  std::vector<Membership> members;
};

TEST_F(Replays, ComputeWhatTheCpuDoesWithFlagsCallsAndTheStack) {
  expect_the_cpus_results(traced_mix, traced_mix_loop);
}

TEST_F(Replays, ComputeWhatTheCpuDoesInX87) { expect_the_cpus_results(traced_x87, traced_x87_loop); }

TEST_F(Replays, ComputeWhatTheCpuDoesWithGathers) {
  if (!has(Feature::kAVX2)) GTEST_SKIP() << "no AVX2";
  expect_the_cpus_results(traced_gather, traced_gather_loop);
}

TEST_F(Replays, ComputeWhatTheCpuDoesWithMasksAndScatters) {
  if (!has(Feature::kAVX512_BW)) GTEST_SKIP() << "no AVX-512";
  expect_the_cpus_results(traced_masks, traced_masks_loop);
}

TEST_F(Replays, StopBeforeASystemCall) {
  EXPECT_EQ(record(traced_system_call, traced_system_call_loop).state().general[0], 39);
  EXPECT_EQ(snapshot.length, 4);
}

TEST_F(Replays, RefuseAllThatReachesBeyondItsOperands) {
  for (const std::string_view code : {"\x0f\x05",
                                      "\xcd\x80",
                                      "\x0f\x34",
                                      "\x0f\xa2",
                                      "\x0f\x31",
                                      "\xf3\xa4",
                                      "\xfd",
                                      "\x9d",
                                      "\xd7",
                                      "\xec",
                                      "\xcb",
                                      "\xf3\x90",
                                      "\x8e\xe0",
                                      "\x0f\x01\xef",
                                      "\x0f\xae\x27",
                                      "\x0f\xae\x3f",
                                      "\x0f\xa3\x07",
                                      "\x66\x0f\xf7\xc1",
                                      "\xf3\x48\x0f\xae\xd0",
                                      "\x65\x8b\x07",
                                      "\xff\x2f",
                                      "\xd9\x37"}) {
    EXPECT_EQ(decode_operation(code, CodeMode::k64).value().role, Role::kRefused)
        << disassemble(code, 0, CodeMode::k64);
  }
}

TEST_F(Replays, NoticeWhenTheRegistersDiffer) {
  record(traced_sum, traced_sum_loop);
  Window changed = window();
  changed.end.vectors[0][0] ^= 1;
  EXPECT_FALSE(replay_unrolled(changed, 0, {}).reproduces(false));
}

TEST_F(Replays, CutAReductionAndKeepItsValues) {
  record(traced_sum, traced_sum_loop);
  const Dependences found = dependences_in(window().trace);
  ASSERT_EQ(found.carried.size(), 1);
  EXPECT_TRUE(found.carried[0].is_reduction);
  EXPECT_FALSE(found.carried[0].through_memory);
  EXPECT_THAT(found.carried[0].instructions, testing::ElementsAre(trace.steps[4].address));
  EXPECT_TRUE(replay(found.carried_cut).reproduces(false));
}

TEST_F(Replays, CutAChainThroughMemory) {
  record(traced_scan, traced_scan_loop);
  const Dependences found = dependences_in(window().trace);
  ASSERT_EQ(found.carried.size(), 1);
  EXPECT_FALSE(found.carried[0].is_reduction);
  EXPECT_TRUE(found.carried[0].through_memory);
  EXPECT_EQ(found.carried[0].instructions.size(), 3);
  EXPECT_TRUE(replay(found.carried_cut).reproduces(false));
}

TEST_F(Replays, TakeNoSavedCounterForARecurrence) {
  record(traced_spills, traced_spills_loop);
  const Dependences found = dependences_in(window().trace);
  ASSERT_THAT(found.carried, testing::Not(testing::IsEmpty()));
  EXPECT_TRUE(std::ranges::all_of(found.carried, &DependencyChain::is_reduction));
}

TEST_F(Replays, TakeACountThroughAnArrayForARecurrence) {
  record(traced_ramp, traced_ramp_loop);
  EXPECT_FALSE(dependences_in(window().trace).carried.at(0).is_reduction);
}

TEST_F(Replays, FindTheChainOfAMaximum) {
  record(traced_maximum, traced_maximum_loop);
  EXPECT_TRUE(dependences_in(window().trace).carried.at(0).is_reduction);
}

TEST_F(Replays, TakeNoPointerWithAScaledStepForARecurrence) {
  record(traced_walk, traced_walk_loop);
  EXPECT_TRUE(dependences_in(window().trace).carried.at(0).is_reduction);
}

TEST_F(Replays, KeepOneTestInFourWhenUnrolled) {
  record(traced_sum, traced_sum_loop);
  const std::vector<Overhead> overhead = overhead_in(window().trace);
  const double iterations = static_cast<double>(overhead.size()) / 6;
  EXPECT_NEAR(std::ranges::count(overhead, Overhead::kCounter), iterations, 2);
  EXPECT_NEAR(std::ranges::count(overhead, Overhead::kTest), 2 * 0.75 * iterations, 4);
  EXPECT_TRUE(replay({.unrolls = true}).reproduces(false));
}

TEST_F(Replays, HoistAnAccumulatorOutOfMemory) {
  record(traced_dot, traced_dot_loop);
  const auto hoisted = variables_to_hoist(window().trace);
  ASSERT_EQ(hoisted.size(), 2);
  EXPECT_EQ(hoisted.begin()->second.home, hoisted.rbegin()->second.home);
  EXPECT_EQ(hoisted.begin()->second.place.address, reinterpret_cast<std::uint64_t>(&cells[1024]));
  EXPECT_TRUE(replay({.unrolls = true, .hoists = true}).reproduces(true));
}

TEST_F(Replays, AllowALongLoopOneMisprediction) {
  record(traced_sum, traced_sum_loop);
  EXPECT_EQ(cost_of_branches(trace, members).most_misses, 1);
}

TEST_F(Replays, GiveTheStrideOfOneRowOfAnUnrolledLoop) {
  record(traced_two_rows, traced_two_rows_loop);
  const AccessStudy study = study_accesses(trace, members, 32 << 10);
  EXPECT_EQ(std::ranges::max(study.missing, {}, &MissingAccess::misses).stride, 512);
}

TEST_F(Replays, FindARecurrenceThatRestartsInTheNextColumn) {
  const auto restarts = [this](Routine routine, void (*loop)(), std::uint64_t bytes_between_columns) {
    trace = {};
    members.clear();
    record(routine, loop, bytes_between_columns);
    const auto body = std::span(trace.steps).subspan(3, 6);
    for (std::size_t at = 0; at < members.size(); ++at) {
      if (std::ranges::count(body, trace.steps[at].address, &Step::address) == 0) members[at] = Membership::kOutside;
    }
    return restarts_in_next_column(snapshot, trace, members, {body[1].address, body[2].address});
  };
  EXPECT_TRUE(restarts(traced_restarting, traced_restarting_loop, 8));
  EXPECT_FALSE(restarts(traced_restarting, traced_restarting_loop, 0));
  EXPECT_FALSE(restarts(traced_continuing, traced_continuing_loop, 8));
}

TEST(ReplayWorker, SurvivesASandboxThatKillsForSeccomp) {
  os::Worker worker([](os::Channel& channel) {
    std::vector<sock_filter> filter = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog program{4, filter.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) return channel.send_bytes("");
    channel.send_bytes(os::forbid_system_calls_from_new_code() ? "filtered" : "refused");
  });
  const os::Reply reply = worker.receive(40);
  ASSERT_TRUE(reply.ok()) << reply.reason;
  if (reply.bytes.empty()) GTEST_SKIP() << "no seccomp filters";
  EXPECT_EQ(reply.bytes, "refused");
}

TEST(StreamRates, TakeNothingFromTheHeapWhichMayHaveHugePages) {
  os::Worker worker([](os::Channel& channel) {
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    const auto* before = static_cast<char*>(sbrk(0));
    measure_stream_rates(16 << 20);
    channel.send_bytes(static_cast<char*>(sbrk(0)) - before < (1 << 20) ? "mapped" : "heap");
  });
  EXPECT_EQ(worker.receive(60).bytes, "mapped");
}

TEST(ReplayWorker, DiesOfASystemCallFromWrittenCode) {
  os::Worker worker([](os::Channel& channel) {
    const Region region = Region::near(std::uint64_t{1} << 40, kPageBytes, Region::Use::kCode);
    // mov eax, SYS_getpid; syscall; ret
    CodeWriter(region.start(), region.end()).raw({"\xb8\x27\0\0\0\x0f\x05\xc3", 8});
    channel.send_bytes(os::forbid_system_calls_from_new_code() ? "filtered" : "");
    reinterpret_cast<void (*)()>(region.start())();
  });
  const os::Reply first = worker.receive(20);
  ASSERT_TRUE(first.ok()) << first.reason;
  if (first.bytes.empty()) GTEST_SKIP() << "no seccomp filters";
  EXPECT_EQ(worker.receive(20).signal, SIGSYS);
}

TEST(StreamRates, ReachTheSizeAndFallWithIt) {
  const std::map<double, double> rates = measure_stream_rates(3e6);
  EXPECT_EQ(rates.rbegin()->first, 4 << 20);
  EXPECT_GT(rates.rbegin()->second, 0);
  EXPECT_GE(rates.begin()->second, rates.rbegin()->second);
  EXPECT_LT(rates.begin()->second, 200);
}

TEST_F(Replays, KeepAMultiplyAndAnAddOfARecurrence) {
  record(traced_relaxation, traced_relaxation_loop);
  EXPECT_EQ(dependences_in(window().trace).carried.at(0).lasting_share, 0.5);
}

TEST_F(Replays, RunX87WithSpillsAsSse) {
  record(traced_x87_spill, traced_x87_spill_loop);
  EXPECT_TRUE(replay({.sse_for_x87 = true}).reproduces(true));
}

TEST_F(Replays, RunX87AsSseUnlessItHasNoSuchInstruction) {
  record(traced_x87, traced_x87_loop);
  EXPECT_TRUE(replay({.sse_for_x87 = true}).reproduces(true));
  trace = {};
  members.clear();
  record(traced_sine, traced_sine_loop);
  EXPECT_THAT([&] { replay({.sse_for_x87 = true}); }, testing::ThrowsMessage<Error>(testing::HasSubstr("fsin")));
}

TEST_F(Replays, SeeAStrideAndPackItsLines) {
  record(traced_column, traced_column_loop);
  AccessStudy study = study_accesses(trace, members, 32 << 10);
  std::ranges::sort(study.missing, std::greater(), &MissingAccess::misses);
  ASSERT_THAT(study.missing, testing::Not(testing::IsEmpty()));
  EXPECT_EQ(study.missing[0].order, document::AccessOrder::kStrided);
  EXPECT_EQ(study.missing[0].stride, 1024);
  EXPECT_NEAR(study.missing[0].misses, 1 / 5.0, 0.01);
  EXPECT_EQ(study.missing[0].used_share, 0.125);
  EXPECT_TRUE(replay({}).reproduces(false));
}

TEST_F(Replays, TakeAHashsStepForNoStride) {
  record(traced_hash, traced_hash_loop);
  const AccessStudy study = study_accesses(trace, members, 32 << 10);
  ASSERT_THAT(study.missing, testing::Not(testing::IsEmpty()));
  EXPECT_EQ(std::ranges::max(study.missing, {}, &MissingAccess::misses).order, document::AccessOrder::kIrregular);
}

TEST(ReplayOf32BitCode, WrapsAddressesAndPushesFourBytes) {
  // 0: push ecx; pop edx; add eax, [edx + 0x80001000]; inc ebx; jmp 0
  const std::string_view code{"\x51\x5a\x03\x82\x00\x10\x00\x80\x43\xeb\xf5", 11};
  Snapshot snapshot{fresh_state(), 500, {{0x40000}, {0x1000, {7}}, {0x50000000}}};
  std::ranges::copy(code, snapshot.lines[0].bytes.begin());
  snapshot.state.mode = CodeMode::k32;
  snapshot.state.address = 0x40000;
  snapshot.state.general[1] = 0x80000000;
  snapshot.state.general[kStackPointer] = 0x50000004;
  const Window window = window_of(snapshot, 0, 500);
  EXPECT_EQ(window.end.general[0], 700);
  EXPECT_EQ(window.end.general[3], 100);
  EXPECT_TRUE(replay_unrolled(window, 0, {}).reproduces(false));
}

}  // namespace
}  // namespace sonde::x86
