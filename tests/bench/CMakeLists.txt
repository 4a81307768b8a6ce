add_executable(parasail-pairs parasail_pairs.cpp)
target_link_libraries(parasail-pairs PRIVATE warpseq-core ${CMAKE_DL_LIBS})
install(TARGETS parasail-pairs RUNTIME DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)
