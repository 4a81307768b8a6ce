# The install tree carries every library that it needs except glibc and the GPU driver, so it can be moved anywhere.

include(CMakePackageConfigHelpers)

install(EXPORT warpseq NAMESPACE warpseq:: DESTINATION lib/cmake/warpseq FILE warpseqConfig.cmake)
write_basic_package_version_file(warpseqConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/warpseqConfigVersion.cmake DESTINATION lib/cmake/warpseq)
install(FILES LICENSE DESTINATION share/warpseq)
install(DIRECTORY workflows DESTINATION share/warpseq USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

install(CODE "set(build_folder [[${PROJECT_BINARY_DIR}]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.cmake)
