"""warpseq-hmmscan and warpseq-hmmsearch on the simulator's example, as users call them."""

import bz2
import gzip
import json
import os
import re
import subprocess
from collections import Counter
from itertools import product

import pytest
from stages.hmm_tables import (
    HMMER_OUTPUTS,
    lines,
    open_frames,
    read_fasta,
    reverse_complement,
    rows,
    run_with_outputs,
    translate,
    write_fasta,
)

PROSITE = (
    "ID   GLYCO; PATTERN.\nAC   PS1;\nDE   Sugar; site.\nPA   N-{P}-\nPA   [ST]-{P}.\n//\nID   OTHER; MATRIX.\n//\n"
)


@pytest.fixture(scope="module")
def profiles(example):
    return example / "profiles.hmm"


@pytest.fixture(scope="module")
def proteins(example):
    return example / "proteins.faa"


@pytest.fixture(scope="module")
def table(warpseq):
    def run(*arguments, program="hmmscan", flag="--domtblout", **options):
        return rows(warpseq(program, flag, "-", *arguments, **options).stdout)

    return run


@pytest.fixture(scope="module")
def clean(table, profiles, proteins):
    return table(profiles, proteins)


@pytest.mark.parametrize("program", ["hmmscan", "hmmsearch"])
def test_each_gene_is_found_in_its_family(table, profiles, proteins, device, program):
    truth = set(re.findall(r">(\S+) (Family\d+)", proteins.read_text()))
    found = table("--cut_ga", "--device", device, profiles, proteins, program=program, flag="--tblout")
    assert truth
    assert {(row[2], row[0]) if program == "hmmscan" else (row[0], row[2]) for row in found} == truth


@pytest.mark.parametrize("program", ["hmmscan", "hmmsearch"])
def test_outputs_do_not_depend_on_device_threads_or_batches(warpseq, profiles, proteins, tmp_path, device, program):
    (tmp_path / "p.dat").write_text(PROSITE)
    outputs = HMMER_OUTPUTS | {"--gff": "gff", "--counts": "tsv", "--pattern-table": "pat"}

    def run(name, *options):
        inputs = ["--patterns", tmp_path / "p.dat", profiles, proteins]
        return run_with_outputs(warpseq, program, tmp_path / name, *options, *inputs, outputs=outputs)

    assert run("a", "--device=cpu", "--cpu=1") == run("b", "--device", device, "--cpu=3", "--batch-size=2")


RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "blank lines, no last line end": lambda text: ("\n" + text.replace("\n", "\n\n").rstrip()).encode(),
}


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_files_as_users_save_them_give_the_clean_result(table, profiles, proteins, clean, tmp_path, resave):
    (tmp_path / "p.hmm").write_bytes(resave(profiles.read_text()))
    lower = re.sub(r"(?m)^[A-Z]+$", lambda line: line[0].lower(), proteins.read_text())
    (tmp_path / "p.faa").write_bytes(resave(lower))
    assert table(tmp_path / "p.hmm", tmp_path / "p.faa") == clean


def test_either_input_can_be_piped(table, profiles, proteins, clean):
    assert table("-", proteins, stdin=profiles.read_text()) == clean
    assert table(profiles, "-", stdin=proteins.read_text()) == clean


def test_a_library_of_many_pieces_is_read_whole_and_in_order(warpseq, profiles, proteins, tmp_path):
    text = "".join(profiles.read_text().replace("NAME  ", f"NAME  {copy}_") for copy in range(30))
    (tmp_path / "many.hmm").write_text(text)
    (tmp_path / "many.hmm.gz").write_bytes(gzip.compress(text.encode(), 1))
    for source, stdin in ((tmp_path / "many.hmm", None), (tmp_path / "many.hmm.gz", None), ("-", text)):
        counts = warpseq("hmmsearch", "--cpu=3", "--counts", "-", source, proteins, stdin=stdin).stdout
        assert [row[0] for row in rows(counts)[1:]] == re.findall(r"NAME  (\S+)", text)


def test_empty_and_stop_only_proteins_count_but_do_not_hit(warpseq, profiles, tmp_path, device):
    odd = write_fasta(tmp_path / "odd.faa", {"empty": "", "stops": "****"})
    report = json.loads(warpseq("hmmscan", "--max", "--device", device, "--json", "-", profiles, odd).stdout)
    assert (report["sequences"], report["residues"], report["hits"]) == (2, 4, 0)


