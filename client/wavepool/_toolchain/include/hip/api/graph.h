// Graphs: building, capturing, instantiating and launching them.
#pragma once
#include <hip/api/graph_types.h>

// The leading parameters of a call that adds a node, and of one that changes a node of an instantiated graph.
#define __WP_NEW_NODE hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *dependencies, size_t count
#define __WP_EXEC_NODE hipGraphExec_t exec, hipGraphNode_t node

__WP_BEGIN_API
hipError_t hipGraphCreate(hipGraph_t *graph, unsigned flags);
hipError_t hipGraphClone(hipGraph_t *clone, hipGraph_t graph);
hipError_t hipGraphDestroy(hipGraph_t graph);
hipError_t hipGraphDebugDotPrint(hipGraph_t graph, const char *path, unsigned flags);

// Structure
hipError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t *from, const hipGraphNode_t *to,
                                   size_t count);
hipError_t hipGraphRemoveDependencies(hipGraph_t graph, const hipGraphNode_t *from, const hipGraphNode_t *to,
                                      size_t count);
hipError_t hipGraphGetEdges(hipGraph_t graph, hipGraphNode_t *from, hipGraphNode_t *to, size_t *count);
hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t *nodes, size_t *count);
hipError_t hipGraphGetRootNodes(hipGraph_t graph, hipGraphNode_t *nodes, size_t *count);
hipError_t hipGraphNodeGetDependencies(hipGraphNode_t node, hipGraphNode_t *nodes, size_t *count);
hipError_t hipGraphNodeGetDependentNodes(hipGraphNode_t node, hipGraphNode_t *nodes, size_t *count);
hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType *type);
hipError_t hipGraphNodeFindInClone(hipGraphNode_t *found, hipGraphNode_t node, hipGraph_t clone);
hipError_t hipGraphDestroyNode(hipGraphNode_t node);

// Nodes of any type
hipError_t hipGraphAddEmptyNode(__WP_NEW_NODE);
hipError_t hipGraphAddNode(__WP_NEW_NODE, hipGraphNodeParams *parameters);
hipError_t hipGraphNodeSetParams(hipGraphNode_t node, hipGraphNodeParams *parameters);
hipError_t hipGraphExecNodeSetParams(__WP_EXEC_NODE, hipGraphNodeParams *parameters);
hipError_t hipGraphNodeGetEnabled(__WP_EXEC_NODE, unsigned *enabled);
hipError_t hipGraphNodeSetEnabled(__WP_EXEC_NODE, unsigned enabled);

// Kernels
hipError_t hipGraphAddKernelNode(__WP_NEW_NODE, const hipKernelNodeParams *parameters);
hipError_t hipGraphKernelNodeGetParams(hipGraphNode_t node, hipKernelNodeParams *parameters);
hipError_t hipGraphKernelNodeSetParams(hipGraphNode_t node, const hipKernelNodeParams *parameters);
hipError_t hipGraphExecKernelNodeSetParams(__WP_EXEC_NODE, const hipKernelNodeParams *parameters);
hipError_t hipGraphKernelNodeGetAttribute(hipGraphNode_t node, hipKernelNodeAttrID attribute,
                                          hipKernelNodeAttrValue *value);
hipError_t hipGraphKernelNodeSetAttribute(hipGraphNode_t node, hipKernelNodeAttrID attribute,
                                          const hipKernelNodeAttrValue *value);
hipError_t hipGraphKernelNodeCopyAttributes(hipGraphNode_t from, hipGraphNode_t to);

// Copies
hipError_t hipGraphAddMemcpyNode(__WP_NEW_NODE, const hipMemcpy3DParms *copy);
hipError_t hipGraphMemcpyNodeGetParams(hipGraphNode_t node, hipMemcpy3DParms *copy);
hipError_t hipGraphMemcpyNodeSetParams(hipGraphNode_t node, const hipMemcpy3DParms *copy);
hipError_t hipGraphExecMemcpyNodeSetParams(__WP_EXEC_NODE, hipMemcpy3DParms *copy);
hipError_t hipDrvGraphAddMemcpyNode(__WP_NEW_NODE, const HIP_MEMCPY3D *copy, hipCtx_t context);
hipError_t hipDrvGraphMemcpyNodeGetParams(hipGraphNode_t node, HIP_MEMCPY3D *copy);
hipError_t hipDrvGraphMemcpyNodeSetParams(hipGraphNode_t node, const HIP_MEMCPY3D *copy);
hipError_t hipDrvGraphExecMemcpyNodeSetParams(__WP_EXEC_NODE, const HIP_MEMCPY3D *copy, hipCtx_t context);
hipError_t hipGraphAddMemcpyNode1D(__WP_NEW_NODE, void *to, const void *from, size_t size, hipMemcpyKind kind);
hipError_t hipGraphMemcpyNodeSetParams1D(hipGraphNode_t node, void *to, const void *from, size_t size,
                                         hipMemcpyKind kind);
