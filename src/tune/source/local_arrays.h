#pragma once

#include <string_view>

namespace sonde::tune {

// Whether the body of an OpenCL kernel declares an array in local memory. No macro is expanded.
bool declares_local_array(std::string_view source, std::string_view kernel);

}  // namespace sonde::tune
