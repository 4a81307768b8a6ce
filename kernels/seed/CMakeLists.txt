warpseq_kernels(seed)
