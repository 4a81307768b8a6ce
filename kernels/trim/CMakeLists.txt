warpseq_kernels(trim)
