"""map and index beside their peers: ordinary reads, hard shapes, a genome of a human's size, and accuracy."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

from cases import Bench, Case, Run, Work, counted
from checks import expect
from inputs import Inputs
from measure import Command, Job, output_of, words

OURS = "warpseq-align-score"
JUDGED_PAIRS = 100_000
Origins = dict[str, tuple[str, int, int]]  # by the read's name: the contig and both mates' positions


@dataclass(frozen=True)
class Library:
    """A kind of simulated pairs."""

    title: str = "2×150"
    length: int = 150
    insert: int = 320
    divergence: float = 0.001
    foreign: float = 0  # the share that comes from another genome
    amplicons: int = 0  # if any, the reads come from this many stretches as long as the insert
    least_right: float = 0.9


def simulated_genome(inputs: Inputs, name: str, length: int, *options: str | int) -> Path:
    command = ["warpseq-simulate", "genome", f"--length={length}", *options]
    file = f"{length / 1e6:g}Mb-{name}.fa"
    return inputs.once(f"made-{file}", lambda to: output_of(*command, "-o", to / file)) / file


def write_amplicons(genome: Path, library: Library, path: Path) -> None:
    """Each is named after its contig and the bases before it."""
    contigs = [entry.split("\n", 1) for entry in genome.read_text().split(">")[1:]]
    header, lines = max(contigs, key=lambda contig: len(contig[1]))
    bases, random = lines.replace("\n", "").upper(), Random(1)
    starts = (random.randrange(len(bases) - library.insert) for _ in range(100 * library.amplicons))
    usable = (start for start in starts if "N" not in bases[start : start + library.insert])
    entries = (f">{header.split()[0]}@{start}\n{bases[start : start + library.insert]}\n" for start in usable)
    path.write_text("".join(islice(entries, library.amplicons)))


def make_reads(inputs: Inputs, library: Library, count: int, folder: Path) -> None:
    def simulate(source: Path, pairs: int, *options: str | Path) -> None:
        rates = [f"--divergence={library.divergence}", f"--indels={library.divergence / 10}"]
        kind = [f"--length={library.length}", f"--insert={library.insert}", *rates]
        output_of("warpseq-simulate", "reads", source, "-n", pairs, *kind, *options)

    source, spread = inputs.genome(), []
    if library.amplicons:
        source, spread = folder / "amplicons.fa", ["--insert-deviation=0"]
        write_amplicons(inputs.genome(), library, source)
    own = round(count * (1 - library.foreign))
    simulate(source, own, *spread, "-o", folder / "r1.fq.gz", "-O", folder / "r2.fq.gz")
    simulate(source, min(own, JUDGED_PAIRS), *spread, "-o", os.devnull, "--truth", folder / "truth.tsv")
    if own < count:
        other = simulated_genome(inputs, "foreign", inputs.genome_length, "--seed=2", "--repeats=0.001")
        simulate(other, count - own, "--lane=2", "-o", folder / "f1.fq.gz", "-O", folder / "f2.fq.gz")
        for mate in (1, 2):
            with (folder / f"r{mate}.fq.gz").open("ab") as reads:
                reads.write((folder / f"f{mate}.fq.gz").read_bytes())
            (folder / f"f{mate}.fq.gz").unlink()


def read_origins(path: Path, amplicons: bool) -> Origins:
    origins = {}
    for name, source, _, first, second, _ in (line.split("\t") for line in path.read_text().splitlines()[1:]):
        contig, before = source.rsplit("@", 1) if amplicons else (source, "0")
        origins[name] = (contig, int(before) + int(first), int(before) + int(second))
    return origins


def check_map(path: Path, reads: int, origins: Origins, least_right: float) -> str:
    """Counts all primary records, and holds the first of them against the places that they came from."""
    found = int(output_of("samtools", "view", "-c", "-F", "0x900", "-@", len(os.sched_getaffinity(0)), path))
    expect(found == reads, f"it wrote {found} reads of {reads}")
    right = seen = sure_but_wrong = 0
    with subprocess.Popen(["samtools", "view", "-F", "0x900", path], stdout=subprocess.PIPE, text=True) as view:
        assert view.stdout is not None
        for line in islice(view.stdout, 2 * JUDGED_PAIRS):
            name, flag, contig, position, quality, cigar, _ = line.split("\t", 6)
            if name in origins:
                source, first, second = origins[name]
                offset = int(position) - (second if int(flag) & 0x80 else first)
                clip = re.match(r"(\d+)S", cigar)
                distance = min(abs(offset), abs(offset - int(clip[1] if clip else 0)))
                near = not int(flag) & 4 and contig == source and distance <= 20
                seen += 1
                right += near
                sure_but_wrong += not near and int(quality) >= 30
        view.kill()
    expect(right > least_right * seen, f"only {right} of {seen} reads are at their origin")
    return f"{right / seen:.2%} within 20 bases of their origin; {sure_but_wrong} of {seen:,} wrong at quality 30"


def index_command(program: str, cores: int, genome: Path, index: Path | str) -> Command:
    if program == "bwa":
        return [program, "index", "-p", index, genome]
    return [program, "index", "-t", cores, genome, *(["-o"] if program == OURS else []), index]


def index_of(bench: Bench, program: str) -> Path:
    """Indexes are built beforehand."""

    def make(folder: Path) -> None:
        if program == "strobealign":  # Its index lies beside the FASTA file, and suits one length of reads.
            (folder / "i").symlink_to(bench.inputs.genome())
            output_of(program, "--create-index", "-r", Library.length, "-t", bench.cores, folder / "i")
        else:
            output_of(*index_command(program, bench.cores, bench.inputs.genome(), folder / "i"))

    return bench.inputs.once(f"{program}-{bench.inputs.genome_name}", make) / "i"


def through_samtools(command: Command, cores: int) -> Command:
    """samtools' fastest way: nothing is compressed until the end, and the sort has a gigabyte for each thread."""
    steps = [
        shlex.join(words(command)),
        "samtools fixmate -u -m - -",
        f"samtools sort -u -@ {cores} -m 1G -T spill",
        f"samtools markdup -@ {cores} --write-index --output-fmt bam,level=4 - out.bam",
    ]
    return ["bash", "-o", "pipefail", "-c", " | ".join(steps)]


