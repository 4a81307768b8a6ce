"""The benchmark still runs, and its checks bite. Nothing is timed here."""

import ctypes.util
import os
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).with_name("run.py")


def rows(peer, path, *arguments):
    environment = {**os.environ, "PATH": os.pathsep.join([*map(str, path), os.environ["PATH"]])}
    done = peer(sys.executable, "-B", RUN, "--scale", 0.0005, "--only", "cpu", *arguments, env=environment, check=False)
    return done.returncode, [line for line in done.stdout.splitlines() if "| warpseq-" in line]


def test_each_stage_gets_a_checked_row(peer, bin_dir):
    peer("samtools", "--version-only")
    status, table = rows(peer, [bin_dir], "trim-gzip", "qc", "map")
    assert status == 0, table
    assert [row.split(" | ")[1] for row in table] == ["warpseq-trim", "warpseq-qc", "warpseq-align-score"]


def test_each_device_sets_auto_beside_the_cpu(peer, bin_dir):
    status, table = rows(peer, [bin_dir], "qc", "--each-device", "--only", "cpu,auto")
    assert status == 0, table
    assert ["× cpu" in row for row in table] == [False, True]


def test_a_profile_search_gets_a_checked_row(peer, bin_dir, corpus):
    status, [row] = rows(peer, [bin_dir], "hmm-most-hit")
    assert status == 0, row
    assert "200 hits" in row


def test_a_run_that_loses_reads_gets_no_time(peer, bin_dir, tmp_path):
    (tmp_path / "warpseq-trim").write_text(f'#!/bin/sh\n"{bin_dir}/warpseq-trim" "$@" && sed -i 1,4d out1.fq\n')
    (tmp_path / "warpseq-trim").chmod(0o755)
    status, [row] = rows(peer, [tmp_path, bin_dir], "trim-plain")
    assert status == 1
    assert "FAILED: it reports" in row
    assert "pairs/s" not in row


def test_pairs_get_a_time_only_with_parasails_scores(peer, bin_dir, tmp_path):
    if ctypes.util.find_library("parasail") is None:
        pytest.skip("libparasail is not installed")
    arguments = ["pairs", "--only", "cpu,peer", "--scale", 0.0001]
    status, [row] = rows(peer, [bin_dir], *arguments)
    assert status == 0
    assert "1,000 of 1,000 scores the same" in row
    (tmp_path / "warpseq-align-score").write_text(f'#!/bin/sh\n"{bin_dir}/warpseq-align-score" "$@" --gap-open 5\n')
    (tmp_path / "warpseq-align-score").chmod(0o755)
    status, [row] = rows(peer, [tmp_path, bin_dir], *arguments)
    assert status == 1
    assert "FAILED: only" in row
