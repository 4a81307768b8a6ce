warpseq_kernels(hmm)
# Without this, GCC makes no vectors of loops that compare floats.
target_compile_options(warpseq-kernels-hmm PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-trapping-math>)
