"""warpseq-qc as users call it. Expected figures are counted from the reads."""

import bz2
import gzip
import json
import os
import resource
import shutil
import subprocess
import zipfile
from collections import Counter
from random import Random

import pytest
from stages.fastq import TRUSEQ, fastq_text, make_read, random_bases, read_fastq, write_fastq


@pytest.fixture
def qc(warpseq, tmp_path, device):
    def run(reads, *flags):
        warpseq("qc", write_fastq(tmp_path / "reads.fq", reads), "--device", device, *flags)
        return json.loads((tmp_path / "reads.qc.json").read_text())

    return run


def varied_reads(random, lengths):
    return [
        make_read("r", "".join(random.choices("ACGTN", [5, 3, 3, 5, 1], k=length)), random.choices(range(42), k=length))
        for length in lengths
    ]


@pytest.mark.parametrize("longest", [160, 25_000])
def test_counts_are_those_of_the_reads(qc, longest):
    random = Random(1)
    reads = varied_reads(random, [0, 1, longest] + [int(longest ** random.random()) for _ in range(100)])
    report = qc(reads)
    starts = [position - 1 for position in report["per_cycle"]["position"]]
    for base in "ACGTN":
        counts = [
            sum(read.bases.count(base, *ends) for read in reads)
            for ends in zip(starts, [*starts[1:], longest], strict=True)
        ]
        assert report["per_cycle"][base] == counts
    by_length, by_quality = report["per_read"]["length"], report["per_read"]["mean_quality"]
    assert dict(zip(*by_length.values(), strict=True)) == Counter(len(read.bases) for read in reads)
    means = Counter(sum(read.qualities.encode()) // len(read.bases) - 33 for read in reads if read.bases)
    assert dict(zip(*by_quality.values(), strict=True)) == means
    summary = report["summary"]
    assert summary["q30_bases"] == sum(letter >= "?" for read in reads for letter in read.qualities)
    longer, at_least = (
        sum(len(read.bases) for read in reads if len(read.bases) >= summary["n50"] + more) for more in (1, 0)
    )
    assert 2 * longer < summary["bases"] <= 2 * at_least


def test_adapters_and_copies_fail_their_modules(qc):
    random = Random(2)
    dimer = TRUSEQ[0] + "A" * 66
    modules = qc([make_read("r", dimer)] * 300 + [make_read("r", random_bases(random, 100)) for _ in range(1700)])[
        "modules"
    ]
    assert modules["Adapter Content"]["grade"] == "fail"
    assert modules["Adapter Content"]["table"]["Illumina Universal Adapter"][0] == 15
    common = modules["Overrepresented sequences"]["table"]
    assert (common["Sequence"], common["Count"]) == ([dimer[:50]], [300])
    assert "TruSeq" in common["Possible Source"][0]
    assert modules["Sequence Duplication Levels"]["Total Deduplicated Percentage"] == pytest.approx(85.05)


@pytest.mark.parametrize(
    ("qualities", "encoding", "mean"), [((35, 55), "Sanger / Illumina 1.9", 45), ((33, 71), "Illumina 1.5", 21)]
)
def test_high_qualities_are_told_from_phred64(qc, qualities, encoding, mean):
    summary = qc([make_read("r", "ACGT" * 10, qualities * 20)])["summary"]
    assert (summary["encoding"], summary["mean_quality"]) == (encoding, mean)


def test_own_adapters_contaminants_and_limits_are_used(qc, tmp_path):
    (tmp_path / "own.txt").write_text("# ours\nMy adapter\t\tCCTAGGTTCAGCATTGACCGTAAGCT\n")
    (tmp_path / "limits.txt").write_text("duplication ignore 1\nadapter\terror\t101\n")
    flags = ["-a", tmp_path / "own.txt", "-c", tmp_path / "own.txt", "-l", tmp_path / "limits.txt", "--nogroup"]
    modules = qc([make_read("r", "AAA" + "CCTAGGTTCAGCATTGACCGTAAGCT" + "A" * 70)] * 5, *flags)["modules"]
    assert modules["Adapter Content"]["table"]["My adapter"] == [0] * 3 + [100] * 71
    assert modules["Adapter Content"]["grade"] == "warn"
    assert modules["Overrepresented sequences"]["table"]["Possible Source"] == ["My adapter (100% over 26bp)"]
    assert "Sequence Duplication Levels" not in modules


def test_casava_joins_a_samples_files_and_leaves_out_flagged_reads(warpseq, tmp_path, device):
    reads = [make_read("a 1:N:0:1", "ACGT"), make_read("b 1:Y:0:1", "ACGTACGT")]
    files = [write_fastq(tmp_path / f"s_00{part}.fastq", reads) for part in (1, 2)]
    for flags, expected in (([], (2, 8)), (["--nofilter"], (4, 24))):
        warpseq("qc", "--casava", *files, *flags, "--device", device)
        summary = json.loads((tmp_path / "s.qc.json").read_text())["summary"]
        assert (summary["reads"], summary["bases"]) == expected


def test_device_threads_and_batch_size_change_nothing(warpseq, example, tmp_path, device):
    texts = []
    for flags in (["--device", "cpu", "-t", 1], ["--device", device, "-t", 3, "--batch-size", 100]):
        warpseq("qc", example / "lane1_1.fq.gz", "-o", tmp_path, "-k", 5, *flags)
        with zipfile.ZipFile(tmp_path / "lane1_1_fastqc.zip") as archive:
            assert archive.namelist()[0] == "lane1_1_fastqc/"
            texts.append(archive.read("lane1_1_fastqc/fastqc_data.txt").decode())
    assert texts[0] == texts[1]
    assert f"Total Sequences\t{len(read_fastq(example / 'lane1_1.fq.gz'))}\n" in texts[0]
    assert ">>Per tile sequence quality" in texts[0]


def test_files_side_by_side_give_the_reports_of_each_alone(warpseq, example, tmp_path, device):
    files = sorted(example.glob("*.fq.gz"))
    warpseq("qc", *files, "-o", tmp_path / "all", "--device", device, "--threads", 3, "--batch-size", 200)
    for file in files[::2]:
        warpseq("qc", file, "-o", tmp_path / "one", "--device", device)
        name = file.name.replace(".fq.gz", ".qc.json")
        together, alone = (json.loads((tmp_path / folder / name).read_text()) for folder in ("all", "one"))
        assert together | {"command": ""} == alone | {"command": ""}


def test_long_reads_of_several_files_are_counted_alike_on_any_threads(warpseq, tmp_path):
    reads = varied_reads(Random(5), [1500, 9000, 4000] * 8)
    files = [write_fastq(tmp_path / f"s{count}.fq", reads[:count]) for count in (2, 24)]
    for threads in (1, 4):
        warpseq("qc", *files, "-o", tmp_path / str(threads), "--extract", "--threads", threads, "--batch-size", 16)
    for file in files:
        one, four = ((tmp_path / folder / f"{file.stem}_fastqc" / "fastqc_data.txt").read_text() for folder in "14")
        assert one == four


def test_more_files_than_descriptors_each_get_their_reports(warpseq, tmp_path):
    files = [write_fastq(tmp_path / f"s{count}.fq", [make_read("r", "ACGT")] * count) for count in range(1, 101)]
    warpseq("qc", *files, "--threads", 2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    reports = [json.loads(file.with_suffix(".qc.json").read_text()) for file in files]
    assert [report["summary"]["reads"] for report in reports] == list(range(1, 101))


@pytest.mark.parametrize("script", ["tee a < in > b", "cat in > b; cat in > a"], ids=["at once", "in turn"])
def test_one_program_may_write_all_the_pipes(warpseq, tmp_path, script):
    """There is more text than a pipe is read ahead."""
    (tmp_path / "in").write_text(fastq_text([make_read("r", "ACGT" * 100)]) * 30_000)
    os.mkfifo(tmp_path / "a")
    os.mkfifo(tmp_path / "b")
    with subprocess.Popen(["timeout", "60", "sh", "-c", script], cwd=tmp_path):
        warpseq("qc", "a", "b", "--threads", 1, cwd=tmp_path, timeout=60)
    assert [json.loads((tmp_path / f"{name}.qc.json").read_text())["summary"]["reads"] for name in "ab"] == [30_000] * 2


def test_a_damaged_pipe_of_alignments_does_not_hold_up_its_writer(refuses, tmp_path):
    record = "r\t4\t*\t0\t0\t*\t*\t0\t0\t" + "ACGT" * 100 + "\t" + "I" * 400 + "\n"
    (tmp_path / "in").write_text("@HD\tVN:1.6\n" + record * 30_000)
    os.mkfifo(tmp_path / "a")
    os.mkfifo(tmp_path / "b")
    # The other pipe's first batch is under way when this one fails.
    script = "tee b < in | sed '20s/I$//' > a"
    with subprocess.Popen(["timeout", "20", "sh", "-c", script], cwd=tmp_path):
        refuses(65, "qc", "b", "a", "--batch-size", 8000, naming="a is damaged", cwd=tmp_path, timeout=15)


def test_a_small_card_still_reads_pipes_side_by_side(warpseq, tmp_path, device):
    write_fastq(tmp_path / "in", [make_read("r", "ACGT" * 25)] * 10)
    os.mkfifo(tmp_path / "a")
    os.mkfifo(tmp_path / "b")
    small_card = os.environ | {"WARPSEQ_EMULATOR_MIB": "1000"}
    with subprocess.Popen(["timeout", "60", "sh", "-c", "tee a < in > b"], cwd=tmp_path):
        warpseq("qc", "a", "b", "--device", device, cwd=tmp_path, env=small_card, timeout=60)
    assert [json.loads((tmp_path / f"{name}.qc.json").read_text())["summary"]["reads"] for name in "ab"] == [10] * 2


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (bz2.compress(b"@r\nACGT\n+\nIIII\n"), [], "other than gzip"),
        (b"@r\nACGT\n+\nIIII\n", ["--format", "bam"], "not bam"),
    ],
    ids=["bzip2", "format"],
)
def test_a_pipe_that_is_refused_at_its_start_is_not_opened_again(refuses, tmp_path, content, flags, cause):
    (tmp_path / "in").write_bytes(content)
    os.mkfifo(tmp_path / "a")
    with subprocess.Popen(["timeout", "20", "sh", "-c", "cat in > a"], cwd=tmp_path):
        refuses(65, "qc", "a", *flags, "--threads", 4, naming=cause, cwd=tmp_path, timeout=20)


