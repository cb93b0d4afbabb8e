#include "profile/count/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <string_view>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/units.h"
#include "profile/count/output_digest.h"

namespace sonde::profile {
namespace {

constexpr std::size_t kRelayBytes = 1 << 16;
constexpr std::size_t kPeekedBytes = 4096;  // any pipe takes this much at once
// A reader such as a pager may keep the relay waiting for as long as the user likes.
constexpr double kRelayPatienceSeconds = 1e6;

struct StreamPipe {
  StreamPipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
    reading = FileDescriptor(ends[0]);
    writing = FileDescriptor(ends[1]);
  }

  FileDescriptor reading;
  FileDescriptor writing;
};

// Empty at the end. The descriptor may be one that the user's shell left non-blocking.
std::string_view read_some(int source, std::vector<char>& buffer) {
  for (;;) {
    const ssize_t size = read(source, buffer.data(), buffer.size());
    if (size >= 0 || (errno != EAGAIN && errno != EINTR)) return {buffer.data(), size > 0 ? std::size_t(size) : 0};
    pollfd ready{source, POLLIN, 0};
    poll(&ready, 1, -1);
  }
}

// What a pipe holds, which stays in it. Empty for a socket.
std::string_view peek_some(int source, std::vector<char>& buffer) {
  const StreamPipe copy;
  pollfd ready{source, POLLIN, 0};
  poll(&ready, 1, -1);
  return tee(source, copy.writing.get(), kPeekedBytes, 0) > 0 ? read_some(copy.reading.get(), buffer) : "";
}

void await_first_read(int pipe, std::size_t written) {
  constexpr int kPauseMilliseconds = 5;
  for (int unread = 0; ioctl(pipe, FIONREAD, &unread) == 0 && std::cmp_equal(unread, written);)
    poll(nullptr, 0, kPauseMilliseconds);
}

bool outputs_are_one_file() {
  struct stat out{};
  struct stat err{};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
         out.st_ino == err.st_ino;
}

// A process left in the background may hold the pipes open, so it ends when `running` closes and they are empty.
WatchedOutput::Digests relay_output(std::array<pollfd, 3> watched, std::array<int, 2> destinations) {
  std::array<OutputDigest, 2> digests;
  std::vector<char> buffer(kRelayBytes);
  for (int reads_after_end = 0; reads_after_end < 64; reads_after_end += watched[2].revents != 0 ? 1 : 0) {
    poll(watched.data(), watched.size(), -1);
    for (std::size_t stream = 0; stream < digests.size(); ++stream) {
      if (watched[stream].revents == 0) continue;
      const std::string_view bytes = read_some(watched[stream].fd, buffer);
      digests[stream].add(bytes);
      // Closing passes a broken pipe on to the command.
      if (bytes.empty() || (destinations[stream] >= 0 && !write_all(destinations[stream], bytes))) {
        close(std::exchange(watched[stream].fd, -1));
      }
    }
  }
  for (OutputDigest& digest : digests) digest.finish();
  return {{digests[0].exact(), digests[1].exact()}, {digests[0].without_timings(), digests[1].without_timings()}};
}

}  // namespace

RepeatedInput::RepeatedInput() {
  struct stat status{};
  if (fstat(STDIN_FILENO, &status) != 0) return;
  start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) kind_ = Kind::kFile;
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) kind_ = Kind::kPipe;
  if (isatty(STDIN_FILENO) != 0) kind_ = Kind::kTerminal;
}

