#!/usr/bin/env python3
"""Builds the fuzz targets and runs them one after another. Exits with 1 if any of them found something."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import SEEDS, Material, write_seeds

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build-fuzz"
# HTSlib asks for as much memory as a damaged BAM record claims, and copes if it gets none.
ASAN_OPTIONS = "allocator_may_return_null=1:max_allocation_size_mb=256:quarantine_size_mb=32"


def build(preset: str, programs: list[str]) -> None:
    subprocess.run(["cmake", "--preset", preset], cwd=ROOT, check=True, stdout=sys.stderr)
    command = ["cmake", "--build", "--preset", preset, "--target", *(f"warpseq-{name}" for name in programs)]
    subprocess.run(command, cwd=ROOT, check=True, stdout=sys.stderr)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target: str, material: Material, seconds: int) -> bool:
    """Prints the target's row of the table. The corpus stays, so that the next run goes on from it."""
    folder = BUILD / "runs" / target
    write_seeds(target, material, folder / "corpus")
    command: list[str | Path] = [
        BUILD / "bin" / f"warpseq-fuzz-{target}",
        "corpus",
        *ROOT.glob(f"tests/fuzz/findings/{target}"),
    ]
    flags = [f"-max_total_time={seconds}", "-timeout=20", "-print_final_stats=1"]
    before = children_cpu_seconds()
    with (folder / "log").open("wb") as log:
        environment = {"ASAN_OPTIONS": ASAN_OPTIONS} | dict(os.environ)
        done = subprocess.run(
            [*command, *flags], cwd=folder, env=environment, stdin=subprocess.DEVNULL, stderr=log, check=False
        )
    text = (folder / "log").read_text(errors="replace")
    runs, edges = (
        int([0, *re.findall(pattern, text)][-1]) for pattern in (r"number_of_executed_units: (\d+)", r" cov: (\d+)")
    )
    result = "nothing found" if done.returncode == 0 else f"see {folder.relative_to(ROOT)}/log"
    print(f"| {target} | {runs:,} | {edges:,} | {children_cpu_seconds() - before:.0f} | {result} |", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(SEEDS)}; by default all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target; by default 600")
    options = parser.parse_args()
    targets = options.targets or list(SEEDS)
    if unknown := set(targets) - set(SEEDS):
        parser.error(f"there is no target {min(unknown)}")

    build("fuzz", ["simulate", "align-score", *(f"fuzz-{target}" for target in targets)])
    with tempfile.TemporaryDirectory() as folder:
        material = Material(BUILD / "bin", Path(folder))
        print("| Target | Executions | Edges covered | CPU seconds | Result |\n| --- | --- | --- | --- | --- |")
        clean = [fuzz(target, material, options.seconds) for target in targets]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
