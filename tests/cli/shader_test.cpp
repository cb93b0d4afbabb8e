#include <csignal>
#include <string>
#include <vector>

#include "shader_command.h"

namespace sonde::test {
namespace {

TEST_F(ShaderCommand, BothStagesEqualACpuComputationOnTheSeededData) {
  const std::vector<float> texels = result_of(file(kCopyShader), {"--input", "source=RG32F", "--output", "RG32F"});
  for (const char* name : {"chain.frag", "chain.comp"}) {
    const std::vector<float> results = result_of(
        example(name), {"--input", "source=rg32f", "--output", "r32f", "--uniform", "rounds=2", "--uniform", "a=0.99"});
    ASSERT_EQ(2 * results.size(), texels.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      float x = texels[2 * i];
      for (int step = 0; step < 128; ++step) x = x * 0.99F + texels[2 * i + 1];
      ASSERT_NEAR(results[i], x, 1e-3) << name << " at " << i;
    }
  }
  expect_valid(document_);
  for (const char* name : {"draw.time", "pixel.time", "upload.time", "readback.time", "compile.time"}) {
    EXPECT_GT(document_["findings"][name]["low"].get<double>(), 0) << name;
  }
  EXPECT_EQ(document_["findings"]["pixel.fetches"]["value"], 1);
}

TEST_F(ShaderCommand, TheChecksumIsTheCrcOfTheOutput) {
  result_of(file("out uint c; void main() { c = 0x64636261u; }"), {"--size", "1x1"});
  EXPECT_EQ(document_["checksum"], "ed82cd11") << "the CRC-32 of abcd";
  result_of(file(kCopyShader), {"--size", "1500x1000", "--output", "R32F"});
  const std::string crc = "import sys, zlib; print('%08x' % zlib.crc32(open(sys.argv[1], 'rb').read()), end='')";
  EXPECT_EQ(document_["checksum"], run({"python3", "-c", crc, scratch_.path("result.f32")}).out);
}

TEST_F(ShaderCommand, FeedsEveryDialectFromZeroToOne) {
  for (const char* text : {
           "#version 450 core\nlayout(location = 2) in vec2 v; out vec4 c; void main() { c = v.xyxy; }",
           "#version 330\nin Data { vec2 uv; } data; out vec4 c; void main() { c = data.uv.xyxy; }",
           "\n#version 300 es\nprecision highp float; in vec2 st; out vec4 c; void main() { c = st.xyxy; }",
           "precision highp float; varying vec2 v_uv; void main() { gl_FragColor = v_uv.xyxy; }",
           "void main() { gl_FragColor = gl_TexCoord[0]; }",
           "precision highp float; varying vec2 v; void main() { gl_FragColor = v.xyxy * 1 + (1 >> 1); }",
           "void mainImage(out vec4 c, in vec2 p) { vec2 buffer = p / iResolution.xy; c = buffer.xyxy + iTime; }",
       }) {
    SCOPED_TRACE(text);
    expect_gradient(result_of(file(text), {"--output", "RGBA32F"}), 4);
  }
}

TEST_F(ShaderCommand, ShadertoyHasCubeMapsAndVariablesThatStartAtZero) {
  const std::string shader = file(R"(void mainImage(out vec4 c, vec2 p) {
    float sum; for (float i; i++ < 4.0;) sum += i;
    c = vec4(sum, texture(iChannel0, p).r, texture(iChannel2, p.xyy).r, iChannelResolution[2].x); })");
  const std::vector<float> values = result_of(shader, {"--output", "RGBA32F", "--input", "iChannel2=4x4"});
  EXPECT_EQ(values.at(0), 10);
  EXPECT_EQ(values.at(3), 4);
  EXPECT_EQ(first_run().at("resources").at(2).at("layers"), 6);
}

TEST_F(ShaderCommand, UsesAVertexShaderWithOrWithoutAttributes) {
  for (const char* text : {
           "in vec3 aPos; in vec2 aTex; uniform mat4 mvp; out vec2 at;"
           "void main() { at = aTex; gl_Position = mvp * vec4(aPos, 1); }",
           "out vec2 at; void main() { at = vec2(gl_VertexID & 1, gl_VertexID >> 1); "
           "gl_Position = vec4(2 * at - 1, 0, 1); }",
       }) {
    expect_gradient(result_of(file(kGradientShader), {"--vertex", file(text)}), 2);
  }
}

TEST_F(ShaderCommand, AnImageSurvivesSavingAndLoading) {
  const std::string png = scratch_.path("Gradient.PNG");
  sonde_document(command(file(kGradientShader), {"--output", "RG8", "--save", png}));
  const auto stored = result_of(file(kGradientShader), {"--output", "RG8"});
  EXPECT_EQ(result_of(file(kCopyShader), {"--input", "source=" + png, "--output", "RG8"}), stored);
}

TEST_F(ShaderCommand, AnImagesTopRowIsAtTheTop) {
  const std::string image = scratch_.write("bright-top.pgm", std::string("P5 1 2 255\n\xff\0", 13));
  EXPECT_THAT(result_of(file(kCopyShader), {"--input", image, "--output", "R32F", "--size", "1x2"}),
              testing::ElementsAre(0, 1));
}

TEST_F(ShaderCommand, ABufferThatIsUpdatedInPlaceIsSavedAfterOneDispatch) {
  const std::vector<float> y = result_of(example("saxpy.comp"), {"--size", "32", "--uniform", "a=0"});
  const std::vector<float> once = result_of(example("saxpy.comp"), {"--size", "32", "--uniform", "a=1"});
  ASSERT_EQ(once.size(), 1024U);
  for (std::size_t i = 0; i < once.size(); ++i) ASSERT_THAT(once[i] - y[i], testing::FloatNear(0.5, 0.5));
  EXPECT_NE(once, y);
}

TEST_F(ShaderCommand, AShaderThatUsesUpItsDataIsTimedOnFreshData) {
  // After one dispatch in place, no value is left above the threshold.
  const auto decay_into = [&](const char* buffer) {
    return file(fmt::format(R"(#version 430
      layout(local_size_x = 64) in; buffer X {{ float x[]; }}; buffer Y {{ float y[]; }};
      void main() {{ float v = x[gl_GlobalInvocationID.x]; while (v > 0.001) v *= 0.9995;
                     {}[gl_GlobalInvocationID.x] = v; }})",
                            buffer));
  };
  const auto seconds = [&](const char* buffer) {
    result_of(decay_into(buffer), {"--size", "64"});
    return document_["findings"]["draw.time"]["value"].get<double>();
  };
  // Stale data makes it hundreds of times as fast.
  EXPECT_GT(seconds("x"), seconds("y") / 20);
}