def test_a_bad_pipe_is_reported_while_another_has_no_writer_yet(refuses, tmp_path):
    good = fastq_text([make_read("r", "ACGT" * 25)])
    (tmp_path / "in").write_text(good * 10 + "@long\nAC\n+\nIIII\n" + good * 10)
    os.mkfifo(tmp_path / "a")
    os.mkfifo(tmp_path / "b")
    with subprocess.Popen(["timeout", "20", "sh", "-c", "cat in > a"], cwd=tmp_path):
        refuses(65, "qc", "a", "b", naming="a, record 11", cwd=tmp_path, timeout=20)


def test_standard_input_fasta_and_an_empty_file_each_get_their_reports(warpseq, tmp_path):
    (tmp_path / "empty.fq").touch()
    (tmp_path / "contigs.fa").write_text(">a\nACGT\nACGT\n")
    warpseq("qc", "stdin:piped", "empty.fq", "contigs.fa", "-o", "qc", stdin="@r\nACG\n+\nIII\n", cwd=tmp_path)
    reports = [json.loads((tmp_path / "qc" / f"{name}.qc.json").read_text()) for name in ("piped", "empty", "contigs")]
    assert [report["summary"]["bases"] for report in reports] == [3, 0, 8]
    assert "Per base sequence quality" not in reports[2]["modules"]
    assert len(list((tmp_path / "qc").iterdir())) == 9


