// Calls spin() inside and outside of functions that --within names, and leaves those in every way.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "cases.h"

extern "C" long spin(long passes);
extern "C" void multiply(long passes);

#define CALLED __attribute__((noinline, used))
// Keeps a call from becoming a jump.
#define AFTERWARDS() __asm__ volatile("")

static jmp_buf escape;
static ucontext_t outer, inner;

namespace solver {
CALLED void step(void (*then)()) {
  spin(100);
  if (then != nullptr) then();
  AFTERWARDS();
}
}  // namespace solver

CALLED void never_called() { spin(2); }

// The one call site is used from outside and from inside.
CALLED static void relay(void (*then)()) {
  solver::step(then);
  spin(10);
  AFTERWARDS();
}

static void plain() {
  for (int round = 0; round < 200; ++round) spin(1000), solver::step(nullptr);
}

static void recursive() {
  for (int round = 0; round < 100; ++round) relay([] { relay(nullptr); });
}

static void throwing() {
  for (int round = 0; round < 200; ++round) {
    try {
      solver::step([] { throw 1; });
    } catch (int) {
      spin(1000);
    }
  }
}

static void jumping() {
  for (volatile int round = 0; round < 200; round = round + 1) {
    if (setjmp(escape) == 0) solver::step([] { longjmp(escape, 1); });
    spin(1000);
  }
}

static void threaded() {
  pthread_t other;
  pthread_create(&other, nullptr, [](void*) -> void* { return plain(), nullptr; }, nullptr);
  spin(1'000'000);
  pthread_join(other, nullptr);
}

// The handler's stack lies above the function's frame.
static void signalled() {
  char memory[1 << 16];
  const stack_t stack = {memory, 0, sizeof memory};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = [](int) { spin(50); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  for (int round = 0; round < 100; ++round) raise(SIGUSR1), solver::step([] { raise(SIGUSR1), spin(50); });
}

static void forking() {
  static pid_t child;
  solver::step([] { child = fork(), spin(200); });
  spin(1000);
  child == 0 ? _exit(0) : void(wait(nullptr));
}

static void switching() {
  static char memory[1 << 16];
  getcontext(&inner);
  inner.uc_stack = {memory, 0, sizeof memory};
  inner.uc_link = &outer;
  makecontext(&inner, [] { solver::step([] { swapcontext(&inner, &outer); }); }, 0);
  swapcontext(&outer, &inner);
  swapcontext(&outer, &inner);
}

static void timed() {
  spin(20'000'000);
  solver::step([] { multiply(50'000'000); });
}

extern "C" {
long (*choose())(long) {
  return [](long passes) { return passes; };
}
long chosen(long) __attribute__((ifunc("choose")));
}
static void indirect() { SHOW(chosen(1)); }

// Where the call returns, `inc` overwrites every flag but the carry.
CALLED long count_carries(long passes) {
  long carries = 0, rounds = 0;
  __asm__ volatile(
      "1: call 2f; inc %1; adc $0, %0; dec %2; jnz 1b; jmp 3f\n"
      "2: stc; ret\n"
      "3:"
      : "+r"(carries), "+r"(rounds), "+r"(passes)
      :
      : "cc");
  return carries;
}
static void carrying() {
  volatile long passes = 100000;
  SHOW(count_carries(passes));
}

CASES(CASE(carrying), CASE(indirect), CASE(plain), CASE(recursive), CASE(throwing), CASE(jumping), CASE(threaded),
      CASE(signalled), CASE(forking), CASE(switching), CASE(timed))
