#include "tune/capture/snapshot.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "core/text.h"
#include "tune/capture/capture_file.h"
#include "tune/capture/captured_types.h"
#include "tune/capture/module_variables.h"
#include "tune/source/local_arrays.h"

namespace sonde::tune {
namespace {

using document::CapturedArgument;
using document::CapturedMemory;

// A process's allocations lie together, so only a number this close to a known one is asked about.
constexpr std::uint64_t kNearBytes = std::uint64_t{1} << 38;
constexpr std::size_t kMostFalseLeads = 20'000;
// Among millions of numbers a few look like addresses by chance. Real pointers are denser, or stand at a start.
constexpr std::size_t kStartBytes = 4'096;
constexpr std::size_t kMostBytesPerPointer = 4'096;

std::string_view use_of(wire::Memory memory) {
  using enum wire::Memory;
  if (memory == kManaged) return "managed memory";
  if (memory == kHost) return "the host's pinned memory";
  if (memory == kTexture) return "a texture or a surface";
  if (memory == kImage) return "an image (a texture), a sampler or a pipe";
  return memory == kShared ? "shared virtual memory" : "sub-buffers that overlap";
}

template <class Head>
Head take_head(std::string_view& bytes) {
  if (bytes.size() < sizeof(Head)) throw Obstacle("the program's message is damaged");
  Head head;
  bytes.copy(reinterpret_cast<char*>(&head), sizeof head);
  bytes.remove_prefix(sizeof head);
  return head;
}

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

class Snapshot {
 public:
  Snapshot(OfferedLaunch& offered, FunctionRef<void(std::uint64_t)> make_room)
      : offered_(offered), make_room_(make_room) {}

  document::CapturedLaunch take() {
    read_launch();
    const int compute_capability = read_kernel();
    read_arguments();
    for (const CapturedArgument& argument : launch_.arguments) follow_argument(argument);
    if (!launch_.is_opencl) add_variables(compute_capability);
    offered_.wait();
    for (std::size_t i = 0; i < launch_.memory.size(); ++i) {
      make_room_(bytes_);
      auto before = std::make_shared<const Bytes>(offered_.read(launch_.memory[i].address, launch_.memory[i].bytes));
      launch_.memory[i].before = before;
      const bool holds_pointers = may_hold_pointers(launch_.memory[i]) && follow_pointers(i, *before);
      launch_.memory[i].holds_pointers = holds_pointers;
    }
    launch_.launch.launch_seconds = offered_.launch();
    for (CapturedMemory& memory : launch_.memory) {
      auto after = std::make_shared<const Bytes>(offered_.read(memory.address, memory.bytes));
      memory.changed = std::memcmp(after->data(), memory.before->data(), memory.bytes) != 0;
      memory.after = memory.changed ? after : memory.before;
      if (memory.changed && !memory.holds_pointers && may_hold_pointers(memory))
        memory.holds_pointers = are_pointers(memory, known_pointers_in(*after));
    }
    return std::move(launch_);
  }

 private:
  void read_launch() {
    const wire::Offer& offer = offered_.offer();
    const wire::Geometry& given = offer.geometry;
    if (offer.special == wire::Special::kCooperative) throw Obstacle("it is a cooperative launch");
    if (offer.special == wire::Special::kCluster) throw Obstacle("it is launched in clusters of blocks");
    launch_.symbol = offered_.symbol();
    launch_.is_opencl = offer.is_opencl != 0;
    std::size_t rank = std::clamp<std::size_t>(given.dimensions, 1, 3);
    for (std::size_t axis = rank; axis < 3; ++axis) rank = given.grid[axis] * given.block[axis] > 1 ? axis + 1 : rank;
    document::LaunchGeometry& geometry = launch_.launch.geometry;
    geometry.grid.assign(given.grid.begin(), given.grid.begin() + rank);
    if (given.driver_picks_block == 0) geometry.block.assign(given.block.begin(), given.block.begin() + rank);
    geometry.shared_bytes = given.shared_bytes;
    std::ranges::copy(offer.offset, launch_.offset.begin());
    launch_.stack = offered_.fetch(wire::Step::kStack);
    launch_.folder = offered_.fetch(wire::Step::kFolder);
  }

