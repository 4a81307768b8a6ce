"""Past 2^32 bases and output bytes the counts are right, and memory is that of a tenth of the input."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

READS, LENGTH, COPIES = 10_000, 1000, 430


@pytest.fixture(scope="module")
def reads(warpseq, example, tmp_path_factory):
    path = tmp_path_factory.mktemp("scale") / "reads.fq"
    warpseq("simulate", "reads", example / "genome.fa", "-n", READS, "--length", LENGTH, "-o", path)
    return path.read_bytes()


def stream(command, data, copies, folder):
    """Pipes the copies through a stage. Returns the size of its output, and its peak memory in MiB."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder)

    def feed():
        with process.stdin:
            for _ in range(copies):
                process.stdin.write(data)

    with process, ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed)
        size = int(subprocess.check_output(["wc", "--bytes"], stdin=process.stdout))
        feeding.result()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return size, usage.ru_maxrss / 1024


@pytest.mark.parametrize("stage", ["qc", "trim"])
def test_more_than_four_billion_bases(bin_dir, reads, tmp_path, stage):
    words = {"qc": ["-"], "trim": ["--stdin", "--stdout", "-A", "-G", "-Q", "-j", "stdin.trim.json"]}[stage]
    command = [bin_dir / f"warpseq-{stage}", *words, "--threads=2", "--quiet"]
    _, small_memory = stream(command, reads, COPIES // 10, tmp_path)
    size, memory = stream(command, reads, COPIES, tmp_path)
    summary = json.loads((tmp_path / f"stdin.{stage}.json").read_text())["summary"]
    bases = summary["bases"] if stage == "qc" else summary["after_filtering"]["total_bases"]
    assert bases == READS * LENGTH * COPIES > 2**32
    assert size == (0 if stage == "qc" else len(reads) * COPIES)
    assert memory < 1.2 * small_memory + 20
