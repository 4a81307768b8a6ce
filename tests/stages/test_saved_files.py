"""Every kind of text input, as people save it, gives the clean file's result or a refusal that names the cause."""

import json
import re
import zipfile
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest
from stages.fastq import TRUSEQ, fastq_text, make_read, random_bases

GENOME = random_bases(Random(1), 600)
READS = [
    make_read(f"r{at} 1:N:0:{'ACGT' if at % 80 else 'TTGA'}", GENOME[at : at + 50] + TRUSEQ[0][:30])
    for at in range(0, 320, 40)
]
ADAPTER = {"name": "truseq", "sequence": TRUSEQ[0], "min_match_len": 6}

TRIM = "trim -i reads.fq -o out -j /dev/null -h /dev/null"
MAP = "align-score map genome.fa reads.fq --alt genome.alt -o out --output-format sam"
SCAN = "hmmscan profiles.hmm proteins.faa"
QC = "qc reads.fq -o ."


class Kind(NamedTuple):
    file: str
    command: str
    in_any_case: str  # the parts whose letter case has no meaning, as a regular expression
    takes_cr: bool = False


SEQUENCE_LINES = r"(?m)^[A-Z*]+$"
KINDS = {
    "yaml": Kind("config.yaml", f"{TRIM} --config config.yaml", r"\w+:|softclip|true|[ACGT]{9,}", True),
    "json": Kind("config.json", f"{TRIM} --config config.json", r'"\w+":|mask|[ACGT]{9,}', True),
    "adapters": Kind("adapters.fa", f"{TRIM} -a GGGGGGGGGG --adapter_fasta adapters.fa", SEQUENCE_LINES),
    "noted adapters": Kind("adapters.fa", f"{TRIM} --preset cutadapt --adapter file:adapters.fa", SEQUENCE_LINES),
    "barcodes": Kind("barcodes.txt", f"{TRIM} --filter_by_index1 barcodes.txt", SEQUENCE_LINES, True),
    "reads": Kind("reads.fq", TRIM, r"(?m)^[ACGT]+$"),
    "genome": Kind("genome.fa", MAP, SEQUENCE_LINES),
    "alt": Kind("genome.alt", MAP, "^$"),
    "pairs": Kind("genome.fa", "align-score pairs genome.fa adapters.fa -o out", SEQUENCE_LINES),
    "search": Kind("proteins.faa", "align-score search proteins.faa proteins.faa -o out", SEQUENCE_LINES),
    "matrix": Kind("matrix", "align-score pairs genome.fa adapters.fa --matrix matrix -o out", "[ACGT]", True),
    "proteins": Kind("proteins.faa", f"{SCAN} --domtblout out", SEQUENCE_LINES),
    "profiles": Kind("profiles.hmm", f"{SCAN} --domtblout out", r"amino|\b(yes|no)\b"),
    "prosite": Kind(
        "prosite.dat", f"{SCAN} --patterns prosite.dat --pattern-table out", r"(?m)^(PA.*|\w\w)|PATT\w+", True
    ),
    "qc adapters": Kind("list.txt", f"{QC} --adapters list.txt", "[ACGT]{9,}", True),
    "qc contaminants": Kind("list.txt", f"{QC} --contaminants list.txt", "[ACGT]{9,}", True),
    "qc limits": Kind("limits.txt", f"{QC} --limits limits.txt", ".", True),
}


