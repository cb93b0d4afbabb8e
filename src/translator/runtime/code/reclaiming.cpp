#include "translator/runtime/code/reclaiming.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include <algorithm>
#include <ctime>

#include "translator/runtime/code/blocks.h"
#include "translator/runtime/code/invalidation.h"
#include "translator/runtime/code/landings.h"
#include "translator/runtime/code/links.h"
#include "translator/runtime/code/modules.h"
#include "translator/runtime/code/snapshots.h"
#include "translator/runtime/code/traces.h"
#include "translator/runtime/support/chunks.h"
#include "translator/runtime/support/ledger.h"
#include "translator/runtime/support/space.h"
#include "translator/runtime/system_calls/memory_limits.h"

namespace sonde::translator {
namespace {

// Some 100 MB, with sonde's share. A program with more lasting blocks than this may have as many transient ones.
constexpr std::size_t kMostTransientBlocks = 200'000;
// After a failure, as when a debugger holds a thread, so many checks pass before the next try.
constexpr unsigned kChecksBeforeRetry = 20'000;

constinit std::atomic<int> reclaiming = 0;
constinit unsigned epoch = 0;
INHERITED constinit std::array<std::size_t, 2> blocks_by_transience{};
constinit unsigned checks_to_skip = 0;

// With every trace asleep, a thread comes to the dispatcher within a few instructions.
bool wait_until_code_is_unused() {
  constexpr timespec kPause = {.tv_sec = 0, .tv_nsec = 200'000};
  int pauses_left = 5000;
  for (const Thread* thread = all_threads(); thread != nullptr; thread = thread->next) {
    while (thread->uses_code) {
      if (--pauses_left == 0) return false;
      sys(SYS_futex, &reclaiming, FUTEX_WAIT_PRIVATE, 1, &kPause);
    }
  }
  return true;
}

void hand_counts_to_sonde() {
  restart_log();
  for (Thread* thread = all_threads(); thread != nullptr; thread = thread->next) {
    if (thread->chunk != nullptr) thread->chunk->next_log_serial.replace(0, current_log().serial);
  }
  wait_for_sonde();
  for (Thread* thread = all_threads(); thread != nullptr; thread = thread->next) {
    if (thread->ignored != nullptr) sys(SYS_madvise, thread->ignored, counter_bytes(), MADV_DONTNEED);
  }
}

void drop_translations(Thread& thread) {
  const LimitsLifted lifted(thread.process->limits);
  open_for_writing(0, ~Address{0});
  hand_counts_to_sonde();
  forget_module_slots();
  forget_inheritance();
  for (Area* area : space.all()) {
    if (area != &space.lasting) area->clear();
  }
  prepare_translations();
  blocks_by_transience = {};
  ++epoch;
}

void reclaim(Thread& thread) {
  {
    const Locked locked;
    for (const Node& node : written_nodes()) put_trace_to_sleep(*node.trace);
  }
  const bool unused = wait_until_code_is_unused();
  const Locked locked;
  if (unused) drop_translations(thread);
  checks_to_skip = unused ? 0 : kChecksBeforeRetry;
  reclaiming_wanted = false;
  reclaiming = 0;
  sys(SYS_futex, &reclaiming, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

}  // namespace

constinit std::atomic<bool> reclaiming_wanted = false;

void prepare_translations() {
  prepare_invalidation();
  prepare_landings();
  prepare_blocks();
  prepare_traces();
}

void note_new_block(bool transient) {
  ++blocks_by_transience[transient];
  check_room();
}

void check_room() {
  if (checks_to_skip > 0) return void(--checks_to_skip);
  const auto [lasting, transient] = blocks_by_transience;
  const bool has_room = space.traces.has_room() && space.blocks.has_room() && space.literals.has_room() &&
                        space.nodes.has_room() && space.edges.has_room() && space.block_records.has_room() &&
                        space.heap.has_room();
  if (transient > std::max(kMostTransientBlocks, lasting) || !has_room || !log_has_room()) reclaiming_wanted = true;
}

bool is_mostly_lasting_code() { return blocks_by_transience[true] < blocks_by_transience[false] / 2; }

bool is_reclaiming() { return reclaiming != 0; }

void take_part_in_reclaiming(Thread& thread) {
  int idle = 0;
  // This thread still uses the code, so no other can have reclaimed it since the wish was seen.
  const bool leads = reclaiming.compare_exchange_strong(idle, 1);
  let_go_of_code(thread);
  if (leads) reclaim(thread);
  take_up_code(thread);
}

void abandon_reclaiming() { reclaiming = 0; }

unsigned translation_epoch() { return epoch; }

void take_up_code(Thread& thread) {
  for (thread.uses_code = true; reclaiming != 0; thread.uses_code = true) {
    let_go_of_code(thread);
    sys(SYS_futex, &reclaiming, FUTEX_WAIT_PRIVATE, 1, nullptr);
  }
  if (thread.bank->thread == nullptr) restore_bank(thread);
}

}  // namespace sonde::translator
