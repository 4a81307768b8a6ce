"""The checks of the parameters and the sample sheet, which both engines run before any job."""

import gzip
import json
import os
import shlex
import struct
import subprocess
import sys

import pytest

CLEAN = "sample,fastq_1,fastq_2\nliver,a_1.fq,a_2.fq\nliver,b_1.fq,b_2.fq\nskin,c.fq,\n"


def bam(flag):
    header = b"BAM\1" + struct.pack("<I4sII2sI", 4, b"@HD\n", 1, 2, b"c\0", 100)
    return gzip.compress(header + struct.pack("<IiiBBHHH", 34, -1, -1, 2, 0, 0, 0, flag) + bytes(18))


@pytest.fixture
def plan(workflows, tmp_path):
    """Gives the plan, or the message."""
    folder = tmp_path / "sheets"
    folder.mkdir()
    for name in ("a_1.fq", "a_2.fq", "b_1.fq", "b_2.fq", "c.fq", "a$b.fq"):
        (folder / name).write_text("@r\nA\n+\nI\n")
    (folder / "p.faa").write_text(">a\nM\n>b\nM\n")
    (folder / "paired.bam").write_bytes(bam(77))
    (folder / "single.bam").write_bytes(bam(4))
    (tmp_path / "ga.hmm").write_text("HMMER3/f\nNAME a\nGA    25 25;\nHMM  A\n")
    (tmp_path / "plain.hmm").write_text("HMMER3/f\nNAME a\nHMM  A\n")

    def run(sheet=CLEAN, **parameters):
        (folder / "samples.csv").write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        given = json.dumps({"input": "sheets/samples.csv", **parameters})
        command = [sys.executable, "-B", workflows / "bin/plan.py", given]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return json.loads(
                done.stdout, object_hook=lambda entry: {key: entry[key] for key in entry if key != "line"}
            )
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    return run


def test_rows_of_a_sample_are_its_lanes_and_paths_are_relative_to_the_sheet(plan, tmp_path):
    liver, skin = plan()["samples"]
    assert [lane["id"] for lane in liver["lanes"] + skin["lanes"]] == ["liver_L1", "liver_L2", "skin"]
    assert liver["lanes"][1]["reads"] == [str(tmp_path / "sheets" / name) for name in ("b_1.fq", "b_2.fq")]
    assert liver["lanes"][1]["read_group"] == r"@RG\tID:liver_L2\tSM:liver\tLB:liver\tPL:ILLUMINA"
    assert not skin["lanes"][0]["paired"]


SAVED_FORMS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "other headings": CLEAN.replace("sample,fastq_1,fastq_2", "Sample,FASTQ 1,Fastq2"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": CLEAN.replace("liver", '"liver"').replace(",a_1.fq", ', "a_1.fq"'),
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,,\n"),
    "title and comment": "Run 12,,\n" + CLEAN + "# to be continued\n",
    "short last row": CLEAN.removesuffix(",\n"),
    "notes": CLEAN.replace("\n", ",reverse\n").replace("reverse", "strandedness", 1),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_sheet_as_people_save_it_gives_the_clean_sheets_plan(plan, form):
    assert plan(SAVED_FORMS[form]) == plan()


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (CLEAN.replace("b_2", "missing"), "line 3: {folder}/missing.fq does not exist"),
        (CLEAN + "skin,c.fq,\n", "line 5: c.fq is already on line 4"),
        (CLEAN.replace("a_2", "./a_1"), "line 2: ./a_1.fq is already on line 2"),
        (CLEAN.replace("skin", "liver"), "line 4: of this lane and line 2's only one is paired"),
        (CLEAN.replace("skin", "liver_L1"), "line 4: 'liver_L1' and line 2's 'liver' would both write"),
        (CLEAN.replace("liver,b", "Liver,b"), "line 3: 'Liver' and line 2's 'liver' would both write"),
        (CLEAN.replace("liver,b", "liver.,b"), "line 3: 'liver.' and line 2's 'liver' would both write"),
        (CLEAN.replace("skin", ""), "line 4: the sample has no name"),
        (CLEAN.replace("skin", "#skin"), "line 4: a sample's name cannot start with '#'"),
        (CLEAN.replace("c.fq,", ",c.fq"), "line 4: it has fastq_2 without fastq_1"),
        (CLEAN.replace("c.fq", ""), "line 4: it names no file"),
        (CLEAN.replace("c.fq", "a$b.fq"), "holds '$'"),
        (CLEAN.replace("liver,a", "liver,left,a"), "line 2: it has more cells"),
        (CLEAN.replace("fastq_2", "fastq_r2"), "unknown column 'fastq_r2'; should that be fastq_2?"),
        (CLEAN.partition("\n")[2], "has no header line"),
        (CLEAN.partition("\n")[0], "lists no sample"),
        (CLEAN.encode("utf-16"), "save it as CSV UTF-8"),
        ("sample,bam\nliver,c.fq\n", "c.fq is not a whole BAM file"),
        ("sample,proteins\nliver,p.faa\n", "'hmm' must name profiles"),
    ],
)
def test_a_faulty_sheet_is_refused_with_the_cause(plan, tmp_path, sheet, message):
    assert message.format(folder=tmp_path / "sheets") in plan(sheet)