def map_work(bench: Bench, library: Library, sort: bool, program: str, device: str, cores: int, count: int) -> Work:
    name = re.sub(r"\W+", "-", f"{bench.inputs.genome_name} {library.title} {count}")
    folder = bench.inputs.once(f"pairs-{name}", partial(make_reads, bench.inputs, library, count))
    output = "out.bam" if sort or program == OURS else "out.sam"
    start = {"strobealign": ["--use-index"], "bwa": ["mem"]}.get(program, ["map"])
    if program == OURS:
        start += [f"--device={device}", *(["--sort", "--mark-duplicates"] if sort else [])]
    piped = sort and program != OURS
    files = [index_of(bench, program), folder / "r1.fq.gz", folder / "r2.fq.gz"]
    command: Command = [program, *start, "-t", cores, *([] if piped else ["-o", output]), *files]
    origins = read_origins(folder / "truth.tsv", library.amplicons > 0)
    job = Job(
        [through_samtools(command, cores) if piped else command],
        lambda outputs: check_map(outputs / output, 2 * count, origins, library.least_right),
    )
    return Work(job, 2 * count / 1e6, counted(count, "pairs"))


def map_case(library: Library, sizes: dict[str, list[float]], bench: Bench, sort: bool = False) -> Case:
    """`sizes` has each program's pairs: on the cores, and for ours on the GPU."""
    runs = [
        run
        for program, counts in sizes.items()
        for run in bench.runs(program, partial(map_work, bench, library, sort, program), *counts)
    ]
    title = f"map, {library.title} to {bench.inputs.genome_name}{', sorted and marked' if sort else ''}"
    return Case(title, "M reads/s", runs)


FASTEST = {"strobealign": [2e6], "minibwa": [2e6], OURS: [2e6, 20e6]}
QUICK_TO_INDEX = {"strobealign": [2e6], OURS: [2e6, 20e6]}
BESIDE_BWA = {"bwa": [0.5e6], "minibwa": [2e6], OURS: [2e6, 20e6]}


