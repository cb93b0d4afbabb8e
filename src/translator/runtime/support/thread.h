#pragma once

#include <csignal>

#include "translator/runtime/code/offsets.h"
#include "translator/runtime/support/system.h"
#include "translator/session.h"

namespace sonde::translator {

struct Block;
struct Thread;

using SignalSet = std::uint64_t;

// As the kernel lays it out.
struct SignalAction {
  Address handler;
  Address flags;
  Address restorer;
  SignalSet mask;
};

// What threads share, and a vfork child does not.
struct Process {
  std::array<SignalAction, 65> actions;
  MemoryLimits limits;
  bool traced;  // it has asked to be
};

// A signal that the runtime has caught and the program has yet to see.
struct HeldSignal {
  siginfo_t info;
  SignalSet mask;         // to return to after the handler
  SignalSet active_mask;  // differs from it during sigsuspend and its kin
  bool forced;            // a fault, which cannot be ignored or blocked
  Address trap_number;
  Address error_code;
  Address fault_address;
};

// What the runtime's segment points to: all that translated code needs of a thread. Its counters follow.
struct Bank {
  std::array<Address, 8> parked;  // by register
  Address pc;                     // where an indirect branch is bound
  const Byte* code;               // where sonde_enter goes
  Thread* thread;
  Address exit;  // why translated code was left: an ExitCode, or an Exit's reference
  void (*leave)();
  Address stack_limit;    // a thread whose stack pointer is above it may have left the watched function
  std::uint64_t operand;  // the mask or the count that an instruction began with
  std::array<Byte, 64> tile_shapes;
};

// The outermost call of a watched function that a thread is in.
struct WatchedCall {
  Address stack_pointer;  // as it began; zero outside of one
  Address return_address;
};

struct Thread {
  // The program's state while the runtime runs.
  std::array<Address, kRegisters> registers;
  Address flags;
  std::atomic<bool> holding;  // whether `held` is valid
  std::atomic<bool> in_use;
  std::atomic<bool> uses_code;  // it may hold on to translations
  bool stepping;
  bool segv_blocked;  // as the program believes
  bool restarting;    // the last system call had begun when a signal sent it back
  Address pc;

  Bank* bank;  // `counted`, or else `ignored`
  std::int64_t* slot_counters;
  Block* block;              // the last one entered by itself
  Slot entered;              // the counter that the last dispatch raised
  Address overcounted_call;  // a system call that was counted, put off, and could not be taken back at once

  HeldSignal held;
  std::array<siginfo_t, 6> displaced;  // signals that arrived while one was held; the number is zero in free ones
  stack_t alternate_stack;             // the program's
  Process* process;

  WatchedCall watched_call;
  Bank* counted;
  Chunk* chunk;  // of `counted`; null once it is finished
  SignalSet start_mask;
  bool clears_handlers;
  bool parent_waits;
  Address scratch;  // a mapping that a vfork child must leave for its parent to free
  std::size_t scratch_bytes;

  // These outlast the thread.
  Bank* ignored;  // for what runs outside the watched functions
  Thread* next;
  Thread* next_spare;

  Process own_process;  // what `process` points to, unless that is shared with another thread

  std::int64_t& counter(Slot slot) const { return slot_counters[slot]; }
  std::int64_t& edge_counter(Counter counter) const {
    return pointer_to<std::int64_t>(address_of(bank) + kEdgeCountersOffset)[counter];
  }
  // The top of the runtime's stack, and the bottom of its signal stack.
  Address stack() const { return address_of(this) - STACK_BELOW_THREAD; }
};

inline Thread& current_thread() {
  return *pointer_to<Thread>(round_down(address_of(__builtin_frame_address(0)), THREAD_MEMORY_BYTES) + THREAD_AT);
}

static_assert(offsetof(Thread, registers) == THREAD_REGISTERS && offsetof(Thread, flags) == THREAD_FLAGS &&
              offsetof(Thread, holding) == THREAD_HOLDING && THREAD_AT + sizeof(Thread) <= THREAD_MEMORY_BYTES);
static_assert(offsetof(Bank, parked) == BANK_PARKED && offsetof(Bank, pc) == BANK_PC &&
              offsetof(Bank, code) == BANK_CODE && offsetof(Bank, thread) == BANK_THREAD &&
              offsetof(Bank, exit) == BANK_EXIT && sizeof(Bank) <= kEdgeCountersOffset);

// Gives the Thread that the runtime started on its counters. False if memory has run out.
bool create_first_thread();
// A Thread with stacks and zeroed counters, or null if memory has run out. Needs the lock.
Thread* create_thread();
// Makes it the calling thread's: sets the segment and the signal stack, and tells sonde who it is.
void adopt_thread(Thread& thread);
// Its counters are final. The Thread itself is free once `in_use` is cleared. Needs the lock.
void finish_thread(Thread& thread);
// In the child of a fork: the other threads are gone, and this one counts into `counters`.
void keep_only_thread(Thread& thread, Chunk& counters);

// Linked by `next`. Some are not in use.
Thread* all_threads();
bool is_only_thread();

// Points the calling thread's segment at the bank that suits its `watched_call`.
void choose_bank(Thread& thread);
// Writes again what sonde cleared with the counters.
void restore_bank(Thread& thread);

void record_thread_name(Thread& thread);
// Threads can rename each other through /proc, so all names are read once more when the process ends.
void record_all_thread_names();

void free_scratch(Thread& thread);
stack_t runtime_signal_stack(const Thread& thread);

}  // namespace sonde::translator
