#include "translator/runtime/code/landings.h"

#include <cpuid.h>

#include <algorithm>

#include "translator/runtime/code/blocks.h"
#include "translator/runtime/encoding/relocation.h"
#include "translator/runtime/support/chunks.h"
#include "translator/runtime/support/space.h"

namespace sonde::translator {
namespace {

constexpr std::size_t kTableEntries = 1 << 16;
constexpr unsigned kCallOperation = 2;
constexpr unsigned kJumpOperation = 4;
constexpr unsigned kPushOperation = 6;

struct Chains {
  const Byte** entries;  // what translated code reads
  Landing** heads;
  const Byte* miss;
  const Byte* chained_miss;  // for a landing to go to; see write_chained_entry
};

INHERITED constinit std::array<Chains, kTables> chains{};
// Null unless landings check by the carry.
INHERITED constinit const CarryOperands* carry_operands = nullptr;

// Where `loop` is slow, jrcxz would add a taken branch to every landing.
bool should_check_by_carry() {
  constexpr unsigned kFeatureLeaf = 7;
  unsigned unused = 0, features = 0;
  return kLongMode && session().loop_is_fast == 0 &&
         __get_cpuid_count(kFeatureLeaf, 0, &unused, &features, &unused, &unused) != 0 && (features & bit_ADX) != 0;
}

// Returns the register that then holds the program's target.
Register fetch_target(Assembler& out, Table table) {
  if (table == kRaxTable) return kRax;
  if (table == kReturnTable) {
    out.bytes({0x59});  // pop rcx
  } else {
    out.load_from_bank(kRcx, BANK_PC);
  }
  return kRcx;
}

// An instruction of opcode FF on the entry that rcx selects.
void use_entry(Assembler& out, Table table, unsigned operation) {
  out.bytes({0xFF, static_cast<Byte>(operation << 3 | 4), kLongMode ? 0xCD : 0x8D});
  out.value<std::uint32_t>(address_of(chains[table].entries));
}

// Undoes what a landing has done by the time that it misses: a return's has popped the target. One that misses with
// the carry set enters kCarryUndoingBytes before the result.
const Byte* write_chained_entry(Assembler& out, Table table) {
  if (carry_operands != nullptr) out.undo_carry_of_miss(*carry_operands);
  const Byte* entry = out.here();
  if (table == kReturnTable) out.drop_from_stack(-static_cast<std::int32_t>(kWordBytes));
  return entry;
}

const Byte* chained_entry(Landing& landing) {
  if (landing.table != kReturnTable && carry_operands == nullptr) return landing.code;
  if (landing.chained != nullptr) return landing.chained;
  Assembler out(space.traces.reserve(kPageBytes));
  landing.chained = write_chained_entry(out, landing.table);
  out.jump(landing.code);
  space.traces.commit(out.here());
  return landing.chained;
}

void aim_miss(const Landing& landing, const Byte* entry) {
  landing.miss.aim(entry - (landing.misses_with_carry ? kCarryUndoingBytes : 0));
}

// Makes `next` follow `previous`, or head the chain.
void connect(const Landing& member, Landing* previous, Landing* next) {
  const Chains& table = chains[member.table];
  if (previous != nullptr) {
    previous->next_in_chain = next;
    aim_miss(*previous, next != nullptr ? chained_entry(*next) : table.chained_miss);
  } else {
    table.heads[member.address % kTableEntries] = next;
    std::atomic_ref(table.entries[member.address % kTableEntries])
        .store(next != nullptr ? next->code : table.miss, std::memory_order_release);
  }
}

}  // namespace

void prepare_landings() {
  carry_operands = should_check_by_carry() ? new (space.literals.take(sizeof(CarryOperands))) CarryOperands : nullptr;
  Assembler out(space.blocks.reserve(kPageBytes));
  for (const Table table : {kJumpTable, kCallTable, kReturnTable, kRaxTable}) {
    // The last only saves time.
    if (space.tables.start() + space.tables.used() == space.tables.end()) break;
    auto* entries = reinterpret_cast<const Byte**>(space.tables.take(kTableEntries * sizeof(Address)));
    const Byte* chained_miss = write_chained_entry(out, table);
    chains[table] = {entries, create_zeroed<Landing*>(kTableEntries), out.here(), chained_miss};
    std::fill_n(entries, kTableEntries, out.here());
    if (table == kCallTable) out.drop_from_stack(kWordBytes);
    out.store_to_bank(BANK_PC, fetch_target(out, table));
    out.unpark(kRcx);
    out.leave(kMissedTable + std::uint32_t{table});
  }
  space.blocks.commit(out.here());
}

const Byte* miss_stub(Table table) { return chains[table].miss; }

Table load_indirect_target(Assembler& out, const Block& block) {
  const Instruction branch = ending_of(block);
  const Byte* code = block.bytes + block.body_size;
  out.park(kRcx);
  if (code[branch.modrm_at] == 0xE0 && (branch.rex & 1) == 0 && chains[kRaxTable].entries != nullptr) return kRaxTable;
  load_branch_target(out, branch, code, block.ending_address());
  out.store_to_bank(BANK_PC, kRcx);
  return block.calls() ? kCallTable : kJumpTable;
}

void write_table_branch(Assembler& out, Table table) {
  out.bytes({0x0F, 0xB7, static_cast<Byte>(table == kRaxTable ? 0xC8 : 0xC9)});  // movzx ecx, ax or cx
  use_entry(out, table, table == kCallTable ? kCallOperation : kJumpOperation);
}

void write_missed_branch(Assembler& out, Table table) {
  if (table == kCallTable) out.drop_from_stack(-static_cast<std::int32_t>(kWordBytes));
  out.jump(miss_stub(table));
}

const Byte* load_return_address(Assembler& out, int extra) {
  out.park(kRcx);
  const Byte* faults_end = nullptr;
  if (extra != 0) {
    out.wide({0x8B, 0x0C, 0x24});  // mov rcx, [rsp]
    out.wide({0x89, 0x8C, 0x24});  // mov [rsp + extra], rcx
    out.value<std::int32_t>(extra);
    faults_end = out.here();
    out.drop_from_stack(extra);
  }
  out.bytes({0x0F, 0xB7, 0x0C, 0x24});  // movzx ecx, word [rsp]
  // The push that follows can fault too.
  return faults_end != nullptr ? faults_end : out.here() + 1;
}

void write_table_return(Assembler& out) {
  use_entry(out, kReturnTable, kPushOperation);
  // The landing pops the program's address. A `ret` that drops it upsets the forwarding of stores on AMD's cores.
  out.bytes({0xC3});
}

Landing& write_landing(Assembler& out, Trace& owner, Table table, Address address, const Node* node) {
  Landing& landing = *create<Landing>();
  landing = {.address = address, .code = out.here(), .node = node, .table = table, .next_of_trace = owner.landings};
  owner.landings = &landing;
  // The flags may be live at the true target.
  const Register target = fetch_target(out, table);
  const Byte* miss = chains[table].chained_miss;
  landing.misses_with_carry = carry_operands != nullptr && address <= INT32_MAX;
  if (landing.misses_with_carry) {
    landing.miss = out.jump_unless_equal_by_carry(target, address, *carry_operands, miss - kCarryUndoingBytes);
    if (node == nullptr || !node->carry_dead) out.undo_carry_of_match(*carry_operands);
  } else {
    landing.miss = out.jump_unless_equal(target, address, miss);
  }
  return landing;
}

Landing* find_landing(Table table, Address address) {
  Landing* landing = chains[table].heads[address % kTableEntries];
  while (landing != nullptr && landing->address != address) landing = landing->next_in_chain;
  return landing;
}

// What became hot first tends to stay hotter, so a newcomer goes last, unless it takes over an address. Only the
// landing behind a call does that: a return to any other is mispredicted.
void chain_landing(Landing& landing) {
  Landing* previous = nullptr;
  Landing* next = chains[landing.table].heads[landing.address % kTableEntries];
  const auto yields = [&](const Landing& other) {
    return other.address == landing.address && (landing.follows_call || !other.follows_call);
  };
  for (; next != nullptr && !yields(*next); next = next->next_in_chain) previous = next;
  connect(landing, &landing, next);
  connect(landing, previous, &landing);
}

const Landing& first_in_chain(const Landing& member) {
  return *chains[member.table].heads[member.address % kTableEntries];
}

void move_to_front(Landing& member) {
  unchain_landing(member);
  connect(member, &member, chains[member.table].heads[member.address % kTableEntries]);
  connect(member, nullptr, &member);
}

void unchain_landing(Landing& landing) {
  Landing* previous = nullptr;
  Landing* member = chains[landing.table].heads[landing.address % kTableEntries];
  for (; member != &landing; member = member->next_in_chain) previous = member;
  connect(landing, previous, landing.next_in_chain);
}

}  // namespace sonde::translator
