warpseq_library(warpseq-core
                warpseq-kernels-base warpseq-kernels-crc warpseq-kernels-deflate warpseq-kernels-fastq
                warpseq-kernels-inflate fmt::fmt yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json PkgConfig::htslib
                PkgConfig::libdeflate PkgConfig::isal PkgConfig::zlib Threads::Threads)
target_link_libraries(warpseq-core PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
target_compile_features(warpseq-core PUBLIC cxx_std_20)
set_target_properties(warpseq-core PROPERTIES EXPORT_NAME core)
set_source_files_properties(cli/main_function.cpp PROPERTIES COMPILE_DEFINITIONS WARPSEQ_VERSION="${PROJECT_VERSION}")
if(WARPSEQ_CUDA)
  string(REGEX MATCH "^[0-9]+" oldest_gpu "0${CMAKE_CUDA_ARCHITECTURES}")
  math(EXPR oldest_gpu "${oldest_gpu}")
  set_source_files_properties(runtime/gpu.cpp PROPERTIES COMPILE_DEFINITIONS WARPSEQ_OLDEST_GPU=${oldest_gpu})
  target_link_libraries(warpseq-core PRIVATE $<BUILD_INTERFACE:CUDA::cudart>)
endif()
