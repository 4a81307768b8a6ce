#!/usr/bin/env python3
"""Shows on a GPU machine that an install tree's two back ends agree, and that its kernels are clean.

It runs the workflow's commands with --device cpu and gpu and compares their records, runs the unit tests on both
back ends, runs the commands under compute-sanitizer, and runs them with little of the card's memory free. With
WARPSEQ_CORPUS set it also compares on real data. Last, it makes a kernel fail in mid-run.
It needs nothing but Python and the tree:

    cmake --install build --prefix tree && cmake --install build --prefix tree --component tests
    tests/gpu/check.py tree
"""

import argparse
import ctypes
import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import count, zip_longest
from pathlib import Path

Words = list[str | Path]
Check = Callable[[Path, float], str]  # gets a folder and a timeout; says what it found, or raises
Checks = dict[str, Check]

# What a report says of the run, and not of the data.
RUN_KEYS = {"command", "device", "seconds"}
SANITIZER = ["compute-sanitizer", "--error-exitcode", "1", "--print-limit", "3"]
# Little more than the least with which a run starts.
SMALL_CARD_MIB = 290
# What trim's stacks add to that on a real card as large as the H100.
STACKS_MIB = 670


class CheckError(Exception):
    pass


@dataclass
class Command:
    """A stage's command line without its device. It writes into the current folder."""

    name: str
    program: list[str]
    arguments: Words


def run(words: Words, folder: Path, timeout: float) -> str:
    """Returns all that it printed."""
    command = [str(word) for word in words]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        raise CheckError(f"{shlex.join(command)} took more than {timeout:g} s") from None
    if done.returncode != 0:
        raise CheckError(
            f"{shlex.join(command)} exited with {done.returncode}:\n{done.stdout[:1500]}{done.stderr[-800:]}"
        )
    return done.stderr + done.stdout


def bam_records(data: bytes) -> Iterator[bytes]:
    def size_at(offset: int) -> int:
        return int.from_bytes(data[offset : offset + 4], "little")

    offset = 8 + size_at(4)
    yield from (line for line in data[8:offset].splitlines() if not line.startswith(b"@PG"))
    contigs, offset = size_at(offset), offset + 4
    for _ in range(contigs):
        offset += 8 + size_at(offset)
    while offset < len(data):
        start, offset = offset, offset + 4 + size_at(offset)
        yield data[start:offset]


def records(path: Path) -> list[bytes]:
    """What must not depend on the device: not compressed bytes, offsets into them, dates or command lines."""
    if path.suffix in (".html", ".bai", ".csi"):
        return []
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return [
                line for name in archive.namelist() if name.endswith(".txt") for line in archive.read(name).splitlines()
            ]
    # gzip.decompress would take quadratic time over BGZF's many members.
    with gzip.open(path) if path.suffix in (".gz", ".bam") else path.open("rb") as file:
        data = file.read()
    if path.suffix == ".bam":
        return list(bam_records(data))
    if path.suffix == ".json":
        figures = json.loads(data, object_hook=lambda entry: {key: entry[key] for key in entry if key not in RUN_KEYS})
        return json.dumps(figures, indent=0).encode().splitlines()
    return [line for line in data.splitlines() if path.suffix == ".gz" or not line.startswith(b"#")]


def compare_devices(command: Command, folder: Path, timeout: float) -> str:
    for device in ("gpu", "cpu"):
        log = run([*command.program, "--device", device, *command.arguments], folder / device, timeout)
        if device.upper() not in log.splitlines()[0]:
            raise CheckError(f"--device {device} began its log with: {log.splitlines()[0]}")
    names = sorted({path.name for device in ("cpu", "gpu") for path in (folder / device).iterdir()})
    compared = 0
    for name in names:
        on_cpu, on_gpu = records(folder / "cpu" / name), records(folder / "gpu" / name)
        if on_cpu != on_gpu:
            number, pair = next(item for item in enumerate(zip_longest(on_cpu, on_gpu), 1) if item[1][0] != item[1][1])
            raise CheckError(f"{name} differs at line or record {number}:\ncpu {pair[0]!r:.400}\ngpu {pair[1]!r:.400}")
        compared += len(on_cpu)
    if compared == 0:
        raise CheckError("it wrote nothing to compare")
    return f"{compared:,} lines and records are the same"


@contextmanager
def emulate_small_card() -> Iterator[None]:
    os.environ["WARPSEQ_EMULATOR_MIB"] = str(SMALL_CARD_MIB)
    yield
    del os.environ["WARPSEQ_EMULATOR_MIB"]


