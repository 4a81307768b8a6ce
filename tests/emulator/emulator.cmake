# Takes the place of the CUDA language and runtime: see docs/emulator.md. Only the toolkit's headers are used.

find_program(WARPSEQ_NVCC nvcc REQUIRED PATHS ${PROJECT_SOURCE_DIR}/.tools/cuda/bin)
file(REAL_PATH ${WARPSEQ_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit_programs)
find_path(WARPSEQ_CUDA_HEADERS cuda_runtime_api.h REQUIRED HINTS ${toolkit_programs}/../include)

file(GLOB emulator_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_library(warpseq-emulator SHARED ${emulator_sources})
file(GLOB cccl_headers ${WARPSEQ_CUDA_HEADERS}/cccl)  # As CUDA::cudart has them, so that ccache serves both builds.
target_include_directories(warpseq-emulator SYSTEM PUBLIC ${WARPSEQ_CUDA_HEADERS} ${cccl_headers})
target_compile_options(warpseq-emulator PRIVATE -O2 -g -ftls-model=initial-exec -fcf-protection=none)
target_link_libraries(warpseq-emulator PUBLIC ubsan)
add_library(CUDA::cudart ALIAS warpseq-emulator)

install(CODE [[message(FATAL_ERROR "An emulated build is for debugging and cannot be installed.")]])

# Compiles .cu files into `target` as C++. The flags of its .cpp files stay those of a normal build.
function(warpseq_emulate_sources target)
  set(shadow ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/shadow)
  set(flags
      -O1 -g -UNDEBUG -w -mf16c -fno-strict-aliasing -ftls-model=initial-exec -DWARPSEQ_ON_GPU=1
      # A function that is also compiled for the CPU must keep its own body here.
      -fno-weak
      -fsanitize=kernel-address,alignment,bounds,shift-exponent -fno-sanitize-recover=alignment,bounds,shift-exponent
      --param=asan-instrumentation-with-call-threshold=0
      -isystem${WARPSEQ_CUDA_HEADERS} -include${CMAKE_CURRENT_FUNCTION_LIST_DIR}/device/language.hpp)
  foreach(source IN LISTS ARGN)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    if(EXISTS ${shadow}/${name})
      set(source ${shadow}/${name})
    endif()
    target_sources(${target} PRIVATE ${source})
    set_source_files_properties(${source} PROPERTIES LANGUAGE CXX INCLUDE_DIRECTORIES ${shadow} COMPILE_OPTIONS "${flags}")
  endforeach()
  target_link_libraries(${target} PRIVATE $<LINK_ONLY:warpseq-emulator>)
endfunction()
