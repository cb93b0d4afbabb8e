#include "profile/count/code_index.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "document/profile_row.h"
#include "x86/decode/decoding_cache.h"

namespace sonde::profile {
namespace {

constexpr std::size_t kMostGeneratedRuns = 400'000;
constexpr std::size_t kRunsPerBatch = 32;
constexpr std::size_t kFewestExecutionsToMerge = 4'000'000;

Module open_counted_module(const std::string& path, std::int64_t modified_ns, x86::CodeMode mode) {
  if (path == kVdsoModule) return mode == x86::CodeMode::k64 ? Module::vdso() : Module::nameless(kVdsoModule);
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 &&
      status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec != modified_ns) {
    return Module::lost_file(path, "it was replaced during the run");
  }
  return Module::from_file(path);
}

// What the kernel calls shared memory, and files that only ever existed in memory.
bool names_memory(std::string_view path) { return path.starts_with("/memfd:") || path.starts_with("/dev/zero"); }

}  // namespace

// A JIT puts many versions at one address, so the code is part of the hash.
CodeIndex::PlacedRun::PlacedRun(ModuleId home, std::uint64_t place, const CountedRun& counted)
    : module(home),
      hash((std::hash<std::string_view>()(counted.code) + (place ^ std::uint64_t{home} << 40)) * 0x9E3779B97F4A7C15 >>
           32),
      offset(place),
      run(counted) {}

ModuleId CodeIndex::module(const CodeLog& log, translator::Slot slot) {
  const translator::FileId file = log.module(slot).file;
  const std::string path(log.module_path(slot));
  if (names_memory(path)) return kNone;
  const auto [entry, is_new] = files_.try_emplace({file.device, file.inode, file.modified_ns, path, log.mode()});
  if (is_new) entry->second = profile_.add(open_counted_module(path, file.modified_ns, log.mode()));
  return entry->second;
}

ModuleId CodeIndex::generated_module(pid_t pid) {
  const auto [entry, is_new] = generated_modules_.try_emplace(pid);
  if (is_new) entry->second = profile_.add(Module::generated(pid));
  return entry->second;
}

void CodeIndex::add_runs(TaskId task, const CodeLog& log, std::span<const CountedRun> runs) {
  // A module, and what turns an address into an offset in it.
  std::map<translator::Slot, std::pair<ModuleId, std::uint64_t>> modules = {{0, {kNone, 0}}};
  auto entry = modules.begin();
  std::vector<PlacedRun> batch;
  batch.reserve(kRunsPerBatch);
  make_room(std::ranges::count_if(
      runs, [](const CountedRun& run) { return run.module != 0 && (run.known == nullptr || *run.known == kNone); }));
  for (const CountedRun& run : runs) {
    if (run.known != nullptr && *run.known != kNone && profile_.blocks[*run.known].code.size() == run.code.size()) {
      add_executions(task, *run.known, run.count);
      continue;
    }
    if (entry->first != run.module) entry = modules.find(run.module);
    if (entry == modules.end()) {
      entry = modules.try_emplace(run.module, module(log, run.module), log.module(run.module).bias).first;
    }
    const auto [id, bias] = entry->second;
    if (id == kNone) {
      const ModuleId generated = generated_module(profile_.tasks[task].pid);
      generated_.push_back({{generated, run.address, std::string(run.code), log.mode(), run.steps}, task, run.count});
      if (generated_.size() >= kMostGeneratedRuns) fold_generated_code();
      continue;
    }
    batch.emplace_back(id, run.address - bias, run);
    if (batch.size() < kRunsPerBatch) continue;
    add_placed_runs(task, batch, log.mode());
    batch.clear();
  }
  add_placed_runs(task, batch, log.mode());
}

void CodeIndex::add_placed_runs(TaskId task, std::span<const PlacedRun> runs, x86::CodeMode mode) {
  // Each bucket misses the cache, so a batch waits for them together.
  for (const PlacedRun& placed : runs) __builtin_prefetch(&buckets_[placed.hash & (buckets_.size() - 1)]);
  for (const PlacedRun& placed : runs) {
    const BlockId found = block(placed, mode);
    if (placed.run.known != nullptr) *placed.run.known = found;
    add_executions(task, found, placed.run.count);
  }
}

