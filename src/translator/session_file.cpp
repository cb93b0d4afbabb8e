#include "translator/session_file.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "core/error.h"
#include "core/memory_file.h"
#include "embedded/translator_runtime_32.h"
#include "embedded/translator_runtime_64.h"

namespace sonde::translator {
namespace {

constexpr std::uint64_t kOutOfTheWay = std::uint64_t{1} << 38;

void write_at(int file, std::string_view bytes, std::size_t offset) {
  if (pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset)) != static_cast<ssize_t>(bytes.size())) {
    throw_errno("cannot write the counting runtime to memory");
  }
}

RuntimeImage store_runtime(int file, std::string_view runtime, std::uint32_t offset) {
  write_at(file, runtime, offset);
  return {offset, static_cast<std::uint32_t>(runtime.size()),
          static_cast<std::uint32_t>(runtime.find(kBlankHandover.mark))};
}

FileDescriptor create_sparse_file() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  if (limit.rlim_cur < kSessionFileBytes) {
    throw Error("counting needs a large sparse file in memory: lift the limit on file size (ulimit -f unlimited)");
  }
  FileDescriptor file(memfd_create("sonde-counts", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), kSessionFileBytes) != 0) throw_errno("cannot create memory for the counters");
  return file;
}

pthread_mutex_t* collector_mutex(Session& session) {
  static_assert(sizeof(pthread_mutex_t) <= sizeof session.collector);
  return reinterpret_cast<pthread_mutex_t*>(session.collector);
}

void hold_until_death(pthread_mutex_t* mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(mutex, &attributes);
  pthread_mutex_lock(mutex);
}

}  // namespace

SessionFile::SessionFile(const std::string& program) : file_(create_sparse_file()) {
  std::error_code no_proc;
  const std::string own_pid = std::filesystem::read_symlink("/proc/self", no_proc);
  if (no_proc) throw Error("counting needs /proc, which is not mounted");
  if (program.size() >= kMaxPathBytes) throw Error("the command's path is longer than {} bytes", kMaxPathBytes - 1);

  ExecutableMemoryFile executable("sonde-count");
  runtime_ = std::move(executable.file);
  const std::string_view runtime = embedded::translator_runtime_64();
  const std::size_t handover_offset = runtime.find(kBlankHandover.mark);
  Handover handover{.session_descriptor = file_.get(), .program_descriptor = -1};
  program.copy(handover.path, program.size());
  write_at(runtime_.get(), runtime, 0);
  write_at(runtime_.get(), {reinterpret_cast<const char*>(&handover), sizeof handover}, handover_offset);

  void* memory = mmap(nullptr, kSessionBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (memory == MAP_FAILED) throw_errno("cannot map memory for the counters");
  session_ = static_cast<Session*>(memory);
  struct stat status{};
  fstat(file_.get(), &status);
  fmt::format("/proc/{}/fd/{}", own_pid, file_.get()).copy(session_->path, sizeof session_->path - 1);
  session_->device = status.st_dev;
  session_->inode = status.st_ino;
  session_->memory_file_flags = executable.flags;
  session_->anchor = (reinterpret_cast<std::uintptr_t>(memory) - kOutOfTheWay) / kChunkBytes * kChunkBytes;
  session_->runtimes[0] = store_runtime(file_.get(), embedded::translator_runtime_32(), kSessionBytes);
  session_->runtimes[1] = store_runtime(file_.get(), runtime, kChunkBytes / 2);
  // The variable lets tests run the code that the other vendor's cores get.
  const bool swapped = std::getenv("SONDE_TEST_OTHER_VENDOR") != nullptr;
  session_->loop_is_fast = (__builtin_cpu_is("amd") != 0) != swapped ? 1 : 0;
  hold_until_death(collector_mutex(*session_));
}

SessionFile::~SessionFile() {
  pthread_mutex_unlock(collector_mutex(*session_));
  munmap(session_, kSessionBytes);
}

void SessionFile::exec(const std::vector<std::string>& arguments) const {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](const auto& word) { return const_cast<char*>(word.c_str()); });
  fcntl(file_.get(), F_SETFD, 0);
  fexecve(runtime_.get(), pointers.data(), environ);
  session_->start_error = errno;
  _exit(kStoppedStatus);
}

off_t SessionFile::offset_of(const Chunk& chunk) const {
  return static_cast<off_t>(chunk_offset(&chunk - session_->chunks));
}

void SessionFile::read(const Chunk& chunk, std::size_t offset, std::span<char> bytes) const {
  const off_t start = offset_of(chunk) + static_cast<off_t>(offset);
  if (pread(file_.get(), bytes.data(), bytes.size(), start) != static_cast<ssize_t>(bytes.size())) {
    throw_errno("cannot read the counters");
  }
}

void SessionFile::read_counters(const Chunk& chunk, std::size_t offset, std::size_t count,
                                FunctionRef<void(std::size_t, std::int64_t)> visit) const {
  constexpr off_t kCounterBytes = sizeof(std::int64_t);
  std::array<std::int64_t, 4096> values;
  const off_t start = offset_of(chunk) + static_cast<off_t>(offset);
  const off_t end = start + static_cast<off_t>(count) * kCounterBytes;
  for (off_t from = start; from < end;) {
    // Short runs are read whole. In long ones, most pages were never written.
    if (end - from > off_t{sizeof values}) from = lseek(file_.get(), from, SEEK_DATA);
    if (from < 0 || from >= end) return;
    const off_t size = std::min<off_t>(end - from, sizeof values);
    read(chunk, from - offset_of(chunk), {reinterpret_cast<char*>(values.data()), static_cast<std::size_t>(size)});
    for (off_t index = 0; index < size / kCounterBytes; ++index) {
      if (values[index] != 0) visit((from - start) / kCounterBytes + index, values[index]);
    }
    from += size;
  }
}

void SessionFile::clear(const Chunk& chunk) const {
  if (fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(chunk), kChunkBytes) != 0) {
    throw_errno("cannot free a thread's counters");
  }
}

void SessionFile::release(Chunk& chunk) const {
  clear(chunk);
  chunk.state = ChunkState::kFree;
  session_->first_free = std::min<std::uint32_t>(session_->first_free, &chunk - session_->chunks);
}

void SessionFile::answer(std::uint32_t looks) const {
  if (session_->looks_done.exchange(looks) != looks) syscall(SYS_futex, &session_->looks_done, FUTEX_WAKE, INT32_MAX);
}

}  // namespace sonde::translator
