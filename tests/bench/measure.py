"""Times whole processes."""

import multiprocessing
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | int | Path]


class BenchmarkError(Exception):
    """A command failed, or its output is wrong, so its time does not count."""


@dataclass
class Job:
    """What is timed. Several commands run side by side, one on each core, in an empty folder."""

    commands: list[Command]
    check: Callable[[Path], str]  # gets that folder; says what it found, or raises


@dataclass
class Timing:
    seconds: float
    host_bytes: int


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def output_of(*command: str | int | Path) -> str:
    done = subprocess.run(words(command), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchmarkError(f"{shlex.join(words(command))} exited with {done.returncode}: {done.stderr[-500:]}")
    return done.stdout


def run_process(command: Command, folder: Path, timeout: float) -> int:
    """Returns the peak of its resident memory, in bytes."""
    with tempfile.TemporaryFile() as log:
        limited = ["timeout", "--kill-after=2", f"{timeout}", *words(command)]
        process = subprocess.Popen(limited, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            ending = log.read()[-500:].decode(errors="replace")
            raise BenchmarkError(f"{shlex.join(words(command))} exited with {process.returncode}: {ending}")
    return usage.ru_maxrss * 1024


def time_commands(commands: list[Command], folder: Path, cores: int, timeout: float) -> Timing:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    start = time.perf_counter()
    with ThreadPoolExecutor(cores) as pool:
        peaks = list(pool.map(lambda command: run_process(command, folder, timeout), commands))
    return Timing(time.perf_counter() - start, sum(sorted(peaks)[-cores:]))


def time_job(job: Job, folder: Path, cores: int, timeout: float) -> Timing:
    """The job is confined to `cores` cores, since most tools start more threads than they are told."""
    # A process's peak of memory includes its parent's, so a fresh and small one starts the commands.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as starter:
        return starter.submit(time_commands, job.commands, folder, cores, timeout).result()


@contextmanager
def watch_device_memory() -> Iterator[list[int]]:
    """Gives a list that afterwards holds the first GPU's use of memory, in MiB, every 20 ms."""
    samples: list[int] = []
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=20"]
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
        assert watcher.stdout is not None
        samples.append(int(watcher.stdout.readline()))
        try:
            yield samples
        finally:
            watcher.terminate()
            samples.extend(int(line) for line in watcher.stdout if line.strip().isdigit())
