#pragma once

#include <cstddef>
#include <map>

namespace sonde::x86 {

inline constexpr std::size_t kLargestStreamBytes = 64 << 20;

// The bytes a cycle at which this core walks ordinary pages in order, again and again, by how many bytes there are: at
// each power of two from 64 KiB until one reaches `bytes`.
std::map<double, double> measure_stream_rates(double bytes);

}  // namespace sonde::x86
