"""Input past a limit is refused soon and in little memory. Each input comes through a pipe and never ends."""

import contextlib
import resource
import subprocess
from typing import NamedTuple

import pytest

MIB = 1 << 20


class Case(NamedTuple):
    command: str
    start: bytes
    repeated: bytes
    naming: str
    most_input: int  # the refusal comes before this much was written
    exit_code: int = 65


TRIM = "trim --stdin -o out.fq"
MAP = "align-score map {example}/genome.fa - -o out.bam"
SCAN = "hmmscan {example}/profiles.hmm -"
LINE = b"ACGT" * 20 + b"\n"
CASES = {
    "trim, one line": Case(TRIM, b"@r\n", b"ACGT", "67,108,864 bases", 400 * MIB),
    "qc, wrapped": Case("qc - -o out", b">r\n", LINE, "67,108,864 bases", 400 * MIB),
    "translate": Case(f"{SCAN} --translate", b">r\n", b"ACGT", "67,108,864 bases", 400 * MIB),
    "map, one line": Case(MAP, b"@r\n", b"ACGT", "2,000 bases", 200 * MIB),
    "map, a late read": Case(MAP, b"@r\nAC\n+\n55\n" * 999 + b"@long\n", LINE, "record 1,000 (long)", 200 * MIB),
    "proteins": Case(SCAN, b">p\n", b"MKVL", "1,000,000 residues", 100 * MIB),
    "search": Case("align-score search - {example}/proteins.faa", b">p\n", b"MKVL", "1,000,000 residues", 100 * MIB),
    "profile": Case(
        "hmmsearch - {example}/proteins.faa",
        b"HMMER3/f\nNAME big\nLENG 100001\nALPH amino\nHMM\n",
        b"1.00000 " * 20 + b"\n",
        "100,000 nodes",
        200 * MIB,
    ),
    "a list": Case("qc {example}/single.fq.gz -o out --limits -", b"", b"x", "16 MiB", 100 * MIB),
    "a config": Case("trim --config -", b"", LINE, "4 MiB", 100 * MIB, 64),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_endless_input_is_refused_by_its_limit_within_one_gigabyte(bin_dir, example, tmp_path, case):
    stage, *words = (word.format(example=example) for word in case.command.split())
    command = [bin_dir / f"warpseq-{stage}", *words, "--device", "cpu", "--threads", "2", "--quiet"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    block, written = case.repeated * (MIB // len(case.repeated)), 0
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=cap_memory, **pipes) as process:
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(case.start)
            while written < case.most_input:
                written += process.stdin.write(block)
        message = process.communicate(timeout=60)[1].decode()
    assert process.returncode == case.exit_code, message
    assert case.naming in message
    assert "limit" in message
    assert written < case.most_input
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_input_at_the_limit_is_taken(warpseq, refuses, example, tmp_path):
    scan = SCAN.format(example=example).split()
    warpseq(*scan, stdin=">p\n" + "MKVL" * 250_000 + "\n")
    refuses(65, *scan, stdin=">p\n" + "MKVL" * 250_000 + "M\n", naming="1,000,000")
    mapping = MAP.format(example=example).split()
    warpseq(*mapping, stdin=">r\r\n" + "ACGT" * 500 + " \r\n", cwd=tmp_path)
    refuses(65, *mapping, stdin=">r\n" + "ACGT" * 500 + "A", naming="2,000", cwd=tmp_path)
