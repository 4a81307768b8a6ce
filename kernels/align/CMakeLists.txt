warpseq_kernels(align)
