warpseq_unit_tests(reads warpseq-kernels-stats warpseq-kernels-trim warpseq-kernels-format warpseq-stage-trim)
