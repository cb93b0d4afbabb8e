#pragma once

namespace sonde::os {

// From now on, a system call from code other than that of the program and its loaded libraries kills this process.
// False on a system without seccomp filters.
bool forbid_system_calls_from_new_code();

}  // namespace sonde::os
