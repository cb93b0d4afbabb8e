#include "os/system_call_filter.h"

#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "os/worker.h"

namespace sonde::os {
namespace {

using Filter = std::vector<sock_filter>;

// A filter compares 32 bits at a time.
void allow_calls_from(std::uint64_t first, std::uint64_t last, Filter& filter) {
  constexpr std::uint32_t kCaller = offsetof(seccomp_data, instruction_pointer);
  for (; first <= last; first = (first | UINT32_MAX) + 1) {
    const auto end = static_cast<std::uint32_t>(std::min(last, first | UINT32_MAX));
    filter.insert(filter.end(),
                  {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kCaller + 4),
                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(first >> 32), 0, 4),
                   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kCaller),
                   BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, static_cast<std::uint32_t>(first), 0, 2),
                   BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, end, 1, 0), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)});
  }
}

int allow_calls_from_object(dl_phdr_info* object, std::size_t /*size*/, void* filter) {
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const std::uint64_t start = object->dlpi_addr + segment.p_vaddr;
    allow_calls_from(start, start + segment.p_memsz, *static_cast<Filter*>(filter));
  }
  return 0;
}

bool install_call_filter() {
  Filter filter;
  dl_iterate_phdr(allow_calls_from_object, &filter);
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS));
  const sock_fprog program{static_cast<std::uint16_t>(filter.size()), filter.data()};
  // Without the flag, kernels before 5.16 stop loads from passing stores, which changes the times of loops.
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0;
}

}  // namespace

bool can_filter_system_calls() {
  constexpr double kTimeoutSeconds = 20;
  const auto attempt = [](Channel& channel) {
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    if (install_call_filter()) channel.send_bytes("installed");
  };
  static const bool is_possible = Worker(attempt).receive(kTimeoutSeconds).ok();
  return is_possible;
}

bool forbid_system_calls_from_new_code() { return can_filter_system_calls() && install_call_filter(); }

}  // namespace sonde::os
