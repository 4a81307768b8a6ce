warpseq_stage(trim warpseq-kernels-trim warpseq-kernels-stats warpseq-kernels-format)
warpseq_executable(warpseq-trim main.cpp warpseq-stage-trim)