TEST_F(ShaderCommand, CountsTheAccessesToStorageThatTheReferencesLack) {
  result_of(file(R"(#version 430
    layout(local_size_x = 64) in; readonly buffer X { float x[]; }; writeonly buffer Y { float y[]; };
    void main() { uint i = gl_GlobalInvocationID.x; float sum = 0.0;
                  for (uint k = 0u; k < 9u; ++k) sum += x[(i + 37u * k) % 128u];
                  y[i] = sum; })"));
  const Json& references = first_run().at("sweeps").at("references");
  EXPECT_EQ(references.at("context").at("further_accesses"), 8);
  EXPECT_THAT(references.at("series").dump(), testing::HasSubstr("in order"));
}

TEST_F(ShaderCommand, SetsUniformsOfEveryKind) {
  const std::string shader = file(R"(#version 430
    uniform mat2 m; uniform ivec2 pair[2]; uniform bool on; uniform float forgotten;
    layout(std140) uniform Block { vec3 first; layout(row_major) mat2 turn; } block;
    out vec4 c;
    void main() { c = vec4(m[1][0] + forgotten, on ? pair[1].y : 0, block.first.z + SCALE, block.turn[1][0]); })");
  EXPECT_THAT(result_of(shader, {"--size", "1", "--output", "RGBA32F", "--uniform", "m=1,2,3,4", "--uniform",
                                 "pair=5,6,7,-8", "--uniform", "on=true", "--uniform", "Block.first=9", "--uniform",
                                 "turn=10,11,12,13", "--define", "SCALE=0.5"}),
              testing::ElementsAre(3, -8, 9.5, 12));
  EXPECT_THAT(first_run().at("warnings").dump(), testing::HasSubstr("forgotten"));
}

TEST_F(ShaderCommand, CountsTheFetchesOfALoop) {
  result_of(example("blur.frag"), {"--uniform", "radius=2"});
  EXPECT_EQ(document_["findings"]["pixel.fetches"]["value"], 25);
}

TEST_F(ShaderCommand, CountsTheFetchesOfPixelsThatAreDiscarded) {
  result_of(file(
      "uniform sampler2D s; void main() { if (texture2D(s, vec2(0)).a < 2.0) discard; else gl_FragColor = vec4(1); }"));
  EXPECT_EQ(document_["findings"]["pixel.fetches"]["value"], 1);
}

TEST_F(ShaderCommand, LineEndsAndAByteOrderMarkMakeNoDifference) {
  std::string windows = "\xEF\xBB\xBF// \xC3\xA9\r\n";
  for (const char c : std::string_view(kGradientShader)) windows += c == '\n' ? "\r\n" : std::string(1, c);
  expect_gradient(result_of(file(windows)), 2);
}

TEST_F(ShaderCommand, ComparesShadersAndSavedSweeps) {
  const std::string saved = scratch_.path("saved.json");
  const Words sweep{"--size", "32", "--sweep", "--json", saved, "--html", scratch_.path("page.html")};
  ASSERT_EQ(run_sonde(command(file(kGradientShader), sweep)).status, 0);
  EXPECT_THAT(scratch_.read("page.html"), testing::HasSubstr("Draw time against size"));

  document_ = sonde_document(command(file(kGradientShader), {file(kGradientShader), saved, "--size", "32"}));
  expect_valid(document_);
  EXPECT_EQ(document_["runs"][2]["sizes"].size(), 5U);
  for (const Json& comparison : document_.at("comparisons")) {
    EXPECT_EQ(comparison.at("same_output"), true);
    EXPECT_GT(comparison.at("findings").at("draw.ratio").at("low").get<double>(), 0);
  }
  EXPECT_THAT(run_sonde({"shader", saved, saved}).out, testing::HasSubstr("equally fast"));
}

TEST_F(ShaderCommand, ErrorsHaveTheUsersLineNumbers) {
  for (const char* text : {"// 1\n#version 330\nout vec4 c;\nvoid main() { c = oops; }",
                           "/* 1\n2 */\nvoid mainImage(out vec4 c, vec2 p) {\n c = oops * iTime; }",
                           "#version 430\r\nlayout(local_size_x = 1) in;\r\nvoid main() {\r\n oops(); }"}) {
    const std::string shader = file(text);
    expect_error(command(shader, {"--define", "A"}), 1, "\n" + shader + ":4: ");
  }
}

TEST_F(ShaderCommand, BadInputNamesItsCause) {
  const std::string copy = file(kCopyShader);
  expect_error(command(copy, {"--size", "1000000x4"}), 1, "would be 1000000x4, and the limit of");
  expect_error(command(copy, {"--output", "RGB9"}), 2, "RGBA32F");
  expect_error(command(copy, {"--output", "R32UI"}), 2, "unsigned integers");
  expect_error(command(copy, {"--input", "sauce=R8"}), 2, "it has source");
  expect_error(command(copy, {"--input", "source=" + copy}), 1, "is not a PNG");
  expect_error(command(copy, {"--device", "gl:99"}), 2, "gl:0");
  expect_error(command(copy, {"--save", scratch_.path("missing/out.png")}), 1, "missing");
  expect_error(command(example("chain.frag"), {"--uniform", "rounds=1.5"}), 2, "does not fit in an int");
  expect_error(command(example("chain.comp"), {"--output", "RGBA8"}), 2, "layout qualifier");
  expect_error(command(scratch_.write("cut.json", R"({"format": "sonde/1", "kind": "shader"})"), {}), 1, "damaged");
}

TEST_F(ShaderCommand, AShaderThatNeverEndsOrIsCutShortIsStopped) {
  for (const char* loop : {"while (x > -1.0) x = x * 0.5 + 1.0;", "while (true) {}",
                           "for (int i = 0; i < 1000000; ++i) for (int j = 0; j < 4; ++j) x = fract(x * 1.37);"}) {
    const std::string text = fmt::format("out float c; void main() {{ float x = gl_FragCoord.x; {} c = x; }}", loop);
    expect_error(command(file(text), {}), 1, "was stopped");
  }
}

TEST_F(ShaderCommand, ALongDrawIsStoppedAtTheTimeout) {
  expect_error(command(example("mandelbrot.glsl"), {"--size", "4096", "--define", "STEPS=50000", "--timeout", "1ms"}),
               1, "timeout of 1 ms");
}

TEST_F(ShaderCommand, NamesTheBufferWhoseLengthALoopRunsOver) {
  const std::string shader = file(R"(#version 430
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(r32f) writeonly uniform image2D picture; readonly buffer Stars { float stars[]; };
    void main() { float n = 0.0; for (int i = 0; i < stars.length(); ++i) n += ceil(stars[i] + 0.001) > 0.0 ? 1.0 : 0.0;
                  imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(n)); })");
  expect_error(command(shader, {"--size", "512"}), 1, "--input Stars=");
  EXPECT_EQ(result_of(shader, {"--input", "Stars=16x1"}).at(0), 16);
}

