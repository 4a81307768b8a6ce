warpseq_kernels(crc PkgConfig::isal)
