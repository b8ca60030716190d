#include <hip/hiprtc.h>

#include <string>

#include "check.h"

static const char *source = R"(
__device__ int bias = 7;
template <int factor> __global__ void scale(int *x) { x[threadIdx.x] = x[threadIdx.x] * factor + bias + EXTRA; }
)";

CASE(compile_load_and_launch) {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  std::string architecture = std::string("--gpu-architecture=") + device.gcnArchName;
  const char *options[] = {architecture.c_str(), "-DEXTRA=100"}, *name;
  hiprtcProgram program;
  size_t size;
  REQUIRE(hiprtcCreateProgram(&program, source, "scale.hip", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
  REQUIRE(hiprtcAddNameExpression(program, "scale<3>") == HIPRTC_SUCCESS);
  REQUIRE(hiprtcCompileProgram(program, 2, options) == HIPRTC_SUCCESS);
  REQUIRE(hiprtcGetLoweredName(program, "scale<3>", &name) == HIPRTC_SUCCESS);
  REQUIRE(hiprtcGetCodeSize(program, &size) == HIPRTC_SUCCESS);
  std::vector<char> code(size);
  REQUIRE(hiprtcGetCode(program, code.data()) == HIPRTC_SUCCESS);

  hipModule_t module;
  hipFunction_t function;
  hipDeviceptr_t bias;
  Buffer<int> x(sequence<int>(64));
  void *arguments[] = {&x.data};
  OK(hipModuleLoadData(&module, code.data()));
  OK(hipModuleGetFunction(&function, module, name));
  OK(hipModuleGetGlobal(&bias, &size, module, "bias"));
  REQUIRE(size == sizeof(int) && download((int *)bias, 1)[0] == 7);
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
  REQUIRE(x.get() == sequence<int>(64, 107, 3));
  OK(hipModuleUnload(module));
  REQUIRE(hiprtcDestroyProgram(&program) == HIPRTC_SUCCESS);
}
