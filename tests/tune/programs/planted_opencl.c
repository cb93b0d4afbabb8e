#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "planted_data.h"

int main(int count, char** words) {
  static char text[1 << 14];
  FILE* file = fopen(PLANTED_SOURCE, "r");
  if (file == NULL) return 3;
  const size_t length = fread(text, 1, sizeof text - 1, file);
  if (fclose(file) != 0 || length == 0) return 3;
  const char* source = text;
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) != 0 || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != 0)
    return 3;
  struct Planted p = planted_from(count, words);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "-w", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, p.kernel, NULL);
  void* arrays[] = {p.out, p.in, p.flags};
  cl_mem buffers[3];
  for (int i = 0; i < 3; ++i) {
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, p.items * 4, arrays[i], NULL);
    clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
  }
  clSetKernelArg(kernel, 3, sizeof p.n, &p.n);
  const size_t threads = p.blocks * p.threads;
  for (int i = 0; i < p.launches; ++i) {
    if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &threads, &p.threads, 0, NULL, NULL) != 0) return 4;  // the site
  }
  for (int i = 0; i < 3; ++i) clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, p.items * 4, arrays[i], 0, NULL, NULL);
  print_results(&p);
  return 0;
}