@pytest.mark.parametrize(
    ("code", "arguments", "naming"),
    [
        (65, "cut.fq.gz", "cut.fq.gz"),
        (65, "short.fq", "short.fq"),
        (65, "-f bam", "--format"),
        (65, "-l short.fq", "line 1"),
        (66, "missing.fq", "missing.fq"),
        (64, "other/good.fq", "same name"),
    ],
)
def test_bad_input_gives_one_sentence_and_no_report_at_all(refuses, tmp_path, code, arguments, naming):
    text = fastq_text(varied_reads(Random(3), [100] * 200))
    (tmp_path / "good.fq").write_text(text)
    (tmp_path / "short.fq").write_text(text[:-10])
    (tmp_path / "cut.fq.gz").write_bytes(gzip.compress(text.encode())[:-100])
    refuses(code, "qc", "good.fq", *arguments.split(), "-o", "qc", naming=naming, cwd=tmp_path)


def test_kmers_of_long_reads_are_reported(warpseq, tmp_path):
    random = Random(1)
    start = random_bases(random, 600)
    write_fastq(tmp_path / "long.fq", [make_read("r", start + random_bases(random, 500)) for _ in range(600)])
    for flags in ([], ["--expgroup"]):
        warpseq("qc", tmp_path / "long.fq", "-k", 7, *flags)
        assert "Kmer Content" in (tmp_path / "long_fastqc.html").read_text()


def test_a_file_name_that_is_not_utf8_gives_a_readable_zip(warpseq, tmp_path):
    path = write_fastq(tmp_path / "caf\udce9.fq", [make_read("r", "ACGT" * 10)])
    warpseq("qc", path, "--quiet")
    with zipfile.ZipFile(tmp_path / "caf\udce9_fastqc.zip") as archive:
        assert "caf\ufffd.fq" in archive.read("caf\ufffd_fastqc/fastqc_data.txt").decode()


def test_bam_and_cram_give_the_figures_of_their_fastq(warpseq, peer, example, tmp_path):
    shutil.copy(example / "single.fq.gz", tmp_path / "a.fq.gz")
    for name in ("b.bam", "c.cram"):
        peer("samtools", "import", "-0", "a.fq.gz", "-o", name, cwd=tmp_path)
    warpseq("qc", "a.fq.gz", "b.bam", "c.cram", cwd=tmp_path)
    reports = [json.loads((tmp_path / f"{stem}.qc.json").read_text()) for stem in "abc"]
    assert reports[0]["summary"]["reads"] == len(read_fastq(tmp_path / "a.fq.gz"))
    for part in ("summary", "per_cycle", "per_read"):
        assert reports[0][part] == reports[1][part] == reports[2][part]
