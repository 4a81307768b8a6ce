warpseq_kernels(bam)
