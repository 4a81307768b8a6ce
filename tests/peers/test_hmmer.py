"""Our outputs against HMMER's and fuzzpro's, line for line."""

import gzip
import random
import re

import pytest
from stages.hmm_tables import HMMER_OUTPUTS, read_fasta, rows, run_with_outputs, write_fasta


def unpack(corpus, name, folder, step=1):
    """Every `step`th profile of a library, as plain text."""
    profiles = gzip.decompress((corpus / "hmm" / name).read_bytes()).decode().split("\n//\n")[:-1]
    path = folder / name.removesuffix(".gz")
    path.write_text("".join(f"{profile}\n//\n" for profile in profiles[::step]))
    return path


@pytest.fixture(scope="module")
def some_pfam(corpus, peer, tmp_path_factory):
    path = unpack(corpus, "pfam.hmm.gz", tmp_path_factory.mktemp("pfam"), step=20)
    peer("hmmpress", path)
    return path


@pytest.fixture
def agree(warpseq, peer, has_gpu, tmp_path):
    """Checks that all of a program's outputs are HMMER's on each device, and returns the rows of its domain table."""

    def check(program, *arguments):
        outputs = HMMER_OUTPUTS | ({"-A": "sto"} if program == "hmmsearch" else {})
        # HMMER's padding depends on its threads.
        theirs = run_with_outputs(peer, program, tmp_path / "theirs", "--cpu", 0, *arguments, outputs=outputs)
        for device in ["cpu", "gpu"] if has_gpu else ["cpu"]:
            ours = run_with_outputs(
                warpseq, program, tmp_path / "ours", "--device", device, *arguments, outputs=outputs
            )
            for flag in outputs:
                assert ours[flag] == theirs[flag], f"{flag} on the {device}"
        return rows("\n".join(theirs["--domtblout"]))

    return check


def test_pfam_on_e_coli_is_hmmers(agree, corpus, tmp_path):
    pfam = unpack(corpus, "pfam.hmm.gz", tmp_path)
    assert len(agree("hmmsearch", "--cut_ga", pfam, corpus / "hmm" / "ecoli_k12.faa")) > 2000


@pytest.mark.parametrize(
    ("library", "proteins"), [("other.hmm.gz", "uniprot500.faa"), ("other_3b.hmm.gz", "938293.PRJEB85.HG003687.faa")]
)
def test_long_short_and_old_profiles_give_hmmers_results(agree, corpus, tmp_path, library, proteins):
    assert len(agree("hmmsearch", unpack(corpus, library, tmp_path), corpus / "hmm" / proteins)) > 20


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("hmmscan", ""),
        ("hmmscan", "--cut_tc --acc --textw 150"),
        ("hmmscan", "-T 5 --domT 8 --incT 30 --incdomT 20 --noali"),
        ("hmmsearch", "--cut_nc --notextw --acc"),
        ("hmmsearch", "-E 0.01 --domE 1e-3 --incE 1e-9 --incdomE 1e-12 -Z 1000.5 --domZ 7"),
        ("hmmsearch", "--F1 0.2 --F2 0.05 --F3 0.01 --nobias --seed 7"),
        ("hmmsearch", "--nonull2"),
    ],
)
def test_options_have_hmmers_effect(agree, corpus, some_pfam, program, options):
    assert len(agree(program, *options.split(), some_pfam, corpus / "hmm" / "uniprot500.faa")) > 5


@pytest.mark.parametrize("letter", "bcdef")
def test_each_format_gives_hmmers_results(agree, peer, example, tmp_path, letter):
    (tmp_path / "old.hmm").write_text(peer("hmmconvert", "--outfmt", f"3/{letter}", example / "profiles.hmm").stdout)
    assert len(agree("hmmsearch", tmp_path / "old.hmm", example / "proteins.faa")) > 20


def test_without_filters_the_results_are_hmmers(agree, example):
    assert len(agree("hmmsearch", "--max", "-E", 1000, example / "profiles.hmm", example / "proteins.faa")) > 20


@pytest.mark.parametrize("seed", range(4))
def test_impossible_emissions_and_transitions_give_hmmers_results(agree, example, tmp_path, seed):
    chance = random.Random(seed)
    text = (example / "profiles.hmm").read_text()
    text = re.sub(r" \d\.\d{5}(?= |\n)", lambda score: " *" if chance.random() < 0.02 else score[0], text)
    (tmp_path / "holes.hmm").write_text(re.sub(r"(?m)^(STATS.*)\*", r"\g<1>0.7", text))
    assert len(agree("hmmsearch", tmp_path / "holes.hmm", example / "proteins.faa")) > 10


