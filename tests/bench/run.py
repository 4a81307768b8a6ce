#!/usr/bin/env python3
"""Times each stage beside its peers, checks the outputs, and prints a Markdown table.

Our executables and the peers come from PATH. A missing peer, or a missing GPU, leaves its rows out and says so.
"""

import argparse
import importlib
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from pathlib import Path

from cases import DEFAULT_CASES, Bench, Case, Run, on_each_device
from inputs import Inputs
from measure import BenchmarkError, output_of, time_job, watch_device_memory, words

COLUMNS = ["Case", "Program", "On", "Input", "Seconds", "Speed", "Against", "Memory", "Checked"]
VERSION_FLAGS = {"blastp": "-version", "minibwa": "version", "hmmsearch": "-h", "hmmscan": "-h"}


def find_cases() -> dict[str, Callable[[Bench], Case]]:
    """Those in the CASES of cases.py, and of each cases_*.py beside it."""
    found: dict[str, Callable[[Bench], Case]] = {}
    for path in sorted(Path(__file__).parent.glob("cases*.py")):
        cases = importlib.import_module(path.stem).CASES
        if twice := found.keys() & cases.keys():
            sys.exit(f"{path.name} defines the case {min(twice)} a second time.")
        found |= cases
    return found


CASES = find_cases()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("cases", nargs="*", default=DEFAULT_CASES, help=f"all, or any of: {', '.join(CASES)}")
    parser.add_argument("--only", default="", help="programs and devices to run, such as gpu,fastp; peer is every peer")
    parser.add_argument("--skip", default="", help="programs and devices to leave out")
    parser.add_argument(
        "--each-device", action="store_true", help="run each CPU row with --device gpu and auto too, on the same cores"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every input")
    parser.add_argument(
        "--cores", type=int, default=len(os.sched_getaffinity(0)), help="for the peers and our CPU rows"
    )
    parser.add_argument("--repeats", type=int, default=1, help="runs of each command; the median counts")
    parser.add_argument("--timeout", type=float, default=300, help="seconds that one command may take")
    parser.add_argument(
        "--reference", type=Path, help="FASTA to draw reads from and map to, instead of a random genome"
    )
    parser.add_argument(
        "--gzip-level", type=int, default=1, help="of one-member input; 6 is gzip's own, and slow to make"
    )
    parser.add_argument("--device-memory", action="store_true", help="poll the GPU's memory, which may cost some speed")
    parser.add_argument(
        "--work", type=Path, help="folder in which inputs are kept for the next run; else one in /dev/shm"
    )
    arguments = parser.parse_args()
    arguments.cases = list(CASES) if arguments.cases == ["all"] else arguments.cases
    for name in set(arguments.cases) - CASES.keys():
        parser.error(f"there is no case {name}")
    return arguments


def version_of(program: str) -> str:
    if program == "parasail_aligner":  # It does not tell its library's version.
        program = "parasail-pairs"
    done = subprocess.run(
        [program, VERSION_FLAGS.get(program, "--version")], capture_output=True, text=True, check=False
    )
    found = re.search(r"\d+\.\d+[\w.-]*", done.stdout + done.stderr)
    return found[0] if found else "of unknown version"


def first_gpu() -> str:
    try:
        return output_of("nvidia-smi", "--id=0", "--query-gpu=name", "--format=csv,noheader").strip()
    except (FileNotFoundError, BenchmarkError):
        return ""


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


class Table:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder = arguments, folder
        self.gpu = first_gpu()
        self.commands: list[str] = []
        self.notes: list[str] = []
        self.failed = False

    def wanted(self, run: Run) -> bool:
        names = {run.program, run.device}
        if names & set(self.arguments.skip.split(",")):
            return False
        if self.arguments.only and not names & set(self.arguments.only.split(",")):
            return False
        if (run.device == "gpu" or run.gpu_peer) and not self.gpu:
            self.notes.append("There is no GPU, so its rows are left out.")
        elif not shutil.which(run.program):
            self.notes.append(f"{run.program} is not on PATH, so its rows are left out.")
        else:
            return True
        return False

    def measure(self, case: Case, run: Run, peers: dict[str, float]) -> list[str]:
        """The row's cells from Input on. A peer adds its speed to `peers`."""
        work = run.prepare()
        timings, checked = [], ""
        watch = self.arguments.device_memory and run.device == "gpu"
        with watch_device_memory() if watch else nullcontext([0]) as device_mib:
            for _ in range(self.arguments.repeats):
                with tempfile.TemporaryDirectory(dir=self.folder) as outputs:
                    timings.append(time_job(work.job, Path(outputs), run.cores, self.arguments.timeout))
                    checked = work.job.check(Path(outputs))
        self.commands.append(
            re.sub(re.escape(f"{self.folder}/") + r"[^/ ]+/", "", shlex.join(words(work.job.commands[0])))
        )
        seconds = statistics.median(timing.seconds for timing in timings)
        speed = work.amount / seconds
        if run.device == "cpu":
            for device in ("cpu", "gpu", "auto"):
                peers.pop(device, None)
        against = (
            "" if run.device == "peer" else ", ".join(f"{speed / other:.1f}× {name}" for name, other in peers.items())
        )
        if run.device == "peer":
            name = run.gpu_peer or run.program
            peers[name] = max(speed, peers.get(name, 0))
        elif self.arguments.each_device:
            peers[run.device] = speed
        memory = f"{max(timing.host_bytes for timing in timings) / 1e9:.2f} GB"
        memory += f" + {(max(device_mib) - device_mib[0]) * 2**20 / 1e9:.2f} GB on the GPU" if watch else ""
        figure = f"{speed:,.0f}" if speed >= 100 else f"{speed:.3g}"
        return [work.described, f"{seconds:.2f}", f"{figure} {case.unit}", against, memory, checked]

    def add(self, case: Case) -> None:
        groups: dict[str, dict[str, float]] = {}
        for run in filter(self.wanted, case.runs):
            peers = groups.setdefault(run.group, {})
            program = run.gpu_peer or run.program
            if run.device == "peer" and not run.gpu_peer:
                program += f" {version_of(run.program)}"
            hardware = {"gpu": "GPU + ", "auto": "auto, "}.get("gpu" if run.gpu_peer else run.device, "")
            hardware += f"{run.cores} cores"
            try:
                print_row([case.title, program, hardware, *self.measure(case, run, peers)])
            except (BenchmarkError, OSError, ValueError, KeyError) as error:
                self.failed = True
                print_row([case.title, program, hardware, *[""] * 5, "FAILED: " + " ".join(str(error).split())])


def main() -> int:
    arguments = parse_arguments()
    if not shutil.which("warpseq-simulate"):
        sys.exit("Put warpseq's executables, such as build/bin, on PATH.")
    started = time.perf_counter()
    with ExitStack() as cleanup:
        folder = (arguments.work or Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        corpus = Path(os.environ["WARPSEQ_CORPUS"]).resolve() if os.environ.get("WARPSEQ_CORPUS") else None
        genome_length = max(1_000_000, round(64e6 * min(1, arguments.scale)))
        inputs = Inputs(folder, genome_length, arguments.gzip_level, arguments.reference, corpus)
        table = Table(arguments, folder)
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        print(
            f"{table.gpu or 'No GPU'}; {arguments.cores} cores of {processor[0] if processor else 'an unnamed CPU'}.\n"
        )
        print_row(COLUMNS)
        print_row(["---"] * len(COLUMNS))
        for name in arguments.cases:
            case = CASES[name](Bench(inputs, arguments.cores, arguments.scale))
            table.add(on_each_device(case) if arguments.each_device else case)
    print("\n```", *dict.fromkeys(table.commands), "```", *dict.fromkeys(table.notes), sep="\n")
    print(f"The benchmark took {time.perf_counter() - started:.0f} s.", file=sys.stderr)
    return int(table.failed)


if __name__ == "__main__":
    sys.exit(main())