void CodeIndex::finish() {
  for (const auto& [code, task, count] : std::exchange(generated_, {})) {
    add_executions(task, block({code.module, code.offset, {.code = code.code, .steps = code.counts_steps}}, code.mode),
                   count);
  }
  if (folded_runs_ == 0) return;
  profile_.warnings.push_back(fmt::format("The {} blocks of generated code that ran least are summed as {}.",
                                          folded_runs_, document::kSmallFunctions));
}

BlockId CodeIndex::block(const PlacedRun& placed, x86::CodeMode mode) {
  const auto& [module, hash, offset, run] = placed;
  make_room(1);
  for (std::size_t index = hash;; ++index) {
    Bucket& bucket = buckets_[index & (buckets_.size() - 1)];
    if (bucket.block == kNone) {
      latest_.push_back(kNone);
      bucket = {hash, profile_.add(Block{module, offset, std::string(run.code), mode, run.steps})};
      return bucket.block;
    }
    if (bucket.hash != hash) continue;
    const Block& known = profile_.blocks[bucket.block];
    if (known.offset == offset && known.module == module && known.code == run.code && known.mode == mode &&
        known.counts_steps == run.steps) {
      return bucket.block;
    }
  }
}

void CodeIndex::make_room(std::size_t blocks) {
  const std::size_t needed = 2 * (profile_.blocks.size() + blocks);
  if (needed < buckets_.size()) return;
  const std::size_t size = std::max<std::size_t>(1 << 13, std::bit_ceil(needed + 1));
  // Address space is free until it is touched, and growing by copies is not.
  if (profile_.blocks.capacity() < size / 2) profile_.blocks.reserve(2 * size);
  profile_.executions.reserve(profile_.blocks.capacity());
  for (const Bucket& bucket : std::exchange(buckets_, std::vector<Bucket>(size))) {
    if (bucket.block == kNone) continue;
    std::size_t index = bucket.hash;
    while (buckets_[index & (size - 1)].block != kNone) ++index;
    buckets_[index & (size - 1)] = bucket;
  }
}

void CodeIndex::add_executions(TaskId task, BlockId block, std::uint64_t count) {
  std::vector<Executions>& executions = profile_.executions;
  std::uint32_t& latest = latest_[block];
  if (latest != kNone && executions[latest].task == task) {
    executions[latest].count += count;
    return;
  }
  latest = static_cast<std::uint32_t>(executions.size());
  executions.push_back({task, block, count});
  if (executions.size() >= std::max(kFewestExecutionsToMerge, 2 * merged_size_)) merge_executions();
}

// Tasks that take turns at a block leave an entry for each turn.
void CodeIndex::merge_executions() {
  std::vector<Executions>& executions = profile_.executions;
  std::ranges::sort(executions, {}, [](const Executions& of) { return std::uint64_t{of.task} << 32 | of.block; });
  std::ranges::fill(latest_, kNone);
  merged_size_ = 0;
  for (const Executions next : executions) {
    std::uint32_t& latest = latest_[next.block];
    if (latest != kNone && executions[latest].task == next.task) {
      executions[latest].count += next.count;
    } else {
      latest = static_cast<std::uint32_t>(merged_size_++);
      executions[latest] = next;
    }
  }
  executions.resize(merged_size_);
}

// Each instruction becomes a block without a place. Without their constants, there are only some thousands.
void CodeIndex::fold_generated_code() {
  const auto kept = generated_.begin() + kMostGeneratedRuns / 4;
  std::ranges::nth_element(generated_, kept, std::greater(),
                           [](const GeneratedRun& run) { return run.count * run.block.code.size(); });
  x86::DecodingCache decoder;
  std::string form;
  for (const auto& [folded, task, count] : std::span(kept, generated_.end())) {
    for (std::string_view code = folded.code; !code.empty(); code.remove_prefix(form.size())) {
      const x86::Decoded instruction = decoder.decode(code, folded.mode);
      form = code.substr(0, instruction.length);
      if (instruction.kind != x86::InstructionClass::kUnknown) {
        std::fill(form.begin() + instruction.form_length, form.end(), '\0');
      }
      add_executions(task,
                     block({folded.module, Block::kNowhere, {.code = form, .steps = folded.counts_steps}}, folded.mode),
                     count);
    }
  }
  folded_runs_ += generated_.end() - kept;
  generated_.erase(kept, generated_.end());
}

}  // namespace sonde::profile