def test_translation_equals_searching_the_six_frames(warpseq, table, example, profiles, tmp_path, device):
    contigs = read_fasta(example / "genome.fa")
    frames = {key: peptide for name, bases in contigs.items() for key, peptide in open_frames(name, bases, 30).items()}
    options = ["--translate", "--min-orf=30", "--device", device, "--save-orfs", tmp_path / "orfs.faa"]
    found = table(*options, profiles, example / "genome.fa")
    assert read_fasta(tmp_path / "orfs.faa") == frames
    assert len(found) > 10
    assert found == table(profiles, write_fasta(tmp_path / "frames.faa", frames))


def test_gff_places_a_translated_domain_on_its_bases(warpseq, table, example, profiles, tmp_path):
    contigs = read_fasta(example / "genome.fa")
    options = ["--translate", "--cut_ga", "--gff", tmp_path / "d.gff", "--save-orfs", tmp_path / "orfs.faa"]
    domains = table(*options, profiles, example / "genome.fa")
    frames = read_fasta(tmp_path / "orfs.faa")
    features = [line.split("\t") for line in (tmp_path / "d.gff").read_text().splitlines()[1:]]
    assert {feature[6] for feature in features} == {"+", "-"}
    for feature, domain in zip(features, domains, strict=True):
        bases = contigs[feature[0]][int(feature[3]) - 1 : int(feature[4])]
        peptide = translate(bases if feature[6] == "+" else reverse_complement(bases))
        assert peptide == frames[domain[3]][int(domain[17]) - 1 : int(domain[18])]
        assert f"Target={domain[0]} {domain[15]} {domain[16]};" in feature[8]


def test_genetic_codes_and_ambiguous_bases(warpseq, profiles, tmp_path):
    dna = write_fasta(tmp_path / "d.fa", {"d": "atgGCNTGAaarNNNuuu"})

    def frames(code):
        options = ["--translate", "--min-orf=1", "--genetic-code", code, "--save-orfs", tmp_path / "o.faa"]
        warpseq("hmmscan", *options, profiles, dna)
        return read_fasta(tmp_path / "o.faa")

    assert frames(4)["d:1-18(+)"] == "MAWKXF"
    assert frames(11).items() >= {"d:1-6(+)": "MA", "d:10-18(+)": "KXF"}.items()


def test_a_sample_of_reads_is_even_over_all_files(warpseq, profiles, tmp_path):
    for name, numbers in (("a.fq", range(60)), ("b.fq", range(60, 100))):
        (tmp_path / name).write_text("".join(f"@{number}\n{'GCC' * 25}\n+\n{'I' * 75}\n" for number in numbers))
    options = ["--translate", "--sample-reads=10", "--json", "-", "--save-orfs", tmp_path / "o.faa"]
    report = json.loads(warpseq("hmmscan", *options, profiles, tmp_path / "a.fq", tmp_path / "b.fq").stdout)
    assert (report["reads"], report["sampled_reads"], report["sequences"]) == (100, 10, 60)
    assert {int(name.split(":")[0]) for name in read_fasta(tmp_path / "o.faa")} == set(range(0, 100, 10))


def test_reads_without_a_frame_give_empty_tables(warpseq, profiles, tmp_path):
    (tmp_path / "r.fq").write_text("@r\nACGT\n+\nIIII\n")
    text = warpseq("hmmscan", "--translate", profiles, tmp_path / "r.fq").stdout
    assert not rows(text)
    assert "# target name" in text
    assert text.endswith("# [ok]\n")


def test_counts_are_those_of_the_tables(table, profiles, proteins, tmp_path):
    options = ["--cut_ga", "--counts", tmp_path / "c.tsv", "--json", tmp_path / "r.json"]
    domains = table(*options, profiles, proteins)
    by_profile = Counter(row[0] for row in domains)
    hits = Counter(profile for profile, _ in {(row[0], row[3]) for row in domains})
    expected = {name: (hits[name], count) for name, count in by_profile.items()}
    assert {row[0]: (int(row[2]), int(row[3])) for row in rows((tmp_path / "c.tsv").read_text())[1:]} == expected
    report = json.loads((tmp_path / "r.json").read_text())
    assert {entry["profile"]: (entry["hits"], entry["domains"]) for entry in report["counts"]} == expected


