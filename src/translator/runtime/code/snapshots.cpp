#include "translator/runtime/code/snapshots.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "translator/runtime/code/block_index.h"
#include "translator/runtime/code/invalidation.h"
#include "translator/runtime/code/reclaiming.h"
#include "translator/runtime/code/trace_plan.h"
#include "translator/runtime/support/chunks.h"
#include "translator/runtime/support/files.h"
#include "translator/runtime/support/ledger.h"
#include "translator/runtime/support/space.h"
#include "translator/runtime/system_calls/memory_limits.h"

extern "C" __attribute__((visibility("hidden"))) std::uint8_t __start_sonde_inherited[], __stop_sonde_inherited[];

namespace sonde::translator {
namespace {

// From so many starts on, whatever runs at all is worth a trace: it will run in every later process too.
constexpr std::uint32_t kStartsOfAHotProgram = 6;
constexpr std::size_t kMaxPromises = 1024;
constexpr std::size_t kLargestSnapshot = std::size_t{96} << 20;

// A snapshot's chunk has this, the inherited variables, and from kSnapshotAreasAt on what is used of each area.
struct SnapshotHeader {
  FileId program;
  Space space;
  std::size_t bank_bytes;
};
constexpr std::size_t kSnapshotAreasAt = 1 << 16;

// The code that the translations were made from, and that this process has yet to map.
INHERITED constinit Region* promises = nullptr;
INHERITED constinit std::size_t promise_count = 0;
INHERITED constinit std::size_t work_done = 0;
INHERITED constinit bool heated = false;

constinit FileId own_program{};
constinit std::uint64_t inherited_snapshot = 0;  // as Program::snapshot had it
constinit std::size_t inherited_work = 0;
constinit bool may_bequeath = true;

std::span<Byte> inherited_variables() { return {__start_sonde_inherited, __stop_sonde_inherited}; }

std::size_t snapshot_bytes() {
  std::size_t size = kSnapshotAreasAt;
  for (const Area* area : space.all()) size += round_up(area->used(), kPageBytes);
  return size;
}

bool fits_this_process(SnapshotHeader& header) {
  const auto lies_alike = [](const Area* a, const Area* b) { return a->start() == b->start() && a->end() == b->end(); };
  return header.program == own_program && header.bank_bytes == counter_bytes() &&
         std::ranges::equal(header.space.all(), space.all(), lies_alike);
}

void map_snapshot(const SnapshotHeader& header, int file, std::uint64_t offset) {
  const std::span<Byte> variables = inherited_variables();
  read_at(file, variables.data(), variables.size(), offset + sizeof header);
  space = header.space;
  offset += kSnapshotAreasAt;
  for (const Area* area : space.all()) {
    area->map_used_part(file, offset);
    offset += round_up(area->used(), kPageBytes);
  }
  inherited_work = work_done;
}

bool write_snapshot(int file, std::uint64_t offset) {
  const auto write = [&](const void* bytes, std::size_t size, std::uint64_t at) {
    return write_at(file, bytes, size, at) == static_cast<long>(size);
  };
  const SnapshotHeader header{own_program, space, counter_bytes()};
  bool written = write(&header, sizeof header, offset) &&
                 write(inherited_variables().data(), inherited_variables().size(), offset + sizeof header);
  offset += kSnapshotAreasAt;
  for (const Area* area : space.all()) {
    written = written && write(pointer_to(area->start()), area->used(), offset);
    offset += round_up(area->used(), kPageBytes);
  }
  return written;
}

// Only code that is still as its file has it may be trusted by another process.
bool promise_files_and_distrust_the_rest() {
  if (promises == nullptr) promises = create_zeroed<Region>(kMaxPromises, space.lasting);
  for (Address next = 0; const Region* found = region_from(next);) {
    const Region region = *found;
    next = region.end;
    if (!region.pristine) {
      invalidate(region.start, region.end);
    } else if (promise_count < kMaxPromises) {
      promises[promise_count++] = region;
    } else {
      return false;
    }
  }
  return true;
}

void heat_blocks() {
  for (Block& block : all_blocks()) {
    if (block.runs != 0 && block.runs < kHotRuns) block.runs = kHotRuns;
  }
  heated = true;
}

bool is_worth_bequeathing(const Program& program) {
  const std::size_t new_work = work_done - inherited_work;
  const bool wants_heat = !heated && program.starts >= kStartsOfAHotProgram;
  return program.starts >= 2 && program.snapshot == inherited_snapshot && (wants_heat || new_work > work_done / 32) &&
         !is_reclaiming() && is_mostly_lasting_code() && snapshot_bytes() <= kLargestSnapshot;
}

}  // namespace

bool inherit_translations(const FileId& program, int session_file) {
  own_program = program;
  const Atomic64& current = session().program_of(program).snapshot;
  inherited_snapshot = current;
  const std::uint64_t offset = chunk_offset(inherited_snapshot % kMaxChunks);
  SnapshotHeader header{};
  if (inherited_snapshot != 0) read_at(session_file, &header, sizeof header, offset);
  if (fits_this_process(header)) {
    // sonde keeps a snapshot for the logs that name it, so this one is safe if it is still the latest afterwards.
    Chunk& log = open_heir_log(session().chunks[inherited_snapshot % kMaxChunks], inherited_snapshot / kMaxChunks);
    if (current == inherited_snapshot) {
      map_snapshot(header, session_file, offset);
      adopt_log(log);
      return true;
    }
    log.finished = true;
  }
  start_log();
  return false;
}

void bequeath_translations(const Thread& thread) {
  const Locked locked;
  Program& program = session().program_of(own_program);
  if (!may_bequeath || thread.parent_waits || !is_worth_bequeathing(program)) return;
  if (resource_limit(RLIMIT_FSIZE).soft < kSessionFileBytes) return;
  const Descriptor file(open_session_file());
  if (!file || program.being_written.exchange(1) != 0) return;
  const std::size_t own_promises = promise_count;
  if (program.snapshot == inherited_snapshot && promise_files_and_distrust_the_rest()) {
    if (program.starts >= kStartsOfAHotProgram) heat_blocks();
    Chunk& snapshot = open_snapshot_log(snapshot_bytes());
    const std::size_t index = &snapshot - session().chunks;
    const bool written = index < kMaxChunks && write_snapshot(file.get(), chunk_offset(index));
    // Whoever takes a snapshot out of the table finishes it. sonde does so too, when they take too much memory.
    if (written && program.snapshot.replace(inherited_snapshot, snapshot.serial * kMaxChunks + index)) {
      if (inherited_snapshot != 0) session().chunks[inherited_snapshot % kMaxChunks].finished = true;
    } else {
      snapshot.finished = true;
    }
  }
  promise_count = own_promises;
  program.being_written = 0;
}

void never_bequeath() { may_bequeath = false; }

void note_lasting_work() { ++work_done; }

void check_inheritance(const Region& region) {
  for (std::size_t index = promise_count; index-- > 0;) {
    const Region promise = promises[index];
    if (promise.end <= region.start || region.end <= promise.start) continue;
    const bool kept = region.pristine && region.module == promise.module && region.start <= promise.start &&
                      promise.end <= region.end;
    if (!kept) suspend_pages(promise.start, promise.end);
    promises[index] = promises[--promise_count];
  }
}

void forget_inheritance() {
  promise_count = 0;
  never_bequeath();
}

}  // namespace sonde::translator
