warpseq_unit_tests(score warpseq-stage-align-score PkgConfig::hwy)