  int read_kernel() {
    const std::string answer = offered_.fetch(wire::Step::kKernel);
    std::string_view text = answer;
    const auto facts = take_head<wire::KernelFacts>(text);
    const std::string library = launch_.is_opencl ? "" : std::filesystem::path(text).filename();
    for (const char* nvidias :
         {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver", "libcusparse", "libnccl", "libnpp"}) {
      if (library.starts_with(nvidias))
        throw Obstacle("it is launched by NVIDIA's {}, which chooses its blocks", library);
    }
    if (launch_.is_opencl) launch_.options = text;
    // NVIDIA's OpenCL counts a few bytes for a kernel that has none.
    const bool is_nominal = launch_.is_opencl && facts.static_shared_bytes <= sizeof(std::uint32_t);
    launch_.static_shared_bytes = is_nominal ? 0 : facts.static_shared_bytes;
    launch_.launch.device = trim(std::string(facts.device.begin(), std::ranges::find(facts.device, 0)));
    launch_.most_threads = facts.most_threads;
    launch_.block_is_fixed = facts.block_is_fixed != 0;
    launch_.is_source = facts.is_source != 0;
    launch_.code = std::make_shared<const std::string>(offered_.fetch(wire::Step::kCode));
    launch_.code_bytes = launch_.code->size();
    if (launch_.code->empty()) throw Obstacle("its code was loaded in a way that cannot be seen");
    // PoCL 6 counts none.
    if (launch_.is_opencl && launch_.is_source && declares_local_array(*launch_.code, launch_.symbol))
      launch_.static_shared_bytes = std::max<std::size_t>(launch_.static_shared_bytes, 1);
    return static_cast<int>(facts.compute_capability);
  }

  void read_arguments() {
    const std::string answer = offered_.fetch(wire::Step::kArguments);
    for (std::string_view rest = answer; !rest.empty();) {
      const auto head = take_head<wire::ArgumentHead>(rest);
      const std::string_view value = take_bytes(rest, head.value_bytes);
      launch_.arguments.push_back(
          {{value.begin(), value.end()}, std::string(take_bytes(rest, head.type_bytes)), head.may_point != 0});
      if (value.empty()) launch_.launch.geometry.local_bytes.push_back(head.local_bytes);
    }
    const std::optional<Signature> signature = function_name_in(launch_.symbol).signature;
    if (launch_.is_opencl || !signature || signature->size() != launch_.arguments.size()) return;
    for (std::size_t i = 0; i < signature->size(); ++i) launch_.arguments[i].type = (*signature)[i];
  }

  void follow_argument(const CapturedArgument& argument) {
    if (!argument.may_point) return;
    for (const std::uint64_t word : words_in(argument)) {
      if (word == 0) continue;
      entries_.insert(word);
      const wire::Memory memory = follow(word);
      if (memory == wire::Memory::kNone || memory == wire::Memory::kDevice) continue;
      // A texture's handle is a small number, like many another.
      if (memory != wire::Memory::kTexture || argument.type == "unsigned long long")
        throw Obstacle("it uses {}", use_of(memory));
      launch_.doubt = fmt::format("it may use {}", use_of(memory));
    }
  }

  void add_variables(int compute_capability) {
    for (const std::string& name : module_variables(*launch_.code, compute_capability)) {
      const wire::Place place = offered_.find_symbol(name);
      if (place.memory == wire::Memory::kManaged)
        launch_.doubt = fmt::format("it may use {}, which is managed memory", name);
      // A managed one too, or a result in it would go unchecked.
      if (place.memory != wire::Memory::kNone && place.bytes > 0) add({name, place.address, place.bytes});
    }
  }

  void add(CapturedMemory memory) {
    if (launch_.memory.size() == kMaxCapturedAllocations)
      throw Obstacle("it has too much data: over {} allocations", kMaxCapturedAllocations);
    if (memory.symbol.empty()) ends_[memory.address] = memory.address + memory.bytes;
    bytes_ += memory.bytes;
    launch_.memory.push_back(std::move(memory));
  }

  // Its end counts too: a range is often passed as two pointers.
  bool is_known(std::uint64_t address, bool or_at_end) const {
    const auto after = ends_.upper_bound(address);
    return after != ends_.begin() && address < std::prev(after)->second + (or_at_end ? 1 : 0);
  }

  wire::Memory follow(std::uint64_t address) {
    if (is_known(address, false)) return wire::Memory::kDevice;
    const wire::Place place = offered_.find(address);
    if (place.memory != wire::Memory::kDevice) return place.memory;
    if (place.bytes > 0 && !ends_.contains(place.address)) add({"", place.address, place.bytes});
    return place.memory;
  }

  bool may_hold_pointers(const CapturedMemory& memory) const {
    const std::optional<Element> element = declared_use(launch_, memory).element;
    return !launch_.is_opencl && (!element || (!element->is_float() && element->bytes == sizeof(void*)));
  }

  template <class Visit>
  void each_near_word(const Bytes& bytes, const Visit& visit) const {
    std::vector<std::uint64_t> centres;
    for (const CapturedMemory& memory : launch_.memory) {
      const auto is_close = [&](std::uint64_t centre) { return memory.address - centre + kNearBytes / 2 < kNearBytes; };
      if (std::ranges::none_of(centres, is_close)) centres.push_back(memory.address);
    }
    for (const std::uint64_t centre : centres) {
      const std::uint64_t least = std::max(centre - std::min(centre, kNearBytes), std::uint64_t{1} << 32);
      for (std::size_t at = 0; at + sizeof(std::uint64_t) <= bytes.size(); at += sizeof(std::uint64_t)) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes.data() + at, sizeof word);
        if (word - least < 2 * kNearBytes) visit(at, word);
      }
    }
  }

