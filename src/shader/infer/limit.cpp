#include "shader/infer/limit.h"

#include <algorithm>
#include <cmath>

#include "shader/infer/series.h"
#include "shader/measure/workloads.h"

namespace sonde::shader {
namespace {

// The references resemble the shader, and no more.
constexpr double kModelError = 0.1;
// Where units work side by side, each hides behind the others until it is the limit, so adding this much tells.
constexpr double kTellingShare = 0.3;
// The counted fetches cannot all be made if they alone would take this many times the draw.
constexpr double kTooSlowToBeTrue = 1.25;
// A cached access takes up to this many pixels of the references: llvmpipe loads a vector word by word.
constexpr double kCachedAccessPixels = 3;

// What a reference takes for that many pixels.
std::optional<Estimate> scaled_time(const Series* series, double pixels) {
  if (!series || series->points.empty()) return std::nullopt;
  const Point& point = series->points.back();
  return undisturbed(point.samples) * (pixels / point.x);
}

Estimate excess(const Estimate& a, const Estimate& b) {
  return {std::max(0.0, a.value - b.value), std::max(0.0, a.low - b.high), std::max(0.0, a.high - b.low)};
}

Estimate at_most(const Estimate& a, const Estimate& b) {
  return {std::min(a.value, b.value), std::min(a.low, b.low), std::min(a.high, b.high)};
}

// Whether half the pixels take nearly as long to write as all of them.
bool mostly_fixed(const Series& fill, double pixels) {
  const Point& half = fill.points.front();
  const Point& whole = fill.points.back();
  return whole.x >= pixels && std::ranges::min(half.samples) > 0.75 * std::ranges::min(whole.samples);
}

std::optional<double> setting(const Sweep& sweep, std::string_view name) {
  const auto found = sweep.context.find(name);
  return found == sweep.context.end() ? std::nullopt : std::optional(found->second);
}

Limit unknown_limit(Cause cause, const char* reason) {
  Limit limit;
  for (const char* name : {"draw.fill", "draw.texturing", "draw.arithmetic"})
    limit.findings[name] = Finding::withheld(cause, reason);
  return limit;
}

struct Texturing {
  Estimate time;
  bool by_removal = false;  // found by taking the fetches out
};

// Nothing if the compiled shader evidently fetches less often than its source, and by how much is not known.
std::optional<Texturing> texturing_of(const Estimate& draw, const Estimate& fill, double pixels,
                                      const Sweep& references, const Timer& timer) {
  const auto time_of = [&](std::string_view name) { return scaled_time(timer.series(references, name), pixels); };
  const auto real = time_of(kRealInputs);
  const auto saved_by = [&](const Estimate& other) { return draw * excess(Estimate::exact(1), other / *real); };
  const Estimate reference = excess(time_of(kFillAndFetch).value_or(Estimate{}), fill);
  if (const auto fetchless = time_of(kNoFetches); real && fetchless) {
    return Texturing{saved_by(*fetchless) + reference * setting(references, "load_scale").value_or(0), true};
  }
  const Estimate modelled = reference * setting(references, "fetch_scale").value_or(1);
  // The reference fetches in order. What a scattered pattern adds shows when the inputs shrink.
  const auto cached = time_of(kCachedInputs);
  const Estimate scatter = real && cached && !real->overlaps(*cached) ? saved_by(*cached) : Estimate{};
  if (scatter.value > modelled.value) return Texturing{scatter};
  if (modelled.low > kTooSlowToBeTrue * draw.high && setting(references, "fetches") > 1.5) {
    return scatter.value > draw.value / 2 ? std::optional(Texturing{scatter}) : std::nullopt;
  }
  return Texturing{modelled};
}

// What buffers and images cost beyond the references, by being used out of order.
Estimate scattered_storage(const Estimate& draw, double pixels, const Sweep& references, const Timer& timer) {
  const auto real = scaled_time(timer.series(references, kRealInputs), pixels);
  const auto ordered = scaled_time(timer.series(references, kOrderedAccesses), pixels);
  if (!real || !ordered || real->overlaps(*ordered)) return {};
  return draw * excess(Estimate::exact(1), *ordered / *real);
}

// The most that the accesses which no reference stands for can cost, if they hit the cache.
double untimed_storage(const Estimate& fill, double pixels, const Sweep& references, const Timer& timer) {
  if (setting(references, "unpriced_accesses")) return INFINITY;
  const Estimate with_fetch = scaled_time(timer.series(references, kFillAndFetch), pixels).value_or(fill);
  const double fetch = (with_fetch.value - fill.value) / std::max(1.0, setting(references, "fetches").value_or(1));
  return setting(references, "further_accesses").value_or(0) * kCachedAccessPixels * std::max(fill.value, fetch);
}

}  // namespace

Limit find_limit(const Estimate& draw, double pixels, const Sweep& references, const Timer& timer) {
  using document::ShaderLimit;
  Limit limit;
  const Series* fill_series = timer.series(references, kFillOnly);
  const auto one_output = scaled_time(fill_series, pixels);
  const auto fetches = setting(references, "fetches");
  if (!one_output) return unknown_limit(Cause::kInterrupted, "the run was interrupted");
  if (!fetches) return unknown_limit(Cause::kUnsupported, "the shader's fetches could not be counted");
  const auto found = texturing_of(draw, *one_output, pixels, references, timer);
  if (!found)
    return unknown_limit(Cause::kUnsettled,
                         "the compiler merged some of the fetches, and the shader's path depends on them");

  const Estimate fill =
      at_most((*one_output * setting(references, "fill_scale").value_or(1)).widened(kModelError), draw);
  const Estimate scatter = scattered_storage(draw, pixels, references, timer);
  const Estimate texturing = at_most((found->time + scatter).widened(kModelError), excess(draw, fill));
  const Estimate arithmetic = excess(draw, fill + texturing);
  const auto share = [&](const Estimate& part) {
    return Finding::modelled(at_most(part / draw, Estimate::exact(1)), "");
  };
  limit.findings = {{"draw.fill", share(fill).noting("share of the draw: writing the outputs")},
                    {"draw.texturing", share(texturing).noting("what reading the inputs adds")},
                    {"draw.arithmetic", share(arithmetic).noting("the rest")},
                    {"pixel.fetches",
                     Finding::modelled(Estimate::exact(*fetches), "").noting("as the source has them, on a sample")}};

  const bool overlap = setting(references, "overlap") == 1;
  const auto outweighs = [&](const Estimate& part, double other) {
    return part.value > (overlap ? std::min(other, kTellingShare * draw.value) : other);
  };
  // What is left once the fetches are gone was hidden behind them.
  const bool hides_rest = overlap && (found->by_removal ? texturing : scatter).value > kTellingShare * draw.value;
  if (!hides_rest && outweighs(arithmetic, std::max(fill.value, texturing.value))) {
    if (untimed_storage(*one_output, pixels, references, timer) > arithmetic.value / 2) {
      return unknown_limit(Cause::kUnsettled, "its many accesses to storage, or its atomics, cannot be timed apart");
    }
    limit.name = ShaderLimit::kArithmetic;
    const Finding rate = rate_of(timer.series(references, kArithmeticOnly), "FLOP/s");
    if (rate.estimate) {
      const Estimate flops = (overlap ? draw : arithmetic) * *rate.estimate / pixels;
      limit.findings["pixel.fma_equivalent"] = Finding::modelled(flops / 2, "").noting("FMAs that would take as long");
    }
  } else if (hides_rest || outweighs(texturing, fill.value)) {
    limit.name = ShaderLimit::kTexturing;
  } else {
    // A draw pays the fixed cost once, however many outputs it has.
    const bool is_fixed = mostly_fixed(*fill_series, pixels) && one_output->value > draw.value / 3;
    limit.name = is_fixed ? ShaderLimit::kFixedCost : ShaderLimit::kFill;
  }
  for (auto& [name, finding] : limit.findings) finding.sweep = "references";
  return limit;
}

}  // namespace sonde::shader
