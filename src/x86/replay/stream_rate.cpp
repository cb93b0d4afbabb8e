#include "x86/replay/stream_rate.h"

#include <sys/mman.h>
#include <x86intrin.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>

#include "core/error.h"
#include "x86/timing/core_clock.h"

namespace sonde::x86 {
namespace {

constexpr std::size_t kSmallestStreamBytes = 64 << 10;
constexpr std::size_t kLeastTimedBytes = 2 << 20;

constexpr std::size_t kWordsInLine = 8;

// Each line once, in two streams that are read and one that is written, as many loops have.
double ticks_per_byte_of(std::span<std::uint64_t> words) {
  const std::size_t laps = std::max<std::size_t>(kLeastTimedBytes / words.size_bytes(), 1);
  volatile std::uint64_t* const data = words.data();
  const std::size_t third = words.size() / kWordsInLine / 3 * kWordsInLine;
  const std::uint64_t started = __rdtsc();
  for (std::size_t lap = 0; lap < laps; ++lap) {
    for (std::size_t at = 0; at < third; at += kWordsInLine) {
      data[at] = data[at + third] + data[at + 2 * third];
    }
  }
  _mm_lfence();
  return static_cast<double>(__rdtsc() - started) / static_cast<double>(laps * words.size_bytes());
}

}  // namespace

std::map<double, double> measure_stream_rates(double bytes) {
  const std::size_t most =
      std::bit_ceil(static_cast<std::size_t>(std::clamp<double>(bytes, kSmallestStreamBytes, kLargestStreamBytes)));
  // The heap may have been switched to huge pages.
  void* memory = mmap(nullptr, most, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("cannot map memory to stream through");
  const std::shared_ptr<void> mapping(memory, [most](void* start) { munmap(start, most); });
  const std::span words(static_cast<std::uint64_t*>(memory), most / sizeof(std::uint64_t));
  std::ranges::fill(words, 1);
  const CoreGauge gauge;
  std::map<double, double> rates;
  // The best of several rounds, since others on the core or in the cache only slow it.
  for (int round = 0; round < 3; ++round) {
    double best = 0;
    for (std::size_t size = most; size >= kSmallestStreamBytes; size /= 2) {
      const std::span part = words.first(size / sizeof(std::uint64_t));
      for (int pass = 0; pass < 4; ++pass) best = std::max(best, gauge.ticks_per_cycle() / ticks_per_byte_of(part));
      double& rate = rates[static_cast<double>(size)];
      rate = std::max(rate, best);
    }
  }
  return rates;
}

}  // namespace sonde::x86
