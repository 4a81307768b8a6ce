cmake_minimum_required(VERSION 3.26)
project(warpseq VERSION 0.1.0 DESCRIPTION "GPU stages for sequencing pipelines" LANGUAGES CXX)

option(WARPSEQ_CUDA "Build the GPU back end" ON)
option(WARPSEQ_EMULATE_GPU "Run the GPU back end on the CPU, for debugging" OFF)
option(WARPSEQ_TESTS "Build the unit tests" ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

warpseq_add_folders(kernels)
add_subdirectory(libcore)
warpseq_add_folders(stages)
warpseq_add_folders(tools)
if(WARPSEQ_TESTS)
  enable_testing()
  warpseq_add_folders(tests/unit)
  add_subdirectory(tests/bench)
endif()

if(NOT WARPSEQ_EMULATE_GPU)
  include(cmake/install.cmake)
endif()
