"""The cases of hmmsearch and hmmscan.

HMMER's fastest way is the peer of both: hmmsearch, as one-thread processes on a queue of shards of the profiles.
"""

import gzip
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from math import exp
from pathlib import Path
from random import Random

from cases import GPU_JOB_CORES, Bench, Case, Run, Work, counted
from checks import expect
from inputs import read_bytes
from measure import Command, Job, output_of

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
Hits = dict[tuple[str, str], str]  # the printed score, by protein and profile


@dataclass(frozen=True)
class Search:
    """What one run is given."""

    profiles: list[bytes]
    proteins: Path
    copies: int = 1  # of each profile, under new names
    reads: Path | None = None  # that we translate to `proteins` ourselves


@cache
def read_profiles(path: Path) -> list[bytes]:
    return [profile + b"\n//\n" for profile in read_bytes(path).split(b"\n//\n")[:-1]]


def pfam(bench: Bench) -> list[bytes]:
    return read_profiles(bench.inputs.corpus_file("hmm/pfam.hmm.gz"))


def all_profiles(bench: Bench) -> list[bytes]:
    return pfam(bench) + read_profiles(bench.inputs.corpus_file("hmm/other.hmm.gz"))


def field(profile: bytes, tag: str) -> str:
    return profile.split(f"\n{tag} ".encode(), 1)[1].split(maxsplit=1)[0].decode()


def named(bench: Bench, name: str) -> bytes:
    return next(profile for profile in pfam(bench) if field(profile, "NAME") == name)


def read_proteins(path: Path) -> dict[str, str]:
    records = (record.split("\n", 1) for record in ("\n" + path.read_text()).split("\n>")[1:])
    return {header.split()[0]: body.replace("\n", "") for header, body in records}


def count_residues(path: Path) -> int:
    with path.open("rb") as lines:
        return sum(len(line) - 1 for line in lines if not line.startswith(b">"))


def write_proteins(bench: Bench, name: str, count: int, make: Callable[[Random], str]) -> Path:
    def write(folder: Path) -> None:
        random = Random(1)
        (folder / "proteins.faa").write_text("".join(f">protein{index}\n{make(random)}\n" for index in range(count)))

    return bench.inputs.once(f"{name}-{count}", write) / "proteins.faa"


@cache
def match_chances(profile: bytes) -> list[list[float]]:
    lines = re.findall(rb"\n +\d+ ([^\n]+)", profile)
    return [[0 if word == b"*" else exp(-float(word)) for word in line.split()[:20]] for line in lines]


def member_of(profile: bytes, random: Random) -> str:
    """A residue from each match state, with a few gaps."""
    lengths = random.choices([0, 1, 3], [2, 97, 1], k=len(match_chances(profile)))
    return "".join(
        "".join(random.choices(RESIDUES, chances, k=length))
        for chances, length in zip(match_chances(profile), lengths, strict=True)
    )


def write_library(bench: Bench, name: str, search: Search, shards: int) -> list[Path]:
    """In files of about equal work; one file keeps the profiles' order."""

    def write(folder: Path) -> None:
        profiles = sorted(search.profiles, key=len, reverse=True) if shards > 1 else search.profiles
        for shard in range(min(shards, len(profiles))):
            text = b"".join(profiles[shard::shards])
            with (folder / f"{shard:03}.hmm").open("wb") as file:
                for copy in range(search.copies):
                    file.write(text.replace(b"\nNAME  ", b"\nNAME  copy%d_" % copy))

    return sorted(bench.inputs.once(f"library-{name}-{search.copies}-{shards}", write).glob("*.hmm"))


def compress(bench: Bench, library: Path) -> Path:
    def write(folder: Path) -> None:
        with library.open("rb") as plain, gzip.open(folder / "all.hmm.gz", "wb", bench.inputs.gzip_level) as packed:
            packed.writelines(iter(partial(plain.read, 1 << 20), b""))

    return bench.inputs.once(f"{library.parent.name}-gzip{bench.inputs.gzip_level}", write) / "all.hmm.gz"


