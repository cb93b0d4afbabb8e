#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "profile/count/code_log.h"
#include "profile/profile.h"

namespace sonde::profile {

// Enters modules, blocks and executions into a profile, each once however many threads and processes run it.
class CodeIndex {
 public:
  explicit CodeIndex(Profile& profile) : profile_(profile) {}

  // Opens the module's file, so call it early: the file may not last. kNone for a file that is only memory.
  ModuleId module(const CodeLog& log, translator::Slot slot);
  void add_runs(TaskId task, const CodeLog& log, std::span<const CountedRun> runs);
  // Enters the generated code that was held back.
  void finish();

 private:
  struct Bucket {
    std::uint32_t hash = 0;
    BlockId block = kNone;
  };
  struct PlacedRun {
    PlacedRun(ModuleId home, std::uint64_t place, const CountedRun& counted);

    ModuleId module;
    std::uint32_t hash;
    std::uint64_t offset;
    CountedRun run;
  };
  // A compiler can generate code without end, so only the blocks that ran most keep their place.
  struct GeneratedRun {
    Block block;
    TaskId task = 0;
    std::uint64_t count = 0;
  };

  ModuleId generated_module(pid_t pid);
  void add_placed_runs(TaskId task, std::span<const PlacedRun> runs, x86::CodeMode mode);
  BlockId block(const PlacedRun& placed, x86::CodeMode mode);
  void make_room(std::size_t blocks);
  void add_executions(TaskId task, BlockId block, std::uint64_t count);
  void merge_executions();
  void fold_generated_code();

  Profile& profile_;
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::int64_t, std::string, x86::CodeMode>, ModuleId> files_;
  std::map<pid_t, ModuleId> generated_modules_;
  std::vector<Bucket> buckets_;        // open addressing, at most half full
  std::vector<std::uint32_t> latest_;  // for each block, its last entry among the executions
  std::size_t merged_size_ = 0;
  std::vector<GeneratedRun> generated_;
  std::size_t folded_runs_ = 0;
};

}  // namespace sonde::profile
