#include "shader/measure/job.h"

#include <algorithm>
#include <deque>

#include "core/error.h"
#include "core/units.h"
#include "os/clock.h"
#include "shader/infer/series.h"
#include "shader/measure/describe.h"
#include "shader/measure/diagnosis.h"
#include "shader/measure/draw_sampler.h"
#include "shader/measure/workloads.h"
#include "shader/source/frames.h"
#include "shader/source/reading.h"

namespace sonde::shader {
namespace {

constexpr int kCompileSamples = 6;
constexpr double kCompileSeconds = 0.15;
constexpr int kMostDrawSamples = 500;

// Frame 0 often only fills the buffers, so a shader that has them is timed a second later.
constexpr int kSettledFrame = 60;

// One pass, compiled.
struct CompiledPass {
  FramePass text;
  std::size_t file = 0;
  bool makes_picture = false;
  ShaderRun* run = nullptr;
  std::shared_ptr<const Program> program;
};

std::shared_ptr<const Program> compile(const FramePass& pass, JobContext& context, ShaderRun& run) {
  // This also loads the compiler, so it is no sample.
  const auto build = [](const ProgramSource& candidate) { return Program(candidate).id(); };
  const ProgramSource sources = first_reading_that_builds(pass.main, pass.vertex, build, context.progress);
  run.language = sources.main.language;
  run.warnings.insert(run.warnings.end(), sources.main.warnings.begin(), sources.main.warnings.end());
  std::shared_ptr<const Program> program;
  double spent = 0;
  for (int sample = 0; sample < kCompileSamples && (sample < 3 || spent < kCompileSeconds); ++sample) {
    // Drivers remember the texts that they have compiled.
    const Variant unique{.declarations = fmt::format("const bool sonde_compile_{} = true;\n", sample)};
    context.progress(0, Step::kCompiling);
    program.reset();
    program = std::make_shared<const Program>(sources, unique);
    run.sweeps.draws.curve(kCompile, "s").add(run.pixels(), program->compile_seconds());
    spent += program->compile_seconds();
  }
  return program;
}

void sample_in_turn(std::deque<DrawSampler>& samplers, double seconds) {
  std::vector<DrawSampler*> repeated;
  double round_seconds = 0;
  for (DrawSampler& sampler : samplers) {
    if (sampler.is_repeatable()) {
      repeated.push_back(&sampler);
      round_seconds += sampler.first_draw_seconds();
    } else if (sampler.is_complete()) {
      sampler.retime_some_tiles();
    }
  }
  if (repeated.empty()) return;
  // Lets the device's clock rise.
  for (const double start = os::now(); os::now() - start + round_seconds < seconds / 10;) {
    for (DrawSampler* sampler : repeated) sampler->draw();
  }
  const double fewest = std::clamp(4 * seconds * repeated.size() / round_seconds, 3.0, 9.0);
  const double start = os::now();
  const auto wants_more = [&](int round) {
    const double elapsed = os::now() - start;
    const bool settled =
        elapsed > seconds / 8 && round % 8 == 0 && std::ranges::all_of(repeated, &DrawSampler::is_settled);
    return round < kMostDrawSamples && elapsed < seconds && !settled;
  };
  for (int round = 0; round < fewest || wants_more(round); ++round) {
    for (DrawSampler* sampler : repeated) sampler->record_draw(sampler->draw());
  }
}

// A GPU that another process keeps busy makes even an empty draw wait for its turn.
void watch_for_neighbours(std::deque<DrawSampler>& samplers, JobContext& context) {
  if (on_software_device()) return;
  context.progress(0, Step::kReferences);
  const std::vector<double> walls = time_empty_draws(samplers.front().run().stage, context.staging);
  for (DrawSampler& sampler : samplers) {
    Series& series = sampler.run().sweeps.draws.curve(kEmptyDraw, "s");
    for (const double wall : walls) series.add(static_cast<double>(sampler.pass().size().area()), wall);
  }
}

void keep_result(DrawSampler& sampler, JobContext& context, const std::string& file) {
  if (!sampler.is_complete()) return;
  context.progress(1, Step::kReadingBack);
  describe_result(sampler.pass(), file, context.staging, sampler.run());
  if (sampler.coverage() >= 0.999) return;
  sampler.run().warnings.push_back(
      fmt::format("only {} of the pixels were written: the rest were discarded or not covered",
                  format_percent(sampler.coverage())));
}

// Gives a pass what the others of its frame last drew.
void feed_pass(std::size_t index, const std::vector<CompiledPass>& passes, std::deque<DrawSampler>& samplers) {
  for (const auto& input : samplers[index].pass().resources()) {
    for (std::size_t i = 0; i < passes.size() && !input->slot().pass.empty(); ++i) {
      if (passes[i].file != passes[index].file || passes[i].text.name != input->slot().pass) continue;
      input->copy_from(*samplers[i].pass().resources().front());
    }
  }
}

void describe_passes(const std::vector<CompiledPass>& passes, std::deque<DrawSampler>& samplers, const Job& job) {
  std::vector<const Pass*> all(samplers.size());
  std::ranges::transform(samplers, all.begin(), [](DrawSampler& sampler) { return &sampler.pass(); });
  check_names(job.settings, all, *passes.front().run);
  for (std::size_t i = 0; i < passes.size(); ++i) {
    if (passes[i].makes_picture) check_savable(*all[i], job.save);
    describe_pass(*all[i], *passes[i].run);
  }
}

bool has_drifted(std::deque<DrawSampler>& samplers, const std::deque<Diagnosis>& diagnoses) {
  for (std::size_t i = 0; i < samplers.size(); ++i) {
    if (diagnoses[i].has_drifted(samplers[i].pass())) return true;
  }
  return false;
}

// The main size is also described, checked and diagnosed, so it fills `diagnoses`.
void measure_size(Extent target, const std::vector<CompiledPass>& passes, JobContext& context,
                  std::deque<Diagnosis>& diagnoses) {
  const bool main_size = diagnoses.empty();
  ShaderRun unrecorded;  // for a pass whose size is fixed, and which has been timed at it
  std::deque<DrawSampler> samplers;
  for (const CompiledPass& pass : passes) {
    const Extent size = pass.text.fixed_size.value_or(target);
    ShaderRun& run = main_size || !pass.text.fixed_size ? *pass.run : unrecorded;
    if (!main_size) run.sizes.push_back({size.width, size.height});
    context.progress(0, Step::kUploading);
    samplers.emplace_back(context, pass.program, pass.text.settings, size, run);
  }
  if (main_size) describe_passes(passes, samplers, context.job);
  for (std::size_t i = 0; i < passes.size(); ++i) {
    if (passes[i].makes_picture) continue;
    feed_pass(i, passes, samplers);
    samplers[i].draw_opening_frame();
  }
  for (std::size_t i = 0; i < passes.size(); ++i) {
    feed_pass(i, passes, samplers);
    if (main_size) diagnoses.emplace_back(context, samplers[i]);
    samplers[i].draw_first(passes[i].makes_picture);
    if (main_size) keep_result(samplers[i], context, passes[i].makes_picture ? context.job.save : "");
  }
  watch_for_neighbours(samplers, context);
  sample_in_turn(samplers, context.job.sampling_seconds / (main_size ? 1 : 5));
  if (main_size && has_drifted(samplers, diagnoses)) {
    context.data_drifts = true;
    for (DrawSampler& sampler : samplers) sampler.forget_draws();
    sample_in_turn(samplers, context.job.sampling_seconds);
  }
  watch_for_neighbours(samplers, context);
  const std::string turns = fmt::format("{:.6f}", os::now());
  for (std::size_t i = 0; i < passes.size(); ++i) {
    if (main_size && passes.size() > 1 && samplers[i].is_repeatable()) passes[i].run->turns = turns;
    samplers[i].time_joins();
    samplers[i].time_read_back();
    if (main_size) diagnoses[i].try_variants(samplers[i]);
  }
}

ShaderRun new_run(const FramePass& pass, const std::string& path, const Job& job, const GlDevice& device) {
  const Extent size = pass.fixed_size.value_or(job.sizes.front());
  ShaderRun run{.shader = path,
                .pass = pass.name,
                .device = device.id,
                .device_name = device.name,
                .driver = device.version,
                .stage = pass.main.stage,
                .defines = job.options.defines,
                .seed = job.settings.seed,
                .width = size.width,
                .height = size.height,
                .sizes = {{size.width, size.height}},
                .warnings = pass.warnings};
  if (pass.vertex && run.stage == Stage::kFragment) run.vertex = pass.vertex->path();
  run.sweeps.draws = {.axis = "pixels", .method = "Each draw is sent alone and waited for, after a warm-up."};
  run.sweeps.draws.context["pixels"] = run.pixels();
  run.sweeps.references = {.axis = "work", .method = "Shaders that only write, only fetch or only compute."};
  return run;
}

}  // namespace

void measure(const Job& job, const GlDevice& device, const Heartbeat& progress, JobRecord& record) {
  std::vector<Frame> frames = frames_in(job.files, job.vertex, job.options, job.settings, progress);
  if (!job.save.empty() && frames.size() > 1)
    throw UsageError("--save is for one shader, and there are {}", frames.size());
  std::vector<CompiledPass> passes;
  for (Frame& frame : frames) {
    for (FramePass& pass : frame.passes) {
      if (frame.passes.size() > 1) pass.settings.frame = kSettledFrame;
      record.files.push_back(frame.file);
      ShaderRun& run = record.runs.emplace_back(new_run(pass, job.files[frame.file].path, job, device));
      passes.push_back({pass, frame.file, &pass == &frame.passes.back(), &run});
    }
  }
  JobContext context{job, progress, record.advice};
  for (CompiledPass& pass : passes) pass.program = compile(pass.text, context, *pass.run);
  std::deque<Diagnosis> diagnoses;
  for (const Extent size : job.sizes) measure_size(size, passes, context, diagnoses);
  for (Diagnosis& diagnosis : diagnoses) diagnosis.time_references();
}

}  // namespace sonde::shader
