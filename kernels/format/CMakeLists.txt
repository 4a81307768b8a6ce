warpseq_kernels(format)
