// The finer points of HIP's runtime: error codes, capture, updates of graphs, pools and repeated launches.
// Every case holds on ROCm 6's runtime, which is where the expected values come from.
#include <atomic>
#include <thread>

#include "check.h"

__device__ int variable[4];

struct Wide {
  char tag;
  double value;
  int filler[100];
};
__global__ void store(double *out, short index, Wide wide) { out[index] = wide.value + wide.tag + wide.filler[99]; }
__global__ void count_blocks(int *total) { atomicAdd(total, threadIdx.x == 0); }

static hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t exec;
  OK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  return exec;
}

CASE(limits) {
  size_t value;
  RETURNS(hipErrorUnsupportedLimit, hipDeviceGetLimit(&value, hipLimitPrintfFifoSize));
  RETURNS(hipErrorInvalidValue, hipDeviceSetLimit(hipLimitRange, 1024));
  RETURNS(hipErrorInvalidValue, hipGetLastError());
}

CASE(the_last_error_belongs_to_a_thread) {
  RETURNS(hipErrorInvalidDevice, hipSetDevice(-1));
  std::thread([] { OK(hipPeekAtLastError()); }).join();
  RETURNS(hipErrorInvalidDevice, hipPeekAtLastError());
  RETURNS(hipErrorInvalidDevice, hipGetLastError());
  OK(hipGetLastError());
  REQUIRE(!strcmp(hipGetErrorName(hipErrorNotReady), "hipErrorNotReady"));
  REQUIRE(!strcmp(hipGetErrorString(hipErrorInvalidValue), "invalid argument"));
  REQUIRE(!strcmp(hipGetErrorString((hipError_t)1000), "unknown error"));
}

CASE(wrong_memory_arguments) {
  Buffer<char> device(64);
  char host[128], other[128];
  void *pointer = host;
  size_t size;
  OK(hipMalloc(&pointer, 0));
  REQUIRE(pointer == nullptr);
  RETURNS(hipErrorInvalidValue, hipMalloc(nullptr, 4));
  RETURNS(hipErrorOutOfMemory, hipMalloc(&pointer, (size_t)1 << 62));
  RETURNS(hipErrorInvalidValue, hipFree(host));
  RETURNS(hipErrorInvalidValue, hipMemcpy(device.data, host, 65, hipMemcpyHostToDevice));
  RETURNS(hipErrorInvalidValue, hipMemcpy(nullptr, host, 1, hipMemcpyHostToDevice));
  RETURNS(hipErrorInvalidValue, hipMemcpy(other, host, 1, hipMemcpyHostToDevice));
  RETURNS(hipErrorInvalidMemcpyDirection, hipMemcpy(device.data, host, 1, (hipMemcpyKind)7));
  RETURNS(hipErrorInvalidPitchValue, hipMemcpy2D(device.data, 4, host, 8, 8, 2, hipMemcpyHostToDevice));
  RETURNS(hipErrorInvalidValue, hipMemset(host, 0, 1));
  RETURNS(hipErrorHostMemoryNotRegistered, hipHostUnregister(host));
  RETURNS(hipErrorNotFound, hipMemGetAddressRange(&pointer, &size, host));
  RETURNS(hipErrorInvalidValue, hipMemcpyToSymbol(variable, host, 8, 12));
  RETURNS(hipErrorInvalidSymbol, hipGetSymbolSize(&size, (const void *)host));
  OK(hipMemGetAddressRange(&pointer, &size, device.data + 63));
  REQUIRE(pointer == device.data && size == 64);
}

CASE(pointers_say_what_they_are) {
  Buffer<int> device(4);
  int plain, *pinned;
  OK(hipHostMalloc(&pinned, 16, hipHostMallocMapped));
  hipPointerAttribute_t found;
  OK(hipPointerGetAttributes(&found, device.data + 1));
  REQUIRE(found.type == hipMemoryTypeDevice && found.devicePointer == device.data + 1 && !found.hostPointer);
  OK(hipPointerGetAttributes(&found, pinned + 1));
  REQUIRE(found.type == hipMemoryTypeHost && found.hostPointer == pinned + 1);
  REQUIRE(found.allocationFlags == hipHostMallocMapped);
  OK(hipPointerGetAttributes(&found, &plain));
  REQUIRE(found.type == hipMemoryTypeUnregistered);
  OK(hipHostFree(pinned));
}

