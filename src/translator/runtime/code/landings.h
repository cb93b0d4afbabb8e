#pragma once

#include "translator/runtime/code/code.h"

// Indirect branches and returns. The source parks rcx and goes through a table indexed by the low 16 bits of the
// program's target. Each entry heads a chain of landings, and the last passes on to the dispatcher. Calls and returns
// stay real ones, so that the CPU predicts them. All of this needs the lock.
namespace sonde::translator {

void prepare_landings();

// Where a chain ends.
const Byte* miss_stub(Table table);

// The first half of an indirect jump or call, which may fault.
Table load_indirect_target(Assembler& out, const Block& block);
// The second half. For a call, the program's return address must be pushed in between, and the real one is left below
// it.
void write_table_branch(Assembler& out, Table table);
inline constexpr std::size_t kIndexingBytes = 3;  // of the second half, before the jump or call itself
// The same from a block that runs by itself.
void write_missed_branch(Assembler& out, Table table);

// The first half of a return that drops `extra` bytes more, which may fault. Returns the end of what can.
const Byte* load_return_address(Assembler& out, int extra);
void write_table_return(Assembler& out);

// Writes the check. Control goes on behind it with rcx still parked, and to `node` if that is known.
Landing& write_landing(Assembler& out, Trace& owner, Table table, Address address, const Node* node);

Landing* find_landing(Table table, Address address);
void chain_landing(Landing& landing);
void unchain_landing(Landing& landing);
const Landing& first_in_chain(const Landing& member);
void move_to_front(Landing& member);

}  // namespace sonde::translator