TEST_F(ShaderCommand, AnImageThatIsCutShortIsAnError) {
  const std::string pixels(std::size_t{3} * 16 * 16, 'U');
  const std::string tga("\0\0\2\0\0\0\0\0\0\0\0\0\20\0\20\0\30\0", 18);
  const std::string bmp = std::string("BM\0\0\0\0\0\0\0\0\32\0\0\0\14\0\0\0\20\0\20\0\1\0\30\0", 26);
  std::string hdr = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16 +X 16\n";
  for (int row = 0; row < 16; ++row) hdr += std::string("\2\2\0\20\220a\220b\220c\220\200", 12);
  const std::string copy = file(kCopyShader);
  for (const std::string& whole : {"P6 16 16 255\n" + pixels, tga + pixels, bmp + pixels, hdr}) {
    EXPECT_EQ(run_sonde(command(copy, {"--input", scratch_.write("whole.img", whole)})).status, 0)
        << whole.substr(0, 2);
    for (const std::size_t length : {std::size_t{70}, whole.size() - 1}) {
      expect_error(command(copy, {"--input", scratch_.write("cut.img", whole.substr(0, length))}), 1, "cut short");
    }
  }
}

TEST_F(ShaderCommand, MacrosThatDoubleWithoutEndAreStopped) {
  std::string text = "#define M0 x\n";
  for (int i = 1; i <= 40; ++i) text += fmt::format("#define M{0} M{1} M{1}\n", i, i - 1);
  expect_error(command(file(text + "void main() { M40; }"), {}), 1, "macros or includes were still expanding");
}

