pkg_check_modules(hwy_contrib REQUIRED IMPORTED_TARGET libhwy-contrib)

warpseq_stage(align-score warpseq-kernels-seed warpseq-kernels-align warpseq-kernels-bam warpseq-kernels-format
              warpseq-kernels-score warpseq-kernels-hmm PkgConfig::hwy_contrib)
warpseq_executable(warpseq-align-score main.cpp warpseq-stage-align-score)
