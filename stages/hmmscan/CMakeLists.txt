warpseq_stage(hmmscan warpseq-kernels-hmm nlohmann_json::nlohmann_json)
warpseq_executable(warpseq-hmmscan scan_main.cpp warpseq-stage-hmmscan)
warpseq_executable(warpseq-hmmsearch search_main.cpp warpseq-stage-hmmscan)
