#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <cstddef>

// The library as a layer of OpenCL's loader. A mode replaces entries of the table that the program's calls go through.
namespace sonde::inject {

// Takes the start of a table of the functions beneath, and gives the one with the session's hooks. Null for a second
// loader in one process, as the hooks can call only one.
const cl_icd_dispatch* start_opencl_layer(const void* below, std::size_t bytes);

// The functions beneath the layer.
const cl_icd_dispatch& opencl_below();

// Makes every queue time its commands.
void hook_profiled_queues(cl_icd_dispatch& table);

namespace capture {
void hook_opencl(cl_icd_dispatch& table);
}

namespace trace {
void hook_opencl(cl_icd_dispatch& table);
}

}  // namespace sonde::inject