int RepeatedInput::feed_from(int source, int copy) {
  StreamPipe pipe;
  feeder_ = std::make_unique<os::Worker>([&](os::Channel&) {
    std::signal(SIGPIPE, SIG_IGN);
    pipe.reading = FileDescriptor();
    std::vector<char> buffer(kRelayBytes);
    // Input that the command never asks for is left to whatever reads next, such as the shell's loop around sonde.
    const std::string_view first = copy >= 0 ? peek_some(source, buffer) : "";
    std::size_t recorded = first.size();
    if (!first.empty()) {
      if (!write_all(copy, first) || !write_all(pipe.writing.get(), first)) return;
      await_first_read(pipe.writing.get(), first.size());
      if (read(source, buffer.data(), first.size()) < 0) return;
    }
    for (std::string_view bytes; !(bytes = read_some(source, buffer)).empty(); recorded += bytes.size()) {
      // A recording that fails is made too long, which is how one that is too long is known.
      if (copy >= 0 && recorded <= kMaxRecordedBytes && !write_all(copy, bytes)) {
        if (ftruncate(copy, kMaxRecordedBytes + 1) != 0) return;
      }
      if (!write_all(pipe.writing.get(), bytes)) return;
    }
  });
  given_ = std::move(pipe.reading);
  return given_.get();
}

int RepeatedInput::begin_first_run() {
  if (kind_ != Kind::kPipe) return STDIN_FILENO;
  recording_ = FileDescriptor(memfd_create("input", MFD_CLOEXEC));
  if (!recording_) throw_errno("cannot record the command's input");
  return feed_from(STDIN_FILENO, recording_.get());
}

int RepeatedInput::begin_second_run() {
  if (kind_ == Kind::kFile) lseek(STDIN_FILENO, start_, SEEK_SET);
  if (kind_ == Kind::kPipe) {
    lseek(recording_.get(), 0, SEEK_SET);
    return feed_from(recording_.get(), -1);
  }
  if (kind_ != Kind::kTerminal) return STDIN_FILENO;
  // What was typed is gone. One byte in its place shows whether the command wanted any.
  StreamPipe pipe;
  write_all(pipe.writing.get(), "\n");
  given_ = std::move(pipe.reading);
  return given_.get();
}

std::optional<std::string> RepeatedInput::end_run() {
  feeder_.reset();
  const FileDescriptor given = std::move(given_);
  int unread = 0;
  if (kind_ == Kind::kTerminal && given && ioctl(given.get(), FIONREAD, &unread) == 0 && unread == 0) {
    return "the command reads the terminal, and what was typed cannot be replayed";
  }
  if (recording_ && lseek(recording_.get(), 0, SEEK_END) > static_cast<off_t>(kMaxRecordedBytes)) {
    return fmt::format("the piped input is over {}, too much to replay; redirect it from a file",
                       format_quantity(kMaxRecordedBytes, "B"));
  }
  return std::nullopt;
}

void fields(Fields& list, WatchedOutput::Digests& digests) {
  list.required("exact", digests.exact);
  list.required("without_timings", digests.without_timings);
}

WatchedOutput::WatchedOutput(bool shown) {
  StreamPipe out;
  StreamPipe err;
  StreamPipe running;
  // A worker's own standard output is standard error.
  const FileDescriptor real_output(shown ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1);
  relay_ = std::make_unique<os::Worker>([&](os::Channel& channel) {
    for (const int signal : {SIGPIPE, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM}) std::signal(signal, SIG_IGN);
    for (StreamPipe* pipe : {&out, &err, &running}) pipe->writing = FileDescriptor();
    channel.post(relay_output(
        {{{out.reading.get(), POLLIN, 0}, {err.reading.get(), POLLIN, 0}, {running.reading.get(), POLLIN, 0}}},
        {real_output.get(), shown ? STDERR_FILENO : -1}));
  });
  pipes_[0] = std::move(out.writing);
  if (!outputs_are_one_file()) pipes_[1] = std::move(err.writing);
  running_ = std::move(running.writing);
}

void WatchedOutput::redirect() const {
  dup2(pipes_[0].get(), STDOUT_FILENO);
  dup2(pipes_[pipes_[1] ? 1 : 0].get(), STDERR_FILENO);
}

WatchedOutput::Digests WatchedOutput::digests() {
  running_ = FileDescriptor();
  const os::Reply reply = relay_->receive(kRelayPatienceSeconds);
  if (!reply.ok()) throw Error("the relay of the command's output {}", reply.reason);
  return reply.as<Digests>();
}

}  // namespace sonde::profile
