warpseq_kernels(deflate warpseq-kernels-crc)
