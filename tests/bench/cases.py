"""What is measured: each case is one input, given to the peers and to our back ends.

A slow program gets the start of the input, enough for some 20 s on 16 cores, and throughputs are compared.
"""

import json
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from checks import check_qc, check_trim, expect
from inputs import Inputs, Shape
from measure import Command, Job, words

GPU_JOB_CORES = 4


@dataclass
class Work:
    job: Job
    amount: float  # in the case's unit
    described: str


@dataclass
class Run:
    program: str
    device: str  # cpu, gpu, auto, or peer
    cores: int
    prepare: Callable[[], Work]
    gpu_peer: str = ""  # the name of a peer that needs a GPU
    group: str = ""  # in a case of several inputs, only runs of the same group are compared


@dataclass
class Case:
    title: str
    unit: str  # of amount per second
    runs: list[Run]


@dataclass
class Bench:
    inputs: Inputs
    cores: int
    scale: float

    def scaled(self, count: float) -> int:
        return max(200, round(count * self.scale))

    def runs(self, program: str, work: Callable[[str, int, int], Work], cpu: float, gpu: float = 0) -> list[Run]:
        """A peer's run, or with a `gpu` count our two. `work` gets the device, the cores and the count."""
        sizes = (
            [("cpu", self.cores, cpu), ("gpu", min(GPU_JOB_CORES, self.cores), gpu)]
            if gpu
            else [("peer", self.cores, cpu)]
        )
        return [Run(program, on, cores, partial(work, on, cores, self.scaled(count))) for on, cores, count in sizes]


def on_each_device(case: Case) -> Case:
    """The peers' runs, and our executables' CPU runs with each value of --device."""

    def work(run: Run, device: str) -> Work:
        on_cpu = run.prepare()
        commands: list[Command] = [
            [re.sub("--device[= ]cpu", f"--device={device}", word) for word in words(command)]
            for command in on_cpu.job.commands
        ]
        return replace(on_cpu, job=replace(on_cpu.job, commands=commands))

    runs = []
    for run in case.runs:
        if run.device == "peer":
            runs.append(run)
        elif run.device == "cpu" and run.program.startswith("warpseq-"):
            runs += [replace(run, device=on, prepare=partial(work, run, on)) for on in ("cpu", "gpu", "auto")]
    return replace(case, runs=runs)


def counted(count: int, unit: str) -> str:
    return f"{count / 1e6:.3g} M {unit}" if count >= 1e6 else f"{count:,} {unit}"


def trim_work(bench: Bench, shape: Shape, piped: bool, program: str, device: str, cores: int, count: int) -> Work:
    reads = [str(path) for path in bench.inputs.reads(shape, count)]
    outputs = [f"out{mate + 1}.fq{'' if shape.format == 'plain' else '.gz'}" for mate in range(shape.mates)]
    files = [f"--in{mate}={path}" for mate, path in enumerate(reads, 1)]
    files += [f"--out{mate}={path}" for mate, path in enumerate(outputs, 1)]
    command: Command
    if program == "chelae":
        filters = ["--filter-length=15", "--filter-max-ns=5", "--filter-low-qual=15:0.4"]
        adapter = [] if shape.paired else ["--kit=truseq"]
        command = [
            program,
            "trim",
            "-i",
            *reads,
            "-o",
            *outputs,
            "-t",
            cores,
            "-c",
            1,
            "-j",
            "report.json",
            *filters,
            *adapter,
        ]
    else:
        threads = [f"--thread={cores}"] if program == "fastp" else [f"--device={device}", f"--threads={cores}"]
        command = [program, *threads, *files, "--json=report.json", "--html=report.html"]
    if piped:
        line = shlex.join(word for word in words(command) if not word.startswith("--in"))
        pipes = (f"--in{mate} <(cat {shlex.quote(path)})" for mate, path in enumerate(reads, 1))
        command = ["bash", "-c", " ".join([line, *pipes])]
    check = partial(check_trim, reads=count * shape.mates, count_output=device != "peer")
    return Work(Job([command], check), count / 1e6, counted(count, shape.unit))


def trim_case(title: str, shape: Shape, bench: Bench, size: float = 1, piped: bool = False) -> Case:
    def runs(program: str, *counts: float) -> list[Run]:
        return bench.runs(
            program, partial(trim_work, bench, shape, piped, program), *(size * count for count in counts)
        )

    peers = [] if piped or shape.format == "bam" else runs("fastp", 10e6) + runs("chelae", 20e6)
    return Case(f"trim, {title}", f"M {shape.unit}/s", peers + runs("warpseq-trim", 20e6, 20e6))


def trim_on_two_cores(bench: Bench) -> Case:
    case = trim_case("BGZF, two cores", Shape(), replace(bench, cores=2), size=0.2)
    return replace(case, runs=[run for run in case.runs if run.device != "gpu"])


def trim_small(bench: Bench) -> Case:
    case = trim_case("a small sample", Shape(), bench, size=0.05)
    auto = partial(trim_work, bench, Shape(), False, "warpseq-trim", "auto", bench.cores, bench.scaled(1e6))
    return replace(case, runs=[*case.runs, Run("warpseq-trim", "auto", bench.cores, auto)])