hipError_t hipGraphExecMemcpyNodeSetParams1D(__WP_EXEC_NODE, void *to, const void *from, size_t size,
                                             hipMemcpyKind kind);
hipError_t hipGraphAddMemcpyNodeFromSymbol(__WP_NEW_NODE, void *to, const void *symbol, size_t size, size_t offset,
                                           hipMemcpyKind kind);
hipError_t hipGraphMemcpyNodeSetParamsFromSymbol(hipGraphNode_t node, void *to, const void *symbol, size_t size,
                                                 size_t offset, hipMemcpyKind kind);
hipError_t hipGraphExecMemcpyNodeSetParamsFromSymbol(__WP_EXEC_NODE, void *to, const void *symbol, size_t size,
                                                     size_t offset, hipMemcpyKind kind);
hipError_t hipGraphAddMemcpyNodeToSymbol(__WP_NEW_NODE, const void *symbol, const void *from, size_t size,
                                         size_t offset, hipMemcpyKind kind);
hipError_t hipGraphMemcpyNodeSetParamsToSymbol(hipGraphNode_t node, const void *symbol, const void *from, size_t size,
                                               size_t offset, hipMemcpyKind kind);
hipError_t hipGraphExecMemcpyNodeSetParamsToSymbol(__WP_EXEC_NODE, const void *symbol, const void *from, size_t size,
                                                   size_t offset, hipMemcpyKind kind);

// Fills
hipError_t hipGraphAddMemsetNode(__WP_NEW_NODE, const hipMemsetParams *fill);
hipError_t hipGraphMemsetNodeGetParams(hipGraphNode_t node, hipMemsetParams *fill);
hipError_t hipGraphMemsetNodeSetParams(hipGraphNode_t node, const hipMemsetParams *fill);
hipError_t hipGraphExecMemsetNodeSetParams(__WP_EXEC_NODE, const hipMemsetParams *fill);
hipError_t hipDrvGraphAddMemsetNode(__WP_NEW_NODE, const HIP_MEMSET_NODE_PARAMS *fill, hipCtx_t context);
hipError_t hipDrvGraphExecMemsetNodeSetParams(__WP_EXEC_NODE, const HIP_MEMSET_NODE_PARAMS *fill, hipCtx_t context);

// Host functions
hipError_t hipGraphAddHostNode(__WP_NEW_NODE, const hipHostNodeParams *parameters);
hipError_t hipGraphHostNodeGetParams(hipGraphNode_t node, hipHostNodeParams *parameters);
hipError_t hipGraphHostNodeSetParams(hipGraphNode_t node, const hipHostNodeParams *parameters);
hipError_t hipGraphExecHostNodeSetParams(__WP_EXEC_NODE, const hipHostNodeParams *parameters);

// Child graphs
hipError_t hipGraphAddChildGraphNode(__WP_NEW_NODE, hipGraph_t child);
hipError_t hipGraphChildGraphNodeGetGraph(hipGraphNode_t node, hipGraph_t *child);
hipError_t hipGraphExecChildGraphNodeSetParams(__WP_EXEC_NODE, hipGraph_t child);

// Events
hipError_t hipGraphAddEventRecordNode(__WP_NEW_NODE, hipEvent_t event);
hipError_t hipGraphEventRecordNodeGetEvent(hipGraphNode_t node, hipEvent_t *event);
hipError_t hipGraphEventRecordNodeSetEvent(hipGraphNode_t node, hipEvent_t event);
hipError_t hipGraphExecEventRecordNodeSetEvent(__WP_EXEC_NODE, hipEvent_t event);
hipError_t hipGraphAddEventWaitNode(__WP_NEW_NODE, hipEvent_t event);
hipError_t hipGraphEventWaitNodeGetEvent(hipGraphNode_t node, hipEvent_t *event);
hipError_t hipGraphEventWaitNodeSetEvent(hipGraphNode_t node, hipEvent_t event);
hipError_t hipGraphExecEventWaitNodeSetEvent(__WP_EXEC_NODE, hipEvent_t event);

