#include "profile/analysis/counted.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "profile/analysis/libraries.h"
#include "profile/analysis/rows.h"
#include "x86/decode/decoding_cache.h"

namespace sonde::profile {
namespace {

// Sums by a small index, and is emptied in time proportional to what it holds.
class IndexedSums {
 public:
  explicit IndexedSums(std::size_t size) : sums_(size) {}

  void add(std::size_t index, std::uint64_t count) {
    if (sums_[index] == 0) used_.push_back(index);
    sums_[index] += count;
  }
  template <class Use>
  void drain(const Use& use) {
    for (const std::size_t index : used_) use(index, std::exchange(sums_[index], 0));
    used_.clear();
  }
  std::vector<document::NamedCount> take(std::string_view (*name)(std::size_t)) {
    std::vector<document::NamedCount> named;
    named.reserve(used_.size());
    drain([&](std::size_t index, std::uint64_t sum) { named.push_back({std::string(name(index)), sum}); });
    return named;
  }

 private:
  std::vector<std::uint64_t> sums_;
  std::vector<std::size_t> used_;
};

// The steps in the work of an instruction on full AMX tiles, as the translator counts them. Zero for any other.
unsigned full_tile_steps(const x86::Decoded& instruction) {
  constexpr unsigned kBytes = 16 * 64;
  constexpr unsigned kProducts = 16 * 16 * 16;
  if (instruction.kind != x86::InstructionClass::kMatrix) return 0;
  if (instruction.flops != 0) return kProducts;
  return instruction.bytes_loaded == kBytes || instruction.bytes_stored == kBytes ? kBytes : 0;
}

// `times` is of the whole instruction, or else of its steps. Each kind brings the work that the other does not.
void add_work(const x86::Decoded& instruction, std::uint64_t times, bool of_steps, document::ExactCounts& counts) {
  const unsigned tile_steps = full_tile_steps(instruction);
  const unsigned all_steps = instruction.steps + tile_steps;
  const unsigned steps = of_steps ? std::max(all_steps, 1U) : 1;
  if (of_steps == (all_steps != 0)) {
    counts.flops += times * (instruction.flops / steps);
    counts.flops_by_precision[instruction.precision] += times * (instruction.flops / steps);
  }
  if (of_steps == (instruction.bytes_by_step || tile_steps != 0)) {
    counts.bytes_loaded += times * (instruction.bytes_loaded / steps);
    counts.bytes_stored += times * (instruction.bytes_stored / steps);
  }
}

// Until the row is finished, `vector_width` is the sum of the widths.
void add_executions(const x86::Decoded& instruction, std::uint64_t times, document::ExactCounts& counts) {
  counts.instructions += times;
  counts.classes[instruction.kind] += times;
  add_work(instruction, times, false, counts);
  counts.vector_width += static_cast<double>(times) * instruction.vector_bits;
}

using ExecutionRun = std::span<const Executions>;

// The executions of one function in one task.
struct CountedFunction {
  TaskId task = 0;
  FunctionId function = 0;
  ExecutionRun executions;
};

// Bytes of code stand in for instructions, which would have to be decoded.
double bytes_run(const Profile& profile, const Executions& executions) {
  const Block& block = profile.blocks[executions.block];
  return block.counts_steps ? 0 : static_cast<double>(executions.count) * static_cast<double>(block.code.size());
}

// Sorted by function, executions visit the blocks in no order. A block leads to its code, so it is fetched earlier.
void prefetch_code(const Profile& profile, const Executions& current) {
  constexpr std::size_t kAhead = 4;
  const std::size_t index = &current - profile.executions.data();
  if (index + 2 * kAhead >= profile.executions.size()) return;
  __builtin_prefetch(&profile.blocks[profile.executions[index + 2 * kAhead].block].code);
  __builtin_prefetch(profile.blocks[profile.executions[index + kAhead].block].code.data());
}

void fold_small_rows(std::vector<CountedFunction>& groups, const Profile& profile, Naming& naming,
                     std::vector<std::string>& warnings) {
  if (groups.size() <= kMostCountedRows) return;
  std::vector<float> weights(groups.size());
  for (std::size_t index = 0; index < groups.size(); ++index) {
    for (const Executions& executions : groups[index].executions) {
      weights[index] += static_cast<float>(bytes_run(profile, executions));
    }
  }
  const double threshold = folding_threshold(weights, kMostCountedRows, warnings);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    FunctionId& function = groups[index].function;
    if (weights[index] <= threshold) function = naming.small_functions(naming.function(function).module);
  }
  std::ranges::sort(groups, {}, [](const CountedFunction& group) { return std::pair(group.task, group.function); });
}

// An instruction has 1 to 15 bytes, so these have well under 1% of the instructions too.
void fold_minor_functions(std::vector<FunctionId>& function_of_block, const Profile& profile, Naming& naming) {
  constexpr double kMinorShare = 0.0005;
  std::vector<double> weights(naming.function_count());
  for (const Executions& executions : profile.executions) {
    weights[function_of_block[executions.block]] += bytes_run(profile, executions);
  }
  const double least = kMinorShare * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<FunctionId> folded(weights.size());
  for (FunctionId id = 0; id < folded.size(); ++id) {
    folded[id] = weights[id] < least ? naming.small_functions(naming.function(id).module) : id;
  }
  for (FunctionId& function : function_of_block) function = function == kNone ? kNone : folded[function];
}

// A stable counting sort, by an index below `indices`.
template <class Index>
void sort_by_index(std::vector<Executions>& executions, std::size_t indices, const Index& index_of) {
  std::vector<std::size_t> starts(indices + 1);
  for (const Executions& each : executions) ++starts[index_of(each) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Executions> sorted(executions.size());
  for (const Executions& each : executions) sorted[starts[index_of(each)]++] = each;
  executions = std::move(sorted);
}

std::vector<CountedFunction> group_executions(Profile& profile, Naming& naming, Detail detail) {
  std::erase_if(profile.executions, [](const Executions& executions) { return executions.count == 0; });
  std::vector<FunctionId> function_of_block(profile.blocks.size(), kNone);
  for (const Executions& executions : profile.executions) {
    const Block& block = profile.blocks[executions.block];
    FunctionId& function = function_of_block[executions.block];
    if (function != kNone) continue;
    function = block.offset == Block::kNowhere ? naming.small_functions(block.module)
                                               : naming.function_at(block.module, block.offset);
  }
  if (detail == Detail::kSummary) fold_minor_functions(function_of_block, profile, naming);
  const auto key_of = [&](const Executions& executions) {
    return std::pair(executions.task, function_of_block[executions.block]);
  };
  sort_by_index(profile.executions, naming.function_count(),
                [&](const Executions& of) { return function_of_block[of.block]; });
  sort_by_index(profile.executions, profile.tasks.size(), [](const Executions& of) { return of.task; });

  std::vector<CountedFunction> groups;
  for (auto first = profile.executions.cbegin(); first != profile.executions.cend();) {
    const auto key = key_of(*first);
    const auto end = std::find_if(first, profile.executions.cend(), [&](auto& next) { return key_of(next) != key; });
    groups.push_back({key.first, key.second, {first, end}});
    first = end;
  }
  return groups;
}

// The graph's frame for each instruction of the blocks that get lines.
class BlockLines {
 public:
  BlockLines(const Profile& profile, const std::vector<CountedFunction>& groups, Detail detail, FrameNamer& namer,
             x86::DecodingCache& decoder)
      : first_of_block_(profile.blocks.size(), kNone) {
    // A summary shows no line with under 1% of the instructions, and need not read the debug files of start-up code.
    constexpr double kMinorShare = 0.00001;
    std::vector<double> sizes(profile.blocks.size());
    for (const CountedFunction& group : groups) {
      const Function& function = namer.naming().function(group.function);
      if (function.name == document::kSmallFunctions) continue;
      // Expanding the C library's debug information takes longer than counting a short run.
      if (detail == Detail::kSummary && is_library_module(profile.modules[function.module].path())) continue;
      for (const Executions& executions : group.executions) sizes[executions.block] += bytes_run(profile, executions);
    }
    const double least = detail == Detail::kAll ? 0 : kMinorShare * std::accumulate(sizes.begin(), sizes.end(), 0.0);
    std::vector<CodePlace> places;
    for (BlockId id = 0; id < sizes.size(); ++id) {
      if (sizes[id] <= least) continue;
      const Block& block = profile.blocks[id];
      first_of_block_[id] = static_cast<std::uint32_t>(places.size());
      for (std::size_t at = 0; at < block.code.size();
           at += decoder.decode(std::string_view(block.code).substr(at), block.mode).length) {
        places.push_back({block.module, block.offset + at});
      }
    }
    namer.look_up(places);
    frames_.reserve(places.size());
    for (std::size_t place = 0; place < places.size(); ++place) frames_.push_back(namer.native(place, kNone));
  }

  // Null for a block without lines.
  const document::FrameId* frames_of(BlockId block) const {
    return first_of_block_[block] == kNone ? nullptr : &frames_[first_of_block_[block]];
  }

 private:
  std::vector<std::uint32_t> first_of_block_;
  std::vector<document::FrameId> frames_;
};

}  // namespace

void add_counts(Profile& profile, Detail detail, FrameNamer& namer, document::Profile& result) {
  Naming& naming = namer.naming();
  std::vector<CountedFunction> groups = group_executions(profile, naming, detail);
  if (groups.empty()) return;
  fold_small_rows(groups, profile, naming, result.warnings);
  result.sources.emplace("instructions", "exact counts of every block that ran");

  x86::DecodingCache decoder;
  const BlockLines lines(profile, groups, detail, namer, decoder);
  document::CallGraph& graph = namer.builder().graph();
  IndexedSums extensions(x86::extension_count());
  IndexedSums mnemonics(x86::mnemonic_count());
  IndexedSums by_frame(graph.frames.size());
  std::uint64_t unknown = 0;
  result.rows.reserve(std::min(groups.size(), kMostCountedRows));
  for (auto group = groups.begin(); group != groups.end();) {
    const CountedFunction first = *group;
    const Function& function = naming.function(first.function);
    const bool is_sum = function.name == document::kSmallFunctions;
    document::ExactCounts counts;
    std::uint64_t without_line = 0;
    for (; group != groups.end() && group->task == first.task && group->function == first.function; ++group) {
      for (const Executions& executions : group->executions) {
        prefetch_code(profile, executions);
        const document::FrameId* frame = is_sum ? nullptr : lines.frames_of(executions.block);
        const Block& block = profile.blocks[executions.block];
        if (block.counts_steps) add_work(decoder.decode(block.code, block.mode), executions.count, true, counts);
        for (std::string_view code = block.code; !code.empty() && !block.counts_steps;) {
          const x86::Decoded instruction = decoder.decode(code, block.mode);
          code.remove_prefix(instruction.length);
          add_executions(instruction, executions.count, counts);
          extensions.add(instruction.extension, executions.count);
          mnemonics.add(instruction.mnemonic, executions.count);
          frame != nullptr ? by_frame.add(*frame++, executions.count) : void(without_line += executions.count);
        }
      }
    }
    const auto weigh = [&](std::size_t frame, std::uint64_t instructions) {
      graph.weights.push_back(
          {.task = first.task, .frame = static_cast<document::FrameId>(frame), .instructions = instructions});
    };
    by_frame.drain(weigh);
    if (without_line > 0) weigh(namer.without_line(first.function), without_line);
    if (counts.vector_width > 0) counts.vector_width /= static_cast<double>(counts.vector_instructions());
    counts.extensions = extensions.take(x86::extension_name);
    counts.mnemonics = mnemonics.take(x86::mnemonic_name);
    result.rows.push_back(empty_row(profile.tasks[first.task], profile.modules[function.module].name(), function.name));
    unknown += counts.classes[x86::InstructionClass::kUnknown];
    result.rows.back().counts = std::move(counts);
  }
  if (unknown > 0) {
    result.warnings.push_back(fmt::format(
        "{} executed instructions are of a kind that sonde does not know. They are in class `unknown`, and their FLOPs "
        "and bytes are missing.",
        unknown));
  }
}

}  // namespace sonde::profile
