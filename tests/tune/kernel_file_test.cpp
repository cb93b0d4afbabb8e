#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "helpers.h"
#include "support/process.h"
#include "support/scratch.h"
#include "tune/capture/module_variables.h"
#include "tune/problem/signature.h"
#include "tune/problem/simple.h"
#include "tune/problem/t1.h"
#include "tune/runner/nvrtc.h"
#include "tune/runner/reference.h"

namespace sonde::tune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

KernelSpec kernel_taking(const std::vector<std::string>& arguments, const char* file = "k.cu") {
  return simple_problem({.file = file, .kernel = "k", .size = "4", .arguments = arguments}).kernel;
}

TEST(SmallFloats, RoundTripAndEndWhereTheirSpecificationsDo) {
  struct Format {
    const char* name;
    std::uint32_t one;
    std::uint32_t largest_bits;
    double largest;
    double overflow;
  };
  for (const Format& format :
       {Format{"bf16", 0x3F80, 0x7F7F, 0x1.FEp127, INFINITY}, Format{"fp8", 0x38, 0x7E, 448, 448},
        Format{"__nv_fp8_e5m2", 0x3C, 0x7B, 57344, INFINITY}}) {
    const Element element = find_data_type(format.name)->element;
    const auto value_of = [&](std::uint32_t bits) { return element.load(reinterpret_cast<const std::byte*>(&bits)); };
    const auto bits_of = [&](double value) {
      std::uint32_t bits = 0;
      element.store_float(value, reinterpret_cast<std::byte*>(&bits));
      return bits;
    };
    EXPECT_EQ(value_of(format.one), 1);
    EXPECT_EQ(value_of(format.largest_bits), format.largest);
    EXPECT_EQ(value_of(bits_of(-1e300)), -format.overflow);
    EXPECT_TRUE(std::isnan(value_of(bits_of(NAN))));
    for (std::uint32_t bits = 0; bits < 1U << (8 * element.bytes); ++bits)
      ASSERT_TRUE(std::isnan(value_of(bits)) || bits_of(value_of(bits)) == bits) << format.name << bits;
    EXPECT_GT(default_tolerance(element), element.epsilon());
  }
}

TEST(Structs, AreLaidOutAsTheCompilerDoes) {
  struct Inner {
    short a;
    double b;
  };
  struct Outer {
    char tag;
    Inner inner;
    float x, y, z;
    const float* data;
  };
  const KernelSpec kernel = kernel_taking({"{char=7, struct {short=N, double=0.5}, float3=2, in:float[2*N]}"});
  ASSERT_EQ(kernel.arguments.size(), 2U);
  const Bytes bytes = generate(kernel.arguments[0], kernel.arguments[0].fill);
  Outer outer{};
  ASSERT_EQ(bytes.size(), sizeof outer);
  std::memcpy(&outer, bytes.data(), sizeof outer);
  EXPECT_EQ(std::tuple(outer.tag, outer.inner.a, outer.inner.b, outer.z), std::tuple(7, 4, 0.5, 2));
  EXPECT_EQ(reinterpret_cast<std::uint64_t>(outer.data), kernel.arguments[1].address);
  EXPECT_EQ(kernel.arguments[1].bytes(), 32U);
  EXPECT_EQ(kernel_taking({"{char=1, float3=2}"}, "k.cl").arguments[0].bytes(), 32U);
  for (const std::string& bad : std::vector<std::string>{"{}", "{float}", "{float=1", "{int=1}=3", "local:float",
                                                         std::string(99, '{') + "int=1" + std::string(99, '}')})
    EXPECT_THROW(kernel_taking({bad}), UsageError) << bad;
}

TEST(Structs, InABufferAreComparedMemberByMember) {
  const KernelSpec kernel = kernel_taking({"{float=i+1, int=i}[N]"});
  const Argument& argument = kernel.arguments[0];
  Bytes got = generate(argument, argument.fill);
  const Reference reference(argument, std::make_shared<const Bytes>(got));
  got[16] ^= std::byte{1};
  EXPECT_EQ(reference.mismatch(got), std::nullopt);
  got[20] ^= std::byte{1};
  EXPECT_THAT(reference.mismatch(got).value_or(""), HasSubstr("argument 1, member 2[2] is 3, not 2"));
}

