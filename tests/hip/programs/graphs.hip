#include "check.h"

static hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t executable;
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

static void launch_and_wait(hipGraphExec_t executable, hipStream_t stream) {
  OK(hipGraphLaunch(executable, stream));
  OK(hipStreamSynchronize(stream));
}

static void destroy(hipGraphExec_t executable, hipGraph_t graph) {
  OK(hipGraphExecDestroy(executable));
  OK(hipGraphDestroy(graph));
}

__global__ void add_into(int *x, const int *y) { x[global_id()] += y[global_id()]; }

CASE(a_captured_fork_and_join) {
  Stream trunk, branch;
  Buffer<int> x(64), y(64);
  hipEvent_t fork, join;
  hipGraph_t graph;
  OK(hipEventCreate(&fork));
  OK(hipEventCreate(&join));
  OK(hipStreamBeginCapture(trunk, hipStreamCaptureModeGlobal));
  affine<<<1, 64, 0, trunk>>>(x.data, 10, 0);
  OK(hipEventRecord(fork, trunk));
  OK(hipStreamWaitEvent(branch, fork, 0));
  affine<<<1, 64, 0, branch>>>(y.data, 1, 1);
  OK(hipEventRecord(join, branch));
  OK(hipStreamWaitEvent(trunk, join, 0));
  add_into<<<1, 64, 0, trunk>>>(x.data, y.data);
  OK(hipStreamEndCapture(trunk, &graph));
  REQUIRE(y.get() == std::vector<int>(64));
  hipGraphExec_t executable = instantiate(graph);
  for (int i = 0; i < 3; i++) launch_and_wait(executable, trunk);
  REQUIRE(x.get() == std::vector<int>(64, 123));
  destroy(executable, graph);
}

CASE(nodes_of_each_kind_and_an_update) {
  Stream stream;
  Buffer<int> x(64);
  static std::vector<int> out(64), seen;
  int factor = 2, term = 1;
  void *arguments[] = {&x.data, &factor, &term};
  hipMemsetParams fill = {};
  fill.dst = x.data, fill.elementSize = 4, fill.width = 64, fill.height = 1, fill.value = 20;
  hipKernelNodeParams launch = {};
  launch.func = (void *)affine, launch.gridDim = dim3(1), launch.blockDim = dim3(64), launch.kernelParams = arguments;
  hipHostNodeParams note = {[](void *) { seen.push_back(out[63]); }, nullptr};

  hipGraph_t graph;
  hipGraphNode_t nodes[4];
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddMemsetNode(&nodes[0], graph, nullptr, 0, &fill));
  OK(hipGraphAddKernelNode(&nodes[1], graph, &nodes[0], 1, &launch));
  OK(hipGraphAddMemcpyNode1D(&nodes[2], graph, &nodes[1], 1, out.data(), x.data, x.bytes(), hipMemcpyDeviceToHost));
  OK(hipGraphAddHostNode(&nodes[3], graph, &nodes[2], 1, &note));
  hipGraphExec_t executable = instantiate(graph);
  launch_and_wait(executable, stream);
  factor = 3;
  OK(hipGraphExecKernelNodeSetParams(executable, nodes[1], &launch));
  launch_and_wait(executable, stream);
  REQUIRE(seen == std::vector<int>({41, 61}));
  destroy(executable, graph);
}

CASE(allocation_inside_a_graph) {
  if (!runtime_is(6, 0)) throw Skip{"this runtime has no memory nodes"};
  Stream stream;
  Buffer<int> x(64);
  int *temporary;
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMallocAsync((void **)&temporary, x.bytes(), stream));
  OK(hipMemsetAsync(temporary, 0, x.bytes(), stream));
  affine<<<1, 64, 0, stream>>>(temporary, 0, 4);
  add_into<<<1, 64, 0, stream>>>(x.data, temporary);
  OK(hipFreeAsync(temporary, stream));
  OK(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t executable = instantiate(graph);
  for (int i = 0; i < 2; i++) launch_and_wait(executable, stream);
  REQUIRE(x.get() == std::vector<int>(64, 8));
  destroy(executable, graph);
}
