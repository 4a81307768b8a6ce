warpseq_kernels(base)
