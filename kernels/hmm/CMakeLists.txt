warpseq_kernels(hmm)