def press(bench: Bench, library: Path) -> Path:
    def write(folder: Path) -> None:
        # hmmpress refuses repeated accessions.
        (folder / "all.hmm").write_bytes(re.sub(rb"\nACC .*", b"", library.read_bytes()))
        output_of("hmmpress", folder / "all.hmm")

    return bench.inputs.once(f"{library.parent.name}-pressed", write) / "all.hmm"


class Agreement:
    """The first run's hits. Each later run must find them with each copy of a profile, among the first's proteins."""

    def __init__(self) -> None:
        self.hits: Hits = {}
        self.proteins: set[str] = set()

    def check(self, search: Search, scan: bool, folder: Path) -> str:
        copies: list[Hits] = [{} for _ in range(search.copies)]
        self.proteins = self.proteins or set(read_proteins(search.proteins))
        for path in folder.glob("*.tbl"):
            for row in (line.split() for line in path.read_text().splitlines() if not line.startswith("#")):
                protein, profile = (row[2], row[0]) if scan else (row[0], row[2])
                copy, name = profile.removeprefix("copy").split("_", 1)
                if protein in self.proteins:
                    copies[int(copy)][protein, name] = row[5]
        expect(bool(copies[0]), "it found nothing")
        verdict = "the same " if self.hits else ""
        self.hits = self.hits or copies[0]
        for hits in copies:
            different = sorted(hits.items() ^ self.hits.items())
            expect(not different, f"{len(different)} of {len(self.hits)} hits differ, such as {different[:3]}")
        return f"{verdict}{len(self.hits):,} hits in the first {counted(len(self.proteins), 'proteins')}"


@dataclass
class Plan:
    """A case. Its inputs are made only for the rows that run: `small` for the CPU's, and `large` for the GPU's."""

    title: str
    library: str  # names its files
    small: Callable[[], Search]
    large: Callable[[], Search] | None = None
    options: str = "--cut_ga --noali"
    program: str = "warpseq-hmmsearch"
    gzipped: bool = False
    smallest: Callable[[], Search] | None = None  # for stock, which is several times slower than shards
    ways: tuple[str, ...] = ("shards", "cpu", "gpu")  # and auto; stock is hmmsearch with its own threads

    def case(self, bench: Bench) -> Case:
        agreement = Agreement()
        runs = []
        for way in self.ways:
            cores = min(GPU_JOB_CORES, bench.cores) if way == "gpu" else bench.cores
            program, device = ("hmmsearch", "peer") if way in ("stock", "shards") else (self.program, way)
            runs.append(Run(program, device, cores, partial(self.work, bench, agreement, way, cores)))
        return Case(f"{self.program.removeprefix('warpseq-')}, {self.title}", "GCUPS", runs)

    def work(self, bench: Bench, agreement: Agreement, way: str, cores: int) -> Work:
        search = ({"gpu": self.large, "stock": self.smallest}.get(way) or self.small)()
        files = write_library(bench, self.library, search, 8 * cores if way == "shards" else 1)
        ours = way not in ("stock", "shards")
        start: Command = ["hmmsearch", "--cpu", cores if way == "stock" else 0]
        if ours:
            start = [self.program, f"--device={way}", "--threads", cores, *(["--translate"] if search.reads else [])]
            files = [compress(bench, files[0])] if self.gzipped else files
        sequences = search.reads if ours and search.reads else search.proteins

        def command(file: Path) -> Command:
            tables = ["--tblout", f"{file.stem}.tbl", "--domtblout", f"{file.stem}.dom"]
            return [*start, *self.options.split(), "-o", "/dev/null", *tables, file, sequences]

        nodes = search.copies * sum(int(field(profile, "LENG")) for profile in search.profiles)
        residues = count_residues(search.proteins)
        described = f"{len(search.profiles) * search.copies:,} profiles, {counted(residues, 'residues')}"
        check = partial(agreement.check, search, ours and self.program.endswith("scan"))
        return Work(
            Job([command(file) for file in files], check),
            nodes * residues / 1e9,
            described + {"stock": f", --cpu {cores}", "shards": ", in shards"}.get(way, ""),
        )


