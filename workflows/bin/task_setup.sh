# shellcheck shell=bash
# Sourced on the host before each Nextflow task, with the number of local GPUs that it needs and a folder for locks.

# Puts the stages that came with these workflows on PATH: a checkout's build, or the install tree's.
use_own_tools() {
  local here folder
  here=$(dirname "${BASH_SOURCE[0]}")
  for folder in "${WARPSEQ_BIN:-}" "$here/../../build/bin" "$here/../../../../bin"; do
    if [[ -x $folder/warpseq-trim ]]; then
      PATH=$folder:$PATH
      break
    fi
  done
  export PATH=$PATH:$here/../../.tools/bin
}

# claim_gpus COUNT FOLDER: waits until that many of this machine's GPUs are free of this run's other tasks, and hides
# the rest. The locks in FOLDER end with the task, however it ends.
claim_gpus() {
  local count=$1 folder=$2 gpu lock all claimed locks
  IFS=, read -ra all <<<"${CUDA_VISIBLE_DEVICES-$(nvidia-smi --query-gpu=uuid --format=csv,noheader 2>/dev/null | paste -sd,)}"
  # With too few, the stage itself fails and says why.
  ((${#all[@]} >= count)) || return 0
  mkdir -p "$folder"
  while true; do
    claimed=() locks=()
    for gpu in "${all[@]}"; do
      exec {lock}>>"$folder/$HOSTNAME-${gpu//\//-}"
      if ((${#claimed[@]} < count)) && flock --nonblock "$lock"; then
        claimed+=("$gpu") locks+=("$lock")
      else
        exec {lock}>&-
      fi
    done
    ((${#claimed[@]} < count)) || break
    for lock in "${locks[@]}"; do exec {lock}>&-; done
    sleep "0.$((RANDOM % 3 + 1))"
  done
  CUDA_VISIBLE_DEVICES=$(IFS=, && echo "${claimed[*]}")
  export CUDA_VISIBLE_DEVICES
}

use_own_tools
(($1 == 0)) || claim_gpus "$1" "$2"
