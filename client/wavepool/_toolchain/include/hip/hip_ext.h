// Launches that record events around the kernel.
#pragma once
#include <hip/hip_runtime.h>

#ifdef __cplusplus
// Converts arguments to the kernel's parameter types, as a call would.
template <class... Parameters> struct __wp_launch_with_events {
  static void launch(const void *kernel, dim3 grid, dim3 block, uint32_t shared, hipStream_t stream, hipEvent_t start,
                     hipEvent_t stop, uint32_t flags, Parameters... values) {
    void *arguments[] = {(void *)__builtin_addressof(values)..., nullptr};
    (void)hipExtLaunchKernel(kernel, grid, block, arguments, shared, stream, start, stop, (int)flags);
  }
};

template <class... Parameters, class... Arguments>
inline void hipExtLaunchKernelGGL(void (*kernel)(Parameters...), const dim3 &grid, const dim3 &block, uint32_t shared,
                                  hipStream_t stream, hipEvent_t start, hipEvent_t stop, uint32_t flags,
                                  Arguments... arguments) {
  __wp_launch_with_events<Parameters...>::launch((const void *)kernel, grid, block, shared, stream, start, stop, flags,
                                                 arguments...);
}

// A kernel template without its arguments, such as `scale`, is instantiated for the types that are passed.
template <class... Arguments, class Kernel = void (*)(Arguments...)>
inline void hipExtLaunchKernelGGL(Kernel kernel, const dim3 &grid, const dim3 &block, uint32_t shared,
                                  hipStream_t stream, hipEvent_t start, hipEvent_t stop, uint32_t flags,
                                  Arguments... arguments) {
  __wp_launch_with_events<Arguments...>::launch((const void *)kernel, grid, block, shared, stream, start, stop, flags,
                                                arguments...);
}
#endif
