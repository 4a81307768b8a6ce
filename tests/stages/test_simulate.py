"""The simulator, on which the other tests and the benchmarks rely."""

import gzip
import zlib

import pytest

COMPLEMENT = str.maketrans("ACGT", "TGCA")
EXACT = ["--divergence", 0, "--indels", 0, "--error-scale", 0, "--poly-g", 0]


def fasta(text):
    return {entry.split()[0]: "".join(entry.splitlines()[1:]) for entry in text.split(">")[1:]}


def fastq(path):
    lines = path.read_text().splitlines()
    return list(zip(lines[0::4], lines[1::4], lines[3::4], strict=True))


@pytest.fixture
def simulate_pairs(warpseq, example, tmp_path):
    """Gives each mate's read as the forward strand has it, the reference at its true place, and the rest of the read."""

    def simulate(*options):
        paths = [tmp_path / name for name in ("1.fq", "2.fq", "truth.tsv")]
        outputs = ["-o", paths[0], "-O", paths[1], "--truth", paths[2]]
        warpseq("simulate", "reads", example / "genome.fa", "-n", 3000, *outputs, *options)
        genome = fasta((example / "genome.fa").read_text())
        truth = [line.split("\t") for line in paths[2].read_text().splitlines()[1:]]
        for mate in (0, 1):
            for (header, bases, qualities), (name, contig, strand, *places, size) in zip(
                fastq(paths[mate]), truth, strict=True
            ):
                assert header.split()[0] == f"@{name}"
                insert, start = bases[: int(size)], int(places[mate]) - 1
                step = -1 if strand == "-+"[mate] else 1
                forward = insert.translate(COMPLEMENT)[::-1] if step < 0 else insert
                yield (
                    forward,
                    qualities[: len(insert)][::step],
                    genome[contig][start : start + len(insert)],
                    bases[int(size) :],
                )

    return simulate


@pytest.mark.parametrize(("adapter", "start"), [("truseq", "AGATCGGAAGAGC"), ("nextera", "CTGTCTCTTATAC")])
def test_exact_reads_are_the_reference_at_their_true_place_and_then_the_adapter(simulate_pairs, adapter, start):
    reads = list(simulate_pairs(*EXACT, "--insert", 170, "--adapter", adapter))
    assert all(read == reference for read, _, reference, _ in reads)
    tails = [tail for *_, tail in reads if tail]
    assert len(tails) > 1000
    assert all(start.startswith(tail[:13]) for tail in tails)


def test_the_true_place_allows_for_indels(simulate_pairs):
    reads = list(simulate_pairs("--divergence", 0, "--indels", 0.005, "--error-scale", 0, "--poly-g", 0))
    assert sum(read[:8] == reference[:8] for read, _, reference, _ in reads) > 0.93 * len(reads)
    assert 0.4 < sum(read != reference for read, _, reference, _ in reads) / len(reads) < 0.65


@pytest.mark.parametrize("platform", ["novaseq", "hiseq"])
def test_errors_are_as_frequent_as_the_qualities_say(simulate_pairs, platform):
    dark = ["--poly-g", 0] if platform == "novaseq" else []
    errors = expected = 0
    for read, qualities, reference, _ in simulate_pairs(
        "--divergence", 0, "--indels", 0, "--platform", platform, *dark
    ):
        errors += sum(base not in (true, "N") for base, true in zip(read, reference, strict=True))
        expected += sum(10 ** ((33 - ord(quality)) / 10) for quality in qualities if quality != "#")
    assert errors == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize(("form", "level"), [("bgzf", 1), ("gzip", 1), ("gzip", 2)])
def test_every_format_and_thread_count_gives_the_same_text(warpseq, example, form, level):
    command = ["simulate", "reads", example / "genome.fa", "-n", 15_000, "-o", "-"]
    plain = warpseq(*command, "--threads", 1, text=False).stdout
    packed = warpseq(*command, "--threads", 3, "--format", form, "--level", level, text=False).stdout
    assert gzip.decompress(packed) == plain
    assert (zlib.decompressobj(31).decompress(packed) == plain) == (form == "gzip")
    assert len(set(plain.splitlines()[0::4])) == 15_000


def test_a_smaller_count_gives_the_start_and_another_seed_gives_other_reads(warpseq, example):
    command = ["simulate", "reads", example / "genome.fa", "-o", "-", "--platform", "nanopore"]
    many = warpseq(*command, "-n", 200).stdout
    assert many.startswith(warpseq(*command, "-n", 20).stdout)
    assert not many.startswith(warpseq(*command, "-n", 20, "--seed", 2).stdout)


def test_a_genome_has_its_length_and_repeats_only_when_asked(warpseq):
    def repeated_share(repeats):
        text = warpseq(
            "simulate", "genome", "--length", 300_001, "--contigs", 2, "--repeats", repeats, "-o", "-"
        ).stdout
        contigs = list(fasta(text).values())
        assert [len(contig) for contig in contigs] == [150_001, 150_000]
        words = [contigs[0][start : start + 20] for start in range(149_000)]
        return 1 - len(set(words)) / len(words)

    assert repeated_share(0) < 0.001
    assert repeated_share(0.4) > 0.01


def test_proteins_differ_from_their_source_by_the_divergence(warpseq, example):
    sources = "".join(fasta((example / "proteins.faa").read_text()).values())
    text = warpseq("simulate", "proteins", example / "proteins.faa", "-n", 100, "--indels", 0, "-o", "-").stdout
    changed = sum(a != b for a, b in zip(sources, "".join(fasta(text).values()), strict=True))
    assert changed / len(sources) == pytest.approx(0.3, abs=0.02)


def test_hmmer_finds_the_examples_families_in_the_genes_that_have_them(peer, example):
    table = peer(
        "hmmsearch",
        "--cut_ga",
        "-o",
        "/dev/null",
        "--tblout",
        "/dev/stdout",
        example / "profiles.hmm",
        example / "proteins.faa",
    )
    found = {(row.split()[0], row.split()[2]) for row in table.stdout.splitlines() if not row.startswith("#")}
    headers = [line[1:].split() for line in (example / "proteins.faa").read_text().splitlines() if line.startswith(">")]
    assert found == {tuple(header) for header in headers if len(header) == 2}
    assert len(found) == 20


@pytest.mark.parametrize(("text", "code"), [(None, 66), ("ACGT\n", 65), (">gap\n" + "N" * 500 + "\n", 65)])
def test_a_bad_reference_leaves_no_output(warpseq, tmp_path, text, code):
    if text is not None:
        (tmp_path / "genome.fa").write_text(text)
    done = warpseq("simulate", "reads", tmp_path / "genome.fa", "-o", tmp_path / "out.fq", check=False)
    assert done.returncode == code
    assert "genome.fa" in done.stderr
    assert not (tmp_path / "out.fq").exists()
