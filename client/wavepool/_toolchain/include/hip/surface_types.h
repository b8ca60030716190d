// Surfaces, as the host names them.
#pragma once
#include <hip/driver_types.h>

typedef struct __hip_surface *hipSurfaceObject_t;
struct surfaceReference { hipSurfaceObject_t surfaceObject; };
enum hipSurfaceBoundaryMode { hipBoundaryModeZero, hipBoundaryModeTrap, hipBoundaryModeClamp };
