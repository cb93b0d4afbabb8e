#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/text.h"
#include "shader/compiler/glslang.h"
#include "shader/source/hlsl.h"
#include "shader/source/reading.h"
#include "shader/source/stages.h"
#include "shader/source/variants.h"

namespace sonde::shader {
namespace {

using testing::HasSubstr;
using testing::Not;

int line_holding(const Unit& unit, std::string_view text) {
  return 1 + std::count(unit.text.begin(), unit.text.begin() + unit.text.find(text), '\n');
}

FileStages stages_of(const std::string& text) { return stages_in({"f", text}, {}, {}); }

StageSource likeliest_reading(const std::string& text) {
  return first_reading_that_builds(
             stages_of(text).main.value(), {}, [](const ProgramSource&) {}, [](double, Step) {})
      .main;
}

TEST(Reflection, SeesThroughMacrosAndConditionals) {
  const Reflection found = likeliest_reading(R"(#version 430
    #define GIVEN(name) layout(location = 3) flat in ivec2 name[1 + 1]
    #define PUT(where) imageStore(where, ivec2(0), vec4(a, b))
    GIVEN(cell);
    #if 0
    in vec2 gone;
    #endif
    uniform vec2 a = vec2(1, 2), b;
    layout(rg32f) uniform image2D written;
    buffer Read { float x[]; } kept;
    buffer Changed { float y[]; };
    void bump(inout float v) { v += kept.x[kept.x.length() - 1]; }
    void main() { PUT(written); bump(y[0]); })")
                               .reflection;
  EXPECT_EQ(found.errors, 0);
  ASSERT_EQ(found.inputs.size(), 1U);
  EXPECT_EQ(found.inputs[0].type, "ivec2");
  EXPECT_EQ(found.inputs[0].qualifiers, "layout(location = 3) flat ");
  EXPECT_THAT(found.inputs[0].array_sizes, testing::ElementsAre(2));
  EXPECT_TRUE(found.declaration("a")->initialised);
  EXPECT_FALSE(found.declaration("b")->initialised);
  EXPECT_EQ(found.declaration("written")->format, "rg32f");
  EXPECT_TRUE(found.declaration("written")->stored && !found.declaration("written")->loaded);
  EXPECT_TRUE(found.declaration("Read")->length_taken && !found.declaration("Read")->stored);
  EXPECT_TRUE(found.declaration("Changed")->stored);
}

TEST(Reflection, KeepsWhatItCanOfCodeThatOnlyADriverAccepts) {
  const Reflection found = likeliest_reading("#version 330\nin vec2 at; void main() { vendorOnly(at); }").reflection;
  EXPECT_GT(found.errors, 0);
  EXPECT_EQ(found.inputs.at(0).name, "at");
}

TEST(Reading, TellsTheDialectOfAFileWithNoVersion) {
  const auto version = [](const char* text) { return likeliest_reading(text).version; };
  EXPECT_EQ(version("void mainImage(out vec4 c, vec2 p) {}"), "300 es");
  EXPECT_EQ(version("precision mediump float; varying vec2 v; void main() {}"), "100");
  EXPECT_EQ(version("#ifdef GL_ES\nprecision mediump float;\n#endif\nvarying vec2 v; void main() {}"), "120");
  EXPECT_EQ(version("precision highp float; out vec4 c; void main() {}"), "300 es");
  EXPECT_EQ(version("out vec4 c; void main() {}"), "330");
  EXPECT_EQ(version("void f(out float x) {} void main() { gl_FragColor = vec4(1); }"), "120");
  EXPECT_EQ(version("// #version 100\n\n  #  version 450 core // why\nvoid main() {}"), "450 core");
}

TEST(Reading, LeavesTestsOfExtensionsToTheDriver) {
  EXPECT_THAT(likeliest_reading("#ifdef GL_NV_gpu_shader5\nfloat fast;\n#endif\nvoid main() {}").code.text,
              HasSubstr("fast"));
}

TEST(Stages, AreToldByWhatIsCompiled) {
  EXPECT_EQ(stages_of("layout(local_size_x = 8) in; void main() {}").main->stage, Stage::kCompute);
  EXPECT_FALSE(stages_of("void main() { gl_Position = vec4(0); }").main);
  EXPECT_EQ(stages_of("#if 0\nlocal_size_x\n#endif\nvoid main() {}").main->stage, Stage::kFragment);
  const auto one_row = [](const std::string& use) {
    return likeliest_reading("layout(local_size_x = 8) in; void main() { gl_GlobalInvocationID" + use + "; }")
        .reflection.one_dimensional;
  };
  EXPECT_TRUE(one_row(".x") && one_row("[0]"));
  EXPECT_FALSE(one_row(".xy") || one_row(".y"));
}

TEST(Stages, RefuseWhatIsNoShaderByName) {
  for (const auto& [text, cause] : {std::pair<std::string, const char*>{" // nothing\n", "no code"},
                                    {"void main() { EmitVertex(); }", "geometry"},
                                    {"@fragment fn main() {}", "WGSL"},
                                    {"#error needs LIGHTS\n", "needs LIGHTS"},
                                    {std::string("\x03\x02#\x07\0\0\1\0", 8), "damaged SPIR-V"}}) {
    EXPECT_THAT([&] { stages_of(text); }, testing::ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST(Hlsl, EntryPointsAreToldByTheirOutputs) {
  const auto entries = hlsl_entry_points(R"(
    cbuffer Frame : register(b0) { float4 tint; };
    struct Corner { float4 at : SV_Position; float4 colour : COLOR; };
    struct Targets { float4 a : SV_Target0; };
    float helper(float x) { return x; }
    Corner place(float4 at : POSITION) { }
    float4 shade(Corner c) : sv_target { }
    Targets several(Corner c) { }
    [numthreads(8, 8, 1)] void count(uint3 id : SV_DispatchThreadID) { })");
  std::vector<std::string> found;
  found.reserve(entries.size());
  for (const EntryPoint& entry : entries) found.push_back(fmt::format("{} {}", entry.name, name_of(entry.stage)));
  EXPECT_THAT(found, testing::ElementsAre("place vertex", "shade fragment", "several fragment", "count compute"));
}

TEST(Shadertoy, LeavesInputsThatTheUserDeclares) {
  const std::string text = "uniform float iTime;\nvoid mainImage(out vec4 c, vec2 p) { c = iMouse * iTime; }";
  EXPECT_EQ(likeliest_reading(text).toy_inputs, "uniform highp vec4 iMouse;\n");
}

TEST(Log, GivesTheUsersLineInEachDriversFormat) {
  const Unit unit = unit_of(likeliest_reading("\n/*\n*/ void mainImage(out vec4 c, vec2 p) {\n  c = oops;\n}"));
  const int line = line_holding(unit, "oops");
  ASSERT_NE(line, 4);
  EXPECT_EQ(translate_log(fmt::format("0:{}(7): error: no\n", line), unit), "f:4: error: no");
  EXPECT_EQ(translate_log(fmt::format("0({}) : error C1503: no", line), unit), "f:4: error C1503: no");
  EXPECT_EQ(translate_log(fmt::format("ERROR: 0:{}: 'oops' : no", line), unit), "f:4: error: 'oops' : no");
  const int wrapper = line_holding(unit, "sonde_value");
  EXPECT_EQ(translate_log(fmt::format("0:{}(1): error: no\nmore", wrapper), unit), "f: error: no\nf: more");
}

TEST(Variants, AreValidForEveryKindOfFetchAndLoop) {
  const StageSource source = likeliest_reading(R"(#version 330
    #define T(p) texture(s, p)
    uniform sampler2D s; uniform usampler3D u; uniform sampler2DShadow d; out vec4 c;
    void main() {
      for (;;) { if (T(T(c.xy).xy).a > 0.5) break; }
      do c += textureLodOffset(s, c.xy, T(c.zw).x, ivec2(1)); while (c.x < float(textureSize(s, 0).x));
      c += vec4(texelFetch(u, ivec3(c), 0)) * texture(d, c.xyz);
    })");
  const Variant fetchless = fetchless_variant(source);
  EXPECT_THAT(unit_of(source, fetchless).text, Not(testing::ContainsRegex("texture *\\(|texelFetch|textureLod")));
  for (const Variant& variant : {fetchless, *counting_variant(source), *counting_variant(source, fetchless)}) {
    const std::string text = unit_of(source, variant).text;
    EXPECT_EQ(reflect(text, source.stage).errors, 0) << text;
  }
  EXPECT_FALSE(counting_variant(likeliest_reading("void main() {}")));
}

TEST(Variants, FindEveryIndexIntoStorageAndNoOther) {
  const StageSource source = likeliest_reading(R"(#version 310 es
    layout(local_size_x = 8) in; struct Row { vec4 v[2]; };
    layout(binding = 0) buffer A { int near[2], next[]; }; layout(binding = 1) buffer B { Row rows[]; } table;
    layout(r32f) writeonly uniform highp image2D picture; uniform Constants { float weights[4]; };
    int follow(int i) { return next[next[i]]; }
    int shadow() { int first = max(1, 2), near[2]; return first; }
    void main() { float own[2]; own[0] = weights[1]; table.rows[follow(0)].v[1][2] += own[atomicAdd(near[1], 1)];
                  imageStore(picture, ivec2(next[0]), vec4(1)); })");
  const Variant ordered = ordered_variant(source, 64, 16).value();
  EXPECT_EQ(ordered.edits.size(), 2U * 6);
  for (const Variant& variant : {ordered, *counting_variant(source), *counting_variant(source, ordered)}) {
    const std::string text = unit_of(source, variant).text;
    EXPECT_EQ(reflect(text, source.stage).errors, 0) << text;
  }
}

RC_GTEST_PROP(Preprocessor, KeepsEveryLinesNumber, ()) {
  const auto piece = rc::gen::element<std::string>(
      "", "float a;", "// c \xC3\xA9", "/* a\nb */", "#define A 1 \\\n + 2", "#if 0\nx\n#endif",
      "#extension GL_A_b : require", "#pragma vendor", "\xEF\xBB\xBF", "f(a,\nb);");
  const std::string line_end = *rc::gen::element<std::string>("\n", "\r\n");
  const std::string text = join(*rc::gen::container<std::vector<std::string>>(piece), line_end) + "\nmarker";
  const auto [code, errors] = preprocess({.parts = {{"common", "int b;\n\n"}, {"f", text}}},
                                         *rc::gen::element<std::string>("120", "330", "300 es"));
  RC_ASSERT(errors.empty());
  const Unit unit = unit_of({.code = code});
  const Code::Place place = unit.places.at(line_holding(unit, "marker") - 1);
  RC_ASSERT(place.file == 1U);
  RC_ASSERT(place.line == 1 + std::ranges::count(text, '\n'));
}

}  // namespace
}  // namespace sonde::shader
