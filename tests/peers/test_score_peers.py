"""pairs and search beside parasail and blastp."""

import ctypes
import ctypes.util
import functools
import itertools
import re
from random import Random

import pytest
from stages.mapping import write_fasta
from stages.scoring import AMINO_ACIDS, mutated, random_sequence, read_fasta, rescore, rows_of

MATRICES = ["BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM250"]
ROUTINES = {"local": "sw", "global": "nw", "semiglobal": "sg"}


@pytest.fixture(scope="module")
def parasail():
    """`parasail(routine, matrix, open, extend)` is a function from two sequences to their score."""
    name = ctypes.util.find_library("parasail")
    if name is None:
        pytest.skip("libparasail is not installed")
    library = ctypes.CDLL(name)

    def pointer_from(function, *arguments):
        call = getattr(library, f"parasail_{function}")
        call.restype = ctypes.c_void_p
        return ctypes.c_void_p(call(*arguments))

    def make(routine, matrix, gap_open, gap_extend):
        if isinstance(matrix, str):
            table = pointer_from("matrix_lookup", matrix.lower().encode())
        else:
            table = pointer_from("matrix_create", b"ACGT", matrix[0], -matrix[1])

        def score(query, target):
            sequences = query.encode(), len(query), target.encode(), len(target)
            # parasail's opening includes the gap's first residue.
            result = pointer_from(routine, *sequences, gap_open + gap_extend, gap_extend, table)
            value = library.parasail_result_get_score(result)
            library.parasail_result_free(result)
            return value

        return score

    return make


@pytest.fixture
def check_pairs(warpseq, parasail, device, tmp_path):
    def check(pairs, mode, matrix, gap_open, gap_extend):
        paths = [write_fasta(tmp_path / f"{side}.fa", dict(enumerate(pair[side] for pair in pairs))) for side in (0, 1)]
        flags = ["--matrix", matrix] if isinstance(matrix, str) else ["--match", matrix[0], "--mismatch", matrix[1]]
        flags += ["--mode", mode, "--gap-open", gap_open, "--gap-extend", gap_extend, "--device", device]
        rows = rows_of(warpseq("align-score", "pairs", *paths, "--cigar", *flags).stdout)[1:]
        score = parasail(ROUTINES[mode], matrix, gap_open, gap_extend)
        assert [int(row[2]) for row in rows] == [score(*pair) for pair in pairs]
        substitution = functools.cache(parasail("nw", matrix, 1000, 0))
        for row, (query, target) in zip(rows, pairs, strict=True):
            qstart, qend, tstart, tend = map(int, row[3:7])
            stretches = query[qstart - 1 : qend], target[tstart - 1 : tend]
            assert rescore(row[7], *stretches, substitution, gap_open, gap_extend) == int(row[2])
        return max(int(row[2]) for row in rows)

    return check


@pytest.mark.parametrize("mode", ROUTINES)
@pytest.mark.parametrize("matrix", [*MATRICES, (1, 4), (2, 3), (5, 4)], ids=str)
def test_random_pairs_score_as_in_parasail(check_pairs, mode, matrix):
    random = Random(f"{mode}{matrix}")
    letters = AMINO_ACIDS + "BZX*" if isinstance(matrix, str) else "ACGT"
    queries = [random_sequence(random, letters, random.randint(1, random.choice([3, 50, 300]))) for _ in range(200)]
    pairs = [(query, mutated(random, letters, random.choice([query, queries[0]]), 0.3)) for query in queries]
    check_pairs(pairs, mode, matrix, random.randint(0, 14), random.randint(0, 4))


@pytest.mark.parametrize("mode", ROUTINES)
def test_real_proteins_score_as_in_parasail_past_16_bits_too(check_pairs, corpus, mode):
    proteins = [protein for protein in read_fasta(corpus / "hmm/uniprot500.faa").values() if "U" not in protein]
    joined = "".join(proteins)[:8000]
    pairs = [*itertools.pairwise(proteins[:200]), (joined, mutated(Random(1), AMINO_ACIDS, joined, 0.02))]
    assert check_pairs(pairs, mode, "BLOSUM62", 11, 1) > 2**15


@pytest.fixture(scope="module")
def queries(corpus, tmp_path_factory):
    """Every tenth of the 500, for speed."""
    proteins = list(read_fasta(corpus / "hmm/uniprot500.faa").items())[::10]
    return write_fasta(tmp_path_factory.mktemp("search") / "queries.faa", dict(proteins))


@pytest.fixture(scope="module")
def hits(warpseq, corpus, queries, device):
    """The scores of the hits at E <= 0.001, by query and subject."""

    @functools.cache
    def search(*flags):
        flags = [*flags, "--evalue", 1e-3, "--top", 20000, "--outfmt", "qseqid sseqid score", "--device", device]
        rows = rows_of(warpseq("align-score", "search", queries, corpus / "hmm/uniprot20k.faa", *flags).stdout)
        return {(query, subject): int(score) for query, subject, score in rows}

    return search


def test_search_scores_as_parasail(parasail, hits, corpus, queries):
    proteins = read_fasta(corpus / "hmm/uniprot20k.faa") | read_fasta(queries)
    score = parasail("sw_striped_32", "BLOSUM62", 11, 1)
    found = hits("--no-mask")
    assert len(found) > 1000
    assert found == {pair: score(*(re.sub("[JOU]", "X", proteins[name]) for name in pair)) for pair in found}


def test_the_filter_keeps_99_percent_of_the_hits(hits):
    assert hits().items() <= hits("--exhaustive").items()
    assert len(hits()) >= 0.99 * len(hits("--exhaustive"))


def test_search_finds_as_many_of_the_exhaustive_hits_as_blastp(peer, hits, corpus, queries, tmp_path):
    peer("makeblastdb", "-in", corpus / "hmm/uniprot20k.faa", "-dbtype", "prot", "-out", tmp_path / "db")
    flags = ["-outfmt", "6 qseqid sseqid", "-evalue", 1e-3, "-max_target_seqs", 20000]
    theirs = {tuple(row) for row in rows_of(peer("blastp", "-query", queries, "-db", tmp_path / "db", *flags).stdout)}
    assert 1000 < len(theirs & hits("--exhaustive").keys()) <= len(hits())


@pytest.mark.parametrize("flags", [[], ["--exhaustive"]], ids=str)
@pytest.mark.parametrize("matrix", ["BLOSUM62", "BLOSUM45", "PAM30"])
def test_evalues_predict_the_hits_among_shuffled_proteins(warpseq, corpus, tmp_path, matrix, flags):
    random = Random(1)
    proteins = list(read_fasta(corpus / "hmm/uniprot20k.faa").values())
    shuffled = ["".join(random.sample(protein, len(protein))) for protein in random.sample(proteins, 1200)]
    paths = [
        write_fasta(tmp_path / f"{len(part)}.faa", dict(enumerate(part))) for part in (shuffled[:300], shuffled[300:])
    ]
    done = warpseq("align-score", "search", *paths, *flags, "--matrix", matrix, "--outfmt", "evalue")
    evalues = [float(word) for word in done.stdout.split()]
    for cutoff in (0.1, 1, 10):
        assert 0.5 < sum(evalue <= cutoff for evalue in evalues) / (300 * cutoff) < 2