def on_the_cores(case: Case) -> Case:
    return replace(case, runs=[run for run in case.runs if run.device != "gpu"])


@dataclass
class WithGenome(Inputs):
    """The same inputs, but for a genome that is simulated with `options`."""

    kind: str = ""
    options: tuple[str, ...] = ()

    @property
    def genome_name(self) -> str:
        return f"{self.genome_length / 1e6:g}Mb-{self.kind}"

    def genome(self) -> Path:
        return simulated_genome(self, self.kind, self.genome_length, *self.options)


def with_genome(bench: Bench, kind: str, length: float, *options: str) -> Bench:
    inputs = WithGenome(**vars(bench.inputs), kind=kind, options=options)
    return replace(bench, inputs=replace(inputs, genome_length=max(1_000_000, round(length * min(1, bench.scale)))))


def human_sized(bench: Bench) -> Bench:
    return with_genome(bench, "humanlike", 3.1e9, "--contigs=24", "--repeats=0.45")


def repeats_case(bench: Bench) -> Case:
    library = Library("2×150 from repeats", least_right=0.8)
    return map_case(library, BESIDE_BWA, with_genome(bench, "repeats", 64e6, "--repeats=0.9"))


def index_case(bench: Bench) -> Case:
    """An index passes if reads map back to their origins with it."""
    bench = human_sized(bench)
    library, pairs = Library(), 1000

    def check(folder: Path) -> str:
        make_reads(bench.inputs, library, pairs, folder)
        output_of(OURS, "map", *(folder / name for name in ("i", "r1.fq.gz", "r2.fq.gz")), "-o", folder / "out.bam")
        return check_map(folder / "out.bam", 2 * pairs, read_origins(folder / "truth.tsv", False), library.least_right)

    def work(device: str) -> Work:
        command = [*index_command(OURS, bench.cores, bench.inputs.genome(), "i"), f"--device={device}"]
        return Work(Job([command], check), bench.inputs.genome_length / 1e6, bench.inputs.genome_name)

    return Case("index", "Mb/s", [Run(OURS, device, bench.cores, partial(work, device)) for device in ("cpu", "gpu")])


def accuracy_case(bench: Bench) -> Case:
    """Only the last column matters. Ratios are against the row above."""

    def work(library: Library, program: str, device: str, cores: int, count: int) -> Work:
        plain = map_work(bench, library, False, program, device, cores, count)
        return replace(plain, described=f"{plain.described} of {library.title}")

    libraries = [
        Library(f"2×{length} at {divergence:.1%}", length, 2 * length + 100, divergence, least_right=0.8)
        for length in (50, 100, 150, 250)
        for divergence in (0.001, 0.01, 0.05)
    ]
    runs = [
        run
        for library in libraries
        for program, counts in {"bwa": [20e3], OURS: [20e3, 20e3]}.items()
        for run in bench.runs(program, partial(work, library, program), *counts)
    ]
    return on_the_cores(Case(f"map's accuracy on {bench.inputs.genome_name}", "M reads/s", runs))


CASES: dict[str, Callable[[Bench], Case]] = {
    "map": partial(map_case, Library(), FASTEST),
    "map-sorted": partial(map_case, Library(), FASTEST, sort=True),
    "map-bwa": lambda bench: on_the_cores(map_case(Library(), {"bwa": [1e6], OURS: [1e6, 1e6]}, bench)),
    "map-large": lambda bench: map_case(Library(), QUICK_TO_INDEX, human_sized(bench)),
    "map-repeats": repeats_case,
    "map-unmapped": partial(map_case, Library("2×150, 95% foreign", foreign=0.95), BESIDE_BWA),
    "map-amplicons": partial(map_case, Library("2×150 of 200 amplicons", insert=250, amplicons=200), BESIDE_BWA),
    "map-50": partial(map_case, Library("2×50", length=50, insert=200), BESIDE_BWA),
    "map-accuracy": accuracy_case,
    "index": index_case,
}