@pytest.fixture(scope="module")
def clean_files(example):
    profiles = (example / "profiles.hmm").read_text()
    return {
        "config.yaml": f"# ours\nadapters:\n  - sequence: {TRUSEQ[0]}\n    min_match_len: 6\n"
        "gpu_params:\n  crop_mode: softclip\nmark-trimmed: true\n",
        "config.json": json.dumps({"adapters": [ADAPTER], "gpu_params": {"crop_mode": "mask"}}, indent=2) + "\n",
        "adapters.fa": f">nextera\nCTGTCTCTTATACACATCT\n>truseq read 1\n{TRUSEQ[0][:9]}\n{TRUSEQ[0][9:]}\n",
        "barcodes.txt": "ACGT\nGGGG\n",
        "reads.fq": fastq_text(READS),
        "genome.fa": f">one the first\n{GENOME[:300]}\n{GENOME[300:]}\n>alt\n{GENOME[:100]}\n",
        "genome.alt": "alt\t0\tone\t1\nabsent\t0\tone\t9\n",
        "matrix": "# ours\n   A  C  G  T\nA  5 -4 -3 -4\nC -4  5 -4 -3\nG -3 -4  5 -4\nT -4 -3 -4  5\n",
        "proteins.faa": ">".join((example / "proteins.faa").read_text().split(">")[:5]),
        "profiles.hmm": profiles[: profiles.index("//\n") + 3],
        "prosite.dat": "ID   GLYCO; PATTERN.\nPA   N-{P}-\nPA   [ST].\n//\nID   CK; PATTERN.\nDE   A site.\nPA   [ST]-x(2)-[DE].\n//\n",
        "list.txt": f"# ours\nNextera\tCTGTCTCTTATA\nMy adapter\t{TRUSEQ[0][:22]}\n",
        "limits.txt": "# ours\nduplication\tignore\t1\nadapter\terror\t101\n",
    }


@pytest.fixture
def folder(clean_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in clean_files.items():
        Path(name).write_text(text)
    return tmp_path


@pytest.fixture
def result(warpseq, folder):
    def run(command):
        warpseq(*command.split())
        if command.startswith("qc"):
            return zipfile.ZipFile("reads_fastqc.zip").read("reads_fastqc/fastqc_data.txt")
        return [line for line in Path("out").read_bytes().split(b"\n") if not line.startswith(b"# Date")]

    return run


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_file_as_people_save_it_gives_the_clean_result(result, refuses, clean_files, kind):
    text, expected = clean_files[kind.file], result(kind.command)
    assert len(expected) > 2
    between_records = text.replace("\n@", "\n\n@") if kind.file == "reads.fq" else text.replace("\n", "\n\n")
    variants = {
        "CRLF": text.replace("\n", "\r\n"),
        "byte-order mark": "\ufeff" + text,
        "blank lines": f"\n{between_records}\n \n",
        "no last line end": text.rstrip("\n"),
        "other case": re.sub(kind.in_any_case, lambda part: part[0].swapcase(), text),
        "as Notepad": "\ufeff" + text.rstrip("\n").replace("\n", "\r\n"),
    }
    if kind.takes_cr:
        variants["CR"] = text.replace("\n", "\r")
    for name, variant in variants.items():
        Path(kind.file).write_bytes(variant.encode())
        assert result(kind.command) == expected, name

    Path(kind.file).write_bytes(text.encode("utf-16"))
    refuses(65, *kind.command.split(), naming=[kind.file, "UTF-16"])
    if not kind.takes_cr:
        Path(kind.file).write_bytes(text.replace("\n", "\r").encode())
        assert re.search("carriage return|bare CR", refuses(65, *kind.command.split(), naming=kind.file))


def test_a_crlf_that_straddles_two_reads_of_the_file_is_one_line_end(refuses, folder):
    Path("limits.txt").write_bytes(b"#\r\n" * 100_000 + b"wrong")
    refuses(65, *KINDS["qc limits"].command.split(), naming="line 100001:")


@pytest.mark.parametrize(
    ("config", "naming"),
    [
        ("trim_front1: 1\nTrim-Front1: 2\n", "set twice"),
        ("gpu_params:\n  crop_mode: mask\n  Crop-Mode: trim\n", "set twice"),
        ("%YAML 1.2\n---\ntrim_front1: 1\n---\ntrim_tail: 1\n", "line 5: there is no key"),
    ],
)
def test_no_part_of_a_config_file_is_passed_over(refuses, folder, config, naming):
    Path("config.yaml").write_text(config)
    refuses(64, *KINDS["yaml"].command.split(), naming=naming)
