# CMake loads this for enable_language(HIP), and links the target named here into whatever has HIP sources.
include("${CMAKE_CURRENT_LIST_DIR}/../hip-targets.cmake")
_hip_add_package(hip-lang)
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
