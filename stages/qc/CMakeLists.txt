pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
warpseq_stage(qc warpseq-kernels-stats PkgConfig::minizip)
warpseq_executable(warpseq-qc main.cpp warpseq-stage-qc)