CASE(wrong_streams_and_events) {
  hipStream_t gone;
  hipEvent_t timed, untimed;
  float elapsed;
  OK(hipStreamCreate(&gone));
  OK(hipStreamDestroy(gone));
  RETURNS(hipErrorContextIsDestroyed, hipStreamQuery(gone));
  RETURNS(hipErrorInvalidHandle, hipStreamDestroy(nullptr));
  RETURNS(hipErrorInvalidValue, hipStreamCreateWithFlags(&gone, 2));
  RETURNS(hipErrorInvalidValue, hipEventCreateWithFlags(&timed, hipEventInterprocess));
  OK(hipEventCreate(&timed));
  OK(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
  OK(hipEventQuery(timed));
  RETURNS(hipErrorInvalidHandle, hipEventElapsedTime(&elapsed, timed, timed));
  OK(hipEventRecord(timed));
  OK(hipEventRecord(untimed));
  RETURNS(hipErrorInvalidHandle, hipEventElapsedTime(&elapsed, timed, untimed));
}

CASE(threads_have_default_streams_of_their_own) {
  static std::atomic<bool> go;
  OK(hipLaunchHostFunc(hipStreamPerThread, [](void *) { while (!go) std::this_thread::yield(); }, nullptr));
  std::thread([] { OK(hipStreamQuery(hipStreamPerThread)); }).join();
  RETURNS(hipErrorNotReady, hipStreamQuery(hipStreamPerThread));
  RETURNS(hipErrorNotReady, hipStreamQuery(nullptr));
  go = true;
}

CASE(repeated_launches_keep_their_arguments_and_order) {
  const int count = 3000;
  Buffer<double> out(count);
  Buffer<int> total(1);
  Stream stream;
  Wide wide = {};
  for (int i = 0; i < count; i++) {
    wide.tag = i % 100, wide.value = i * 0.5, wide.filler[99] = i;
    store<<<1, 1, 0, stream>>>(out.data, i, wide);
    count_blocks<<<1 + i % 3, 32, 0, stream>>>(total.data);
    if (i == 1499) OK(hipMemsetAsync(total.data, 0, 4, stream));
  }
  OK(hipStreamSynchronize(stream));
  std::vector<double> values = out.get();
  for (int i = 0; i < count; i++) REQUIRE(values[i] == i * 1.5 + i % 100);
  REQUIRE(total.get()[0] == 3000);
}

CASE(a_repeated_launch_is_captured_too) {
  Buffer<int> total(1);
  Stream stream;
  hipGraph_t graph;
  for (int i = 0; i < 5; i++) count_blocks<<<1, 1, 0, stream>>>(total.data);
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int i = 0; i < 5; i++) count_blocks<<<1, 1, 0, stream>>>(total.data);
  OK(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t exec = instantiate(graph);
  for (int i = 0; i < 3; i++) OK(hipGraphLaunch(exec, stream));
  OK(hipStreamSynchronize(stream));
  REQUIRE(total.get()[0] == 20);
}

CASE(what_a_capture_forbids) {
  hipStream_t stream;
  hipGraph_t graph;
  hipStreamCaptureStatus status;
  void *pointer;
  OK(hipStreamCreate(&stream));
  RETURNS(hipErrorStreamCaptureUnsupported, hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal));
  RETURNS(hipErrorIllegalState, hipStreamEndCapture(stream, &graph));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  RETURNS(hipErrorIllegalState, hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  RETURNS(hipErrorStreamCaptureImplicit, hipStreamIsCapturing(nullptr, &status));
  std::thread([&] { RETURNS(hipErrorStreamCaptureWrongThread, hipStreamEndCapture(stream, &graph)); }).join();
  RETURNS(hipErrorStreamCaptureUnsupported, hipMalloc(&pointer, 4));
  OK(hipStreamIsCapturing(stream, &status));
  REQUIRE(status == hipStreamCaptureStatusInvalidated);
  RETURNS(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(stream, &graph));
  OK(hipStreamDestroy(stream));
}

CASE(a_graph_tells_its_structure_and_parameters) {
  Buffer<int> x(sequence<int>(64));
  int factor = 3, term = 1;
  void *arguments[] = {&x.data, &factor, &term};
  hipKernelNodeParams given = {dim3(32), nullptr, (void *)affine, dim3(2), arguments, 0}, found;
  hipGraph_t graph, clone;
  hipGraphNode_t first, second, copy, from, to;
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddKernelNode(&first, graph, nullptr, 0, &given));
  term = 2;
  OK(hipGraphAddKernelNode(&second, graph, &first, 1, &given));
  OK(hipGraphKernelNodeGetParams(first, &found));
  REQUIRE(found.func == given.func && found.gridDim.x == 2 && *(int *)found.kernelParams[2] == 1);
  RETURNS(hipErrorInvalidValue, hipGraphAddDependencies(graph, &first, &second, 1));
  OK(hipGraphClone(&clone, graph));
  OK(hipGraphNodeFindInClone(&copy, second, clone));
  size_t count = 1;
  OK(hipGraphGetEdges(clone, &from, &to, &count));
  REQUIRE(count == 1 && to == copy && from != first);

  hipGraphExec_t exec = instantiate(graph);
  hipGraphExecUpdateResult result;
  OK(hipGraphDestroyNode(copy));
  RETURNS(hipErrorGraphExecUpdateFailure, hipGraphExecUpdate(exec, clone, &from, &result));
  REQUIRE(result == hipGraphExecUpdateErrorTopologyChanged);
  OK(hipGraphLaunch(exec, nullptr));
  REQUIRE(x.get() == sequence<int>(64, 5, 9));
}

