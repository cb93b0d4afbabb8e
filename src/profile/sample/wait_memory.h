#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "profile/sample/ledger.h"

namespace sonde::profile {

// A stack and kind at which a thread was seen waiting.
struct WaitSite {
  FrameId frame = kNone;
  document::State state = document::State::kOther;
};

// Books the waits of one thread. The length of each is known, but a short one is mostly over before anyone can look
// at its stack. It then counts for the site of the latest wait of about its length: among those, the ones that are
// seen are a fair sample.
class WaitMemory {
 public:
  // Returns the weight that it went to, or kNone if that is still open.
  WeightId book(Ledger& ledger, TaskId task, Stretch when, double wall_seconds, std::optional<WaitSite> seen_at);
  // Whether one of about that length was seen shortly before. If not, its site may be in code that has long finished.
  bool has_fresh_site(Stretch when) const;
  // A wait that ended before all its stack was read. It gives its kind to those for which no better site is found.
  void glimpse(double seconds, WaitSite site) { classes_[class_of(seconds)].glimpsed = site; }
  // The thread's count so far. If that explains most of its waits, those that nothing else is known of were for a disk.
  void note_major_faults(std::uint64_t faults) { is_paging_ = 2 * faults > waits_; }
  // Books up to that much of what is open, the longest waits first, as time runnable at that frame.
  void book_as_runnable(Ledger& ledger, TaskId task, double seconds, FrameId frame);
  // Books what is open: for a site of nearly its length, or else for `no_stack`.
  void close(Ledger& ledger, TaskId task, FrameId no_stack);

 private:
  // Of lengths that differ by up to a factor of two, from 16 µs up. The last has all from 65 ms.
  static constexpr int kClasses = 14;
  struct LengthClass {
    WaitSite site;
    double seen = 0;  // when a wait last ended there
    WaitSite glimpsed;
    Stretch open_stretch;
    double open_seconds = 0;
    double open_wall = 0;
  };

  static int class_of(double seconds);
  static void book_open(Ledger& ledger, TaskId task, LengthClass& waits, WaitSite site);

  std::array<LengthClass, kClasses> classes_;
  std::uint64_t waits_ = 0;
  bool is_paging_ = false;
};

}  // namespace sonde::profile