def mutated(bench: Bench, count: float) -> Path:
    return bench.inputs.proteins(bench.scaled(count))[0]


def large_library(bench: Bench, proteins: Path, copies: int = 27) -> Search:
    """By default the size of Pfam."""
    return Search(pfam(bench), proteins, copies=max(1, round(copies * bench.scale)))


def pfam_case(program: str, bench: Bench) -> Case:
    def search(count: float) -> Search:
        return Search(pfam(bench), mutated(bench, count))

    return Plan("Pfam profiles", "pfam", partial(search, 20e3), partial(search, 200e3), program=program).case(bench)


def library_case(bench: Bench) -> Case:
    return Plan(
        "a library of Pfam's size",
        "pfam",
        lambda: Search(pfam(bench), mutated(bench, 40e3)),
        lambda: large_library(bench, mutated(bench, 100e3)),
        smallest=lambda: Search(pfam(bench), mutated(bench, 5e3)),
        ways=("stock", "shards", "cpu", "gpu"),
    ).case(bench)


def proteome_case(gzipped: bool, bench: Bench) -> Case:
    def search(copies: int) -> Search:
        return large_library(bench, bench.inputs.corpus_file("hmm/ecoli_k12.faa"), copies)

    title = "one proteome" + ", gzipped library" * gzipped
    return Plan(title, "pfam", partial(search, 10), partial(search, 27), gzipped=gzipped).case(bench)


def translate_case(bench: Bench) -> Case:
    """The reads come from genes of real proteins, so that some of them hit."""

    def write_genes(folder: Path) -> None:
        code = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
        codons: dict[str, list[str]] = {}
        for index, residue in enumerate(code):
            codons.setdefault(residue, []).append("".join("TCAG"[index >> shift & 3] for shift in (4, 2, 0)))
        random = Random(1)
        residues = "*".join(read_proteins(bench.inputs.corpus_file("hmm/ecoli_k12.faa")).values())
        genes = "".join(random.choice(codons.get(residue, ["GCC"])) for residue in residues)
        (folder / "genes.fa").write_text(f">genes\n{genes}\n")

    def search(count: float) -> Search:
        def make(folder: Path) -> None:
            genes, reads = bench.inputs.once("genes", write_genes) / "genes.fa", folder / "reads.fq.gz"
            output_of("warpseq-simulate", "reads", genes, "-n", bench.scaled(count), "-o", reads)
            (folder / "one.hmm").write_bytes(min(pfam(bench), key=len))
            saving = ["--translate", "--save-orfs", f"{folder}/orfs.faa"]
            output_of("warpseq-hmmsearch", *saving, folder / "one.hmm", reads)

        folder = bench.inputs.once(f"gene-reads-{bench.scaled(count)}", make)
        return Search(pfam(bench), folder / "orfs.faa", reads=folder / "reads.fq.gz")

    return Plan("translated reads", "pfam", partial(search, 100e3), partial(search, 1e6)).case(bench)


def one_profile_case(bench: Bench) -> Case:
    def search() -> Search:
        return Search([named(bench, "ABC_tran")], bench.inputs.corpus_file("hmm/ecoli_k12.faa"))

    return Plan("one profile, one proteome", "abc", search, options="", ways=("stock", "auto")).case(bench)


