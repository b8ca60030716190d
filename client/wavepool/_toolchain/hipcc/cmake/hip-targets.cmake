# The targets that ROCm's hip, hip-lang and hiprtc packages define.
get_filename_component(HIP_PACKAGE_PREFIX_DIR "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)

function(_hip_add_library target name)
  if(NOT TARGET ${target})
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${HIP_PACKAGE_PREFIX_DIR}/lib/lib${name}.so"
      INTERFACE_COMPILE_DEFINITIONS "__HIP_PLATFORM_AMD__=1"
      INTERFACE_INCLUDE_DIRECTORIES "${HIP_PACKAGE_PREFIX_DIR}/include")
  endif()
endfunction()

function(_hip_add_package package)
  _hip_add_library(${package}::amdhip64 amdhip64)
  if(NOT TARGET ${package}::host)
    add_library(${package}::host INTERFACE IMPORTED)
    add_library(${package}::device INTERFACE IMPORTED)
    target_link_libraries(${package}::host INTERFACE ${package}::amdhip64)
    target_link_libraries(${package}::device INTERFACE ${package}::host)
  endif()
endfunction()
