#include "profile/sample/wait_memory.h"

#include <algorithm>
#include <cmath>

namespace sonde::profile {

int WaitMemory::class_of(double seconds) { return std::clamp(std::ilogb(seconds / 8e-6), 0, kClasses - 1); }

void WaitMemory::book_open(Ledger& ledger, TaskId task, LengthClass& waits, WaitSite site) {
  if (waits.open_seconds <= 0) return;
  ledger.add(ledger.weight(task, site.frame, site.state), waits.open_stretch, waits.open_seconds, waits.open_wall, 0);
  waits.open_seconds = waits.open_wall = 0;
}

WeightId WaitMemory::book(Ledger& ledger, TaskId task, Stretch when, double wall_seconds,
                          std::optional<WaitSite> seen_at) {
  const double seconds = when.to - when.from;
  if (seconds <= 0) return kNone;
  ++waits_;
  const int index = class_of(seconds);
  LengthClass& waits = classes_[index];
  // A long wait goes unseen only if it could not be looked at, and is too much to guess about.
  if (seen_at && index < kClasses - 1) {
    waits.site = *seen_at;
    waits.seen = when.to;
    book_open(ledger, task, waits, waits.site);
  }
  const WaitSite site = seen_at.value_or(waits.site);
  if (site.frame == kNone) {
    waits.open_stretch = {waits.open_seconds > 0 ? waits.open_stretch.from : when.from, when.to};
    waits.open_seconds += seconds;
    waits.open_wall += wall_seconds;
    return kNone;
  }
  const WeightId weight = ledger.weight(task, site.frame, site.state);
  ledger.add(weight, when, seconds, wall_seconds, seen_at ? 1 : 0);
  return weight;
}

bool WaitMemory::has_fresh_site(Stretch when) const {
  constexpr double kFreshSeconds = 0.1;
  const LengthClass& waits = classes_[class_of(when.to - when.from)];
  return waits.site.frame != kNone && when.from - waits.seen < kFreshSeconds;
}

void WaitMemory::book_as_runnable(Ledger& ledger, TaskId task, double seconds, FrameId frame) {
  for (auto waits = classes_.rbegin(); waits != classes_.rend() && seconds > 0; ++waits) {
    const double taken = std::min(seconds, waits->open_seconds);
    if (taken <= 0) continue;
    const double wall = waits->open_wall * taken / waits->open_seconds;
    ledger.add(ledger.weight(task, frame, document::State::kRunnable), waits->open_stretch, taken, wall, 1);
    waits->open_seconds -= taken;
    waits->open_wall -= wall;
    seconds -= taken;
  }
}

void WaitMemory::close(Ledger& ledger, TaskId task, FrameId no_stack) {
  for (int index = 0; index < kClasses; ++index) {
    WaitSite site{no_stack, is_paging_ && index < kClasses - 1 ? document::State::kIo : document::State::kOther};
    // The best comes last.
    for (const auto source : {&LengthClass::glimpsed, &LengthClass::site}) {
      for (const int near : {index - 2, index + 2, index - 1, index + 1, index}) {
        const bool is_known = near >= 0 && near < kClasses && (classes_[near].*source).frame != kNone;
        if (is_known && index < kClasses - 1) site = classes_[near].*source;
      }
    }
    const WaitSite& own = classes_[index].glimpsed;
    if (own.frame != kNone && own.state != site.state) site = own;
    book_open(ledger, task, classes_[index], site);
  }
}

}  // namespace sonde::profile