TEST_F(ShaderCommand, FetchesThatTheCompilerMergesAreNotTheLimit) {
  const std::string shader = file(R"(#version 330
    uniform sampler2D picture; in vec2 uv; out vec4 c;
    #define T texture(picture, uv)
    void main() {
      c = vec4(uv, uv);
      for (int i = 0; i < 12; ++i) c = sin(c * T + T.gbra) * exp(T.argb * c) + T.aaaa * cos(c);
    })");
  result_of(shader, {"--size", "128"});
  EXPECT_EQ(document_["findings"]["pixel.fetches"]["value"], 48);
  EXPECT_EQ(document_["draw_limit"], "arithmetic");
}

TEST_F(ShaderCommand, AnInterruptionKeepsWhatWasMeasured) {
  // On a busy machine the first signals may come before anything has been measured.
  const std::string script = R"(
import json, signal, subprocess, sys, time
for seconds in 1, 3, 9, 27:
    sonde = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True)
    time.sleep(seconds)
    sonde.send_signal(signal.SIGINT)
    document = sonde.communicate()[0]
    if document and json.loads(document)["findings"]["compile.time"]["value"]: break
print(document)
sys.exit(sonde.returncode))";
  const Outcome outcome = run({"python3", "-c", script, built_path("sonde"), "shader", example("mandelbrot.glsl"),
                               "--size", "4096", "--define", "STEPS=50000", "--json", "-"});
  ASSERT_EQ(outcome.status, 128 + SIGINT) << outcome.err;
  document_ = Json::parse(outcome.out);
  expect_valid(document_);
  EXPECT_EQ(document_["interrupted"], true);
  EXPECT_GT(document_["findings"]["compile.time"]["value"], 0);
  EXPECT_EQ(document_["findings"]["draw.time"]["cause"], "interrupted");
}

TEST(ProbeOpenGl, GivesEveryFindingOrItsReason) {
  const Json document = sonde_document({"probe", "gl:0"});
  expect_valid(document);
  const Json& device = document.at("devices").at(0);
  for (const char* name : {"fragment.peak.f32", "compute.peak.f32", "fragment.share", "fragment.lanes", "fill.rate",
                           "clock.assumed", "texture.bilinear_rate", "transfer.to_host.pageable"}) {
    const Json& finding = device.at("findings").at(name);
    // A busy machine fails the check that time grows with work, and that is the only excuse.
    if (finding.at("value").is_null()) {
      EXPECT_THAT(finding.at("reason").get<std::string>(), testing::HasSubstr("may be busy")) << name;
    } else {
      EXPECT_GT(finding.at("low").get<double>(), 0) << name;
    }
  }
}

}  // namespace
}  // namespace sonde::test
