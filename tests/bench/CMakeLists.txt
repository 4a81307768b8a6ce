add_executable(parasail-pairs parasail_pairs.cpp)
target_link_libraries(parasail-pairs PRIVATE warpseq-core ${CMAKE_DL_LIBS})
install(TARGETS parasail-pairs RUNTIME DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)

add_executable(library-calls library_calls.cpp)
target_link_libraries(library-calls PRIVATE warpseq-stage-qc warpseq-stage-trim warpseq-stage-align-score warpseq-stage-hmmscan)
install(TARGETS library-calls RUNTIME DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)