@contextmanager
def fill_card() -> Iterator[None]:
    """Holds the first card's memory, but for what another process's context takes and a small card's worth."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            raise CheckError(f"{name} returned {status}")

    context, free, total = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    call("cuInit", 0)
    call("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
    call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    left = total.value - free.value + ((SMALL_CARD_MIB + STACKS_MIB) << 20)
    call("cuMemAlloc_v2", ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(free.value - left))
    yield
    call("cuCtxDestroy_v2", context)


def lose_card(setting: list[str], command: Command, folder: Path, timeout: float) -> str:
    """Ever later, until the run ends first. The last word of `setting` takes the synchronisation's number."""
    for failures in count():
        failing = ["env", *setting[:-1], f"{setting[-1]}={3**failures}", *command.program]
        try:
            run([*failing, "--device", "gpu", *command.arguments], folder, timeout)
            break
        except CheckError as error:
            if "exited with 75" not in str(error) or "the GPU was lost" not in str(error):
                raise
        if left := [path.name for path in folder.iterdir()]:
            raise CheckError(f"lost at synchronisation {3**failures}, it left {left}")
    if failures == 0:
        raise CheckError("it succeeded without a card")
    return f"exit 75 and no file, at {failures} points"


def run_unit_tests(program: Path, folder: Path, timeout: float) -> str:
    return " ".join(re.findall(r"test cases: *\d+ \| *(\d+ passed)", run([program], folder, timeout)))


def sanitize(tool: str, command: Command, folder: Path, timeout: float) -> str:
    run(
        [*SANITIZER, "--tool", tool, *command.program, "--device", "gpu", "--quiet", *command.arguments],
        folder,
        timeout,
    )
    return "clean"


def sanitize_damaged_gzip(program: Path, folder: Path, timeout: float) -> str:
    printed = run(
        [*SANITIZER, "--tool", "memcheck", program, "--test-case=gzip data that is cut off*"], folder, timeout
    )
    if not re.search(r"test cases: *1 \| *1 passed", printed):
        raise CheckError("the test did not run")
    return "clean"


def read_commands(label: str, reference: Path, reads: list[Path]) -> list[Command]:
    files = [f"--in{mate}={path}" for mate, path in enumerate(reads, 1)]
    files += [f"--out{mate + 1}=out{mate + 1}.fq.gz" for mate in range(len(reads))]
    bam: Words = ["--sort", "--mark-duplicates", "--unmapped", "unmapped", "-o", "out.bam", "--json", "out.json"]
    return [
        Command(f"qc of {label}", ["warpseq-qc"], ["-o", ".", *reads]),
        Command(f"trim of {label}", ["warpseq-trim"], [*files, "--json", "out.json", "--html", "out.html"]),
        Command(f"map of {label}", ["warpseq-align-score", "map"], [reference, *reads, *bam]),
    ]


def search_commands(label: str, profiles: Path, proteins: Path, reads: Path, sampled: int) -> list[Command]:
    tables: Words = ["--cut_ga", "--tblout", "out.tbl", "--domtblout", "out.dom"]
    translate = ["--translate", "--sample-reads", str(sampled)]
    return [
        Command(f"hmmscan of {label} proteins", ["warpseq-hmmscan"], [*tables, "-o", "out.txt", profiles, proteins]),
        Command(f"hmmscan of {label} reads", ["warpseq-hmmscan"], [*tables, *translate, profiles, reads]),
    ]


def score_commands(proteins: Path) -> list[Command]:
    files: Words = [proteins, proteins, "-o", "out.tsv"]
    return [
        Command("pairs of proteins", ["warpseq-align-score", "pairs"], [*files, "--cigar"]),
        Command("search of proteins", ["warpseq-align-score", "search"], files),
    ]


def make_commands(folder: Path, pairs: int) -> tuple[list[Command], list[Command]]:
    """Those that are small enough for the sanitizer, and the others."""

    def simulate(*arguments: str) -> None:
        run(["warpseq-simulate", *arguments], folder, timeout=600)

    simulate("example", "-o", ".")
    simulate("reads", "genome.fa", "-n", "1000", "--indels", "0.002", "-o", "few_1.fq.gz", "-O", "few_2.fq.gz")
    simulate("proteins", "proteins.faa", "-n", "12", "--divergence", "0.05", "-o", "few.faa")
    simulate("genome", "--length", "2M", "--contigs", "3", "-o", "repeats.fa")
    harder = ["--divergence", "0.01", "--indels", "0.001", "--format", "gzip", "--level", "6"]
    simulate("reads", "repeats.fa", "-n", str(pairs), *harder, "-o", "many_1.fq.gz", "-O", "many_2.fq.gz")

    few = [folder / "few_1.fq.gz", folder / "few_2.fq.gz"]
    small = read_commands("the example", folder / "genome.fa", few)
    run(["warpseq-trim", "-i", few[0], "-I", few[1], "-o", "few.bam", "--device", "cpu"], folder, timeout=600)
    small += read_commands("unaligned BAM", folder / "genome.fa", [folder / "few.bam"])[:1]
    small += score_commands(folder / "few.faa")
    small += search_commands("the example's", folder / "profiles.hmm", folder / "few.faa", few[0], 100)
    large = read_commands("single reads", folder / "genome.fa", [folder / "single.fq.gz"])
    large += read_commands("repeats", folder / "repeats.fa", [folder / "many_1.fq.gz", folder / "many_2.fq.gz"])
    if corpus_name := os.environ.get("WARPSEQ_CORPUS"):
        corpus = Path(corpus_name)
        illumina = corpus / "reads/illumina"
        shigella = [illumina / f"shigella_nextera_{mate}.fq.gz" for mate in (1, 2)]
        large += read_commands("Shigella", corpus / "reads/ref/shigella_dysenteriae.fa.gz", shigella)
        metagenome = illumina / "metagenome_novaseq_1.fq.gz"
        large += search_commands("real", corpus / "hmm/pfam.hmm.gz", corpus / "hmm/ecoli_k12.faa", metagenome, 5000)
    else:
        print("skipped  real data: WARPSEQ_CORPUS is not set")
    return small, large


