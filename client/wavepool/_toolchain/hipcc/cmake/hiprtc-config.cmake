# find_package(hiprtc).
include("${CMAKE_CURRENT_LIST_DIR}/../hip-targets.cmake")
_hip_add_library(hiprtc::hiprtc hiprtc)
