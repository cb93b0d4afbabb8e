#include "shader/opengl/pass.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/units.h"
#include "document/unmeasurable.h"
#include "os/clock.h"
#include "os/host.h"
#include "shader/opengl/context.h"
#include "shader/opengl/types.h"

namespace sonde::shader {
namespace {

void check_host_memory(const std::vector<Slot>& slots) {
  std::size_t largest = 0;
  std::size_t total = 0;
  for (const Slot& slot : slots) {
    largest = std::max(largest, slot.bytes());
    total += slot.bytes();
  }
  const std::size_t needed = largest + (on_software_device() ? total : 0);
  if (const std::size_t available = os::available_memory(); needed > available) {
    throw Unmeasurable(Cause::kUnsupported, "this size needs {} of host memory, and the limit here is {}",
                       format_quantity(needed, "B"), format_quantity(available, "B"));
  }
}

std::vector<double> channel_resolutions(const Resources& resources) {
  constexpr int kChannels = 4;
  std::vector<double> sizes;
  for (int channel = 0; channel < kChannels; ++channel) {
    Extent size;
    for (const auto& resource : resources) {
      if (resource->slot().name == fmt::format("iChannel{}", channel)) size = resource->slot().size;
    }
    sizes.insert(sizes.end(), {static_cast<double>(size.width), static_cast<double>(size.height), 1});
  }
  return sizes;
}

}  // namespace

Resources allocate(const std::vector<Slot>& slots) {
  for (const Slot& slot : slots) check_limits(slot);
  check_host_memory(slots);
  Resources resources;
  for (const Slot& slot : slots) resources.push_back(std::make_shared<Resource>(slot));
  return resources;
}

Pass::Pass(std::shared_ptr<const Program> program, const Settings& settings, Extent size, Resources resources)
    : program_(std::move(program)),
      size_(size),
      domain_(domain_of(*program_, size)),
      resources_(std::move(resources)),
      query_(gl::GenQueries, gl::DeleteQueries) {
  for (const Variable& uniform : program_->uniforms()) {
    if (!value_type(uniform.type) || uniform.name.starts_with("sonde_")) continue;
    UniformValue& value = uniforms_.emplace_back(uniform_value(uniform, *program_, settings, size));
    if (uniform.name == "iChannelResolution" && uniform.type == GL_FLOAT_VEC3 && value.components.empty()) {
      value = {uniform, UniformValue::From::kSonde, channel_resolutions(resources_)};
      value.components.resize(3 * uniform.count);
    }
  }
  if (program_->is_compute()) {
    gl::GetInteger64i_v(GL_MAX_COMPUTE_WORK_GROUP_COUNT, 0, &most_groups_.width);
    gl::GetInteger64i_v(GL_MAX_COMPUTE_WORK_GROUP_COUNT, 1, &most_groups_.height);
    first_group_ = gl::GetUniformLocation(program_->id(), "sonde_first_group");
    first_invocation_ = gl::GetUniformLocation(program_->id(), "sonde_first_invocation");
  } else {
    attach_outputs();
    geometry_.emplace(*program_);
  }
  gl::check("prepare the draw");
}

void Pass::attach_outputs() {
  framebuffer_ = gl::Object(gl::GenFramebuffers, gl::DeleteFramebuffers);
  gl::BindFramebuffer(GL_FRAMEBUFFER, framebuffer_.id());
  std::vector<GLenum> buffers;
  for (const auto& resource : resources_) {
    const Slot& slot = resource->slot();
    if (slot.role != Slot::Role::kAttachment) continue;
    buffers.resize(std::max<std::size_t>(buffers.size(), slot.binding + 1), GL_NONE);
    buffers[slot.binding] = GL_COLOR_ATTACHMENT0 + slot.binding;
    gl::FramebufferTexture(GL_FRAMEBUFFER, buffers[slot.binding], resource->id(), 0);
    gl::DrawBuffers(buffers.size(), buffers.data());
    if (gl::CheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
      throw Unmeasurable(
          Cause::kUnsupported,
          "{} cannot render to {}; every device renders to the R, RG and RGBA formats, other than _SNORM",
          gl::text(GL_RENDERER), slot.format->name);
    }
  }
}

Extent Pass::smallest_tile() const {
  if (!on_software_device()) return program_->is_compute() ? Extent{1, 1} : Extent{8, 8};
  // llvmpipe gives each of its threads a work group or a block 64 pixels wide, so a narrower tile leaves some idle.
  const auto threads = std::min<std::int64_t>(std::ssize(os::allowed_cpus()), 32);
  return program_->is_compute() ? Extent{threads, 1} : Extent{64 * threads, 4};
}

void Pass::bind_resources() const {
  for (const auto& resource : resources_) {
    const Slot& slot = resource->slot();
    resource->bind();
    if (slot.role == Slot::Role::kSampler || slot.role == Slot::Role::kImage) set(slot.name.c_str(), slot.binding);
    const auto block = std::ranges::find(program_->blocks(), slot.name, &Block::name);
    if (block == program_->blocks().end() || block->target != slot.target) continue;
    if (slot.target == GL_UNIFORM_BUFFER) gl::UniformBlockBinding(program_->id(), block->index, slot.binding);
    if (slot.target == GL_SHADER_STORAGE_BUFFER) {
      gl::ShaderStorageBlockBinding(program_->id(), block->index, slot.binding);
    }
  }
}

void Pass::bind() {
  gl::UseProgram(program_->id());
  bind_resources();
  for (const UniformValue& value : uniforms_) set_uniform(value);
  if (geometry_) {
    gl::BindFramebuffer(GL_FRAMEBUFFER, framebuffer_.id());
    gl::Viewport(0, 0, size_.width, size_.height);
  } else {
    gl::Uniform3ui(gl::GetUniformLocation(program_->id(), "sonde_groups"), domain_.width, domain_.height, 1);
  }
  gl::check("give the shader its data");
}

void Pass::warm_up(const Heartbeat& progress) {
  progress(0, Step::kCompiling);
  bind();
  // llvmpipe generates code at the first draw that covers something, which its threads then run, perhaps without end.
  if (on_software_device() && geometry_) {
    gl::Scissor(0, 0, 1, 1);
    geometry_->draw();
    progress(0, Step::kDrawing);
    gl::Finish();
    progress(0, Step::kCompiling);
  }
  if (on_software_device()) draw({});
  if (!geometry_) return;
  // Other drivers do so even at one that covers nothing.
  draw({0, 0, {0, 0}});
  progress(0, Step::kDrawing);
  geometry_->fit_to_shader(size_);
  bind();
}

void Pass::set(const char* uniform, int value) const {
  gl::Uniform1i(gl::GetUniformLocation(program_->id(), uniform), value);
}

void Pass::dispatch(const Tile& tile) const {
  const Grid dispatches{tile.size, most_groups_};
  const Extent group = program_->group();
  for (std::int64_t i = 0; i < dispatches.count(); ++i) {
    const Tile part = dispatches.at(i);
    gl::Uniform3ui(first_group_, tile.x + part.x, tile.y + part.y, 0);
    gl::Uniform3ui(first_invocation_, (tile.x + part.x) * group.width, (tile.y + part.y) * group.height, 0);
    gl::DispatchCompute(part.size.width, part.size.height, 1);
  }
}

Timing Pass::draw(const Tile& tile) const {
  if (geometry_) gl::Scissor(tile.x, tile.y, tile.size.width, tile.size.height);
  const double start = os::now();
  gl::BeginQuery(GL_TIME_ELAPSED, query_.id());
  if (geometry_) {
    geometry_->draw();
  } else {
    dispatch(tile);
  }
  gl::EndQuery(GL_TIME_ELAPSED);
  gl::Finish();
  const double wall = os::now() - start;
  GLuint64 nanoseconds = 0;
  gl::GetQueryObjectui64v(query_.id(), GL_QUERY_RESULT, &nanoseconds);
  gl::MemoryBarrier(GL_ALL_BARRIER_BITS);
  gl::check("draw");
  return {wall, static_cast<double>(nanoseconds) * 1e-9};
}

}  // namespace sonde::shader