def few_proteins_case(bench: Bench) -> Case:
    """HMMER's hmmscan gets its pressed files, made beforehand. We read the text."""

    def work(count: int, agreement: Agreement, device: str, cores: int) -> Work:
        proteins = write_proteins(bench, "few", count, partial(member_of, named(bench, "Pkinase")))
        search = large_library(bench, proteins)
        [library] = write_library(bench, "pfam", search, 1)
        start: Command = ["warpseq-hmmscan", "--threads", cores]
        if device == "peer":
            start, library = ["hmmscan", "--cpu", cores], press(bench, library)
        job = Job(
            [[*start, "--tblout", "out.tbl", "--cut_ga", library, proteins]], partial(agreement.check, search, True)
        )
        return Work(job, count, f"{len(search.profiles) * search.copies:,} profiles, {counted(count, 'proteins')}")

    runs = []
    for count in (1, 3, 30):
        sized = partial(work, count, Agreement())
        for program, device in (("hmmscan", "peer"), ("warpseq-hmmscan", "auto")):
            runs.append(Run(program, device, bench.cores, partial(sized, device, bench.cores), group=f"{count}"))
    return Case("hmmscan, few proteins", "proteins/s", runs)


def of_lengths(bench: Bench, lengths: range) -> list[bytes]:
    return [profile for profile in all_profiles(bench) if int(field(profile, "LENG")) in lengths]


def short_profiles(bench: Bench) -> Search:
    return Search(of_lengths(bench, range(40)), mutated(bench, 200e3))


def long_profiles(bench: Bench) -> Search:
    return Search(of_lengths(bench, range(1500, 10_000)), mutated(bench, 40e3))


def long_hits(bench: Bench) -> Search:
    profiles = of_lengths(bench, range(1500, 10_000))
    count = max(4, round(160 * bench.scale))
    return Search(profiles, write_proteins(bench, "long", count, lambda at: member_of(at.choice(profiles), at)))


def titins(bench: Bench) -> Search:
    """Like titin, each is 35,000 residues of repeated domains, with a kinase and stretches of other proteins."""
    others = list(read_proteins(bench.inputs.corpus_file("hmm/uniprot500.faa")).values())

    def make(random: Random) -> str:
        parts = [member_of(named(bench, "Pkinase"), random)]
        repeat = named(bench, "fn3")
        while sum(map(len, parts)) < 35_000:
            parts += [*(member_of(repeat, random) for _ in range(random.randint(1, 12))), random.choice(others)[:600]]
        return "".join(parts)[:35_000]

    return Search(pfam(bench), write_proteins(bench, "titins", max(2, round(100 * bench.scale)), make))


def most_hit(bench: Bench) -> Search:
    kinase = named(bench, "Pkinase")

    def make(random: Random) -> str:
        flanks = ["".join(random.choices(RESIDUES, k=random.randint(10, 200))) for _ in range(2)]
        return member_of(kinase, random).join(flanks)

    return Search([kinase], write_proteins(bench, "kinases", bench.scaled(50e3), make))


def shape_case(title: str, search: Callable[[Bench], Search], bench: Bench) -> Case:
    """With default thresholds and alignments. Shards cannot spread few profiles over many cores, so see both peers."""
    ways = ("stock", "shards", "cpu", "gpu")
    return Plan(title, search.__name__, partial(search, bench), options="", ways=ways).case(bench)


CASES: dict[str, Callable[[Bench], Case]] = {
    "hmmsearch": partial(pfam_case, "warpseq-hmmsearch"),
    "hmmscan": partial(pfam_case, "warpseq-hmmscan"),
    "hmm-library": library_case,
    "hmm-proteome": partial(proteome_case, False),
    "hmm-proteome-gzip": partial(proteome_case, True),
    "hmm-translate": translate_case,
    "hmm-one-profile": one_profile_case,
    "hmm-few-proteins": few_proteins_case,
    "hmm-short": partial(shape_case, "profiles under 40 nodes", short_profiles),
    "hmm-long": partial(shape_case, "profiles over 1,500 nodes", long_profiles),
    "hmm-long-hits": partial(shape_case, "profiles over 1,500 nodes, and their members", long_hits),
    "hmm-titin": partial(shape_case, "titin-sized proteins", titins),
    "hmm-most-hit": partial(shape_case, "every protein a hit", most_hit),
}
