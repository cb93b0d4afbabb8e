// An ordinary OpenCL program for `sonde tune -- ./transpose`. Build it with: cc -g transpose.c -l:libOpenCL.so.1
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

enum { kSide = 512, kLaunches = 20 };

static const char* source =
    "__kernel void transpose(__global float* out, __global const float* in, int side) {\n"
    "  const int x = get_global_id(0), y = get_global_id(1);\n"
    "  out[x * side + y] = in[y * side + x];\n"
    "}\n";

static float matrix[kSide * kSide];

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) != 0 ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != 0) {
    fputs("there is no OpenCL device\n", stderr);
    return 1;
  }
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "transpose", NULL);

  for (int i = 0; i < kSide * kSide; ++i) matrix[i] = (float)i;
  cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof matrix, matrix, NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof matrix, matrix, NULL);
  const int side = kSide;
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &out);
  clSetKernelArg(kernel, 1, sizeof(cl_mem), &in);
  clSetKernelArg(kernel, 2, sizeof side, &side);

  const size_t global[] = {kSide, kSide};
  const size_t local[] = {256, 1};
  for (int i = 0; i < kLaunches; ++i) clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL);
  if (clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof matrix, matrix, 0, NULL, NULL) != 0) return 1;
  printf("matrix[1] is %g\n", matrix[1]);
  return 0;
}
