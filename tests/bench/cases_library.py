"""Each stage through its executable and through its library: ten small samples in a row, and one large one."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cases import Bench, Case, Run, Work, counted
from checks import check_qc, count_lines, expect
from inputs import Shape
from measure import Command, Job, output_of, words

COMMANDS = {
    "qc": "warpseq-qc -o . {0} {1}",
    "trim": "warpseq-trim -i {0} -I {1} -o out1.fq.gz -O out2.fq.gz",
    "map": "warpseq-align-score map {0} {1} -o out.bam",
    "hmmscan": "warpseq-hmmscan --tblout out.tbl {0} {1}",
    "search": "warpseq-align-score search {0} {1} -o out.tsv",
}
LARGE = {"qc": 5e6, "trim": 5e6, "map": 2e6, "hmmscan": 20e3, "search": 100e3}
SMALL_SHARE, SMALL_CALLS = 0.01, 10


def stage_inputs(bench: Bench, stage: str, count: int) -> list[Path]:
    inputs = bench.inputs
    if stage in ("qc", "trim"):
        return inputs.reads(Shape(), count)
    if stage == "map":
        index = ["warpseq-align-score", "index", f"{inputs.genome()}", "-o"]
        folder = inputs.once(f"library-index-{inputs.genome_name}", lambda to: output_of(*index, to / "genome.wsi"))
        return [folder / "genome.wsi", *inputs.reads(Shape(paired=False), count)]
    first = inputs.corpus_file("hmm/pfam.hmm.gz") if stage == "hmmscan" else inputs.proteins(200)[0]
    return [first, inputs.proteins(count)[0]]


def check_same_count(folder: Path, stage: str, count: int, found: dict[tuple[str, int], int]) -> str:
    if stage == "qc":
        return check_qc(folder, 2 * count)
    output = min(folder.glob("out*"))
    rows = int(output_of("samtools", "view", "-c", output)) if stage == "map" else count_lines(output)
    expect(0 < rows == found.setdefault((stage, count), rows), f"it wrote {rows} rows, not {found[stage, count]}")
    return f"{rows:,} rows"


def library_case(bench: Bench) -> Case:
    found: dict[tuple[str, int], int] = {}

    def work(stage: str, calls: int, program: str, device: str, cores: int, count: int) -> Work:
        files = stage_inputs(bench, stage, count)
        command: Command = [program, stage, device, cores, calls, *files]
        if program != "library-calls":
            line = COMMANDS[stage].format(*map(shlex.quote, words(files))) + f" --device {device} --threads {cores}"
            command = ["bash", "-c", f"for _ in {{1..{calls}}}; do {line} || exit; done"]
        check = partial(check_same_count, stage=stage, count=count, found=found)
        return Work(Job([command], check), calls, f"{stage}, {calls} × {counted(count, 'records')}")

    runs: list[Run] = []
    for stage, large in LARGE.items():
        for calls, count in ((SMALL_CALLS, large * SMALL_SHARE), (1, large)):
            for program in (COMMANDS[stage].split()[0], "library-calls"):
                runs += bench.runs(program, partial(work, stage, calls, program), count, count)
    return Case("executable and library", "samples/s", runs)


CASES: dict[str, Callable[[Bench], Case]] = {"library": library_case}