def trim_memory(bench: Bench) -> Case:
    work = partial(trim_work, bench, Shape(), False, "warpseq-trim")
    runs = [run for count in (2e6, 20e6) for run in bench.runs("warpseq-trim", work, count, count)]
    return Case("trim, memory at ten times the input", "M pairs/s", runs)


TRUSEQ = ["AGATCGGAAGAGCACACGTCTGAACTCCAGTCA", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT"]
TRIM_FEATURES = {
    "defaults": "",
    "windows, tails, UMI": "-5 -r -x --poly-a --quality-cutoff 15 -U --umi_loc per_read --umi_len 6",
    "all filters": "--preset metagenome -y --max-ee 5",
    "correction, merging": "-m --merged_out merged.fq.gz",
    "deduplication": "-D",
    "config file, soft clips": "--config {folder}/config.json --mark-trimmed",
    "cutadapt's adapters": f"--preset cutadapt --adapter {TRUSEQ[0]} --adapter2 {TRUSEQ[1]}",
    "300 adapters": "--adapter_fasta {folder}/adapters.fa",
    "300 adapters with indels": "--preset cutadapt --adapter file:{folder}/adapters.fa --adapter2 file:{folder}/adapters.fa",
}


def write_adapters(folder: Path) -> None:
    random = Random(1)
    adapters = TRUSEQ + ["".join(random.choices("ACGT", k=33)) for _ in range(298)]
    (folder / "adapters.fa").write_text("".join(f">a{index}\n{bases}\n" for index, bases in enumerate(adapters)))
    named = [{"name": bases, "sequence": bases, "min_match_len": 6, "mismatch_tolerance": 0} for bases in TRUSEQ]
    (folder / "config.json").write_text(json.dumps({"adapters": named, "gpu_params": {"crop_mode": "softclip"}}))


def check_trim_feature(folder: Path, reads: int) -> str:
    """Features drop, or merge, many more reads than the defaults, so this only rules out a run that did little."""
    summary = json.loads((folder / "report.json").read_text())["summary"]
    before, after = summary["before_filtering"], summary["after_filtering"]
    size = sum(path.stat().st_size for path in folder.glob("*.fq.gz"))
    expect(before["total_reads"] == reads, f"it read {before['total_reads']} reads of {reads}")
    expect(size > after["total_bases"] / 5 > 0, f"its output has {size} bytes for {after['total_bases']} bases")
    return f"reports {after['total_bases'] / before['total_bases']:.2%} of bases kept; {size / reads:.1f} B/read"


def trim_features(bench: Bench) -> Case:
    def work(feature: str, device: str, cores: int, count: int) -> Work:
        folder = bench.inputs.once("adapters", write_adapters)
        plain = trim_work(bench, Shape(), False, "warpseq-trim", device, cores, count)
        command = [*plain.job.commands[0], *(flag.format(folder=folder) for flag in TRIM_FEATURES[feature].split())]
        job = Job([command], partial(check_trim_feature, reads=2 * count))
        return Work(job, plain.amount, f"{plain.described}, {feature}")

    runs = [run for feature in TRIM_FEATURES for run in bench.runs("warpseq-trim", partial(work, feature), 1.5e6, 5e6)]
    return Case("trim, by feature", "M pairs/s", runs)


def qc_case(title: str, shape: Shape, bench: Bench) -> Case:
    def work(device: str, cores: int, count: int) -> Work:
        program = ["falco"] if device == "peer" else ["warpseq-qc", f"--device={device}"]
        command: Command = [*program, "--threads", cores, "-o", "reports", *bench.inputs.reads(shape, count)]
        return Work(Job([command], partial(check_qc, reads=2 * count)), 2 * count / 1e6, counted(2 * count, "reads"))

    return Case(
        f"qc, {title}", "M reads/s", bench.runs("falco", work, 20e6) + bench.runs("warpseq-qc", work, 20e6, 20e6)
    )


CASES: dict[str, Callable[[Bench], Case]] = {
    "trim": partial(trim_case, "BGZF", Shape()),
    "qc": partial(qc_case, "BGZF", Shape()),
    "trim-gzip": partial(trim_case, "one-member gzip", Shape("gzip")),
    "qc-gzip": partial(qc_case, "one-member gzip", Shape("gzip")),
    "trim-two-cores": trim_on_two_cores,
    "trim-small": trim_small,
    "trim-memory": trim_memory,
    "trim-features": trim_features,
    "trim-50": partial(trim_case, "2×50", Shape(length=50)),
    "trim-300": partial(trim_case, "2×300", Shape(length=300), size=0.5),
    "trim-single": partial(trim_case, "single-end", Shape(paired=False)),
    "trim-unbinned": partial(trim_case, "unbinned qualities", Shape(platform="hiseq"), size=0.5),
    "trim-nanopore": partial(trim_case, "nanopore", Shape(platform="nanopore", length=8000, paired=False), size=0.01),
    "trim-bam": partial(trim_case, "unaligned BAM", Shape("bam", paired=False), size=0.5),
    "trim-plain": partial(trim_case, "plain text", Shape("plain"), size=0.5),
    "trim-pipes": partial(trim_case, "BGZF from pipes", Shape(), piped=True),
}
DEFAULT_CASES = ["trim", "qc", "map", "hmmsearch"]
