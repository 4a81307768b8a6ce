"""warpseq-align-score pairs, as users call it."""

import gzip
from random import Random

import pytest
from stages.mapping import write_fasta
from stages.scoring import mutated, random_sequence, rows_of

HEADER = ["query", "target", "score", "qstart", "qend", "tstart", "tend"]
MATRIX = "# a comment\n  A  W\nA 3 -2\nW -7 9\n"


@pytest.fixture
def files(tmp_path):
    def write(queries, targets):
        paths = tmp_path / "a.fa", tmp_path / "b.fa"
        for path, text in zip(paths, (queries, targets), strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return paths

    return write


@pytest.fixture
def pairs(warpseq):
    return lambda *arguments, **options: rows_of(warpseq("align-score", "pairs", *arguments, **options).stdout)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("local", "18 2 26 3 25 13M2I10M"),
        ("semiglobal", "15 1 26 2 25 14M2I10M"),
        ("global", "11 1 26 1 25 1D14M2I10M"),
    ],
)
def test_modes_give_what_counting_by_eye_gives(pairs, files, device, mode, expected):
    paths = files(">q one\nCAGATTACAGCGTATTCAGGCTAACG\n", ">t\nAAAGATTACAGCGTACAGGCTAACG\n")
    rows = pairs(*paths, "--mode", mode, "--cigar", "--mismatch", 3, "--gap-open", 3, "--device", device)
    assert rows == [[*HEADER, "cigar"], ["q", "t", *expected.split()]]


def test_nothing_in_common_is_an_empty_local_alignment(pairs, files):
    assert pairs(*files(">q\nAAN\n", ">t\nCNC\n"), "--cigar")[1] == ["q", "t", "0", "0", "0", "0", "0", "*"]


def test_proteins_get_blosum62_and_rare_letters_count_as_x(pairs, files):
    assert pairs(*files(">q\nWCUHW\n", ">t\nWCXHW\n")) == [HEADER, ["q", "t", "38", "1", "5", "1", "5"]]


def test_a_matrix_files_rows_are_the_querys_letters(pairs, files, tmp_path):
    (tmp_path / "matrix").write_text(MATRIX)
    rows = pairs(*files(">1\nA\n>2\nW\n", ">1\nW\n>2\nA\n"), "--matrix", tmp_path / "matrix", "--mode", "global")
    assert [row[2] for row in rows[1:]] == ["-2", "-7"]


@pytest.mark.parametrize(
    "text",
    [
        ">q\r\nGATT\r\nACA\r\n",
        "\ufeff\n\n>q\ngattaca",
        "> q about\nGAU UACA \n\n",
        gzip.compress(b">q\nGATTACA\n"),
    ],
)
def test_files_as_users_save_them_give_the_clean_result(pairs, files, text):
    assert pairs(*files(text, ">t\nGATTACA\n"))[1:] == [["q", "t", "7", "1", "7", "1", "7"]]


def test_rows_do_not_depend_on_device_threads_batches_or_pipes(pairs, device, tmp_path):
    random = Random(1)
    queries = {f"q{n}": random_sequence(random, "ACGT", random.choice([1, 30, 150, 900])) for n in range(900)}
    targets = {f"t{n}": mutated(random, "ACGT", query[: n + 1], 0.1) for n, query in enumerate(queries.values())}
    first, second = write_fasta(tmp_path / "a.fa", queries), write_fasta(tmp_path / "b.fa", targets)
    expected = pairs(first, second, "--cigar", "--device", "cpu", "--threads", 1)
    assert [row[0] for row in expected[1:]] == list(queries)
    out = tmp_path / "out.tsv.gz"
    flags = ["--cigar", "--device", device, "--threads", 3, "--batch-size", 4, "-o", out]
    pairs("-", second, *flags, stdin=first.read_text())
    assert rows_of(gzip.decompress(out.read_bytes()).decode()) == expected


@pytest.mark.parametrize(
    ("queries", "naming"),
    [
        (">a\nACGT\n>b\nACGT\n>c\nACGT\n", ["a.fa, record 3 ('c')", "b.fa ends after 2 records"]),
        (">a\nACGT\n", ["b.fa, record 2 ('y')", "a.fa ends after 1 record"]),
        (">a\nACGTACGTACGT\n>b\nAC?T\n", ["record 2 ('b')", "'?' at position 3"]),
        (">a\nACGTACGTACGT\n>b\nAC-T\n", ["record 2 ('b')", "gaps"]),
        (">a\n>b\nACGT\n", ["record 1 ('a')", "no residues"]),
        (">a\nACGT\n>\nACGT\n", ["record 2", "no name"]),
        (">a\rACGT\r>b\rACGT\r", ["carriage return"]),
        pytest.param(">a\nA\n>b\n" + "A" * 100_001, ["record 2 ('b')", "100,000"], id="too long"),
        ("@a\nACGT\n+\nIIII\n", ["FASTQ"]),
        (">a\nMKWV\n>b\nMKWV\n", ["b.fa looks like DNA", "a.fa does not"]),
        ("ACGT\n", ["not FASTA"]),
        ("", ["no sequences"]),
    ],
)
def test_bad_sequences_are_named(refuses, files, tmp_path, queries, naming):
    paths = files(queries, ">x\nACGT\n>y\nACGT\n")
    refuses(65, "align-score", "pairs", *paths, "-o", tmp_path / "out.tsv", naming=naming)


@pytest.mark.parametrize(
    ("matrix", "naming"),
    [
        (MATRIX.replace("-7", "x"), ["line 4", "row W", "'x'"]),
        (MATRIX.replace("-7", "101"), ["line 4", "'101'"]),
        (MATRIX.replace("-7", ""), ["line 4", "1 scores for 2 columns"]),
        (MATRIX.replace("W -7", "A -7"), ["row A comes twice"]),
        (MATRIX.replace("W -7 9\n", ""), ["no row for W"]),
        ("A\nA 1\n", ["record 1 ('q')", "'W'"]),
        ("", ["empty"]),
    ],
)
def test_a_bad_matrix_is_named(refuses, files, tmp_path, matrix, naming):
    (tmp_path / "matrix").write_text(matrix)
    refuses(65, "align-score", "pairs", *files(">q\nAW\n", ">t\nA\n"), "--matrix", tmp_path / "matrix", naming=naming)


@pytest.mark.parametrize(
    ("code", "flags", "naming"),
    [
        (64, ["--matrix", "PAM30", "--match", 2], "not both"),
        (64, ["--gap-open", -11], "--gap-open takes 0 to 1000"),
        (66, ["--matrix", "BLOSUM63"], "BLOSUM62"),
    ],
)
def test_bad_options_are_refused(refuses, files, code, flags, naming):
    refuses(code, "align-score", "pairs", *files(">q\nA\n", ">t\nA\n"), *flags, naming=naming)
