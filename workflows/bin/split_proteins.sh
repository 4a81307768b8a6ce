#!/usr/bin/env bash
# split_proteins.sh PARTS PREFIX FASTA...: writes PREFIX1.faa and on, in order, with equally many proteins.
set -euo pipefail
parts=$1
export prefix=$2
shift 2

proteins() {
  for file; do
    gzip -cdf <"$file" | awk 'NR == 1 { sub(/^\357\273\277/, "") } 1'
  done
}

export LC_ALL=C
total=$(proteins "$@" | grep -c '^>')
proteins "$@" | awk -v parts="$parts" -v total="$total" '
  /^>/ { part = int(seen++ * parts / total) }
  { name = ENVIRON["prefix"] (part + 1) ".faa" }
  name != open { if (open) close(open); open = name }
  { print > name }'
