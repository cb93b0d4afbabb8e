#include "shader/measure/diagnosis.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "shader/measure/workloads.h"
#include "shader/source/variants.h"

namespace sonde::shader {
namespace {

constexpr std::int64_t kCachedSide = 16;
constexpr int kMostReferenceFetches = 16;
// On a software device the arithmetic reference takes about as long as sampling a draw of this many seconds.
constexpr double kWorthArithmetic = 0.01;
// For each invocation. Where all of them meet at one address, an atomic takes as long as hundreds of stores.
constexpr double kTellingAtomics = 0.001;
// Of a loop over a buffer whose length was guessed.
constexpr std::uint32_t kSuspectIterations = 60000;

bool is_sampled(const Slot& slot) { return slot.input && !slot.output && slot.role != Slot::Role::kBuffer; }

// A buffer stands in the references as a texture with as many bytes for each pixel, up to 16.
const Format& texture_format(const Slot& slot, Extent size) {
  if (slot.format == &depth_format()) return wide_format(Scalar::kFloat, 1);
  if (slot.role != Slot::Role::kBuffer) return *slot.format;
  return wide_format(Scalar::kFloat, std::clamp<std::int64_t>(slot.size.width / size.area(), 1, 4));
}

double total_bytes(const std::vector<Slot>& slots, bool (*counts)(const Slot&)) {
  double bytes = 0;
  for (const Slot& slot : slots) bytes += counts(slot) ? slot.size.area() * slot.layers * slot.format->bytes : 0;
  return bytes;
}

// An image of another size than the target, such as a volume, is taken to get one texel from each invocation.
double written_bytes(const std::vector<Slot>& slots, double pixels) {
  double bytes = 0;
  for (const Slot& slot : slots) {
    const auto texels = static_cast<double>(slot.size.area() * slot.layers);
    if (slot.output)
      bytes += (slot.role == Slot::Role::kImage ? std::min(texels, pixels) : texels) * slot.format->bytes;
  }
  return bytes;
}

// What the references stand for: one read and one write of each array or image, for those that it gets.
double ordinary_accesses(const std::vector<Slot>& slots) {
  double accesses = 0;
  for (const Slot& slot : slots) {
    if (slot.role == Slot::Role::kImage && slot.output) accesses += 1;
    if (slot.input) accesses += static_cast<double>(slot.arrays.size());
    if (slot.output) accesses += static_cast<double>(slot.arrays.size());
  }
  return accesses;
}

const Slot* largest(const std::vector<Slot>& slots, bool Slot::* direction) {
  const auto found =
      std::ranges::max_element(slots, {}, [&](const Slot& slot) { return slot.*direction * slot.bytes(); });
  return (*found).*direction ? &*found : nullptr;
}

std::string length_advice(const std::vector<Slot>& slots) {
  const Slot& slot = *std::ranges::max_element(slots, {}, &Slot::guessed_length);
  if (slot.guessed_length == 0) return "";
  return fmt::format(
      "it may loop over the length of the buffer {0}, which was given {1} elements, one for each invocation. "
      "Set that with --input {0}=16x1",
      slot.name, slot.guessed_length);
}

std::string uniform_advice(const ShaderRun& run) {
  const auto unset =
      std::ranges::find(run.uniforms, document::ShaderUniform::From::kNowhere, &document::ShaderUniform::from);
  if (unset == run.uniforms.end()) return "";
  return fmt::format(
      "it may never end because uniforms such as {0} were left at zero. Set them with --uniform {0}=VALUE",
      unset->name);
}

// The references draw rectangles, and a one-dimensional dispatch may be longer than a texture can be.
Extent drawable(Extent size) {
  if (std::max(size.width, size.height) <= gl::integer(GL_MAX_TEXTURE_SIZE) && size.height >= 16) return size;
  const auto side = static_cast<std::int64_t>(std::ceil(std::sqrt(size.area())));
  return {side, side};
}

}  // namespace

Diagnosis::Diagnosis(JobContext& context, DrawSampler& sampler)
    : context_(context),
      settings_(sampler.settings()),
      run_(sampler.run()),
      stage_(run_.stage),
      size_(sampler.pass().size()) {
  const Pass& pass = sampler.pass();
  for (const auto& resource : pass.resources()) slots_.push_back(resource->slot());
  if (const Slot* input = largest(slots_, &Slot::input);
      input && input->target == GL_TEXTURE_2D && input->format != &depth_format()) {
    largest_input_ = pass.resources().at(input - slots_.data());
  }
  context_.advice = length_advice(slots_);
  if (context_.advice.empty()) context_.advice = uniform_advice(run_);
  const auto variant = counting_variant(pass.program().source());
  try {
    context_.progress(0, Step::kCompiling);
    if (variant) counting_ = std::make_shared<const Program>(pass.program().sources(), *variant);
    counts_ = variant ? count_work(counting_, settings_, size_, pass.resources(), context_.progress) : WorkCounts{};
  } catch (const Error&) {
    // The counting copy is written in another dialect, which a shader need not suit. Inference says what is missing.
    const bool uses_storage =
        std::ranges::any_of(pass.program().source().reflection.declarations, &Declaration::is_storage);
    if (std::ranges::none_of(slots_, is_sampled) && !uses_storage) counts_ = WorkCounts{};
  }
  if (counts_ && counts_->none_ended) {
    // A compiler may drop a loop that has no exit, and all that follows it.
    if (!pass.program().source().reflection.discards) {
      throw Error("{} was stopped: it never ends, for no sampled pixel reached the end of main()", run_.shader);
    }
    counts_.reset();
  }
  if (!counts_) return;
  run_.sweeps.references.context["fetches"] = counts_->fetches + counts_->loads;
  if (counts_->cut_short) {
    throw Error("{} was stopped, because {} ends long loops early, so that its time and output would be wrong: {}",
                run_.shader, run_.device_name,
                context_.advice.empty() ? "it never ends, or needs another device" : context_.advice);
  }
  const auto is_looped_over = [&](const Slot& slot) {
    return slot.guessed_length > 1 && counts_->most_iterations >= slot.guessed_length;
  };
  if (std::ranges::none_of(slots_, is_looped_over)) return;
  // With every invocation in such a loop, the time grows as the square of the size.
  if (counts_->iterations >= kSuspectIterations) {
    throw Error("{} was stopped, because each invocation loops {:.0f} times: {}", run_.shader, counts_->iterations,
                context_.advice);
  }
  run_.warnings.push_back(context_.advice);
}

// Times compare only if other data leaves the shader's path alone.
bool Diagnosis::keeps_path(const std::shared_ptr<const Program>& counting, const Resources& resources) const {
  context_.refresh(resources);
  const WorkCounts other = count_work(counting, settings_, size_, resources, context_.progress);
  const auto agree = [&](double WorkCounts::* count, double share) {
    return std::abs(other.*count - (*counts_).*count) <= share * std::max(other.*count, (*counts_).*count);
  };
  // A branch on the data is often a cheap one, so there may be one for every few fetches.
  const bool branches =
      std::abs(other.branches - counts_->branches) < 0.25 * other.fetches || agree(&WorkCounts::branches, 0.25);
  return agree(&WorkCounts::fetches, 0.05) && agree(&WorkCounts::loads, 0.05) && agree(&WorkCounts::iterations, 0.05) &&
         branches;
}

bool Diagnosis::has_drifted(const Pass& pass) const {
  const auto is_updated = [](const Slot& slot) { return slot.input && slot.output; };
  return counting_ && counts_ && std::ranges::any_of(slots_, is_updated) && !keeps_path(counting_, pass.resources());
}

std::optional<Pass> Diagnosis::with_cached_inputs(const Pass& real) {
  Resources resources = real.resources();
  for (auto& resource : resources) {
    Slot slot = resource->slot();
    if (!is_sampled(slot) || slot.size.area() <= kCachedSide * kCachedSide) continue;
    slot.size = {kCachedSide, std::min(slot.size.height, kCachedSide)};
    if (slot.target == GL_TEXTURE_3D) slot.layers = std::min<int>(slot.layers, kCachedSide);
    slot.image_format = nullptr;
    resource = std::make_shared<const Resource>(slot);
    resource->initialise(context_.staging);
  }
  if (resources == real.resources() || !keeps_path(counting_, resources)) return std::nullopt;
  return Pass(real.shared_program(), settings_, size_, resources);
}

std::optional<Pass> Diagnosis::variant_on_same_path(const Pass& real, const Variant& variant) {
  const ProgramSource& sources = real.program().sources();
  context_.progress(0, Step::kCompiling);
  try {
    if (counts_->iterations + counts_->branches > 0) {
      const auto counting = std::make_shared<const Program>(sources, counting_variant(sources.main, variant).value());
      if (!keeps_path(counting, real.resources())) return std::nullopt;
    }
    context_.progress(0, Step::kCompiling);
    return Pass(std::make_shared<const Program>(sources, variant), settings_, size_, real.resources());
  } catch (const Error&) {
    // A rare kind of fetch or array has no stand-in. Inference then goes by the count.
    return std::nullopt;
  }
}

std::optional<Pass> Diagnosis::without_fetches(const Pass& real) {
  // The references describe a single fetch well, and there is nothing to merge it with.
  if (counts_->fetches < 1.5) return std::nullopt;
  return variant_on_same_path(real, fetchless_variant(real.program().source()));
}

std::optional<Pass> Diagnosis::with_ordered_accesses(const Pass& real) {
  if (counts_->accesses == 0) return std::nullopt;
  const auto most_moved = static_cast<std::uint32_t>(std::min(4 * counts_->accesses + 16, 1e9));
  return variant_on_same_path(real, ordered_variant(real.program().source(), size_.width, most_moved).value());
}

void Diagnosis::try_variants(DrawSampler& sampler) {
  if (!counts_) return;
  Pass& real = sampler.pass();
  std::optional<Pass> fetchless = without_fetches(real);
  const bool fetches = counts_->fetches + counts_->loads > 0;
  std::optional<Pass> cached = fetches && !fetchless ? with_cached_inputs(real) : std::nullopt;
  std::optional<Pass> ordered = with_ordered_accesses(real);
  std::vector<std::pair<Pass*, std::string_view>> passes{{&real, kRealInputs}};
  for (const auto& [pass, name] :
       {std::pair{&fetchless, kNoFetches}, std::pair{&cached, kCachedInputs}, std::pair{&ordered, kOrderedAccesses}}) {
    if (!*pass) continue;
    (*pass)->warm_up(context_.progress);
    passes.emplace_back(&**pass, name);
  }
  if (passes.size() == 1) return;
  const Tile tile = sampler.middle_tile();
  double spent = 0;
  for (int round = 0; round < 7 && (round < 4 || spent < 0.03); ++round) {
    for (const auto& [pass, name] : passes) {
      context_.refresh(real.resources());
      context_.progress(0, Step::kDrawing);
      pass->bind();
      const Timing timing = pass->draw(tile);
      record(run_.sweeps.references, name, tile.size.area(), timing);
      spent += timing.wall;
    }
  }
}

void Diagnosis::time_references() {
  context_.progress(1, Step::kReferences);
  // Inference needs all of them, so an interrupted run must have none.
  Sweep sweep = run_.sweeps.references;
  const auto pixels = static_cast<double>(size_.area());
  Traffic traffic{stage_, drawable(size_), &texture_format(*largest(slots_, &Slot::output), size_)};
  measure_pixels(traffic, context_.staging, sweep, kFillOnly);
  sweep.context["fill_scale"] = written_bytes(slots_, pixels) / (pixels * traffic.output->bytes);
  if (counts_) {
    sweep.context["further_accesses"] = std::max(0.0, counts_->accesses - ordinary_accesses(slots_));
    const bool is_ordered = counts_->accesses == 0 || Timer{}.series(sweep, kOrderedAccesses) != nullptr;
    if (!is_ordered || counts_->atomics >= kTellingAtomics) sweep.context["unpriced_accesses"] = 1;
  }
  sweep.context["overlap"] = on_software_device() ? 0 : 1;

  if (const Slot* input = largest(slots_, &Slot::input); input && counts_) {
    traffic.input = {.format = &texture_format(*input, size_), .linear = input->role == Slot::Role::kSampler};
    if (!input->is_plain_memory()) traffic.input.size = input->size;
    traffic.texture = largest_input_;
    traffic.fetches = std::clamp<long>(std::lround(counts_->fetches + counts_->loads), 1, kMostReferenceFetches);
    const auto is_read_buffer = [](const Slot& slot) { return slot.input && slot.role == Slot::Role::kBuffer; };
    const double buffer_fetches = total_bytes(slots_, is_read_buffer) / (pixels * traffic.input.format->bytes);
    sweep.context["load_scale"] = (counts_->loads + buffer_fetches) / traffic.fetches;
    sweep.context["fetch_scale"] = sweep.context["load_scale"] + counts_->fetches / traffic.fetches;
    context_.progress(1, Step::kReferences);
    measure_pixels(traffic, context_.staging, sweep, kFillAndFetch);
  }
  // It also checks the timer query. A software device can do without: its wall clock misses nothing.
  if (!on_software_device() ||
      median(Timer{}.series(run_.sweeps.draws, kDraw)->samples_at(pixels)) > kWorthArithmetic) {
    context_.progress(1, Step::kReferences);
    measure_arithmetic(stage_, context_.staging, sweep, kArithmeticOnly);
  }
  run_.sweeps.references = std::move(sweep);
}

}  // namespace sonde::shader
