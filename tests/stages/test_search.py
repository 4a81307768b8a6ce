"""warpseq-align-score search, as users call it."""

import gzip
from pathlib import Path
from random import Random

import pytest
from stages.mapping import write_fasta
from stages.scoring import AMINO_ACIDS, mutated, random_sequence, rows_of

RANDOM = Random(1)
QUERIES = {f"q{n}": random_sequence(RANDOM, AMINO_ACIDS, length) for n, length in enumerate([120, 700, 40, 300, 90])}
DATABASE = {f"t{n}": random_sequence(RANDOM, AMINO_ACIDS, RANDOM.randint(0, 400)) for n in range(300)} | {
    f"{name}.{n}": mutated(RANDOM, AMINO_ACIDS, query, n / 20) for name, query in QUERIES.items() for n in range(6)
}


@pytest.fixture
def files(tmp_path):
    return lambda queries, database: (
        write_fasta(tmp_path / "q.fa", queries),
        write_fasta(tmp_path / "db.fa", database),
    )


@pytest.fixture
def search(warpseq):
    return lambda *arguments, **options: rows_of(warpseq("align-score", "search", *arguments, **options).stdout)


def test_a_row_describes_its_alignment(search, files, device):
    left, right = "MKWVTFISLLHCEYNRGAQD", "HPYFWCAPELKMRYNGDCTW"
    paths = files({"q": f"PP{left}GGS{right}"}, {"t": f"DDDD{left.replace('V', 'I')}{right}KK"})
    [row] = search(*paths, "--device", device, "--outfmt", "6 std qlen slen nident positive gaps qcovhsp sseq")
    assert row[:10] == ["q", "t", "90.698", "43", "1", "1", "3", "45", "5", "44"]
    assert row[12:] == ["45", "46", "39", "40", "3", "96", f"{left.replace('V', 'I')}---{right}"]


def test_relatives_come_in_the_queries_order_and_the_best_first(search, files):
    rows = search(*files(QUERIES, DATABASE), "--evalue", 1e-5)
    assert [row[0] for row in rows] == [name for name in QUERIES for _ in range(6)]
    assert {row[1] for row in rows} == {name for name in DATABASE if "." in name}
    for first in range(0, len(rows), 6):
        evalues = [float(row[10]) for row in rows[first : first + 6]]
        assert evalues == sorted(evalues)
    assert search(*files(QUERIES, DATABASE), "--top", 2) == [row for n, row in enumerate(rows) if n % 6 < 2]


@pytest.mark.parametrize("flags", [[], ["--exhaustive"], ["--top", 3], ["--evalue", 1000]], ids=str)
def test_rows_do_not_depend_on_device_threads_batches_or_pipes(search, files, device, flags):
    queries, database = files(QUERIES, DATABASE)
    expected = search(queries, database, *flags, "--device", "cpu", "--threads", 1)
    out = queries.with_name("hits.tsv.gz")
    search(queries, "-", *flags, "--device", device, "-t", 3, "--batch-size", 3, "-o", out, stdin=database.read_text())
    assert len(expected) >= 15
    assert rows_of(gzip.decompress(out.read_bytes()).decode()) == expected


def test_low_complexity_alone_is_no_hit(search, files):
    repeats = {f"r{n}": DATABASE[f"t{n}"] + "QQQP" * 15 for n in range(50)}
    paths = files({"q": QUERIES["q0"] + "QQQP" * 15}, repeats | {"true": QUERIES["q0"]})
    assert [row[1] for row in search(*paths, "--evalue", 1e-3)] == ["true"]
    assert len(search(*paths, "--evalue", 1e-3, "--no-mask", "--no-composition")) == 51


def test_a_shared_bias_alone_is_no_hit(search, files):
    random = Random(2)
    query, *others = (random_sequence(random, AMINO_ACIDS + "EEEKKKL", 900) for _ in range(101))
    relative = mutated(random, AMINO_ACIDS, query[:150], 0.3)
    paths = files({"q": query}, dict(enumerate(others)) | {"true": relative})
    flags = ["--evalue", 1e-3, "--exhaustive", "--outfmt", "sseqid score bitscore"]
    [adjusted], plain = search(*paths, *flags), search(*paths, *flags, "--no-composition")
    assert len(plain) > 10
    assert adjusted[:2] == plain[0][:2]
    assert adjusted[0] == "true"
    assert 0.5 <= float(adjusted[2]) / float(plain[0][2]) < 1


def test_proteins_of_a_million_residues_are_searched_and_longer_ones_refused(search, refuses, files, device):
    piece = QUERIES["q2"]
    giant = "P" * 999_000 + piece + "P" * 960
    flags = ["--device", device, "--no-mask", "--no-composition", "--outfmt", "qstart sstart nident"]
    assert search(*files({"q": piece}, {"t": giant}), *flags) == [["1", "999001", "40"]]
    assert search(*files({"q": giant}, {"t": piece}), *flags, "--exhaustive") == [["999001", "1", "40"]]
    refuses(65, "align-score", "search", *files({"q": piece}, {"t": giant + "P"}), naming=["'t'", "1,000,000"])


def test_a_matrix_with_too_many_letters_is_refused(refuses, files, tmp_path):
    letters = AMINO_ACIDS + "BJOUXZ*12"
    rows = [" ".join([one, *("4" if one == other else "-2" for other in letters)]) for one in letters]
    (tmp_path / "matrix").write_text("\n".join([" ".join(letters), *rows]))
    flags = ["--matrix", tmp_path / "matrix"]
    refuses(65, "align-score", "search", *files(QUERIES, DATABASE), *flags, naming=["29 letters", "28"])


def test_match_and_mismatch_score_amino_acids(search, files):
    paths = files({"q": QUERIES["q0"]}, {"t": QUERIES["q0"]})
    assert search(*paths, "--match", 5, "--mismatch", 2, "--no-mask", "--outfmt", "score") == [["600"]]


@pytest.mark.parametrize(
    ("code", "database", "flags", "naming"),
    [
        (65, DATABASE | {"bad": "MKV1"}, [], ["db.fa, record 331 ('bad')", "'1' at position 4"]),
        (65, {"gene": "ACGTTGCA" * 9}, [], ["db.fa", "DNA"]),
        (65, {"nothing": ""}, [], ["db.fa", "no residues"]),
        (64, DATABASE, ["--outfmt", "7"], ["'7'", "qseqid"]),
        (64, DATABASE, ["--evalue", 0], ["--evalue"]),
        (64, DATABASE, ["--top", 0], ["--top"]),
        (64, DATABASE, ["--gap-open", 200], ["127"]),
        (64, DATABASE, ["--gap-open", 1], ["end to end"]),
    ],
)
def test_bad_input_is_refused(refuses, files, tmp_path, code, database, flags, naming):
    refuses(code, "align-score", "search", *files(QUERIES, database), *flags, "-o", tmp_path / "out", naming=naming)


@pytest.mark.parametrize("command", ["pairs", "search"])
def test_the_manual_lists_the_options(warpseq, command):
    manual = Path(__file__).parents[2] / "docs" / "pairs-and-search.md"
    assert warpseq("align-score", command, "--help-table").stdout in manual.read_text()
