"""Single modules and rules in a user's own pipeline: the docs' examples, and the commands that ours does not run."""

import shutil

import pytest

from workflows.results import read_names, table_rows

MORE_MODULES = """
include { WARPSEQ_HMMSEARCH } from './warpseq/workflows/modules/warpseq/hmmsearch'
include { WARPSEQ_PAIRS } from './warpseq/workflows/modules/warpseq/pairs'
include { WARPSEQ_SEARCH } from './warpseq/workflows/modules/warpseq/search'

workflow {
    WARPSEQ_HMMSEARCH([[id: 'a'], file('profiles.hmm'), file('proteins.faa')])
    WARPSEQ_PAIRS([[id: 'a'], file('proteins.faa'), file('proteins.faa')])
    WARPSEQ_SEARCH([[id: 'a'], file('proteins.faa')], [[id: 'all'], file('proteins.faa')])
"""
MORE_RULES = """
use rule hmmsearch from warpseq with:
    input: profiles="profiles.hmm", sequences="proteins.faa"
    output: tblout="clean/{name}.tblout"

use rule pairs from warpseq with:
    input: queries="proteins.faa", targets="proteins.faa"
    output: tsv="clean/{name}.pairs.tsv"

use rule search from warpseq with:
    input: queries="proteins.faa", database="proteins.faa"
    output: tsv="clean/{name}.search.tsv"
"""


@pytest.fixture
def docs_example(workflows, example, bin_dir, tmp_path, monkeypatch):
    """Lays out a user's folder. `docs_example(page, language)` gives the page's first block in that language."""
    (tmp_path / "warpseq").mkdir()
    (tmp_path / "warpseq/workflows").symlink_to(workflows)
    (tmp_path / "raw").mkdir()
    for mate in (1, 2):
        shutil.copy(example / f"lane1_{mate}.fq.gz", tmp_path / f"raw/liver_R{mate}.fq.gz")
    for name in ("proteins.faa", "profiles.hmm"):
        shutil.copy(example / name, tmp_path)
    monkeypatch.setenv("PATH", str(bin_dir), prepend=":")
    monkeypatch.chdir(tmp_path)
    return lambda page, kind: (workflows.parent / "docs" / page).read_text().split(f"```{kind}\n")[1].split("```")[0]


def assert_as_by_hand(warpseq, folder, trimmed):
    warpseq("trim", "-i", "raw/liver_R1.fq.gz", "-I", "raw/liver_R2.fq.gz", "-o", "1.gz", "-O", "2.gz", "--cut_tail")
    assert "--cut_tail" in next(folder.glob("liver*.json")).read_text()
    assert read_names(folder / trimmed) == read_names(folder.parent / "2.gz")
    for command in ("pairs", "search"):
        expected = warpseq("align-score", command, "proteins.faa", "proteins.faa").stdout
        assert (folder / f"a.{command}.tsv").read_text() == expected
    warpseq("hmmsearch", "--tblout", "hits", "profiles.hmm", "proteins.faa")
    assert table_rows(folder / "a.tblout") == table_rows(folder.parent / "hits") != []


def test_another_nextflow_pipeline_includes_modules(docs_example, peer, warpseq, tmp_path):
    (tmp_path / "main.nf").write_text(docs_example("workflows.md", "groovy").replace("workflow {", MORE_MODULES))
    (tmp_path / "nextflow.config").write_text(
        "process { publishDir = 'clean'; memory = 1.GB; withName: WARPSEQ_TRIM { ext.args = '--cut_tail' } }"
    )
    peer("nextflow", "run", "main.nf")
    assert_as_by_hand(warpseq, tmp_path / "clean", "liver_2.trimmed.fastq.gz")


def test_another_snakefile_imports_rules(docs_example, peer, warpseq, tmp_path):
    (tmp_path / "Snakefile").write_text(docs_example("snakemake.md", "python") + MORE_RULES)
    peer("snakemake", "--cores", 1, "clean/liver.json", "clean/a.tblout", "clean/a.pairs.tsv", "clean/a.search.tsv")
    assert_as_by_hand(warpseq, tmp_path / "clean", "liver_R2.fq.gz")
