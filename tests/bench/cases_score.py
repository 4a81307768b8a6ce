"""The cases of pairs and search, beside parasail, blastp and CUDASW++4.0 (whose programs are makedb and align)."""

import re
import shlex
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from cases import GPU_JOB_CORES, Bench, Case, Run, Work, counted
from checks import expect
from measure import BenchmarkError, Command, Job, output_of, time_job, words

OURS = "warpseq-align-score"
ROUTINES = {"local": "sw", "global": "nw", "semiglobal": "sg"}
COMPARED_PAIRS = 100_000
DATABASE_PROTEINS = 450_000  # of UniProt's lengths, they have 204 M residues
Scores = dict[str, int]


def rows_in(path: Path, separator: str = "\t") -> Iterator[list[str]]:
    with path.open() as lines:
        yield from (line.rstrip("\n").split(separator) for line in lines)


def number_in(name: str) -> int:
    """Of a simulated record, from 1."""
    return int(name.split()[0].lstrip("abcdefghijklmnopqrstuvwxyz"))


def agree(scores: Scores, agreed: Scores, share: float = 1) -> str:
    """The first run fills `agreed`, and each later one must have that share of the same scores."""
    expect(bool(scores), "it found nothing")
    if not agreed:
        agreed.update(scores)
        return f"{len(scores):,} scores"
    shared = scores.keys() & agreed.keys()
    same = sum(scores[name] == agreed[name] for name in shared)
    expect(same >= share * len(shared) > 0, f"only {same} of {len(shared)} scores are the same")
    return f"{same:,} of {len(shared):,} scores the same"