  std::vector<std::size_t> known_pointers_in(const Bytes& bytes) const {
    std::vector<std::size_t> places;
    each_near_word(bytes, [&](std::size_t at, std::uint64_t word) {
      if (is_known(word, true)) places.push_back(at);
    });
    return places;
  }

  bool are_pointers(const CapturedMemory& memory, std::span<const std::size_t> places) const {
    const auto is_at_a_start = [&](std::size_t at) {
      const auto after = entries_.upper_bound(memory.address + at);
      return at < kStartBytes || (after != entries_.begin() && memory.address + at - *std::prev(after) < kStartBytes);
    };
    return (!places.empty() && places.size() >= memory.bytes / kMostBytesPerPointer) ||
           std::ranges::any_of(places, is_at_a_start);
  }

  bool follow_pointers(std::size_t index, const Bytes& bytes) {
    constexpr std::uint64_t kLeastAlignment = 256;
    std::vector<std::size_t> places;
    std::map<std::uint64_t, wire::Place> targets;
    std::set<std::uint64_t> false_leads;
    each_near_word(bytes, [&](std::size_t at, std::uint64_t word) {
      const auto after = targets.upper_bound(word);
      const bool is_seen = after != targets.begin() && word - std::prev(after)->first < std::prev(after)->second.bytes;
      if (!is_seen && !is_known(word, false)) {
        if (false_leads.size() > kMostFalseLeads || false_leads.contains(word / kLeastAlignment)) return;
        wire::Place place = offered_.find(word);
        if (place.memory == wire::Memory::kNone) return void(false_leads.insert(word / kLeastAlignment));
        if (place.bytes == 0) place = {place.memory, word, kNearBytes};
        targets[place.address] = place;
      }
      places.push_back(at);
    });
    if (!are_pointers(launch_.memory[index], places)) return false;
    for (const auto& [address, place] : targets) {
      if (place.memory == wire::Memory::kDevice) {
        add({"", place.address, place.bytes});
      } else {
        launch_.doubt = fmt::format("its data points to {}", use_of(place.memory));
      }
    }
    return true;
  }

  OfferedLaunch& offered_;
  FunctionRef<void(std::uint64_t)> make_room_;
  document::CapturedLaunch launch_;
  std::map<std::uint64_t, std::uint64_t> ends_;  // of the allocations, by their starts
  std::set<std::uint64_t> entries_;              // the words in the arguments
  std::uint64_t bytes_ = 0;
};

}  // namespace

document::CapturedLaunch take_snapshot(OfferedLaunch& offered, FunctionRef<void(std::uint64_t)> make_room) {
  return Snapshot(offered, make_room).take();
}

}  // namespace sonde::tune
