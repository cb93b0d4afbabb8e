// What Debian's static libraries ask for and a system with glibc 2.28 lacks. All of it stays hidden inside the binary.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

// Zero makes libstdc++ take its thread-safe paths.
char __libc_single_threaded = 0;

pid_t gettid(void) { return (pid_t)syscall(SYS_gettid); }

uint32_t arc4random(void) {
  uint32_t value = 0;
  return getrandom(&value, sizeof value, 0) == sizeof value ? value : 0;
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const struct timespec* until) {
  const int64_t second = 1000000000;
  struct timespec on_clock;
  struct timespec real;
  clock_gettime(clock, &on_clock);
  clock_gettime(CLOCK_REALTIME, &real);
  const int64_t nanoseconds = second + real.tv_nsec + until->tv_nsec - on_clock.tv_nsec;
  real.tv_sec += until->tv_sec - on_clock.tv_sec + nanoseconds / second - 1;
  real.tv_nsec = nanoseconds % second;
  return pthread_cond_timedwait(condition, mutex, &real);
}

struct ObjectSearch {
  uintptr_t address;
  void* unwind_table;
};

static int holds_address(struct dl_phdr_info* object, size_t size, void* opaque) {
  (void)size;
  struct ObjectSearch* search = opaque;
  int holds = 0;
  search->unwind_table = NULL;
  for (const ElfW(Phdr)* segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; ++segment) {
    const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) holds = 1;
    if (segment->p_type == PT_GNU_EH_FRAME) search->unwind_table = (void*)start;
  }
  return holds;
}

// The unwinder reads only the table.
int _dl_find_object(void* address, struct dl_find_object* result) {
  struct ObjectSearch search = {(uintptr_t)address, NULL};
  if (dl_iterate_phdr(holds_address, &search) == 0) return -1;
  *result = (struct dl_find_object){.dlfo_eh_frame = search.unwind_table};
  return 0;
}

// hwloc asks udev only about disks, and goes without it when there is no context.
void* udev_new(void) { return NULL; }
void* udev_unref(void) __attribute__((alias("udev_new")));
void* udev_device_unref(void) __attribute__((alias("udev_new")));
void* udev_device_new_from_subsystem_sysname(void) __attribute__((alias("udev_new")));
void* udev_device_get_property_value(void) __attribute__((alias("udev_new")));

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