@dataclass(frozen=True)
class Pairs:
    length: int
    proteins: bool = False
    mode: str = "local"
    cigar: bool = False
    related: bool = True

    def files(self, bench: Bench, count: int) -> list[Path]:
        queries, copies = self.simulate(bench, count, 1)
        return [queries, copies if self.related else self.simulate(bench, count, 2)[0]]

    def simulate(self, bench: Bench, count: int, seed: int) -> list[Path]:
        kind = ["--proteins", "--divergence=0.3"] if self.proteins else []
        command = ["warpseq-simulate", "pairs", f"--count={count}", f"--length={self.length}", f"--seed={seed}", *kind]
        name = f"pairs-{self.length}-{'protein' if self.proteins else 'dna'}-{count}-{seed}"
        folder = bench.inputs.once(name, lambda to: output_of(*command, "-o", to / "a.fa", "-O", to / "b.fa"))
        return [folder / "a.fa", folder / "b.fa"]

    def parasail(self, routine: str, cores: int, files: list[Path]) -> Command:
        return ["parasail-pairs", routine, "protein" if self.proteins else "dna", cores, *files, "out.tsv"]

    def best_routine(self, bench: Bench, count: int) -> str:
        """By a trial on one core, with the start of the input."""
        files = self.files(bench, max(1, min(count // 4, 400_000_000 // self.length**2)))
        seconds, failure = {}, ""
        # The scores of diag_16 differ from those of parasail's other routines.
        for kind in ("striped_sat", "striped_16", "scan_16"):
            routine = f"{ROUTINES[self.mode]}{'_trace' if self.cigar else ''}_{kind}"
            try:
                with tempfile.TemporaryDirectory() as folder:
                    job = Job([self.parasail(routine, 1, files)], str)
                    seconds[routine] = time_job(job, Path(folder), 1, 60).seconds
            except BenchmarkError as error:
                failure = str(error)
        expect(bool(seconds), f"none of parasail's routines ran: {failure}")
        return min(seconds, key=seconds.__getitem__)


def check_pairs(folder: Path, pairs: Pairs, count: int, ours: bool, agreed: Scores) -> str:
    """parasail's rows are only roughly in order."""
    scores, seen = {}, int(output_of("wc", "-l", folder / "out.tsv").split()[0]) - ours
    for row in islice(rows_in(folder / "out.tsv"), ours, 2 * COMPARED_PAIRS):
        if number_in(row[0]) > COMPARED_PAIRS:
            continue
        scores[row[0]] = int(row[2 if ours else 1])
        if ours and pairs.cigar:
            used = sum(int(length) for length in re.findall(r"(\d+)[MI]", row[7]))
            expect(used == int(row[4]) - int(row[3]) + 1, f"the CIGAR of {row[0]} does not span its stretch")
    expect(seen == count, f"it wrote {seen} rows for {count} pairs")
    return agree(scores, agreed)


def pairs_runs(bench: Bench, pairs: Pairs, cpu: float, gpu: float) -> list[Run]:
    """parasail gives no starts without a trace, so there it does less than we do."""
    agreed: Scores = {}

    def work(device: str, cores: int, count: int) -> Work:
        files = pairs.files(bench, count)
        described = f"{counted(count, 'pairs')} of {pairs.length:,} {'amino acids' if pairs.proteins else 'bases'}"
        described += f", {pairs.mode}{', CIGAR' if pairs.cigar else ''}{'' if pairs.related else ', unrelated'}"
        command: Command
        if device == "peer":
            routine = pairs.best_routine(bench, count)
            command, described = pairs.parasail(routine, cores, files), f"{described}, {routine}"
        else:
            flags = [f"--mode={pairs.mode}", *(["--cigar"] if pairs.cigar else []), f"--device={device}"]
            command = [OURS, "pairs", *flags, "--threads", cores, "-o", "out.tsv", *files]
        check = partial(check_pairs, pairs=pairs, count=count, ours=device != "peer", agreed=agreed)
        return Work(Job([command], check), count * pairs.length**2 / 1e9, described)

    def run(program: str, device: str, cores: int, count: float) -> Run:
        return Run(
            program, device, cores, partial(work, device, cores, max(4, round(count * bench.scale))), group=f"{pairs}"
        )

    runs = [run("parasail-pairs", "peer", bench.cores, cpu), run(OURS, "cpu", bench.cores, cpu)]
    return runs + ([run(OURS, "gpu", min(GPU_JOB_CORES, bench.cores), gpu)] if gpu else [])


def pairs_case(length: int, cpu: float, bench: Bench) -> Case:
    return Case("pairs", "GCUPS", pairs_runs(bench, Pairs(length), cpu, 10e6))


KINDS = [Pairs(150), Pairs(1000), Pairs(10_000), Pairs(400, proteins=True), Pairs(5000, proteins=True)]
SHAPES = [replace(kind, mode=mode, cigar=cigar) for kind in KINDS for mode in ROUTINES for cigar in (False, True)]


def pairs_shapes(shapes: list[Pairs], bench: Bench) -> Case:
    runs = [run for pairs in shapes for run in pairs_runs(bench, pairs, 100e9 / pairs.length**2, 0)]
    return Case("pairs, by shape", "GCUPS", runs)


def proteins(bench: Bench, count: int, seed: int = 1, lengths: range = range(100_000)) -> tuple[Path, int]:
    """Mutated copies, in turn, of the corpus's UniProt proteins of these lengths, and their number of residues."""

    def make(folder: Path) -> None:
        records = ("\n" + bench.inputs.corpus_file("hmm/uniprot20k.faa").read_text()).split("\n>")[1:]
        chosen = [record for record in records if len("".join(record.split("\n")[1:])) in lengths]
        (folder / "source.faa").write_text("".join(f">{record}\n" for record in chosen))
        options = [f"--count={count}", f"--seed={seed}", "--divergence=0.1"]
        output_of("warpseq-simulate", "proteins", folder / "source.faa", *options, "-o", folder / "proteins.faa")
        with (folder / "proteins.faa").open("rb") as lines:
            (folder / "residues").write_text(f"{sum(len(line) - 1 for line in lines if line[0] != ord('>'))}")

    folder = bench.inputs.once(f"search-{count}-{seed}-{lengths.start}-{lengths.stop}", make)
    return folder / "proteins.faa", int((folder / "residues").read_text())


def read_hits(folder: Path, program: str) -> Iterator[tuple[int, int, int]]:
    """The numbers of the query and the subject, and the score."""
    if program == "parasail_aligner":
        return ((int(row[0]) + 1, int(row[1]) + 1, int(row[4])) for row in rows_in(folder / "out.tsv", ","))
    rows = rows_in(folder / "out.tsv")
    if program == "align":
        return ((number_in(row[2]), number_in(row[6]), int(row[4])) for row in rows if row[0].isdigit())
    return ((number_in(row[0]), number_in(row[1]), int(row[-1])) for row in rows)


def check_best_scores(folder: Path, program: str, queries: int, agreed: Scores, share: float) -> str:
    best: Scores = {}
    for query, _, score in read_hits(folder, program):
        best[f"{query}"] = max(score, best.get(f"{query}", 0))
    expect(len(best) >= 0.98 * queries, f"only {len(best)} of {queries} queries have a hit")
    return agree(best, agreed, share)


def check_relatives(folder: Path, program: str, queries: int) -> str:
    """A query and every 20,000th subject from its own number on are copies of one protein."""
    found = {query for query, subject, _ in read_hits(folder, program) if (subject - query) % 20_000 == 0}
    expect(len(found) >= 0.95 * queries, f"only {len(found)} of {queries} queries found their relatives")
    return f"{len(found) / queries:.1%} of queries found their relatives"


@dataclass
class Search:
    bench: Bench
    exhaustive: bool
    lengths: range = range(100_000)
    subjects: int = DATABASE_PROTEINS

    @property
    def agreeing_share(self) -> float:
        """CUDASW++4.0 scores -4 for X and the other rare letters, which 3 of 80 long queries or their hits hold."""
        return 0.95 if self.lengths.start >= 2000 else 0.98

    def command(self, program: str, device: str, cores: int, queries: Path, database: Path) -> Command:
        """The peers' databases are built beforehand. CUDASW++4.0's gap costs, 11 and 1 in its terms, are our 10 and 1."""
        top = 10 if self.exhaustive else 500

        def built(*command: str | Path) -> Path:
            name = f"{program}-{database.parent.name}"
            return self.bench.inputs.once(name, lambda to: output_of(*command, to / "db")) / "db"

        if program == "align":
            files = ["--query", f"{queries}", "--db", f"{built('makedb', database)}"]
            return [
                program,
                *files,
                "--dpx",
                "--uploadFull",
                "--prefetchDBFile",
                "--top",
                top,
                "--tsv",
                "--of",
                "out.tsv",
            ]
        if program == "blastp":
            made = built("makeblastdb", "-in", database, "-dbtype", "prot", "-out")
            threads = ["-num_threads", f"{cores}"]
            return [program, "-query", queries, "-db", made, *threads, "-outfmt", "6 std score", "-out", "out.tsv"]
        if program == "parasail_aligner":
            # It takes any standard input for the queries, even an empty one.
            scores = ["-a", "sw_striped_profile_sat", "-x", "-o", "11", "-e", "1"]
            line = shlex.join(words([program, *scores, "-t", cores, "-f", database, "-g", "out.tsv"]))
            return ["bash", "-c", f"exec {line} < {shlex.quote(str(queries))}"]
        flags = ["--exhaustive", "--no-mask", "--no-composition", "--gap-open=10"] if self.exhaustive else []
        flags += [f"--top={top}", f"--outfmt=6 {'qseqid sseqid' if self.exhaustive else 'std'} score"]
        return [program, "search", *flags, f"--device={device}", "--threads", cores, "-o", "out.tsv", queries, database]

    def runs(self, counts: list[tuple[str, str, int]]) -> list[Run]:
        """For each program, device and number of queries. The scale is shared between the queries and the database."""
        agreed: Scores = {}

        def work(program: str, device: str, cores: int, count: int) -> Work:
            count = max(2, round(count * self.bench.scale**0.5))
            queries, residues = proteins(self.bench, count, 2, self.lengths)
            database, subject_residues = proteins(self.bench, max(200, round(self.subjects * self.bench.scale**0.5)))
            same_scores = partial(check_best_scores, agreed=agreed, share=self.agreeing_share)
            check = same_scores if self.exhaustive else partial(check_relatives)
            command = self.command(program, device, cores, queries, database)
            described = f"{count:,} queries of {residues // count:,} × {counted(subject_residues, 'residues')}"
            job = Job([command], partial(check, program=program, queries=count))
            return Work(job, residues * subject_residues / 1e9, described)

        def run(program: str, device: str, count: int) -> Run:
            cores = min(GPU_JOB_CORES, self.bench.cores) if device == "gpu" else self.bench.cores
            made = Run(program, device, cores, partial(work, program, device, cores, count))
            return replace(made, gpu_peer="CUDASW++4.0") if program == "align" else made

        return [run(*each) for each in counts]


def exhaustive_case(title: str, lengths: range, count: int, bench: Bench) -> Case:
    counts = [("align", "peer", count * 53 // 100), (OURS, "cpu", count // 15), (OURS, "gpu", count)]
    return Case(f"search --exhaustive, {title}", "GCUPS", Search(bench, True, lengths).runs(counts))


def search_beside_parasail(bench: Bench) -> Case:
    runs = Search(bench, True, subjects=100_000).runs([("parasail_aligner", "peer", 100), (OURS, "cpu", 100)])
    return Case("search --exhaustive", "GCUPS", runs)


def search_case(bench: Bench) -> Case:
    counts = [("blastp", "peer", 66), ("align", "peer", 500), (OURS, "cpu", 66), (OURS, "gpu", 1000)]
    return Case("search", "GCUPS", Search(bench, False).runs(counts))


def search_memory(bench: Bench) -> Case:
    searches = [Search(bench, False, subjects=times * DATABASE_PROTEINS) for times in (1, 10)]
    runs = [run for search in searches for run in search.runs([(OURS, "cpu", 20), (OURS, "gpu", 20)])]
    return Case("search, memory at ten times the database", "GCUPS", runs)


CASES: dict[str, Callable[[Bench], Case]] = {
    "pairs": partial(pairs_case, 150, 10e6),
    "pairs-1000": partial(pairs_case, 1000, 5e5),
    "pairs-shapes": partial(pairs_shapes, SHAPES),
    "pairs-unrelated": partial(pairs_shapes, [replace(kind, related=False) for kind in KINDS]),
    "search": search_case,
    "search-short": partial(exhaustive_case, "short queries", range(100, 200), 4400),
    "search-long": partial(exhaustive_case, "long queries", range(2000, 5500), 244),
    "search-parasail": search_beside_parasail,
    "search-memory": search_memory,
}
