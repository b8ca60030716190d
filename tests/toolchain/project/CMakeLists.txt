cmake_minimum_required(VERSION 3.21)
project(app CXX)
find_package(hip 6 REQUIRED)

if(AS_A_LANGUAGE)
  enable_language(HIP)
  set_source_files_properties(kernel.cu PROPERTIES LANGUAGE HIP)
  link_libraries(hip::host)
else()
  set_source_files_properties(kernel.cu PROPERTIES LANGUAGE CXX)
  link_libraries(hip::device)
endif()

add_executable(app main.cpp kernel.cu)
