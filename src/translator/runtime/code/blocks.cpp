#include "translator/runtime/code/blocks.h"

#include <algorithm>
#include <utility>

#include "translator/runtime/code/invalidation.h"
#include "translator/runtime/code/landings.h"
#include "translator/runtime/code/modules.h"
#include "translator/runtime/code/reclaiming.h"
#include "translator/runtime/code/snapshots.h"
#include "translator/runtime/code/switch.h"
#include "translator/runtime/encoding/carry.h"
#include "translator/runtime/encoding/relocation.h"
#include "translator/runtime/encoding/steps.h"
#include "translator/runtime/support/ledger.h"
#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

constexpr std::size_t kBlocksOfALargeProgram = 12'000;
// The decoder and Assembler::copy read a little past an instruction.
constexpr std::size_t kSlackBytes = 32;
constexpr std::size_t kMaxSteppedInstructions = 12;
static_assert(kMaxBlockBytes * kMaxGrowth + kMaxSteppedInstructions * kMaxStepCountingBytes + 256 <=
              kMaxBlockCodeBytes);

constinit std::size_t blocks_built = 0;
INHERITED constinit const Byte* fell_through_stub = nullptr;
INHERITED constinit const Byte* branched_stub = nullptr;

// The program's code, as far as one block may reach.
struct Window {
  Byte bytes[kMaxBlockBytes + kSlackBytes];
  std::size_t size = 0;
  bool writable = false;
  // The bounds of the instructions whose steps are counted.
  std::array<std::array<unsigned, 2>, kMaxSteppedInstructions> stepped;
  std::size_t stepped_count = 0;

  void read(Address address, const Page& page) {
    const std::size_t wanted = std::min(kMaxBlockBytes - size, page.address + kPageBytes - (address + size));
    size += sonde_copy(bytes + size, pointer_to(address + size), wanted);
    writable |= page.state != Page::State::kReadOnly;
    std::fill_n(bytes + size, kSlackBytes, 0);
  }
};

// Decides where the block ends. It has no size if its first instruction cannot run.
void measure(Block& block, Window& window, Obstacle& obstacle) {
  const std::size_t page_left = block.page->address + kPageBytes - block.start;
  const std::size_t to_watched = distance_to_watched(block.module, block.start + 1);
  while (block.size < page_left && block.size <= to_watched) {
    const Instruction instruction = decode(window.bytes + block.size);
    const std::size_t end = block.size + instruction.length;
    const bool may_be_cut = instruction.flow == Flow::kUndecodable && block.size + kMaxInstructionBytes > window.size;
    if (end > window.size || may_be_cut) {
      if (block.size > 0) return;
      if (window.size == page_left) block.second_page = executable_page(block.start + page_left);
      if (window.size == page_left && block.second_page != nullptr) {
        window.read(block.start, *block.second_page);
        if (window.size > page_left) continue;
      }
      if (!may_be_cut || window.size == 0) {
        obstacle.unreadable = block.start + window.size;
        return;
      }
    }
    if (instruction.flow >= Flow::kUndecodable) {
      obstacle.flow = instruction.flow;
      return;
    }
    if (has_counted_steps(instruction, window.bytes + block.size)) {
      if (window.stepped_count == kMaxSteppedInstructions) return;
      window.stepped[window.stepped_count++] = {block.size, static_cast<unsigned>(end)};
    }
    if (block.flags == FlagUse::kNeither) block.flags = instruction.flags;
    if (block.carry == FlagUse::kNeither) block.carry = carry_use(instruction, window.bytes + block.size);
    block.size = end;
    block.ending = instruction.flow;
    block.target = block.end() + instruction.displacement;
    block.condition = instruction.opcode & 15;
    if (instruction.flow > Flow::kBarrier) return;
    block.body_size = end;
    block.needs_rewriting |= instruction.rip_relative || instruction.loads_own_segment;
    if (instruction.flow == Flow::kBarrier || (window.writable && instruction.may_store)) return;
  }
}

void write_lone_ending(Assembler& out, const Block& block) {
  if (block.ending == Flow::kNext || block.ending == Flow::kBarrier) return void(out.jump(fell_through_stub));
  switch (block.ending) {
    case Flow::kCall:
      out.push_constant(block.end());
      [[fallthrough]];
    case Flow::kJump:
      out.jump(branched_stub);
      return;
    case Flow::kBranch:
      out.jump_if(block.condition, branched_stub);
      break;
    case Flow::kCounterBranch:
    case Flow::kTransaction:
      write_unusual_branch(out, block).aim(branched_stub);
      break;
    case Flow::kIndirectJump:
    case Flow::kIndirectCall: {
      const Table table = load_indirect_target(out, block);
      if (block.calls()) out.push_constant(block.end());
      return write_missed_branch(out, table);
    }
    case Flow::kReturn:
      load_return_address(out, block.extra_bytes_dropped());
      return write_missed_branch(out, kReturnTable);
    default:
      break;
  }
  out.jump(fell_through_stub);
}

}  // namespace