def test_names_in_any_script_stay_apart_in_ascii(plan):
    sheet = "sample,fastq_1\n肝,a_1.fq\n肾,a_2.fq\nCaf\u00e9 1,b_1.fq\nCafe\u0301 1,b_2.fq\n"
    assert [sample["id"] for sample in plan(sheet)["samples"]] == ["u809D", "u80BE", "Cafe_1"]


def test_a_bam_is_paired_if_its_records_are(plan):
    samples = plan("sample,bam\na,paired.bam\nb,single.bam\n")["samples"]
    assert [sample["lanes"][0]["paired"] for sample in samples] == [True, False]


def test_files_among_a_stages_options_are_found_and_outputs_are_left_for_each_job_to_place(plan, tmp_path):
    given = "--adapter-fasta=ga.hmm --adapter 'file:plain.hmm;e=0' --failed_out 'my bad.fq' -q 20"
    options = plan(trim_args=given)["trim_args"]
    assert options["files"] == [str(tmp_path / "ga.hmm"), str(tmp_path / "plain.hmm")]
    assert shlex.split("job.".join(options["pieces"])) == [
        *("--adapter-fasta", f"{tmp_path}/ga.hmm", "--adapter", f"file:{tmp_path}/plain.hmm;e=0"),
        *("--failed_out", "job.my bad.fq", "-q", "20"),
    ]


def test_a_lane_gets_cores_by_its_size_and_a_sample_by_that_of_all_its_lanes(plan, tmp_path):
    for name in ("a_1.fq", "a_2.fq", "b_1.fq"):
        os.truncate(tmp_path / "sheets" / name, 20 << 20)
    liver, skin = plan()["samples"]
    assert [part["useful_cores"] for part in (*liver["lanes"], liver, skin)] == [3, 2, 4, 1]


def test_proteins_are_never_split_into_more_parts_than_there_are_proteins(plan):
    assert plan("sample,proteins\na,p.faa\n", hmm="ga.hmm", protein_parts=5)["samples"][0]["protein_parts"] == 2


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({"hmm": "ga.hmm"}, "--cut_ga --translate --sample-reads 1000000"),
        ({"hmm": "plain.hmm", "hmm_reads": "all"}, "-E 1e-5 --domE 1e-5 --translate"),
        (
            {"hmm": "ga.hmm", "hmm_cutoff": 0.001, "hmm_reads": 50},
            "-E 0.001 --domE 0.001 --translate --sample-reads 50",
        ),
        ({"hmm": "ga.hmm", "hmmscan_args": "-T 30", "hmm_reads": "all"}, "--translate"),
    ],
)
def test_the_cutoff_follows_the_profiles_unless_one_is_given(plan, parameters, options):
    assert plan(**parameters)["read_options"].strip() == options


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"refrence": "x"}, "no parameter 'refrence'; the nearest is 'reference'"),
        ({"reference": "missing.fa"}, "missing.fa does not exist"),
        ({"trim_args": True}, "trim_args needs a value"),
        ({"trim_args": "--config missing.yml"}, "missing.yml does not exist"),
        ({"trim_args": "--json=mine.json"}, "--json cannot be given"),
        ({"hmmscan_args": "--gff /shared/all.gff"}, "--gff takes a name without a folder"),
        ({"map_args": "-T '20"}, "a quote is not closed"),
        ({"hmm_reads": "1M"}, "a number of reads, or all"),
        ({"cpus": 0}, "a whole number from 1 up"),
        ({"remove_host": True}, "'remove_host' needs"),
        ({"input": None}, "'input' must name a sample sheet"),
    ],
)
def test_a_faulty_parameter_is_refused_with_the_cause(plan, parameters, message):
    assert message in plan(**parameters)
