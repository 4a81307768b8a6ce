"""The benchmarks' inputs, each made from a seed when it is first needed."""

import gzip
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import BenchmarkError, output_of


@dataclass(frozen=True)
class Shape:
    """A kind of reads. A smaller count of the same shape gives the start of the same reads."""

    format: str = "bgzf"  # or gzip, plain, bam
    platform: str = "novaseq"
    length: int = 150
    paired: bool = True

    @property
    def unit(self) -> str:
        return "pairs" if self.paired else "reads"

    @property
    def mates(self) -> int:
        return 2 if self.paired else 1


@dataclass
class Inputs:
    folder: Path
    genome_length: int
    gzip_level: int
    given_reference: Path | None
    corpus: Path | None

    def once(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder that `make` has filled, now or in an earlier run in the same place."""
        folder = self.folder / name
        if not (folder / "done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            (folder / "done").touch()
        return folder

    @property
    def genome_name(self) -> str:
        return self.given_reference.name if self.given_reference else f"{self.genome_length / 1e6:g}Mb"

    def genome(self) -> Path:
        def make(folder: Path) -> None:
            if self.given_reference:
                (folder / "genome.fa").write_bytes(read_bytes(self.given_reference))
            else:
                output_of("warpseq-simulate", "genome", "--length", self.genome_length, "-o", folder / "genome.fa")

        return self.once(f"genome-{self.genome_name}", make) / "genome.fa"

    def simulate(self, shape: Shape, count: int, *options: str | int | Path) -> None:
        insert = [] if shape.platform == "nanopore" else ["--insert", f"{max(170, shape.length * 32 // 15)}"]
        kind = ["--platform", shape.platform, "--length", f"{shape.length}", *insert]
        output_of("warpseq-simulate", "reads", self.genome(), "-n", count, *kind, *options)

    def reads(self, shape: Shape, count: int) -> list[Path]:
        ending = {"plain": "fq", "bam": "bam"}.get(shape.format, "fq.gz")
        names = [f"r{mate + 1}.{ending}" for mate in range(shape.mates)]
        level = self.gzip_level if shape.format == "gzip" else 1

        def make(folder: Path) -> None:
            if shape.format == "bam":
                fastq = self.reads(Shape("bgzf", shape.platform, shape.length, paired=False), count)[0]
                output_of("samtools", "import", "-@", 8, "-0", fastq, "-O", "bam,level=1", "-o", folder / names[0])
            else:
                outputs = [f"--out{mate}={folder / name}" for mate, name in enumerate(names, 1)]
                self.simulate(shape, count, *outputs, "--format", shape.format, "--level", level)

        name = f"{self.genome_name}-{shape.platform}-{shape.mates}x{shape.length}-{shape.format}{level}-{count}"
        return [self.once(name, make) / file for file in names]

    def corpus_file(self, name: str) -> Path:
        if self.corpus is None:
            raise BenchmarkError("this case takes real profiles and proteins from WARPSEQ_CORPUS, which is not set")
        return self.corpus / name

    def proteins(self, count: int) -> tuple[Path, int]:
        """Mutated copies of the corpus's UniProt proteins, and their number of residues."""
        source = self.corpus_file("hmm/uniprot20k.faa")
        command = ["warpseq-simulate", "proteins", f"{source}", f"--count={count}", "--divergence=0.1"]
        path = (
            self.once(f"proteins-{count}", lambda to: output_of(*command, "-o", to / "proteins.faa")) / "proteins.faa"
        )
        with path.open("rb") as lines:
            return path, sum(len(line) - 1 for line in lines if not line.startswith(b">"))


def read_bytes(path: Path) -> bytes:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return file.read()