@pytest.mark.parametrize(("program", "column"), [("hmmscan", 0), ("hmmsearch", 3)])
def test_best_per_region_drops_the_weaker_of_two_profiles(table, profiles, proteins, tmp_path, program, column):
    # The copies have less likely transitions from match to match.
    weaker = re.sub(r"(?m)^(\s+)0\.0(\d+(?:\s+\S+){6})$", r"\g<1>0.1\2", profiles.read_text())
    (tmp_path / "two.hmm").write_text(weaker.replace("NAME  ", "NAME  weak") + profiles.read_text())
    both = table("--cut_ga", tmp_path / "two.hmm", proteins, program=program)
    best = table("--cut_ga", "--best-per-region", tmp_path / "two.hmm", proteins, program=program)
    assert 0 < len(best) < len(both)
    assert best == [row for row in both if not row[column].startswith("weak")]


def test_patterns_match_where_a_regular_expression_does(warpseq, profiles, proteins, tmp_path, device):
    (tmp_path / "p.dat").write_text(PROSITE)
    options = ["--patterns", tmp_path / "p.dat", "--pattern-table", "-", "--gff", tmp_path / "p.gff"]
    found = rows(warpseq("hmmscan", "--device", device, *options, profiles, proteins).stdout)[1:]
    expected = [
        [name, "GLYCO", "PS1", str(match.start() + 1), str(match.start() + 4), match[1]]
        for name, letters in read_fasta(proteins).items()
        for match in re.finditer("(?=(N[^P][ST][^P]))", letters)
    ]
    assert [row[:6] for row in found] == expected
    assert (tmp_path / "p.gff").read_text().count("Note=Sugar%3B site.") == len(expected) > 0


def test_outputs_named_gz_are_compressed(warpseq, example, profiles, tmp_path):
    outputs = HMMER_OUTPUTS | {"-A": "sto", "--gff": "gff", "--counts": "tsv", "--save-orfs": "faa"}
    inputs = ["--translate", profiles, example / "genome.fa"]
    plain = run_with_outputs(warpseq, "hmmsearch", tmp_path / "plain", *inputs, outputs=outputs)
    warpseq("hmmsearch", *(word for flag, name in outputs.items() for word in (flag, tmp_path / f"{name}.gz")), *inputs)
    for flag, name in outputs.items():
        assert lines(gzip.decompress((tmp_path / f"{name}.gz").read_bytes()).decode()) == plain[flag] != []


def test_the_main_text_goes_to_standard_output(warpseq, profiles, proteins):
    text = lines(warpseq("hmmscan", profiles, proteins).stdout)
    assert sum(line.startswith("Query:") for line in text) == len(read_fasta(proteins))
    assert text[-1] == "[ok]"


DAMAGED_PROFILES = {
    "cut in a line": (lambda text: text[:-2000], ["cut off"]),
    "cut at a line end": (lambda text: text[: text.rindex("//")], ["cut off"]),
    "empty": (lambda text: "", ["no profiles"]),
    "a letter in a score": (lambda text: re.sub(r"(\n +7 +\d\.)\d", r"\1x", text), ["Family1", "node 7", "a score"]),
    "a lost node": (lambda text: re.sub(r"\n +7 .*\n.*\n.*", "", text), ["Family1", "node 7"]),
    "certain residues": (lambda text: re.sub(r"(\n +7)( +\S+){3}", r"\1 0 0 0", text), ["node 7", "add up"]),
    "DNA": (lambda text: text.replace("amino", "DNA"), ["not a protein profile"]),
    "HMMER2": (lambda text: text.replace("HMMER3/f", "HMMER2.0"), ["hmmconvert"]),
    "uncalibrated": (lambda text: re.sub("STATS.*\n", "", text), ["STATS"]),
    "no cutoff": (lambda text: re.sub("\nGA .*", "", text), ["Family1", "GA"]),
    "too long": (lambda text: re.sub(r"LENG +\d+", "LENG 100001", text), ["100,000"]),
    "proteins": (lambda text: ">p\nMKV\n", ["profiles come first"]),
}


@pytest.mark.parametrize(("damage", "causes"), DAMAGED_PROFILES.values(), ids=DAMAGED_PROFILES)
def test_a_damaged_profile_is_refused(refuses, profiles, proteins, tmp_path, damage, causes):
    (tmp_path / "bad.hmm").write_text(damage(profiles.read_text()))
    options = ["--cut_ga", "--tblout", tmp_path / "t"]
    refuses(65, "hmmscan", *options, tmp_path / "bad.hmm", proteins, naming=["bad.hmm", *causes])


def test_a_library_that_is_cut_off_or_in_utf16_is_refused(refuses, profiles, proteins, tmp_path):
    contents = {"cut off": gzip.compress(profiles.read_bytes())[:-900], "UTF-16": profiles.read_text().encode("utf-16")}
    for (cause, content), threads in product(contents.items(), (1, 3)):
        (tmp_path / "bad.hmm").write_bytes(content)
        refuses(65, "hmmscan", "--cpu", threads, tmp_path / "bad.hmm", proteins, naming=["bad.hmm", cause])


