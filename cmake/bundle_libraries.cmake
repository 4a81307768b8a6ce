# Run at install time: copies the libraries that ours need into lib/.

file(GLOB ours ${build_folder}/lib/libwarpseq-*.so)
file(GET_RUNTIME_DEPENDENCIES
     LIBRARIES ${ours}
     RESOLVED_DEPENDENCIES_VAR needed
     CONFLICTING_DEPENDENCIES_PREFIX conflicting
     PRE_EXCLUDE_REGEXES "^libwarpseq-" "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|cuda|gcc_s|stdc\\+\\+)\\.so")
foreach(name IN LISTS conflicting_FILENAMES)
  list(GET conflicting_${name} 0 first)
  list(APPEND needed ${first})
endforeach()
file(INSTALL ${needed} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib FOLLOW_SYMLINK_CHAIN)
