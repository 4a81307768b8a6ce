# One function alone would make a build by GCC 12 need its libstdc++, which RHEL 9 and its kin lack.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(wait_symbol _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
  add_library(warpseq-older-runtime STATIC ${CMAKE_CURRENT_LIST_DIR}/older_runtime.cpp)
  target_compile_definitions(warpseq-older-runtime PRIVATE WAIT_SYMBOL="${wait_symbol}")
  target_link_options(warpseq-older-runtime INTERFACE LINKER:--wrap=${wait_symbol})
  link_libraries($<BUILD_INTERFACE:warpseq-older-runtime>)
endif()
