warpseq_unit_tests(hmm warpseq-stage-hmmscan)
