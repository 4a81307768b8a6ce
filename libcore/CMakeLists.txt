warpseq_library(warpseq-core warpseq-kernels-base fmt::fmt yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json
                PkgConfig::htslib PkgConfig::libdeflate PkgConfig::isal Threads::Threads)
target_link_libraries(warpseq-core PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
target_compile_features(warpseq-core PUBLIC cxx_std_20)
set_target_properties(warpseq-core PROPERTIES EXPORT_NAME core)
set_source_files_properties(cli/main_function.cpp PROPERTIES COMPILE_DEFINITIONS WARPSEQ_VERSION="${PROJECT_VERSION}")
if(WARPSEQ_CUDA)
  target_link_libraries(warpseq-core PRIVATE $<BUILD_INTERFACE:CUDA::cudart>)
endif()