def report(folder: Path, timeout: float, name: str, check: Check) -> bool:
    start = time.perf_counter()
    try:
        verdict, detail = "ok", check(folder / re.sub(r"\W+", "-", name), timeout)
    except (CheckError, OSError) as error:
        verdict, detail = "FAILED", str(error)
    print(f"{verdict:<8} {name} ({time.perf_counter() - start:.1f} s): {detail}\n", end="", flush=True)
    return verdict == "ok"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path, help="the install tree, or a build folder")
    parser.add_argument(
        "--sanitizers", default="memcheck,racecheck,synccheck", help="compute-sanitizer's tools, or none"
    )
    parser.add_argument("--pairs", type=int, default=200_000, help="size of the largest simulated input")
    parser.add_argument("--only", default="", help="run the checks whose names match this regular expression")
    parser.add_argument("--jobs", type=int, default=8, help="checks that run at once")
    parser.add_argument("--timeout", type=float, default=120, help="seconds that one command may take")
    arguments = parser.parse_args()

    programs = arguments.tree.resolve() / "bin"
    unit_tests = sorted(programs.glob("warpseq-test-*"))
    if not unit_tests and not arguments.only:
        parser.error(f"{programs} holds no warpseq-test-*; install them with --component tests")
    os.environ.update(PATH=f"{programs}{os.pathsep}{os.environ['PATH']}", WARPSEQ_REQUIRE_GPU="1")
    if os.environ.get("WARPSEQ_CORPUS"):
        os.environ["WARPSEQ_CORPUS"] = os.path.abspath(os.environ["WARPSEQ_CORPUS"])
    tools = [] if arguments.sanitizers == "none" else arguments.sanitizers.split(",")
    if tools and not shutil.which("compute-sanitizer"):
        parser.error("compute-sanitizer is not on PATH; --sanitizers none does without it")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = make_commands(folder / "inputs", arguments.pairs)
        comparisons: Checks = {command.name: partial(compare_devices, command) for command in large + small}
        emulated = (programs.parent / "lib/libwarpseq-emulator.so").exists()
        squeezed: Checks = {
            f"{command.name}, with little memory": partial(compare_devices, command) for command in small + large[3:6]
        }
        preload = f"LD_PRELOAD={programs.parent / 'lib/libwarpseq-failing-kernel.so'}"
        setting = ["WARPSEQ_EMULATOR_LOST_AT"] if emulated else [preload, "WARPSEQ_KERNEL_FAILS_AT"]
        lost: Checks = {f"{command.name}, losing the card": partial(lose_card, setting, command) for command in small}
        units: Checks = {test.name: partial(run_unit_tests, test) for test in unit_tests}
        sanitized: Checks = {
            f"{tool}, {command.name}": partial(sanitize, tool, command) for tool in tools for command in small
        }
        if "memcheck" in tools:
            sanitized["memcheck, damaged gzip"] = partial(sanitize_damaged_gzip, programs / "warpseq-test-core")
        passed: list[bool] = []
        # The unit tests wait for the GPU thousands of times, which crawls when processes share it.
        for checks, jobs, card in (
            (comparisons, arguments.jobs, nullcontext()),
            (units, 1, nullcontext()),
            (sanitized, arguments.jobs, nullcontext()),
            (squeezed, arguments.jobs, emulate_small_card()) if emulated else (squeezed, 1, fill_card()),
            (lost, arguments.jobs if emulated else 1, nullcontext()),
        ):
            chosen = {title: check for title, check in checks.items() if re.search(arguments.only, title)}
            if not chosen:
                continue
            with card, ThreadPoolExecutor(jobs) as pool:
                passed += pool.map(partial(report, folder, arguments.timeout), chosen, chosen.values())
    print(f"{sum(passed)} of {len(passed)} checks passed")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
