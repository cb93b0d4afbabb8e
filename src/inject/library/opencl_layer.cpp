#include "inject/library/opencl_layer.h"

#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>

#include "inject/library/channel.h"

namespace sonde::inject {
namespace {

cl_icd_dispatch table_below{};
cl_icd_dispatch table_of_layer{};

}  // namespace

const cl_icd_dispatch& opencl_below() { return table_below; }

const cl_icd_dispatch* start_opencl_layer(const void* below, std::size_t bytes) {
  if (table_below.clGetPlatformIDs != nullptr) return nullptr;
  std::memcpy(&table_below, below, bytes);
  table_of_layer = table_below;
  if (session_mode() == Mode::kTrace) trace::hook_opencl(table_of_layer);
  if (session_mode() == Mode::kCapture) capture::hook_opencl(table_of_layer);
  return &table_of_layer;
}

SONDE_EXPORT cl_int clGetLayerInfo(cl_layer_info name, std::size_t size, void* value, std::size_t* size_out) {
  constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  if (name != CL_LAYER_API_VERSION || (value != nullptr && size < sizeof kVersion)) return CL_INVALID_VALUE;
  if (value != nullptr) std::memcpy(value, &kVersion, sizeof kVersion);
  if (size_out != nullptr) *size_out = sizeof kVersion;
  return CL_SUCCESS;
}

SONDE_EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* below, cl_uint* entries_out,
                                const cl_icd_dispatch** table_out) {
  *entries_out = std::min<cl_uint>(entries, sizeof table_below / sizeof(void*));
  *table_out = start_opencl_layer(below, *entries_out * sizeof(void*));
  return *table_out != nullptr ? CL_SUCCESS : CL_INVALID_OPERATION;
}

}  // namespace sonde::inject
