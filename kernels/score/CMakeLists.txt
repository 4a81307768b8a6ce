warpseq_kernels(score)