CASE(a_user_object_lives_while_it_is_referred_to) {
  int destroyed = 0;
  hipUserObject_t object;
  OK(hipUserObjectCreate(&object, &destroyed, [](void *count) { ++*(int *)count; }, 1, hipUserObjectNoDestructorSync));
  OK(hipUserObjectRetain(object, 2));
  OK(hipUserObjectRelease(object, 2));
  REQUIRE(destroyed == 0);
  OK(hipUserObjectRelease(object, 1));
  REQUIRE(destroyed == 1);
}

CASE(a_pool_keeps_what_its_threshold_allows) {
  const uint64_t size = 1 << 20;
  hipMemPoolProps properties = {hipMemAllocationTypePinned, hipMemHandleTypeNone, {hipMemLocationTypeDevice, 0}};
  hipMemPool_t pool;
  Stream stream;
  void *first, *second;
  uint64_t figure = UINT64_MAX;
  OK(hipMemPoolCreate(&pool, &properties));
  OK(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &figure));
  OK(hipMallocFromPoolAsync(&first, size, pool, stream));
  OK(hipFreeAsync(first, stream));
  OK(hipMallocFromPoolAsync(&second, size, pool, stream));
  REQUIRE(second == first);
  OK(hipFreeAsync(second, stream));
  OK(hipStreamSynchronize(stream));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrReservedMemCurrent, &figure));
  REQUIRE(figure == size);
  OK(hipMemPoolTrimTo(pool, 0));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrReservedMemCurrent, &figure));
  REQUIRE(figure == 0);
  OK(hipMemPoolDestroy(pool));
}

CASE(occupancy_follows_waves_and_shared_memory) {
  int blocks, threads = 32 * attribute(hipDeviceAttributeWarpSize);  // A compute unit of these chips holds 32 waves.
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, affine, 256, 0));
  REQUIRE(blocks == threads / 256);
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, affine, 64, 20000));
  REQUIRE(blocks == 3);
  RETURNS(hipErrorInvalidValue, hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, affine, 0, 0));
}
