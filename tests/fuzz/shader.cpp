#include <string>

#include "fuzz.h"
#include "shader/source/frames.h"
#include "shader/source/reading.h"
#include "shader/source/variants.h"
#include "shader/source/vertex_shader.h"

void sonde::fuzz::try_input(std::string_view input) {
  const shader::SourceFile file{"input.glsl", std::string(input)};
  const shader::Heartbeat quiet = [](double, shader::Step) {};
  const auto build = [&](const shader::ProgramSource& sources) {
    const shader::StageSource& source = sources.main;
    shader::unit_of(shader::vertex_shader_for(source));
    const shader::Variant fetchless = shader::fetchless_variant(source);
    shader::unit_of(source, shader::ordered_variant(source, 16, 16).value_or(fetchless));
    // The same text stands in for a driver's log.
    shader::translate_log(input,
                          shader::unit_of(source, shader::counting_variant(source, fetchless).value_or(fetchless)));
  };
  unless_refused([&] {
    for (const shader::Frame& frame : shader::frames_in({&file, 1}, {}, {}, {}, quiet)) {
      for (const shader::FramePass& pass : frame.passes)
        shader::first_reading_that_builds(pass.main, pass.vertex, build, quiet);
    }
  });
}
