# Language standards, compiler flags and where the build puts its results.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

# RPATH, unlike RUNPATH, also serves the libraries that HTSlib itself needs.
add_link_options(LINKER:--disable-new-dtags LINKER:--as-needed)
if(NOT WARPSEQ_FUZZ)  # clang puts the sanitizers' runtime into the executables alone.
  add_link_options(LINKER:--no-undefined)
endif()

# Both back ends must round alike, so neither may fuse a multiply with an add.
set(host_flags -Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers -ffp-contract=off
               -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND host_flags -Wno-restrict)  # GCC 12 sees overlaps in std::string where there are none.
else()
  list(APPEND host_flags -Wno-error)  # The code is kept free of GCC's warnings, and clang's differ.
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND host_flags -march=x86-64-v2)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>")
add_compile_definitions(WARPSEQ_CUDA=$<BOOL:${WARPSEQ_CUDA}> HWY_DISABLE_PCLMUL_AES)
include_directories(${PROJECT_SOURCE_DIR})

if(WARPSEQ_EMULATE_GPU)
  include(${PROJECT_SOURCE_DIR}/tests/emulator/emulator.cmake)
elseif(WARPSEQ_CUDA)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    find_program(WARPSEQ_NVCC nvcc PATHS ${PROJECT_SOURCE_DIR}/.tools/cuda/bin)
    if(NOT WARPSEQ_NVCC)
      message(FATAL_ERROR "No nvcc found. Run scripts/setup, or configure with -DWARPSEQ_CUDA=OFF.")
    endif()
    file(REAL_PATH ${WARPSEQ_NVCC} CMAKE_CUDA_COMPILER)
  endif()
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE cards ERROR_QUIET)
    set(architecture 90)
    if(cards MATCHES "^([0-9]+)\\.([0-9])")
      set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "Oldest first; by default this machine's GPU, or Hopper")
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  list(JOIN host_flags "," joined_host_flags)
  set(device_flags --expt-relaxed-constexpr --fmad=false --ftz=true -Werror=all-warnings -lineinfo
                   -Xfatbin=-compress-all -Xcompiler=${joined_host_flags})
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${device_flags}>")
endif()
