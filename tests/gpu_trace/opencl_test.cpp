#include <sstream>

#include "gpu_trace/traced.h"

namespace sonde::test {
namespace {

using OpenClTrace = Traced;

TEST_F(OpenClTrace, KernelsCopiesAndGapsComeFromEvents) {
  trace({"--", gpu_program("opencl_work")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  int result = 0;
  int properties = -1;
  double own_nanoseconds = 0;
  std::istringstream(outcome.out) >> result >> properties >> own_nanoseconds;
  EXPECT_EQ(result, 10);
  EXPECT_EQ(properties, 0);

  EXPECT_EQ(kernel("add_one").calls, 10);
  EXPECT_EQ(kernel("add_one").shapes.at(0).grid[0], 256);
  EXPECT_NEAR(kernel("timed").seconds, own_nanoseconds / 1e9, 1e-9);
  EXPECT_EQ(kernel_calls_under(";main;"), 11);
  std::map<document::CopyDirection, std::uint64_t> bytes;
  for (const document::GpuCopies& copies : gpu().copies) bytes[copies.direction] += copies.bytes;
  EXPECT_EQ(bytes,
            (decltype(bytes){{document::CopyDirection::kToDevice, 65'536}, {document::CopyDirection::kToHost, 400}}));
  EXPECT_EQ(gpu().streams.size(), 2);
  // On a busy machine sonde may not see where the first sleeps are.
  double waiting = 0;
  for (const document::GpuIdle& idle : gpu().idle)
    waiting += idle.cause == document::IdleCause::kWaiting ? idle.seconds : 0;
  EXPECT_GT(waiting, 0.95 * 10 * 0.03);
  EXPECT_GT(idle_under(";fetch_batch;"), 0.03);
  EXPECT_EQ(kernel_calls_under(";main;clEnqueueNDRangeKernel;"), 11);
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("takes no layers")));
}

TEST_F(OpenClTrace, AWaitIsUnderTheProgramsCall) {
  trace({"--", gpu_program("opencl_work"), "wait"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  double seconds = 0;
  for (const document::Weight& weight : profile.graph->weights)
    seconds += stack_of(weight.frame).find(";main;clWaitForEvents;") != std::string::npos ? weight.seconds : 0;
  EXPECT_GT(seconds, 0.1);
}

TEST_F(OpenClTrace, ASondeWithinASondeCountsEachKernelOnce) {
  const std::string inner = scratch.path("inner.json");
  trace({"--", built_path("sonde"), "profile", "--json", inner, "--", gpu_program("opencl_work")});
  profile = document::read_as<document::Profile>(inner);
  EXPECT_EQ(kernel("add_one").calls, 10);
}

TEST_F(OpenClTrace, ExplainStudiesItsCpuLoopsAndSaysWhatItCannotDo) {
  trace(
      {"--explain", "--", "sh", "-c", "echo >> \"$0\"; exec \"$1\"", scratch.path("runs"), gpu_program("opencl_work")});
  EXPECT_EQ(scratch.read("runs"), "\n\n");
  EXPECT_THAT(outcome.err, testing::HasSubstr("only the work of CUDA kernels"));
  EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("--no-gpu")));
}

TEST_F(OpenClTrace, ALoaderWithoutLayersIsNamed) {
  trace({"--", "env", "LD_PRELOAD=" + gpu_program("libOpenCL.so.old"), gpu_program("opencl_work")});
  EXPECT_FALSE(profile.gpu);
  EXPECT_THAT(text, testing::HasSubstr("libOpenCL.so.old, takes no layers"));
}

}  // namespace
}  // namespace sonde::test