BAD_PROTEINS = {
    "empty": (b"", "no sequences"),
    "no header": (b"MKV\n", "line 1"),
    "no name": (b">a\nMKV\n>\nMKV\n", "line 3"),
    "a digit": (b">a\nMKV\n>b\nMK1V\n", "protein b holds '1'"),
    "gaps": (b">a\nMK-V\n", "gaps"),
    "old Mac line ends": (b">a\rMKV\r>b\rMKV\r", "carriage return"),
    "DNA": (b">a\n" + b"ACGTTGCA" * 10, "--translate"),
    "alignments": (b"@HD\tVN:1.6\nr\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\n", "--translate"),
    "reads": (b"@a\nACGT\n+\nIIII\n", "--translate"),
    "too long": (b">a\n" + b"MKV" * 333_334, "1,000,000"),
    "cut-off gzip": (gzip.compress(b"".join(b">%d\nMKV\n" % number for number in range(9999)))[:-900], "cut off"),
}


@pytest.mark.parametrize(("content", "cause"), BAD_PROTEINS.values(), ids=BAD_PROTEINS)
def test_bad_proteins_are_refused(refuses, profiles, tmp_path, content, cause):
    (tmp_path / "bad.faa").write_bytes(content)
    refuses(65, "hmmsearch", "--tblout", tmp_path / "t", profiles, tmp_path / "bad.faa", naming=["bad.faa", cause])


def test_a_late_fault_leaves_no_output(refuses, profiles, proteins, tmp_path):
    (tmp_path / "late.faa").write_text(proteins.read_text() + ">last\nMK?V\n")
    options = ["--batch-size=1", "-o", tmp_path / "o", "--tblout", tmp_path / "t"]
    refuses(65, "hmmscan", *options, profiles, tmp_path / "late.faa", naming="protein last")


def test_bad_reads_and_patterns_are_refused(refuses, example, profiles, proteins, tmp_path):
    (tmp_path / "cut.fq.gz").write_bytes((example / "single.fq.gz").read_bytes()[:50_000])
    (tmp_path / "p.dat").write_text(PROSITE.replace("[ST]", "[ST"))
    out = ["--gff", tmp_path / "o.gff"]
    refuses(65, "hmmscan", *out, "--translate", profiles, tmp_path / "cut.fq.gz", naming="cut.fq.gz")
    refuses(65, "hmmscan", *out, "--translate", profiles, proteins, naming="leave out --translate")
    refuses(65, "hmmscan", *out, "--patterns", tmp_path / "p.dat", profiles, proteins, naming=["p.dat", "GLYCO"])


def test_missing_inputs_and_overwriting_are_refused(refuses, profiles, proteins, tmp_path):
    refuses(66, "hmmscan", "--tblout", tmp_path / "t", tmp_path / "no.hmm", proteins, naming="no.hmm")
    refuses(66, "hmmscan", "--tblout", tmp_path / "t", profiles, tmp_path / "no.faa", naming="no.faa")
    own = write_fasta(tmp_path / "own.faa", {"a": "MKV"})
    refuses(64, "hmmscan", "--tblout", own, profiles, own, naming="own.faa")


@pytest.mark.parametrize(
    "options",
    [
        "-E 1 -T 20",
        "--cut_ga --domE 1",
        "--cut_ga --cut_tc",
        "--max --F1 0.1",
        "--notextw --textw 200",
        "--textw 80",
        "-Z 0",
        "--min-orf 30",
        "--genetic-code 7 --translate",
        "--patterns p.dat",
    ],
)
def test_options_that_cannot_hold_are_refused(refuses, profiles, proteins, options):
    refuses(64, "hmmscan", *options.split(), profiles, proteins, naming=options.split()[0])


def test_a_later_pipe_of_reads_that_is_refused_is_not_opened_again(refuses, profiles, tmp_path):
    read = b"@r\nACGT\n+\nIIII\n"
    (tmp_path / "first.fq").write_bytes(read)
    (tmp_path / "in").write_bytes(bz2.compress(read))
    os.mkfifo(tmp_path / "second")
    arguments = [profiles, "first.fq", "second", "--translate", "--tblout", "hits", "--threads", 4]
    with subprocess.Popen(["timeout", "20", "sh", "-c", "cat in > second"], cwd=tmp_path):
        refuses(65, "hmmsearch", *arguments, naming=["second", "other than gzip"], cwd=tmp_path, timeout=20)
