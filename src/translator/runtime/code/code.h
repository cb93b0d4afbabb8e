#pragma once

#include "translator/runtime/encoding/assembler.h"
#include "translator/runtime/encoding/decoder.h"
#include "translator/runtime/support/system.h"
#include "translator/session.h"

// What the runtime knows of translated code. docs/translator.md has the invariants.
namespace sonde::translator {

struct Block;
struct Exit;
struct Landing;
struct Module;
struct Node;
struct Remainder;
struct Trace;

// A page of the program's memory that code has run from.
struct Page {
  enum class State : Byte {
    kUnknown,   // its mapping has changed, or it is not executable
    kReadOnly,  // changes only through a system call
    kGuarded,   // writable, but protected by the runtime until the next write
    kOpen,      // writable
    kShared,    // writable through another mapping, so it cannot be guarded
  };

  Address address;
  Page* next_in_bucket;
  std::atomic<State> state;
  std::atomic<std::uint32_t> open_runs;  // blocks run since it was last opened
  Module* module;
  Block* blocks;          // those that start here
  Remainder* remainders;  // of those

  bool stable() const { return state == State::kReadOnly || state == State::kGuarded; }
};

// A slot that counts bytes [from, to) of a block: what a thread had yet to run when it was interrupted.
struct Remainder {
  Remainder* next;
  const Block* block;
  std::uint16_t from;
  std::uint16_t to;
  Slot slot;
};

// Straight-line code: a body that is copied, and an ending that is not. By itself it is entered from the dispatcher
// and returns there. The first fields are those that the dispatcher reads.
struct alignas(64) Block {
  Address start;
  std::atomic<Node*> entry;                      // its copy in a trace that is awake
  std::array<std::atomic<Block*>, 2> followers;  // a cache, by whether the branch or call was taken
  const Byte* code;
  Address target;  // of a direct branch
  Slot slot;
  std::uint16_t size;
  std::uint16_t body_size;
  std::array<std::atomic<Byte>, 2> outcomes;  // how often it went either way, roughly
  std::atomic<Byte> runs;
  Flow ending;
  std::atomic<bool> trusted;  // the program's memory still holds `bytes`, and cannot change unnoticed
  std::atomic<bool> called;   // a call has come to it
  bool watched;               // a watched function begins with it, so it always runs by itself
  FlagUse flags;              // the first use that it makes of them

  Block* next_in_page;
  Page* page;
  Page* second_page;  // if the last instruction crosses into one
  Node* nodes;        // all its copies in traces
  const Byte* bytes;
  const Module* module;
  Counter first_steps;  // of its instructions whose steps are counted, which have one each; zero if there are none
  Byte condition;       // of a branch
  FlagUse carry;        // as `flags`
  bool retired;
  bool busy;             // the counters have shown that it runs very often
  bool ends_at_stores;   // so that it cannot rewrite itself while it runs
  bool needs_rewriting;  // its body cannot be copied as it is

  Address end() const { return start + size; }
  Address ending_address() const { return start + body_size; }
  int extra_bytes_dropped() const { return static_cast<int>(target - end()); }  // by a return
  bool calls() const { return ending == Flow::kCall || ending == Flow::kIndirectCall; }
};
static_assert(sizeof(Block) <= 128);

// A block within a trace. A call is always a node by itself, so the node of a block that ends in one stops before it.
struct alignas(8) Node {
  Byte* code;
  Byte* body;          // behind the comparison that a block in shared memory starts with
  const Byte* called;  // a way in for a real call, which drops its return address; made when it is first needed
  Byte* ending;        // where the body's copy ends
  Block* block;
  Trace* trace;
  Node* successor;  // where its count flows with no counter
  Node* next_of_block;
  Exit* incoming;
  Slot slot;
  Counter entries;  // made when it is first needed
  std::uint16_t size;
  Byte fault_window;  // an instruction of the ending can fault up to this many bytes past `ending`
  Byte call_at;       // where the real call is past `ending`, which faults with the return address pushed; or zero
  bool flags_dead;    // on entry
  bool carry_dead;
  bool heads_loop;

  Flow flow() const { return size < block->size ? Flow::kNext : block->ending; }
  Address end() const { return block->start + size; }
  bool calls() const { return size == block->size && block->calls(); }
};

// Hot blocks, laid out along their likeliest path. Any of its nodes may be jumped to.
struct Trace {
  Node* nodes;
  unsigned size;
  bool awake;
  bool superseded;  // it never wakes again
  bool copies;      // its last block was busy when it was planned, so it has copied what it could
  Landing* landings;
};

// A jump out of a trace, or back into it.
struct Exit {
  Site site;
  const Byte* stub;  // leads to the dispatcher
  Address target;
  const Node* source;  // the branch that it leaves by its less likely way, or null
  Node* presumed;      // has been counted as if control went there
  Node* linked;
  Exit* next_incoming;
  Node* bridged;  // where `bridge` leads, with a counter that corrects the presumption
  const Byte* bridge;
  bool stays_unlinked;  // the dispatcher has something to check whenever it is taken
  Counter carries;      // not zero if it is taken when the low 16 bits of that counter wrap
  bool calls;           // its site is a real call
  Block* system_call;   // set if it leaves to have this block's ending carried out
};

// The kinds of indirect branch. Each has a table of its own.
enum Table : Byte {
  kJumpTable,
  kRaxTable,  // `jmp rax`, which switches and interpreters use, need not store its target
  kCallTable,
  kReturnTable,
  kTables,
};

// Code that checks whether an indirect branch was bound for `address`, and otherwise passes it on.
struct Landing {
  Address address;
  const Byte* code;
  const Byte* chained;  // where a miss enters it; made when it is first needed
  Site miss;
  bool misses_with_carry;  // see Assembler::jump_unless_equal_by_carry
  const Node* node;        // that follows, if it is known
  Table table;
  bool follows_call;  // so it is where the CPU expects the return to go
  Landing* next_in_chain;
  Landing* next_of_trace;
};

// Reasons for a dispatch. Larger ones refer to an Exit.
enum ExitCode : std::uint32_t {
  kResume = EXIT_RESUME,
  kNotEntered = EXIT_NOT_ENTERED,
  kFellThrough,
  kBranched,
  kMissedTable,  // and one more for each further table
  kFirstExitReference = kMissedTable + std::uint32_t{kTables},
};

// How control came to a block: through an exit, past a table, or neither.
struct Arrival {
  Exit* exit = nullptr;
  bool indirect = false;
  Table table = kJumpTable;
  bool from_lone_call = false;

  // Whether a real call's return address lies on the stack, as far as translated code is concerned.
  bool calls() const { return exit != nullptr ? exit->calls : indirect && table == kCallTable; }
};

}  // namespace sonde::translator