void prepare_blocks() {
  prepare_block_index();
  Assembler out(space.blocks.reserve(kMaxBlockCodeBytes));
  fell_through_stub = out.here();
  out.leave(kFellThrough);
  branched_stub = out.here();
  out.leave(kBranched);
  space.blocks.commit(out.here());
}

Block* build_block(Address address, Obstacle& obstacle) {
  obstacle.unreadable = address;
  Page* page = executable_page(address);
  if (page == nullptr) return nullptr;
  Window window;
  window.read(address, *page);
  auto* block =
      new (space.block_records.take(sizeof(Block))) Block{.start = address,
                                                          .watched = distance_to_watched(page->module, address) == 0,
                                                          .page = page,
                                                          .module = page->module};
  measure(*block, window, obstacle);
  if (block->size == 0) return nullptr;
  if (++blocks_built == kBlocksOfALargeProgram) use_huge_pages();
  Byte* bytes = space.heap.take(block->size);
  Assembler(bytes).copy(window.bytes, block->size);
  block->bytes = bytes;
  block->ends_at_stores = window.writable;
  block->slot = log_block(slot_of(page->module), address, {block->bytes, block->size});
  for (const auto [from, to] : std::span(window.stepped).first(window.stepped_count)) {
    const Counter counter = log_steps(block->slot, from, to);
    if (block->first_steps == 0) block->first_steps = counter;
  }
  if (block->module != nullptr) note_lasting_work();
  Assembler out(space.blocks.reserve(kMaxBlockCodeBytes));
  block->code = out.here();
  copy_body(out, *block);
  write_lone_ending(out, *block);
  space.blocks.commit(out.here());
  block->trusted.store(lies_in_stable_pages(*block), std::memory_order_relaxed);
  block->next_in_page = std::exchange(page->blocks, block);
  Block* replaced = index_block(*block);
  if (replaced != nullptr) retire_block(*replaced);
  note_new_block(replaced != nullptr || page->module == nullptr);
  return block;
}

void copy_body(Assembler& out, const Block& block) {
  if (!block.needs_rewriting && block.first_steps == 0) return out.copy(block.bytes, block.body_size);
  Counter next_steps = block.first_steps;
  for (unsigned offset = 0; offset < block.body_size;) {
    offset += copy_instruction(out, block, offset, next_steps).instruction.length;
  }
}

CopiedInstruction copy_instruction(Assembler& out, const Block& block, unsigned offset, Counter& next_steps) {
  const Byte* code = block.bytes + offset;
  CopiedInstruction copied{decode(code)};
  const bool stepped = block.first_steps != 0 && has_counted_steps(copied.instruction, code);
  if (stepped) write_step_start(out, copied.instruction, code);
  copied.start = out.here();
  copied.borrowed = relocate(out, copied.instruction, code, block.start + offset);
  copied.end = out.here();
  if (stepped) write_step_count(out, copied.instruction, code, next_steps++);
  return copied;
}

Instruction ending_of(const Block& block) { return decode(block.bytes + block.body_size); }

Site write_unusual_branch(Assembler& out, const Block& block) {
  if (block.ending == Flow::kTransaction) {
    // A transaction may always abort, and this one does, with no hint to retry.
    out.bytes({0xB8, 0, 0, 0, 0});  // mov eax, 0
    return out.jump(out.here());
  }
  const Instruction ending = ending_of(block);
  if (ending.short_address) out.bytes({0x67});
  Byte* taken = out.skip({ending.opcode});
  Byte* not_taken = out.skip({0xEB});
  out.land(taken);
  const Site site = out.jump(out.here());
  out.land(not_taken);
  return site;
}

Slot remainder_slot(Block& block, unsigned from, unsigned to) {
  Remainder*& first = block.page->remainders;
  for (Remainder** link = &first; Remainder* known = *link;) {
    if (known->block == &block && known->from == from && known->to == to) return known->slot;
    known->block->retired ? void(*link = known->next) : void(link = &known->next);
  }
  first = create<Remainder>(first, &block, static_cast<std::uint16_t>(from), static_cast<std::uint16_t>(to),
                            log_part(block.slot, from, to, 0));
  return first->slot;
}

}  // namespace sonde::translator