def test_translated_reads_give_hmmers_hits_on_their_translations(warpseq, peer, corpus, some_pfam, tmp_path):
    reads = corpus / "reads" / "illumina" / "shigella_nextera_1.fq.gz"
    options = ["--cut_ga", "--domtblout"]
    ours = warpseq("hmmsearch", "--translate", "--save-orfs", tmp_path / "o.faa", *options, "-", some_pfam, reads)
    peer("hmmsearch", "-o", "/dev/null", *options, tmp_path / "theirs", some_pfam, tmp_path / "o.faa")
    assert rows(ours.stdout) == rows((tmp_path / "theirs").read_text()) != []


def test_bam_gives_the_hits_of_its_reads(warpseq, peer, example, tmp_path):
    peer("samtools", "import", "-0", example / "single.fq.gz", "-o", tmp_path / "reads.bam")
    fastq, bam = (
        rows(warpseq("hmmscan", "--translate", example / "profiles.hmm", reads).stdout)
        for reads in (example / "single.fq.gz", tmp_path / "reads.bam")
    )
    assert bam == fastq != []


@pytest.mark.parametrize("program", ["hmmscan", "hmmsearch"])
def test_biopython_reads_the_outputs(warpseq, example, tmp_path, program):
    search_io = pytest.importorskip("Bio.SearchIO")
    run_with_outputs(warpseq, program, tmp_path / "o", example / "profiles.hmm", example / "proteins.faa")

    def read(suffix, layout):
        return [hit for query in search_io.parse(tmp_path / f"o.{suffix}", layout) for hit in query]

    def domains(hits):
        return [(hit.id, hsp.bitscore, hsp.query_range, hsp.hit_range) for hit in hits for hsp in hit]

    text = read("txt", "hmmer3-text")
    assert [(hit.id, hit.bitscore) for hit in text] == [(hit.id, hit.bitscore) for hit in read("tbl", "hmmer3-tab")]
    assert domains(text) == domains(read("dom", f"{program}3-domtab")) != []


def test_biopython_reads_the_multiple_alignments(warpseq, example, tmp_path):
    align_io = pytest.importorskip("Bio.AlignIO")
    options = ["--cut_ga", "-A", tmp_path / "o.sto", "--domtblout", "-"]
    table = rows(warpseq("hmmsearch", *options, example / "profiles.hmm", example / "proteins.faa").stdout)
    names = [record.id for alignment in align_io.parse(tmp_path / "o.sto", "stockholm") for record in alignment]
    assert names == [f"{row[0]}/{row[17]}-{row[18]}" for row in table] != []


def test_genetic_codes_are_ncbis(warpseq, example, tmp_path):
    tables = pytest.importorskip("Bio.Data.CodonTable").unambiguous_dna_by_id
    codons = [first + second + third for first in "ACGT" for second in "ACGT" for third in "ACGT"]
    dna = write_fasta(tmp_path / "codons.fa", {codon: codon for codon in codons})
    for number in tables.keys() - {27, 28, 31}:
        options = ["--translate", "--min-orf=1", "--genetic-code", number, "--save-orfs", tmp_path / "o.faa"]
        warpseq("hmmscan", *options, example / "profiles.hmm", dna)
        ours = {name[:3]: letter for name, letter in read_fasta(tmp_path / "o.faa").items() if name.endswith("(+)")}
        assert ours == tables[number].forward_table, number


def test_patterns_match_where_fuzzpro_does(warpseq, peer, corpus, example, tmp_path):
    extra = ["C-x(2,4)-C-x(3)-[LIVMFYWC]", "<M-x-[KR]", "[KR](2,3)-x(0,1)-[DE]>", "W-[ST](1,3)-{PG}"]
    text = "".join(path.read_text() for path in sorted((corpus / "hmm" / "prosite").glob("*.dat")))
    text += "".join(f"ID   EXTRA; PATTERN.\nAC   X{number};\nPA   {word}.\n//\n" for number, word in enumerate(extra))
    (tmp_path / "prosite.dat").write_text(text)
    entries = [
        (re.findall(r"(?m)^AC   (\w+)", entry), re.findall(r"(?m)^PA   (.*)", entry)) for entry in text.split("\n//")
    ]
    sequences = read_fasta(corpus / "hmm" / "ecoli_k12.faa")
    proteins = write_fasta(tmp_path / "p.faa", {name.split("|")[1]: letters for name, letters in sequences.items()})

    theirs = set()
    for accession, notation in entries:
        if notation:
            options = ["-pattern", "".join(notation).rstrip("."), "-rformat", "excel", "-stdout", "-auto"]
            found = rows(peer("fuzzpro", "-sequence", proteins, *options).stdout)
            theirs |= {(row[0], accession[0], row[1], row[2]) for row in found if row and row[0] != "SeqName"}
    options = ["--patterns", tmp_path / "prosite.dat", "--pattern-table", "-"]
    ours = rows(warpseq("hmmscan", *options, example / "profiles.hmm", proteins).stdout)[1:]
    assert len(theirs) > 1000
    assert {(row[0], row[2], row[3], row[4]) for row in ours} == theirs
