# Each file of targets/ becomes warpseq-fuzz-NAME: a fuzzer with WARPSEQ_FUZZ, and else a program that replays files.

add_library(warpseq-fuzz-harness OBJECT harness.cpp)
target_link_libraries(warpseq-fuzz-harness PUBLIC warpseq-core)
if(WARPSEQ_FUZZ)
  target_link_options(warpseq-fuzz-harness INTERFACE -fsanitize=fuzzer)
  # Tracing comparisons helps a fuzzer to guess keywords, but in arithmetic it only takes most of the time.
  foreach(subject IN ITEMS hmm inflate score stats trim)
    target_compile_options(warpseq-kernels-${subject} PRIVATE -fno-sanitize-coverage=trace-cmp)
  endforeach()
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/libcore/io/reading/gzip_source.cpp TARGET_DIRECTORY warpseq-core
               PROPERTY COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
  # The same goes for all checks of CLI11, which is not ours.
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/libcore/cli/flags.cpp TARGET_DIRECTORY warpseq-core
               PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
else()
  target_sources(warpseq-fuzz-harness PRIVATE replay.cpp)
  target_compile_options(warpseq-fuzz-harness PUBLIC -O0)
endif()

function(warpseq_fuzz_target name)
  add_executable(warpseq-fuzz-${name} targets/${name}.cpp)
  target_link_libraries(warpseq-fuzz-${name} PRIVATE warpseq-fuzz-harness ${ARGN})
endfunction()

warpseq_fuzz_target(fasta warpseq-stage-align-score warpseq-stage-hmmscan)
warpseq_fuzz_target(gzip)
warpseq_fuzz_target(lists warpseq-stage-align-score warpseq-stage-hmmscan warpseq-stage-qc warpseq-stage-trim)
warpseq_fuzz_target(mapping warpseq-stage-align-score)
warpseq_fuzz_target(profiles warpseq-stage-hmmscan)
warpseq_fuzz_target(reads)
warpseq_fuzz_target(trim warpseq-stage-trim)
