#pragma once

namespace sonde::os {

// Whether this process may install a seccomp filter. A sandbox may kill it for asking, so the first call asks in a
// child: make that call before forking workers, which then inherit the answer.
bool can_filter_system_calls();

// From now on, a system call from code other than that of the program and its loaded libraries kills this process.
// False where that is not possible.
bool forbid_system_calls_from_new_code();

}  // namespace sonde::os
