"""The formats' public test files, and the qualities and mates' names that trip other tools, through the executables."""

import gzip
import json

import pytest
from stages.fastq import make_read, parse_fastq, write_fastq

# The record and the cause, from the file's name and a look at the file.
OBF_FAULTS = {
    "diff_ids": (3, "name after its '+'"),
    "double_qual": (4, "a record starts with '@'"),
    "double_seq": (4, "'+' line after its bases is missing"),
    "long_qual": (4, "25 bases but 26 qualities"),
    "no_qual": (1, "25 bases but 0 qualities"),
    "qual_del": (4, r"'\x7f' at position 13 is not a quality"),
    "qual_escape": (5, r"'\x1b' at position 8 is not a quality"),
    "qual_null": (1, r"'\x00' at position 4 is not a quality"),
    "qual_space": (4, "' ' at position 19 is not a quality"),
    "qual_tab": (5, r"'\x09' at position 11 is not a quality"),
    "qual_unit_sep": (3, r"'\x1f' at position 6 is not a quality"),
    "qual_vtab": (1, r"'\x0b' at position 11 is not a quality"),
    "short_qual": (3, "25 bases but 24 qualities"),
    "spaces": (1, "' ' at position 10 is not a base"),
    "tabs": (1, r"'\x09' at position 10 is not a base"),
} | {
    f"trunc_{place}": (5, "ends in the middle of this record")
    for place in ("at_plus", "at_qual", "at_seq", "in_plus", "in_qual", "in_seq", "in_title")
}


@pytest.fixture
def formats(corpus):
    return corpus / "reads" / "formats"


@pytest.fixture
def copy(warpseq):
    """Passes a file through trim untouched, and returns the bases and the qualities, or None, of each read."""

    def run(path, *flags):
        text = warpseq("trim", "--preset", "cutadapt", "-i", path, "--stdout", "-j", "", "-h", "", *flags).stdout
        if text.startswith(">"):
            return [(bases.upper(), None) for bases in text.splitlines()[1::2]]
        return [(read.bases.upper(), read.qualities) for read in parse_fastq(text)]

    return run


def read_with_biopython(path):
    fasta, fastq = (pytest.importorskip(f"Bio.SeqIO.{module}") for module in ("FastaIO", "QualityIO"))
    with (gzip.open if path.suffix.endswith("gz") else open)(path, "rt") as file:
        if path.suffix in (".fa", ".fasta"):
            return [(bases.upper(), None) for _, bases in fasta.SimpleFastaParser(file)]
        return [(bases.upper(), qualities) for _, bases, qualities in fastq.FastqGeneralIterator(file)]


def test_every_valid_fastq_and_fasta_file_gives_biopythons_reads(formats, copy):
    paths = [
        path
        for path in sorted(formats.rglob("*"))
        if {".fa", ".fasta", ".fq", ".fastq"} & set(path.suffixes[-2 if path.suffix.endswith("gz") else -1 :])
        and not path.name.startswith("error_")
    ]
    assert len(paths) > 120
    for path in paths:
        assert copy(path, "--quality-base", 33) == read_with_biopython(path), path


def test_phred64_files_convert_to_their_sanger_twins(formats, copy):
    names = ["illumina_full_range", "longreads", "misc_dna", "misc_rna", "wrapping"]
    for name in names:
        expected = read_with_biopython(formats / "obf" / f"{name}_as_sanger.fastq")
        assert copy(formats / "obf" / f"{name}_as_illumina.fastq", "--phred64") == expected, name


def test_every_sam_file_gives_its_reads_even_with_one_mate_only(formats, copy):
    paths = sorted(formats.glob("htslib/fastq/*.sam"))
    assert len(paths) > 20
    for path in paths:
        rows = [line.split("\t") for line in path.read_text().splitlines() if not line.startswith("@")]
        assert copy(path) == [(row[9], None if row[10] == "*" else row[10]) for row in rows], path


def test_references_have_the_contigs_of_their_fai_files(warpseq, formats):
    paths = sorted(formats.glob("htslib/*.fai"))
    assert len(paths) == 4
    for path in paths:
        sam = warpseq("align-score", "map", path.with_suffix(""), "-", "-o", "-", "--output-format", "sam").stdout
        expected = ["@SQ\tSN:{}\tLN:{}".format(*line.split("\t")) for line in path.read_text().splitlines()]
        assert [line for line in sam.splitlines() if line.startswith("@SQ")] == expected


