"""Checks of a timed run's output. Each says what it found, or raises BenchmarkError."""

import json
import mmap
import os
import re
import zipfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

from measure import BenchmarkError


def expect(holds: bool, fault: str) -> None:
    if not holds:
        raise BenchmarkError(fault)


def lines_in_blocks(path: Path, starts: list[int]) -> int:
    with path.open("rb") as file:
        file.seek(starts[0])
        return sum(zlib.decompress(file.read(end - start), 31).count(b"\n") for start, end in pairwise(starts))


def count_lines(path: Path) -> int:
    """Of plain text or BGZF. Every block is inflated by zlib, which checks its CRC."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if path.suffix != ".gz":
            return sum(piece.count(b"\n") for piece in iter(partial(file.read, 1 << 20), b""))
        starts = [0]
        while starts[-1] < len(data):
            starts.append(starts[-1] + 1 + int.from_bytes(data[starts[-1] + 16 : starts[-1] + 18], "little"))
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        batches = [starts[first : first + 513] for first in range(0, len(starts) - 1, 512)]
        return sum(pool.map(partial(lines_in_blocks, path), batches))


def check_trim(folder: Path, reads: int, count_output: bool) -> str:
    summary = json.loads((folder / "report.json").read_text())["summary"]
    before, after = summary["before_filtering"], summary["after_filtering"]
    expect(before["total_reads"] == reads, f"it read {before['total_reads']} reads of {reads}")
    # The simulated reads are nearly all good, and a few in a hundred run into an adapter.
    share, bases = after["total_reads"] / reads, after["total_bases"] / before["total_bases"]
    expect(share > 0.9 and bases > 0.8, f"it kept {share:.1%} of the reads and {bases:.1%} of the bases")
    outputs = sorted(folder.glob("out*"))
    size = sum(path.stat().st_size for path in outputs)
    expect(size > after["total_bases"] / 5, f"its output has only {size} bytes")
    if count_output:
        lines = sum(count_lines(path) for path in outputs)
        expect(lines == 4 * after["total_reads"], f"it reports {after['total_reads']} reads and wrote {lines} lines")
    return f"kept {share:.2%} of reads, {bases:.2%} of bases; {size / after['total_reads']:.1f} B/read"


def check_qc(folder: Path, reads: int) -> str:
    texts = [path.read_text() for path in folder.rglob("*fastqc_data.txt")]
    for path in folder.rglob("*_fastqc.zip"):
        with zipfile.ZipFile(path) as archive:
            texts += [archive.read(name).decode() for name in archive.namelist() if name.endswith("fastqc_data.txt")]
    counted = sum(int(count) for text in texts for count in re.findall(r"Total Sequences\t(\d+)", text))
    expect(counted == reads, f"it counted {counted} reads of {reads}")
    return "all reads counted"
