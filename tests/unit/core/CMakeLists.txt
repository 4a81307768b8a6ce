warpseq_unit_tests(core)
