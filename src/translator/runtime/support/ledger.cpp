#include "translator/runtime/support/ledger.h"

#include <sys/prctl.h>

#include <algorithm>

#include "translator/runtime/encoding/assembler.h"
#include "translator/runtime/support/chunks.h"
#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

constinit Chunk* log_chunk = nullptr;
constinit Address log_address = 0;
constinit std::size_t log_used = 0;
constinit std::uint64_t mapped_snapshot = 0;
INHERITED constinit Slot next_slot = 1;
INHERITED constinit Counter next_counter = 1;

// Whether less than so many eighths of the log and of both kinds of counters are in use.
bool is_log_below(std::size_t eighths, std::size_t more = 0) {
  return log_used + more < log_bytes() / 8 * eighths &&
         kEdgeCountersOffset + next_counter * sizeof(std::int64_t) < slot_counters_offset() / 8 * eighths &&
         next_slot * sizeof(std::int64_t) < (counter_bytes() - slot_counters_offset()) / 8 * eighths;
}

// It begins a life, and goes on from the current slot.
Chunk& claim_log(std::uint64_t continued_serial) {
  Chunk& log = claim_chunk();
  log.log_serial = continued_serial;
  log.life_serial = log.serial;
  log.snapshot_serial = mapped_snapshot;
  log.first_slot = next_slot;
  log.first_counter = next_counter;
  log.address_bits = 8 * kWordBytes;
  return log;
}

Chunk& publish(Chunk& log) {
  log.state = ChunkState::kLog;
  return log;
}

template <class Fixed>
Slot append_record(Fixed record, Record::Kind kind, const void* tail = nullptr, std::size_t tail_size = 0) {
  record.kind = kind;
  record.size = sizeof record + tail_size;
  if (!is_log_below(8, record_stride(record.size))) {
    stop(Text() << "it has run more distinct code than the translator has counters for");
  }
  *pointer_to<Fixed>(log_address + log_used) = record;
  // Most are too short for a string instruction to pay.
  Byte* copy = pointer_to(log_address + log_used + sizeof record);
  if (kind == Record::Kind::kBlock) {
    Assembler(copy).copy(static_cast<const Byte*>(tail), tail_size);
  } else if (tail_size != 0) {
    std::memcpy(copy, tail, tail_size);
  }
  log_used += record_stride(record.size);
  log_chunk->used.store(log_used, std::memory_order_release);
  return next_slot++;
}

}  // namespace

void start_log() { adopt_log(publish(claim_log(0))); }

Chunk& open_child_log() { return publish(claim_log(log_chunk->serial)); }

Chunk& open_heir_log(const Chunk& snapshot, std::uint64_t serial) {
  Chunk& log = claim_log(serial);
  log.snapshot_serial = serial;
  log.first_slot = snapshot.first_slot;
  log.first_counter = snapshot.first_counter;
  return publish(log);
}

Chunk& open_snapshot_log(std::size_t bytes) {
  Chunk& log = claim_log(log_chunk->serial);
  log.snapshot_serial = 0;
  log.snapshot_bytes = bytes;
  return publish(log);
}

void adopt_log(Chunk& log) {
  if (log_address != 0) unmap_chunk(*log_chunk, log_address, log_bytes());
  mapped_snapshot = log.snapshot_serial;
  log_address = map_chunk(log, log_bytes());
  if (log_address == 0) stop(Text() << "there is no memory for its log");
  log_chunk = &log;
  log_used = 0;
  sign_chunk(log, true);
}

void restart_log() {
  Chunk& old = *log_chunk;
  next_slot = next_counter = 1;
  Chunk& log = claim_log(0);
  log.life_serial = old.life_serial;
  adopt_log(publish(log));
  // The caller may be a vfork child.
  log_chunk->pid = old.pid.load();
  old.finished = true;
}

Chunk& current_log() { return *log_chunk; }

bool log_has_room() { return is_log_below(6); }

Chunk& open_counters(const Chunk& log) {
  Chunk& counters = claim_chunk();
  counters.log_serial = log.serial;
  counters.life_serial = log.life_serial;
  counters.state = ChunkState::kCounters;
  return counters;
}

Slot log_module(const FileId& file, Address bias, bool is_program, std::string_view path) {
  return append_record(ModuleRecord{{}, is_program, bias, file}, Record::Kind::kModule, path.data(), path.size());
}

Slot log_block(Slot module, Address address, std::span<const Byte> code) {
  return append_record(BlockRecord{{}, module, address}, Record::Kind::kBlock, code.data(), code.size());
}

Slot log_part(Slot block, unsigned from, unsigned to, Slot successor) {
  const PartRecord part{{}, static_cast<std::uint16_t>(from), static_cast<std::uint16_t>(to), block, successor};
  return append_record(part, Record::Kind::kPart);
}

Counter log_edge(Slot presumed, Slot target) {
  append_record(EdgeRecord{{}, presumed, target}, Record::Kind::kEdge);
  return next_counter++;
}

Counter log_steps(Slot block, unsigned from, unsigned to) {
  const PartRecord part{{}, static_cast<std::uint16_t>(from), static_cast<std::uint16_t>(to), block, 0};
  return log_edge(0, append_record(part, Record::Kind::kSteps));
}

Note* add_note(Note::Kind kind, const Text& text) {
  const std::string_view kept(text.c_str(), std::min(text.view().size(), sizeof(Note::text) - 1));
  for (Note& note : std::span(session().notes, std::min<std::size_t>(session().notes_used, kMaxNotes))) {
    if (note.kind != kind || note.text != kept) continue;
    ++note.times;
    return &note;
  }
  const std::uint32_t index = session().notes_used++;
  if (index >= kMaxNotes) return nullptr;
  Note& note = session().notes[index];
  std::memcpy(note.text, kept.data(), kept.size());
  note.times = 1;
  note.kind = kind;
  return &note;
}

Text program_name() {
  char name[16] = {};
  sys(SYS_prctl, PR_GET_NAME, name);
  return Text() << name;
}

void stop(const Text& reason) {
  add_note(Note::Kind::kUncounted, program_name() << " was stopped: " << reason.view());
  sys(SYS_exit_group, kStoppedStatus);
  __builtin_unreachable();
}

}  // namespace sonde::translator
