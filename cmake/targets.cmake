# The kinds of target. Each takes its sources from the folder that calls it.

# Adds every folder under `parent` that has a CMakeLists.txt.
function(warpseq_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# A shared library of the folder's sources, apart from its mains. Its include/ folder is its public interface.
function(warpseq_library target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
  file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS *.cu)
  add_library(${target} SHARED ${sources})
  if(WARPSEQ_EMULATE_GPU AND gpu_sources)
    warpseq_emulate_sources(${target} ${gpu_sources})
  elseif(WARPSEQ_CUDA AND gpu_sources)
    target_sources(${target} PRIVATE ${gpu_sources})
  endif()
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  foreach(library IN LISTS ARGN)
    target_link_libraries(${target} PUBLIC $<BUILD_INTERFACE:${library}>)
  endforeach()
  install(TARGETS ${target} EXPORT warpseq LIBRARY DESTINATION lib)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                $<INSTALL_INTERFACE:include>)
    install(DIRECTORY include/ DESTINATION include)
  endif()
endfunction()

# warpseq_kernels(trim [LIBRARY...]) makes warpseq-kernels-trim.
function(warpseq_kernels subject)
  warpseq_library(warpseq-kernels-${subject} PkgConfig::hwy ${ARGN})
endfunction()

# warpseq_stage(trim [LIBRARY...]) makes warpseq-stage-trim, which other projects link as warpseq::trim.
function(warpseq_stage name)
  warpseq_library(warpseq-stage-${name} ${ARGN})
  target_link_libraries(warpseq-stage-${name} PUBLIC warpseq-core)
  set_target_properties(warpseq-stage-${name} PROPERTIES EXPORT_NAME ${name} OUTPUT_NAME warpseq-${name})
endfunction()

# warpseq_executable(warpseq-trim main.cpp warpseq-stage-trim)
function(warpseq_executable name main)
  add_executable(${name} ${main})
  target_link_libraries(${name} PRIVATE ${ARGN})
  install(TARGETS ${name} RUNTIME DESTINATION bin)
endfunction()

# warpseq_unit_tests(trim [LIBRARY...]) makes warpseq-test-trim, which `cmake --install --component tests` installs.
function(warpseq_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(warpseq-test-${name} ${sources})
  target_link_libraries(warpseq-test-${name} PRIVATE warpseq-unit-support ${ARGN})
  target_compile_options(warpseq-test-${name} PRIVATE -O1)
  add_test(NAME ${name} COMMAND warpseq-test-${name})
  install(TARGETS warpseq-test-${name} RUNTIME DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()