// Memory
hipError_t hipGraphAddMemAllocNode(__WP_NEW_NODE, hipMemAllocNodeParams *parameters);
hipError_t hipGraphMemAllocNodeGetParams(hipGraphNode_t node, hipMemAllocNodeParams *parameters);
hipError_t hipGraphAddMemFreeNode(__WP_NEW_NODE, void *pointer);
hipError_t hipDrvGraphAddMemFreeNode(__WP_NEW_NODE, hipDeviceptr_t pointer);
hipError_t hipGraphMemFreeNodeGetParams(hipGraphNode_t node, void *pointer);
hipError_t hipDeviceGetGraphMemAttribute(int device, hipGraphMemAttributeType attribute, void *value);
hipError_t hipDeviceSetGraphMemAttribute(int device, hipGraphMemAttributeType attribute, void *value);
hipError_t hipDeviceGraphMemTrim(int device);

// External semaphores
hipError_t hipGraphAddExternalSemaphoresSignalNode(__WP_NEW_NODE, const hipExternalSemaphoreSignalNodeParams *signal);
hipError_t hipGraphExternalSemaphoresSignalNodeGetParams(hipGraphNode_t node,
                                                         hipExternalSemaphoreSignalNodeParams *signal);
hipError_t hipGraphExternalSemaphoresSignalNodeSetParams(hipGraphNode_t node,
                                                         const hipExternalSemaphoreSignalNodeParams *signal);
hipError_t hipGraphExecExternalSemaphoresSignalNodeSetParams(__WP_EXEC_NODE,
                                                             const hipExternalSemaphoreSignalNodeParams *signal);
hipError_t hipGraphAddExternalSemaphoresWaitNode(__WP_NEW_NODE, const hipExternalSemaphoreWaitNodeParams *wait);
hipError_t hipGraphExternalSemaphoresWaitNodeGetParams(hipGraphNode_t node, hipExternalSemaphoreWaitNodeParams *wait);
hipError_t hipGraphExternalSemaphoresWaitNodeSetParams(hipGraphNode_t node,
                                                       const hipExternalSemaphoreWaitNodeParams *wait);
hipError_t hipGraphExecExternalSemaphoresWaitNodeSetParams(__WP_EXEC_NODE,
                                                           const hipExternalSemaphoreWaitNodeParams *wait);

// Instantiating and launching
hipError_t hipGraphInstantiate(hipGraphExec_t *exec, hipGraph_t graph, hipGraphNode_t *culprit, char *log,
                               size_t capacity);
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *exec, hipGraph_t graph, unsigned long long flags);
hipError_t hipGraphInstantiateWithParams(hipGraphExec_t *exec, hipGraph_t graph, hipGraphInstantiateParams *parameters);
hipError_t hipGraphExecGetFlags(hipGraphExec_t exec, unsigned long long *flags);
hipError_t hipGraphExecUpdate(hipGraphExec_t exec, hipGraph_t graph, hipGraphNode_t *culprit,
                              hipGraphExecUpdateResult *result);
hipError_t hipGraphUpload(hipGraphExec_t exec, hipStream_t stream);
hipError_t hipGraphLaunch(hipGraphExec_t exec, hipStream_t stream);
hipError_t hipGraphExecDestroy(hipGraphExec_t exec);

// Capturing
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode);
hipError_t hipStreamBeginCaptureToGraph(hipStream_t stream, hipGraph_t graph, const hipGraphNode_t *dependencies,
                                        const hipGraphEdgeData *edges, size_t count, hipStreamCaptureMode mode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status);
hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *number);
hipError_t hipStreamGetCaptureInfo_v2(hipStream_t stream, hipStreamCaptureStatus *status,
                                      unsigned long long *number __WP_DEFAULT(0), hipGraph_t *graph __WP_DEFAULT(0),
                                      const hipGraphNode_t **dependencies __WP_DEFAULT(0),
                                      size_t *count __WP_DEFAULT(0));
hipError_t hipStreamUpdateCaptureDependencies(hipStream_t stream, hipGraphNode_t *dependencies, size_t count,
                                              unsigned flags __WP_DEFAULT(0));
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode);

// Objects of the program's that live as long as a graph needs them
hipError_t hipUserObjectCreate(hipUserObject_t *object, void *data, hipHostFn_t destroy, unsigned references,
                               unsigned flags);
hipError_t hipUserObjectRetain(hipUserObject_t object, unsigned count __WP_DEFAULT(1));
hipError_t hipUserObjectRelease(hipUserObject_t object, unsigned count __WP_DEFAULT(1));
hipError_t hipGraphRetainUserObject(hipGraph_t graph, hipUserObject_t object, unsigned count __WP_DEFAULT(1),
                                    unsigned flags __WP_DEFAULT(0));
hipError_t hipGraphReleaseUserObject(hipGraph_t graph, hipUserObject_t object, unsigned count __WP_DEFAULT(1));
__WP_END_API
