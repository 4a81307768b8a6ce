warpseq_kernels(fastq)