TEST(Signatures, NameTheArgumentThatDoesNotSuit) {
  const auto fault = [](const std::string& argument, const std::string& type) {
    return signature_fault(kernel_taking({argument}, "k.cl"), {type}, false).value_or("suits");
  };
  EXPECT_THAT(fault("float=N", "int"), HasSubstr("--arg float=N gives one float, but the kernel's argument 1 is int"));
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [argument, type] : Pairs{{"int=1", "long"},
                                            {"double[N]", "float const*"},
                                            {"half[N]", "__nv_bfloat16*"},
                                            {"int[N]", "__global float*"},
                                            {"float[N]", "float"},
                                            {"float=1", "Point*"},
                                            {"float[N]", "__local float*"},
                                            {"local:int[4]", "__global int*"}})
    EXPECT_NE(fault(argument, type), "suits") << argument << type;
  for (const auto& [argument, type] : Pairs{{"uint=1", "int"},
                                            {"float[N]", "float4 const*"},
                                            {"bf16[N]", "__nv_bfloat162*"},
                                            {"u16[N]", "__half*"},
                                            {"u8[N]", "double*"},
                                            {"float[N]", "void*"},
                                            {"float[N]", "Point*"},
                                            {"{int=1}", "Settings"},
                                            {"int[N]", "__global const int8*"},
                                            {"u64=0", "float*"},
                                            {"float[N]", ".b64"},
                                            {"size_t=N", "unsigned long long"},
                                            {"local:int[4]", "__local int*"}})
    EXPECT_EQ(fault(argument, type), "suits") << argument << type;
  EXPECT_THAT(*function_name_in("_Z1kIfEvPKT_St4pairIiiEi").signature,
              ElementsAre("float const*", "std::pair<int, int>", "int"));
  EXPECT_THAT(*signature_in_ptx(".entry k(.param .f32 a,\n.param .u64 b, .param .u32 c)", "k"),
              ElementsAre("float", ".b64", "int"));
}

