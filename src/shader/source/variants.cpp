#include "shader/source/variants.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "core/word_list.h"
#include "shader/source/raw_text.h"

namespace sonde::shader {
namespace {

constexpr std::string_view kAtomicFunctions =
    "atomicAdd atomicMin atomicMax atomicAnd atomicOr atomicXor atomicExchange atomicCompSwap";

// A function that the shader defines under such a name is counted where it calls the real one.
std::vector<Call> sampler_fetches(const std::vector<Call>& calls) {
  constexpr std::array kStems{"texture",       "texture1D",      "texture2D",  "texture3D", "textureCube",
                              "texture2DRect", "texture2DArray", "texelFetch", "shadow1D",  "shadow2D"};
  constexpr std::array kEndings{"ARB", "EXT", "Offsets", "Offset", "Gather", "Grad", "Lod", "Proj"};
  std::set<std::string_view> defined;
  for (const Call& call : calls) {
    if (call.global) defined.insert(call.name);
  }
  std::vector<Call> fetches;
  for (const Call& call : calls) {
    std::string_view stem = call.name;
    for (const std::string_view ending : kEndings) {
      if (stem.ends_with(ending)) stem.remove_suffix(ending.size());
    }
    const bool own = defined.contains(call.name) && !call.name.starts_with("texelFetch") && call.name != "texture";
    if (std::ranges::count(kStems, stem) > 0 && !call.separators.empty() && !call.global && !own)
      fetches.push_back(call);
  }
  return fetches;
}

std::vector<Subscript> storage_accesses(const StageSource& source) {
  std::set<std::string_view> names;
  for (const Declaration& block : source.reflection.declarations) {
    if (!block.is_storage) continue;
    if (block.instance.empty()) names.insert(block.members.begin(), block.members.end());
    names.insert(block.instance);
  }
  std::vector<Subscript> accesses = subscripts_in(source.code.text);
  std::erase_if(accesses, [&](const Subscript& access) { return !names.contains(access.variable); });
  return accesses;
}

bool is_atomic(const Call& call) {
  return !call.global && (call.name.starts_with("imageAtomic") || call.name.starts_with("atomicCounter") ||
                          is_one_of(call.name, kAtomicFunctions));
}

void count_call(const Call& call, std::string_view counter, std::vector<Edit>& edits) {
  edits.push_back({call.begin, 0, fmt::format("(++{}, ", counter)});
  edits.push_back({call.close + 1, 0, ")"});
}

// Every loop's condition becomes "++count, condition".
void count_loop(std::string_view code, const Call& loop, std::vector<Edit>& edits) {
  const auto semicolon = std::ranges::find(loop.separators, ';', [&](std::size_t at) { return code[at]; });
  if (loop.name == "for" && semicolon == loop.separators.end()) return;
  const std::size_t condition = (loop.name == "for" ? *semicolon : loop.open) + 1;
  const bool endless = code[code.find_first_not_of(" \t\n", condition)] == ';';
  edits.push_back({condition, 0, endless ? "++sonde_loops, true" : "++sonde_loops, "});
}

// Each takes a sampler for its type alone, and gives values from 0 to 1 as seeded textures do.
std::string stand_in_functions(const StageSource& source) {
  const char* high = is_es(source.version) ? "highp " : "";
  std::string text;
  for (const std::string prefix : {"", "i"}) {
    const std::array<std::pair<std::string, const char*>, 4> places{{{prefix.empty() ? "float" : "int", "p"},
                                                                     {prefix + "vec2", "p, p"},
                                                                     {prefix + "vec3", "p, p.x"},
                                                                     {prefix + "vec4", "p"}}};
    for (const auto& [type, spread] : places) {
      text += fmt::format(
          "{0}vec4 sonde_place({0}{1} p, {0}float k) {{ return clamp(vec4({2}) * (vec4(0.9, 0.8, -0.7, -0.6) * {3}) + "
          "(vec4(0.0, 0.1, 0.7, 0.8) + k), 0.0, 1.0); }}\n",
          high, type, spread, prefix.empty() ? "1.0" : "0.001");
    }
  }
  for (const std::string& sampler : source.reflection.sampler_types) {
    const std::string texel =
        sampler.ends_with("Shadow") ? "float" : sampler.substr(0, sampler.find("sampler")) + "vec4";
    text += fmt::format("{0}{1} sonde_texel({0}{2} s, {0}vec4 v) {{ return {1}(v); }}\n", high, texel, sampler);
  }
  return text;
}

}  // namespace

std::optional<Variant> counting_variant(const StageSource& source, const Variant& base) {
  const std::string_view code = source.code.text;
  const std::vector<Call> calls = calls_in(code);
  Variant variant{.version = lenient_version(source.version)};
  for (const Call& call : sampler_fetches(calls)) count_call(call, "sonde_fetches", variant.edits);
  for (const Call& call : calls) {
    if (call.name == "for" || call.name == "while") count_loop(code, call, variant.edits);
    if (call.name == "imageLoad") count_call(call, "sonde_loads", variant.edits);
    if (call.name == "imageStore" && !call.separators.empty()) {
      variant.edits.push_back({call.separators[0] + 1, 0, "(++sonde_accesses, "});
      variant.edits.push_back({call.separators.size() > 1 ? call.separators[1] : call.close, 0, ")"});
    }
    if (is_atomic(call)) count_call(call, "sonde_atomics", variant.edits);
  }
  for (const Subscript& access : storage_accesses(source)) {
    variant.edits.push_back({access.open + 1, 0, "(++sonde_accesses, "});
    variant.edits.push_back({access.close, 0, ")"});
  }
  if (variant.edits.empty()) return std::nullopt;
  for (const Call& call : calls) {
    // Verbatim code still has its #if lines.
    const std::size_t before = call.begin == 0 ? 0 : code.find_last_not_of(" \t", call.begin - 1);
    if (call.name != "if" || (before != std::string_view::npos && code[before] == '#')) continue;
    variant.edits.push_back({call.open, 0, "(sonde_branch("});
    variant.edits.push_back({call.close, 1, ")))"});
  }
  for (const std::string_view word : words_in(code)) {
    if (word == "discard")
      variant.edits.push_back(
          {static_cast<std::size_t>(word.data() - code.data()), 0, "if (!sonde_report()) {} else "});
  }
  variant.edits.insert(variant.edits.end(), base.edits.begin(), base.edits.end());
  const auto add = [](Counter counter, const char* amount) {
    return fmt::format("atomic{}(sonde_counts[{}], {}); ", counter == kMostIterations ? "Max" : "Add", +counter,
                       amount);
  };
  // llvmpipe gives all of an invocation's loops one allowance of iterations. Once that is spent, this loop runs once.
  const std::string last_loop =
      fmt::format("uint n = 0u; while (n < 3u + sonde_counts[{}]) n += 1u + (n >> 31); ", +kAlwaysZero);
  const std::string report =
      last_loop + add(kCutShort, "uint(n < 3u)") + add(kEnded, "1u") + add(kSamplerFetches, "sonde_fetches") +
      add(kImageLoads, "sonde_loads") + add(kIterations, "sonde_loops") + add(kMostIterations, "sonde_loops") +
      add(kBranchesTaken, "sonde_taken") + add(kAccesses, "sonde_accesses") + add(kAtomics, "sonde_atomics");
  variant.declarations =
      base.declarations + fmt::format(
                              "uint sonde_fetches = 0u, sonde_loads = 0u, sonde_loops = 0u, sonde_taken = 0u, "
                              "sonde_accesses = 0u, sonde_atomics = 0u;\n"
                              "bool sonde_branch(bool taken) {{ sonde_taken += uint(taken); return taken; }}\n"
                              "layout(std430) buffer sonde_counters {{ uint sonde_counts[{}]; }};\nbool sonde_report() "
                              "{{ {} return true; }}\n",
                              +kCounters, report);
  variant.before_main = base.before_main + add(kStarted, "1u");
  variant.after_main = "sonde_report();";
  return variant;
}

Variant fetchless_variant(const StageSource& source) {
  const std::string_view code = source.code.text;
  Variant variant{.declarations = stand_in_functions(source)};
  // Fetches that differ in more than their coordinate get stand-ins that differ too.
  std::map<std::string, std::size_t> kinds;
  for (const Call& call : sampler_fetches(calls_in(code))) {
    const std::size_t comma = call.separators[0];
    const std::size_t rest = call.separators.size() > 1 ? call.separators[1] : call.close;
    std::string kind = fmt::format("{}{}", code.substr(call.begin, std::min<std::size_t>(comma - call.begin, 200)),
                                   code.substr(rest, std::min<std::size_t>(call.close - rest, 200)));
    std::erase_if(kind, [](char c) { return c == ' ' || c == '\n'; });
    const std::size_t number = kinds.try_emplace(kind, kinds.size()).first->second;
    variant.edits.push_back({call.begin, call.name.size(), "sonde_texel"});
    variant.edits.push_back({comma, 1, ", sonde_place("});
    variant.edits.push_back(
        {rest, call.close + 1 - rest, fmt::format(", {:.6f}))", 0.1 * std::fmod(0.618034 * number, 1.0))});
  }
  return variant;
}

std::optional<Variant> ordered_variant(const StageSource& source, std::int64_t width, std::uint32_t most_moved) {
  Variant variant;
  // Each edit replaces a bracket or a comma, so that the counting copy's insertions fall inside it.
  for (const Subscript& access : storage_accesses(source)) {
    std::string array(access.array);
    std::ranges::replace(array, '\n', ' ');
    variant.edits.push_back({access.open, 1, "[sonde_element(uint("});
    variant.edits.push_back({access.close, 1, fmt::format("), uint({}.length()))]", array)});
  }
  for (const Call& call : calls_in(source.code.text)) {
    if (call.name != "imageStore" || call.separators.size() < 2) continue;
    variant.edits.push_back({call.separators[0], 1, ", sonde_texel_at("});
    variant.edits.push_back({call.separators[1], 1, "),"});
  }
  if (variant.edits.empty()) return std::nullopt;
  // The comparisons are false, and keep the compiler from dropping an index or merging the accesses.
  variant.declarations = fmt::format(
      "highp uint sonde_own = 0u, sonde_moved = 0u;\n"
      "highp uint sonde_element(highp uint i, highp uint n) {{ "
      "return ++sonde_moved <= {1}u && sonde_own < n ? sonde_own - uint(i == n && sonde_own > 0u) : i; }}\n"
      "highp ivec2 sonde_texel_at(highp ivec2 p) {{ "
      "return ivec2(sonde_own % {0}u, sonde_own / {0}u) + int(p.x + p.y == -1000003); }}\n"
      "highp ivec3 sonde_texel_at(highp ivec3 p) {{ return p; }}\n"
      "highp int sonde_texel_at(highp int p) {{ return p; }}\n",
      width, most_moved);
  variant.before_main = fmt::format("sonde_own = uint({0}.x) + uint({0}.y) * {1}u; ",
                                    source.stage == Stage::kCompute ? "gl_GlobalInvocationID" : "gl_FragCoord", width);
  return variant;
}

}  // namespace sonde::shader
