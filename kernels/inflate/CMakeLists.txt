warpseq_kernels(inflate PkgConfig::libdeflate)
