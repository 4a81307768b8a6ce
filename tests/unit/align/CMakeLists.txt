warpseq_unit_tests(align warpseq-stage-align-score)