@pytest.mark.parametrize("stage", ["qc", "trim", "align-score"])
def test_every_invalid_file_is_refused_with_its_record_and_cause(refuses, formats, tmp_path, stage):
    paths = {path.stem.removeprefix("error_"): path for path in formats.glob("obf/error_*")}
    assert set(paths) == set(OBF_FAULTS)
    start = {"qc": [], "trim": ["-i"], "align-score": ["map", formats / "htslib" / "xx.fa"]}[stage]
    for name, (record, cause) in OBF_FAULTS.items():
        refuses(
            65, stage, *start, paths[name], "-o", "out", naming=[paths[name], f"record {record}", cause], cwd=tmp_path
        )


@pytest.mark.parametrize(
    ("length", "lowest", "highest"),
    [pytest.param(150, 31, 55, id="AVITI"), pytest.param(15_000, 40, 93, id="HiFi"), pytest.param(50, 25, 71, id=":")],
)
def test_high_qualities_stay_phred33(warpseq, copy, tmp_path, length, lowest, highest):
    read = make_read("r", "AC" * (length // 2), [lowest, highest] * (length // 2))
    path = write_fastq(tmp_path / "r.fq", [read])
    assert copy(path) == [read[1:]]
    warpseq("qc", path)
    assert json.loads((tmp_path / "r.qc.json").read_text())["summary"]["mean_quality"] == (lowest + highest) / 2


def test_reads_that_look_like_phred64_pass_as_phred33_only_on_request(refuses, copy, tmp_path):
    path = write_fastq(tmp_path / "r.fq", [make_read("r", "ACGT", [31, 61, 93, 93])])
    refuses(65, "trim", "-i", path, naming="--phred64", cwd=tmp_path)
    assert copy(path, "--quality-base", 33) == [("ACGT", "@^~~")]


@pytest.mark.parametrize("stage", ["trim", "align-score"])
def test_mates_names_may_differ_only_in_their_number_and_comment(warpseq, refuses, example, tmp_path, stage):
    names = [("a/1", "a/2"), ("SRR1.7.1", "SRR1.7.2"), ("b 1:N:0", "b 2:N:0"), ("c1", "c2")]
    inputs = ["-i", "0.fq", "-I", "1.fq"] if stage == "trim" else ["map", example / "genome.fa", "0.fq", "1.fq"]

    def call(count):
        for mate in (0, 1):
            write_fastq(tmp_path / f"{mate}.fq", [make_read(pair[mate], "ACGT", [2] * 4) for pair in names[:count]])
        return [stage, *inputs, "-o", "new/folder/out.bam"]

    refuses(65, *call(4), naming=["0.fq, record 4 (c1)", "1.fq is c2"], cwd=tmp_path)
    warpseq(*call(3), cwd=tmp_path)
    assert (tmp_path / "new" / "folder" / "out.bam").exists()


@pytest.mark.parametrize("batch_kib", [1, 0])
def test_records_with_cr_alone_do_not_pass_as_a_header(refuses, tmp_path, batch_kib, device):
    records = "@r\nACGT\n+\nIIII\n" * 100
    (tmp_path / "joined.fq").write_text(records + records.replace("\n", "\r") + records, newline="")
    arguments = [tmp_path / "joined.fq", "--device", device, "--batch-size", batch_kib]
    refuses(65, "qc", *arguments, naming=["joined.fq", "record 101", "bare CR"])


@pytest.mark.parametrize("length", [20, 150, 270, 400])
def test_a_nul_is_found_in_a_header_of_any_length(refuses, tmp_path, length, device):
    (tmp_path / "holed.fq").write_text("@r\0" + "x" * length + "\nACGT\n+\nIIII\n")
    refuses(65, "qc", tmp_path / "holed.fq", "--device", device, naming=["record 1", "NUL"])


def test_a_zeroed_block_between_two_headers_is_refused(refuses, tmp_path, device):
    records = "@read\nACGT\n+\nIIII\n" * 100
    (tmp_path / "holed.fq").write_text(records + "@re" + "\0" * 4096 + records[2:])
    refuses(65, "qc", tmp_path / "holed.fq", "--device", device, naming=["holed.fq", "record 101", "NUL"])


@pytest.mark.parametrize("padding", [" ", "\t", "\r\r"])
def test_blanks_after_a_plus_are_ignored(copy, tmp_path, padding, device):
    plain = "@r\nACGT\n+\nIIII\n" * 100
    (tmp_path / "padded.fq").write_text(plain + plain.replace("+", "+" + padding) + plain, newline="")
    assert copy(tmp_path / "padded.fq", "--device", device) == [("ACGT", "IIII")] * 300
