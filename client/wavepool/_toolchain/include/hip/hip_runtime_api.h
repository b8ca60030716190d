// The host side of HIP. The runtime's exports and its Python types are derived from the headers under api/.
#pragma once
#ifndef __HIPCC_RTC__
#include <string.h>
#endif

#include <hip/api/per_thread.h>

#include <hip/api/device.h>
#include <hip/api/error.h>
#include <hip/api/graph.h>
#include <hip/api/interop.h>
#include <hip/api/launch.h>
#include <hip/api/memory.h>
#include <hip/api/pool.h>
#include <hip/api/stream.h>
#include <hip/api/texture.h>
#include <hip/api/transfer.h>
#include <hip/hip_vector_types.h>

#ifdef __cplusplus
#include <hip/api/overloads.h>
#endif
