#include "document/loops.h"

#include <algorithm>
#include <array>

namespace sonde::document {

std::optional<double> Loop::flop_rate() const {
  return flops && seconds > 0 ? std::optional(*flops / seconds) : std::nullopt;
}

std::optional<double> Loop::byte_rate() const {
  return bytes && seconds > 0 ? std::optional(*bytes / seconds) : std::nullopt;
}

double Loop::seconds_saved() const {
  return gain.estimate && gain.estimate->value > 1 ? seconds * (1 - 1 / gain.estimate->value) : 0;
}

std::span<const std::string_view> names_of(LoopLimit /*limit*/) {
  static constexpr std::array<std::string_view, 7> kNames = {"latency",        "throughput",       "branches",  "cache",
                                                             "memory_latency", "memory_bandwidth", "contention"};
  return kNames;
}

std::string in_words(LoopLimit limit) {
  std::string name(name_of(limit));
  std::ranges::replace(name, '_', ' ');
  return name;
}

void fields(Fields& list, LoopInstruction& instruction) {
  list.required("address", instruction.address);
  list.required("text", instruction.text);
  list.sparse("file", instruction.file);
  list.sparse("line", instruction.line);
}

void fields(Fields& list, LoopReplay& replay) {
  list.optional("windows", replay.windows);
  list.required("core", replay.core);
  list.optional("cut", replay.cut);
  list.optional("mispredicts", replay.mispredicts);
}

void fields(Fields& list, VectorVerdict& verdict) {
  list.optional("helps", verdict.helps);
  list.optional("reason", verdict.reason);
  list.optional("gain", verdict.gain);
}

void fields(Fields& list, Loop& loop) {
  list.required("function", loop.function);
  list.optional("module", loop.module);
  list.optional("address", loop.address);
  list.optional("file", loop.file);
  list.optional("line", loop.line);
  list.optional("last_line", loop.last_line);
  list.required("seconds", loop.seconds);
  list.check(loop.seconds >= 0, "seconds", "is negative");
  list.optional("share", loop.share);
  list.check(loop.share >= 0 && loop.share <= 1, "share", "is not from 0 to 1");
  list.optional("threads", loop.threads);
  list.optional("iterations", loop.iterations);
  list.optional("cycles_per_iteration", loop.cycles_per_iteration);
  list.optional("instructions", loop.instructions);
  list.optional("flops", loop.flops);
  list.optional("bytes", loop.bytes);
  list.optional("ipc", loop.ipc);
  list.derived("flop_rate", loop.flop_rate());
  list.derived("byte_rate", loop.byte_rate());
  list.optional("limit", loop.limit);
  list.sparse("second_limit", loop.second_limit);
  list.sparse("reason", loop.reason);
  list.sparse("evidence", loop.evidence);
  list.sparse("remedy", loop.remedy);
  list.sparse("culprits", loop.culprits);
  list.optional("gain", loop.gain);
  list.check(!loop.gain.estimate || loop.gain.estimate->low > 0, "gain", "is not positive");
  list.optional("program_gain", loop.program_gain);
  list.optional("ceiling", loop.ceiling);
  list.optional("vectors", loop.vectors);
  list.sparse("x87_gain", loop.x87_gain);
  list.sparse("replay", loop.replay);
}

void fields(Fields& list, LoopSearch& search) {
  list.optional("windows", search.windows);
  list.optional("held_seconds", search.held_seconds);
  list.optional("clock", search.clock);
  list.sparse("reason", search.reason);
}

}  // namespace sonde::document