TEST(NvrtcChoice, SuitsTheGpuAndTheDriver) {
  const NvrtcAbilities twelve{12'040, {50, 70, 75, 80, 90}};
  const NvrtcAbilities thirteen{13'000, {75, 80, 90, 100}};
  EXPECT_EQ(architecture_option(thirteen, {90, 13'000}), "-arch=sm_90a");
  EXPECT_EQ(architecture_option(thirteen, {70, 13'000}), std::nullopt);
  EXPECT_EQ(architecture_option(twelve, {70, 13'000}), "-arch=sm_70");
  EXPECT_EQ(architecture_option(thirteen, {80, 12'080}), std::nullopt);
  EXPECT_EQ(architecture_option(twelve, {80, 12'000}), "-arch=sm_80");
  EXPECT_EQ(architecture_option(twelve, {120, 12'080}), "-arch=compute_90");
}

constexpr const char* kProgramWithHostCode = R"(#include <cstdio>
#include <iostream>
#include <vector>
#include <limits>
#include <cublas_v2.h>
#include "common/shapes.h"
#define TILE 16
#define CHECK(call) do { if ((call) != cudaSuccess) std::exit(1); } while (0)
using namespace std;
using namespace std::chrono;
using std::vector;
const std::string n = "a host constant with a kernel's word as its name";
static const float kHalf = 0.5f;
int launches(0), *unused = nullptr;
__constant__ float weights[4];
enum Mode { kAdd = 1, kScale };
constexpr int twice(int x) { return 2 * x; }
class Timer { std::vector<double> laps_; public: Timer() : laps_{1, 2} {} };
#ifdef NEVER
void report(int) {
#else
void report(const char* text = R"x(} " {)x") {
#endif
  std::cout << text << '}' << std::endl;
}
#if 0
it's not C++ {
#endif
namespace physics {
template <class T, int N = 2>
__global__ void __launch_bounds__(1024) step(Box box, T* y, const uint8_t* marks, int n) {
  static_assert(TILE == 8);
  y[0] = box.area() * weights[kScale] + kHalf * M_PI + twice(N) + std::sqrt(y[1]) + std::numeric_limits<T>::max() + marks[n];
}
__global__ void other(FILE* file) { unknown(file); }
}
TEST(a, b) { std::cout << 1; }
int main() { vector<float> y(3); physics::step<float><<<1, 1>>>({}, nullptr, nullptr, 0); CHECK(cudaGetLastError()); }
)";

constexpr const char* kHeaderWithHostCode = R"(#pragma once
#include <string>
#include "../common/shapes.h"
#define BOTH __host__ __device__
#define INLINE_BOTH inline BOTH
typedef float real;
struct __align__(8) Box {
  real width, height = 1;
  Box() = default;
  explicit Box(const std::string& text) : width{2}, height(3) {}
  INLINE_BOTH real area() const { return width * height; }
  std::string name() const { return "box"; }
  friend std::ostream& operator<<(std::ostream& out, const Box&) { return out; }
};
)";

class CudaSource : public testing::Test {
 protected:
  CudaSource() {
    std::filesystem::create_directory(scratch.path("common"));
    scratch.write("common/shapes.h", kHeaderWithHostCode);
  }

  CudaProgram without_host_code(const std::string& text, const std::string& kernel = "physics::step<float>") {
    const Problem problem =
        simple_problem({.file = scratch.write("k.cu", text), .kernel = kernel, .size = "4", .parameters = {"TILE=8"}});
    const KernelSource source(problem);
    return source.cuda_program(source.variant(0, problem.shape(0)), true);
  }

  static std::unique_ptr<Nvrtc> installed_nvrtc(int compute_capability) {
    std::unique_ptr<Nvrtc> nvrtc;
    error_of([&] { nvrtc = std::make_unique<Nvrtc>(CudaTarget{compute_capability, 99'000}); });
    return nvrtc;
  }

  test::Scratch scratch;
};

TEST_F(CudaSource, LosesItsHostCodeAndKeepsItsLines) {
  const CudaProgram program = without_host_code(kProgramWithHostCode);
  const std::string all = program.text + program.headers.begin()->second;
  for (const char* host : {"iostream", "cublas", "chrono", "vector", "string", "launches", "Timer", "report", "FILE",
                           "main", "TEST", "TILE 16"})
    EXPECT_THAT(all, Not(HasSubstr(host)));
  for (const char* device :
       {"kHalf = 0.5f", "weights[4]", "enum Mode", "int twice", "real area()", "typedef float real", "Box() = default"})
    EXPECT_THAT(all, HasSubstr(device));
  const std::string_view body = std::string_view(program.text).substr(program.text.find("#line 1"));
  EXPECT_EQ(std::ranges::count(body.substr(0, body.find("static_assert")), '\n'), 32);
}

TEST_F(CudaSource, ATemplatesOwnParameterIsNoMacro) {
  EXPECT_THAT(without_host_code("template <int TILE> __global__ void k() {}", "k<TILE>").text,
              Not(HasSubstr("#define TILE")));
  EXPECT_THAT(without_host_code("template <int N = TILE> __global__ void k() {}", "k<TILE>").text,
              HasSubstr("#define TILE 8"));
}

TEST_F(CudaSource, AnyCutOfItIsTaken) {
  const std::string text = kProgramWithHostCode;
  for (std::size_t size = 0; size < text.size(); size += 7) {
    const std::vector<std::string> parts = {text.substr(0, size), text.substr(size)};
    ASSERT_EQ(device_code(parts, "step").files[1].size(), parts[1].size());
  }
}

TEST_F(CudaSource, WithHostCodeCompilesAndGivesItsSignatureAndVariables) {
  const std::unique_ptr<Nvrtc> nvrtc = installed_nvrtc(80);
  if (!nvrtc) GTEST_SKIP() << "NVRTC is not installed";
  const Compiled compiled = nvrtc->compile(without_host_code(kProgramWithHostCode), "physics::step<float>",
                                           std::vector<std::string>{"-default-device"});
  ASSERT_THAT(compiled.signature, testing::Optional(ElementsAre("Box", "float*", "unsigned char const*", "int")))
      << compiled.log;
  EXPECT_THAT(module_variables(compiled.binary, 80), testing::Contains("weights"));
  EXPECT_THAT(nvrtc->compile({"extern \"C\" __global__ void k(double) {}"}, "k", {}).signature,
              testing::Optional(ElementsAre("double")));
  EXPECT_THAT(nvrtc->compile(without_host_code("int main() {}\n__global__ void k() { oops; }", "k"), "k", {}).log,
              HasSubstr("k.cu(2): error"));
}

TEST_F(CudaSource, TheExamplesAndHoppersOwnInstructionsCompile) {
  const std::unique_ptr<Nvrtc> nvrtc = installed_nvrtc(90);
  if (!nvrtc) GTEST_SKIP() << "NVRTC is not installed";
  for (const std::string name : {"convolution", "lennard_jones", "matrix_product"}) {
    const Problem read = read_t1(test::source_path("examples/tune/" + name + ".cuda.json"));
    const KernelSource source(read);
    for (const bool strips : {false, true}) {
      const Compiled compiled = nvrtc->compile(source.cuda_program(source.variant(0, read.shape(0)), strips), name,
                                               std::vector{"-I" + test::source_path("examples/tune")});
      EXPECT_TRUE(compiled.binary.starts_with("\177ELF")) << compiled.log;
      EXPECT_EQ(signature_fault(read.kernel, compiled.signature.value_or(Signature{}), false), std::nullopt);
    }
  }
  const Compiled hopper =
      nvrtc->compile({"template <int N> __global__ void k() { asm(\"wgmma.fence.sync.aligned;\"); }"}, "k<3>", {});
  EXPECT_EQ(hopper.kernel_name, "_Z1kILi3EEvv") << hopper.log;
  const Compiled textured =
      nvrtc->compile({"__global__ void k(float* x, cudaTextureObject_t t) { *x = tex1Dfetch<float>(t, 0); }"}, "k", {});
  EXPECT_FALSE(textured.binary.empty()) << textured.log;
}

TEST(ModuleVariables, AreReadFromPtx) {
  EXPECT_THAT(module_variables(
                  ".version 7.0\n.const .align 4 .b8 weights[16];\n.visible .global .u32 count = 3;\n"
                  ".global .b8 $str[3] = {1};\n.entry k(.param .u64 .ptr .global .align 4 y) {\n ld.global .f32 a;\n}",
                  80),
              ElementsAre("count", "weights"));
}

}  // namespace
}  // namespace sonde::tune
