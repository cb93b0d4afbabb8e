#include "profile/count/count.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "os/heap.h"
#include "profile/count/collector.h"
#include "profile/count/masked_forms.h"
#include "translator/session_file.h"

namespace sonde::profile {
namespace {

constexpr double kCollectEverySeconds = 0.02;
// Then a process waits for sonde at each new library.
constexpr double kWatchEverySeconds = 0.002;
constexpr std::size_t kReportBytes = std::size_t{256} << 20;

const translator::Note* first_note(const translator::Session& session, translator::Note::Kind kind) {
  const std::span notes(session.notes, std::min<std::size_t>(session.notes_used, translator::kMaxNotes));
  const auto found = std::ranges::find_if(notes, [&](const auto& note) { return note.kind == kind && note.times > 0; });
  return found != notes.end() ? &*found : nullptr;
}

}  // namespace

Counted count(const os::Launch& launch, const AnalysisOptions& options) {
  const std::string program = os::find_program(launch.command.at(0));
  const translator::SessionFile file(program);
  os::Child child({launch.command, [&] {
                     if (launch.before_exec) launch.before_exec();
                     file.exec(launch.command);
                   }});
  Counted counted;
  Profile& profile = counted.profile;
  WatchList watched(file.session().watch, options);
  CountCollector collector(file, profile, watched);
  if (__builtin_cpu_supports("avx512f")) fill_masked_forms(file.session().masked_forms);
  child.start();
  const double pause = options.within.empty() ? kCollectEverySeconds : kWatchEverySeconds;
  while (!(profile.exit = child.wait(file.session().behind != 0 ? 0 : pause))) collector.look();

  const translator::Session& session = file.session();
  if (session.start_error != 0) throw os::LaunchError(program, session.start_error);
  if (const translator::Note* refusal = first_note(session, translator::Note::Kind::kRefused)) {
    throw Error("cannot count {}: {:.500}. Without --count, sonde profile can still sample it", shell_quoted(program),
                refusal->text);
  }
  // A large program's blocks take tens of megabytes, and faulting those in by small pages is a third of the report.
  // Such a heap gives nothing back, so a long run must not have it earlier.
  os::prefer_huge_heap(kReportBytes);
  collector.collect_all();
  watched.check_entered();
  profile.command = launch.command;
  profile.wall_seconds = profile.exit->wall_seconds;
  counted.complete = first_note(session, translator::Note::Kind::kUncounted) == nullptr;
  profile.complete = counted.complete && profile.complete.value_or(true);
  return counted;
}

}  // namespace sonde::profile
