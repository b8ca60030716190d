/* Needs no launcher, because this is how a program reports that hsa_init has failed. */
#include "abi.h"
#include "link.h"

static const struct {
  hsa_status_t status;
  const char *text;
} texts[] = {
    {0x0, "HSA_STATUS_SUCCESS: The call succeeded."},
    {0x1, "HSA_STATUS_INFO_BREAK: A callback ended the traversal early."},
    {40, "HSA_STATUS_ERROR_INVALID_MEMORY_POOL: There is no such memory pool."},
    {41, "HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: A kernel used an address beyond the largest legal one."},
    {42, "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION: A kernel reached an instruction that cannot be executed."},
    {43, "HSA_STATUS_ERROR_MEMORY_FAULT: A kernel used an address that it has no access to."},
    {44, "HSA_STATUS_CU_MASK_REDUCED: The compute unit mask was reduced."},
    {45, "HSA_STATUS_ERROR_OUT_OF_REGISTERS: A kernel needs more registers than there are."},
    {46, "HSA_STATUS_ERROR_RESOURCE_BUSY: The resource is in use."},
    {47, "HSA_STATUS_ERROR_NOT_SUPPORTED: The device does not support this."},
    {0x1000, "HSA_STATUS_ERROR: The call failed."},
    {0x1001, "HSA_STATUS_ERROR_INVALID_ARGUMENT: An argument is not valid."},
    {0x1002, "HSA_STATUS_ERROR_INVALID_QUEUE_CREATION: The agent has no such queues."},
    {0x1003, "HSA_STATUS_ERROR_INVALID_ALLOCATION: The allocation is not valid."},
    {0x1004, "HSA_STATUS_ERROR_INVALID_AGENT: There is no such agent."},
    {0x1005, "HSA_STATUS_ERROR_INVALID_REGION: There is no such region."},
    {0x1006, "HSA_STATUS_ERROR_INVALID_SIGNAL: There is no such signal."},
    {0x1007, "HSA_STATUS_ERROR_INVALID_QUEUE: There is no such queue."},
    {0x1008, "HSA_STATUS_ERROR_OUT_OF_RESOURCES: A resource has run out."},
    {0x1009, "HSA_STATUS_ERROR_INVALID_PACKET_FORMAT: An AQL packet is malformed."},
    {0x100A, "HSA_STATUS_ERROR_RESOURCE_FREE: A resource could not be released."},
    {0x100B, "HSA_STATUS_ERROR_NOT_INITIALIZED: hsa_init has not been called."},
    {0x100C, "HSA_STATUS_ERROR_REFCOUNT_OVERFLOW: A reference count has reached its limit."},
    {0x100D, "HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS: The arguments do not fit together."},
    {0x100E, "HSA_STATUS_ERROR_INVALID_INDEX: The index is out of range."},
    {0x100F, "HSA_STATUS_ERROR_INVALID_ISA: There is no such instruction set."},
    {0x1010, "HSA_STATUS_ERROR_INVALID_CODE_OBJECT: The code object is not valid."},
    {0x1011, "HSA_STATUS_ERROR_INVALID_EXECUTABLE: There is no such executable."},
    {0x1012, "HSA_STATUS_ERROR_FROZEN_EXECUTABLE: The executable is frozen."},
    {0x1013, "HSA_STATUS_ERROR_INVALID_SYMBOL_NAME: No symbol has that name."},
    {0x1014, "HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED: The variable is defined already."},
    {0x1015, "HSA_STATUS_ERROR_VARIABLE_UNDEFINED: A variable is undefined."},
    {0x1016, "HSA_STATUS_ERROR_EXCEPTION: A kernel raised an exception."},
    {0x1017, "HSA_STATUS_ERROR_INVALID_ISA_NAME: No instruction set has that name."},
    {0x1018, "HSA_STATUS_ERROR_INVALID_CODE_SYMBOL: There is no such code object symbol."},
    {0x1019, "HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL: There is no such executable symbol."},
    {0x1020, "HSA_STATUS_ERROR_INVALID_FILE: The file descriptor is not valid."},
    {0x1021, "HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER: There is no such code object reader."},
    {0x1022, "HSA_STATUS_ERROR_INVALID_CACHE: There is no such cache."},
    {0x1023, "HSA_STATUS_ERROR_INVALID_WAVEFRONT: There is no such wavefront."},
    {0x1024, "HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP: There is no such signal group."},
    {0x1025, "HSA_STATUS_ERROR_INVALID_RUNTIME_STATE: The runtime is not in a state that allows this."},
    {0x1026, "HSA_STATUS_ERROR_FATAL: The runtime cannot go on."},
    {0x3000, "HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED: The device has no images of this format."},
    {0x3001, "HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED: The device has no images of this size."},
    {0x3002, "HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED: The device has no images of this pitch."},
    {0x3003, "HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED: The device has no such sampler."},
};

EXPORT hsa_status_t hsa_status_string(hsa_status_t status, const char **text) {
  for (size_t i = 0; text && i < sizeof texts / sizeof *texts; i++) {
    if (texts[i].status == status) {
      *text = texts[i].text;
      return STATUS_SUCCESS;
    }
  }
  return STATUS_INVALID_ARGUMENT;
}
