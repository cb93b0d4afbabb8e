// As much of a loader as planted_opencl.c needs. Like the one in CUDA's toolkit, it knows no layers, opens the drivers
// that OCL_ICD_FILENAMES names before the system's, and makes each call through the table of the object's driver.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER(object) (*(const cl_icd_dispatch**)(object))

static cl_platform_id first_platform;

static void add_driver(const char* file) {
  void* library = dlopen(file, RTLD_NOW);
  if (library == NULL) return;
  void* (*find)(const char*) = (void* (*)(const char*))dlsym(library, "clGetExtensionFunctionAddress");
  const clIcdGetPlatformIDsKHR_fn list = find ? (clIcdGetPlatformIDsKHR_fn)find("clIcdGetPlatformIDsKHR") : NULL;
  if (list == NULL) dlclose(library);
  if (list != NULL && first_platform == NULL) list(1, &first_platform, NULL);
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  char names[4096];
  const char* given = getenv("OCL_ICD_FILENAMES");
  snprintf(names, sizeof names, "%s", given ? given : "");
  char* rest = names;
  while (rest != NULL && *rest != 0) add_driver(strsep(&rest, ":"));
  glob_t found;
  if (glob("/etc/OpenCL/vendors/*.icd", 0, NULL, &found) != 0) return CL_PLATFORM_NOT_FOUND_KHR;
  for (size_t i = 0; i < found.gl_pathc; ++i) {
    FILE* file = fopen(found.gl_pathv[i], "r");
    if (file == NULL) continue;
    if (fscanf(file, "%4095s", names) == 1) add_driver(names);
    fclose(file);
  }
  globfree(&found);
  if (room > 0) *platforms = first_platform;
  if (count != NULL) *count = 1;
  return first_platform != NULL ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                      cl_uint* count) {
  return DRIVER(platform)->clGetDeviceIDs(platform, type, room, devices, count);
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* user, cl_int* status) {
  return DRIVER(devices[0])->clCreateContext(properties, count, devices, notify, user, status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int* status) {
  return DRIVER(context)->clCreateCommandQueue(context, device, properties, status);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                                     cl_int* status) {
  return DRIVER(context)->clCreateProgramWithSource(context, count, texts, sizes, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* user) {
  return DRIVER(program)->clBuildProgram(program, count, devices, options, notify, user);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  return DRIVER(program)->clCreateKernel(program, name, status);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  return DRIVER(context)->clCreateBuffer(context, flags, size, host, status);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  return DRIVER(kernel)->clSetKernelArg(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint count, const cl_event* awaited,
                              cl_event* event) {
  return DRIVER(queue)->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, awaited, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void* to,
                           cl_uint count, const cl_event* awaited, cl_event* event) {
  return DRIVER(queue)->clEnqueueReadBuffer(queue, buffer, blocks, offset, size, to, count, awaited, event);
}
