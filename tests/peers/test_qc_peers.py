"""warpseq-qc beside FastQC."""

import gzip
import re
import zipfile
from pathlib import Path
from random import Random

import pytest
from stages.fastq import make_read, random_bases, write_fastq


def read_modules(path):
    """Each module's grade and rows, with numbers as numbers."""

    def value(word):
        return float(word) if re.fullmatch(r"-?[\d.]+([Ee]-?\d+)?", word) else word

    with zipfile.ZipFile(path) as archive:
        text = archive.read(f"{path.stem}/fastqc_data.txt").decode()
    modules = {}
    for block in text.split("\n", 1)[1].split(">>END_MODULE\n")[:-1]:
        title, *lines = block.splitlines()
        name, grade = title[2:].split("\t")
        rows = [[value(word) for word in line.split("\t")] for line in lines if not line.startswith("Total Bases")]
        # FastQC's ties come in no fixed order, and its list of sources is its own.
        modules[name] = [[grade], *(sorted(row[:3] for row in rows) if name == "Overrepresented sequences" else rows)]
    return modules


@pytest.fixture
def compare(warpseq, peer, tmp_path):
    def run(inputs, *flags):
        if "v0.11.9" not in peer("fastqc", "--version").stdout:
            pytest.skip("the figures are those of FastQC 0.11.9")
        (tmp_path / "theirs").mkdir()
        # Its heap is 250 MB for each thread, and long reads need more.
        peer("fastqc", "-t", 8, *inputs, *flags, "-o", tmp_path / "theirs")
        warpseq("qc", *inputs, *flags, "-o", tmp_path / "ours")
        archives = list((tmp_path / "theirs").glob("*.zip"))
        assert len(archives) == len(inputs)
        for path in archives:
            ours, theirs = read_modules(tmp_path / "ours" / path.name), read_modules(path)
            assert list(ours) == list(theirs)
            for name in theirs:
                expected = [
                    [pytest.approx(cell, rel=1e-7, abs=1e-9) if isinstance(cell, float) else cell for cell in row]
                    for row in theirs[name]
                ]
                assert ours[name] == expected, (path.name, name)

    return run


def test_every_figure_and_grade_equals_fastqcs(compare, corpus, tmp_path):
    folder = corpus / "reads" / "illumina"
    # Over 100,000 different sequences, so that duplication is extrapolated.
    joined = tmp_path / "joined.fq"
    names = [
        "metagenome_novaseq_1",
        "metagenome_novaseq_2",
        "shigella_nextera_1",
        "shigella_nextera_2",
        "metagenome_novaseq_1",
    ]
    joined.write_bytes(b"".join(gzip.decompress((folder / f"{name}.fq.gz").read_bytes()) for name in names))
    compare([*folder.glob("*.fq*"), joined])


@pytest.mark.parametrize("flag", ["--nogroup", "--expgroup"])
def test_other_groups_equal_fastqcs(compare, corpus, flag):
    compare([corpus / "reads" / "illumina" / "sarscov2_miseq_2.fq.gz"], flag)


def test_the_kmer_module_finds_fastqcs_kmers(warpseq, peer, corpus, tmp_path):
    reads = corpus / "reads" / "illumina" / "beevirus_interleaved.fq.gz"
    limits = Path(peer("fastqc", "--version").args[0]).resolve().parent / "Configuration" / "limits.txt"
    if not limits.exists():
        limits = Path("/etc/fastqc/Configuration/limits.txt")
    (tmp_path / "limits.txt").write_text(re.sub(r"kmer\s+ignore\s+1", "kmer ignore 0", limits.read_text()))
    tables = []
    for run, name in ((peer, "fastqc"), (warpseq, "qc")):
        run(name, reads, "-l", tmp_path / "limits.txt", "-o", tmp_path)
        grade, _, *rows = read_modules(tmp_path / "beevirus_interleaved_fastqc.zip")["Kmer Content"]
        # Ties at the end of the list come in no fixed order.
        tables.append(
            [grade, *sorted((row[0], row[1], round(row[3], 2), row[4]) for row in rows if row[3] > rows[-1][3])]
        )
    assert tables[0] == tables[1]
    assert len(tables[0]) > 5


def test_long_reads_equal_fastqcs(compare, corpus, tmp_path):
    folder = corpus / "reads" / "long"
    random = Random(1)
    sizes = [99_999, 100_000, 100_050, 131_072]
    made = [make_read("r", random_bases(random, size), random.choices(range(2, 40), k=size)) for size in sizes]
    inputs = [folder / name for name in ("ont_dorado_unaligned.bam", "ont_ecoli.fq.gz", "hifi_human.fq.gz")]
    compare([*inputs, write_fastq(tmp_path / "longest.fq", made)])
