warpseq_kernels(stats)
