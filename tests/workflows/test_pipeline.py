"""Both engines on one machine."""

import json
import shutil
import subprocess
from collections import Counter

import pytest

from workflows.results import assert_same_results, file_names, multiqc_data, read_names, table_rows

ENGINES = ["nextflow", "snakemake"]


def sam_rows(peer, bam, *options):
    return [line.split("\t") for line in peer("samtools", "view", *options, bam).stdout.splitlines()]


def test_a_samples_lanes_become_one_sorted_bam_with_reads_at_their_origin(example_run, example, peer):
    bam = example_run / "results/align/paired.bam"
    header = peer("samtools", "view", "-H", bam).stdout
    assert "SO:coordinate" in header
    rows = sam_rows(peer, bam, "-f", "0x40", "-F", "0x900")
    for lane in (1, 2):
        assert f"@RG\tID:paired_L{lane}\tSM:paired\t" in header
        origins = {row[0]: (row[1], int(row[3])) for row in table_rows(example / f"lane{lane}.truth.tsv")[1:]}
        of_lane = [row for row in rows if f"RG:Z:paired_L{lane}" in row]
        kept = read_names(example_run / f"results/trim/paired_L{lane}_1.trimmed.fastq.gz")
        assert sorted(row[0] for row in of_lane) == sorted(kept)
        right = sum(row[2] == origins[row[0]][0] and abs(int(row[3]) - origins[row[0]][1]) <= 20 for row in of_lane)
        assert right > 0.98 * len(origins)
    by_index = peer("samtools", "view", bam, "plasmid").stdout.splitlines()
    assert {line.split("\t")[2] for line in by_index} == {"plasmid"}
    # The simulator repeats 2% of the molecules.
    assert 0.01 < sum(int(row[1]) & 0x400 != 0 for row in rows) / len(rows) < 0.03


def test_proteins_and_reads_hit_the_examples_families(example_run, example):
    hits = example_run / "results/hmmscan"
    headers = [line[1:].split() for line in (example / "proteins.faa").read_text().splitlines() if line.startswith(">")]
    expected = {(header[1], header[0]) for header in headers if len(header) == 2}
    assert {(row[0], row[2]) for row in table_rows(hits / "proteome.proteins.tblout")} == expected
    for sample in ("paired", "single"):
        counts = Counter(row[0] for row in table_rows(hits / f"{sample}.reads.tblout"))
        assert counts["Family4"] > counts["Family2"] > counts["Family1"] > 0


def test_the_report_has_all_four_stages_and_their_versions(example_run, warpseq):
    data = multiqc_data(example_run / "results")
    tables = data["report_saved_raw_data"]
    assert set(tables["multiqc_fastqc"]) == {"paired_L1_1", "paired_L1_2", "paired_L2_1", "paired_L2_2", "single"}
    assert set(tables["multiqc_fastp"]) == {"paired_L1", "paired_L2", "single"}
    assert set(tables["multiqc_samtools_flagstat"]) == {"paired", "single"}
    searches = tables["multiqc_hmmscan_searches_table"]
    assert set(searches) == {"paired.reads", "single.reads", "proteome.proteins"}
    assert searches["proteome.proteins"]["hits"] == 20
    version = warpseq("qc", "--version").stdout.split()[-1]
    programs = [f"warpseq-{stage}" for stage in ("qc", "trim", "align-score", "hmmscan")]
    versions = table_rows(example_run / "results/multiqc/multiqc_data/multiqc_software_versions.txt")[1:]
    assert sorted(versions) == [[program, version] for program in sorted(programs)]


def test_snakemake_gives_nextflows_results(run_engine, example_run, example_parameters, tmp_path):
    run_engine("snakemake", tmp_path, **example_parameters, cpus=1)
    assert_same_results(tmp_path / "results", example_run / "results")


def test_a_resumed_run_repeats_no_task(run_engine, example_run):
    log = run_engine("nextflow", example_run, "-profile", "test", "-resume", cpus=1).stdout
    assert "Cached process" in log
    assert "Submitted process" not in log


@pytest.mark.parametrize("engine", ENGINES)
def test_a_second_run_repeats_what_a_changed_file_of_options_affects(run_engine, example, tmp_path, engine):
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1\na,{example}/single.fq.gz\n")
    options = ["-resume", "--publish_dir_mode=link"] if engine == "nextflow" else []
    given = """--config "Bob's trim.yml" --failed_out failed.fq.gz"""
    trimmed, counts = tmp_path / "results/trim/a.trimmed.fastq.gz", []
    for shortest in (100, 140):
        (tmp_path / "Bob's trim.yml").write_text(f"length_required: {shortest}\n")
        run_engine(engine, tmp_path, *options, input="samples.csv", trim_args=given)
        counts.append(len(read_names(trimmed)))
        report = multiqc_data(tmp_path / "results")["report_saved_raw_data"]["multiqc_fastp"]["a"]["summary"]
        assert report["after_filtering"]["total_reads"] == counts[-1]
        failed = read_names(tmp_path / "results/trim/extra/a.failed.fq.gz")
        assert report["before_filtering"]["total_reads"] == counts[-1] + len(failed)
    assert counts[0] > counts[1]
    if engine == "nextflow":
        assert trimmed.stat().st_nlink == 2
    else:
        again = run_engine(engine, tmp_path, "--dry-run", input="samples.csv", trim_args=f"{given} --cut_tail")
        assert "rule trim_single" in again.stdout
        assert "rule qc_single" not in again.stdout


def test_stubs_give_the_real_runs_file_names_under_the_strict_syntax(run_engine, example_run, tmp_path):
    environment = {"NXF_SYNTAX_PARSER": "v2", "CUDA_VISIBLE_DEVICES": "3"}
    run_engine("nextflow", tmp_path, "-profile", "test,gpu", "-stub", environment=environment, cpus=1)
    assert [lock.name.split("-")[-1] for lock in tmp_path.glob("work/gpu-locks/*")] == ["3"]
    assert file_names(tmp_path / "results") == file_names(example_run / "results")


@pytest.mark.parametrize("engine", ENGINES)
def test_odd_names_a_bam_a_given_index_host_removal_and_split_proteins(
    run_engine, example_run, example, warpseq, peer, tmp_path, engine
):
    folder = tmp_path / 'Bob\'s "runs" (2) [new]'
    folder.mkdir()
    for name in ("single.fq.gz", "proteins.faa", "profiles.hmm"):
        shutil.copy(example / name, folder / f"my {name}")
    mates = ["-1", example / "lane1_1.fq.gz", "-2", example / "lane1_2.fq.gz"]
    peer("samtools", "import", *mates, "-o", folder / "lane; 1.bam")
    # The plasmid stands for the host.
    (tmp_path / "host.fa").write_text(">" + (example / "genome.fa").read_text().split(">")[2])
    warpseq("align-score", "index", tmp_path / "host.fa", "-o", folder / "the host.wsi")
    (folder / "samples.csv").write_text(
        "Sample;Fastq 1;BAM;Proteins\r\n"
        "it's $(touch x) {1};my single.fq.gz;;\r\n"
        'Müller;;"lane; 1.bam";\r\n'
        "proteome;;;my proteins.faa\r\n",
        encoding="utf-8-sig",
    )
    inputs = {"input": folder / "samples.csv", "index": folder / "the host.wsi", "hmm": folder / "my profiles.hmm"}
    options = {"remove_host": True, "protein_parts": 3, "trim_args": "--length_required 140", "hmm_reads": "all"}
    run_engine(engine, tmp_path / "a run", **inputs, **options, outdir="my results", cpus=1)

    results = tmp_path / "a run/my results"
    assert (
        "\tSM:it's $(touch x) {1}\t" in peer("samtools", "view", "-H", results / "align/it_s___touch_x___1_.bam").stdout
    )
    assert "\tSM:Muller\t" in peer("samtools", "view", "-H", results / "align/Muller.bam").stdout
    assert not list(tmp_path.rglob("x"))
    assert json.loads((results / "trim/Muller.trim.json").read_text())["filtering_result"]["too_short_reads"] > 100
    foreign = set(read_names(results / "align/Muller.unmapped_1.fq.gz"))
    assert 3000 < len(foreign) < 4500
    searched = {row[2] for row in table_rows(results / "hmmscan/Muller.reads.tblout")}
    assert searched
    assert all(any(query.startswith(name) for name in foreign) for query in searched)
    for kind in ("tblout", "domtblout", "txt", "counts.tsv"):
        parts, whole = (folder / f"hmmscan/proteome.proteins.{kind}" for folder in (results, example_run / "results"))
        assert table_rows(parts) == table_rows(whole)
        assert len(parts.read_text().splitlines()) == len(whole.read_text().splitlines())


@pytest.mark.parametrize("engine", ENGINES)
def test_a_faulty_sheet_stops_the_run_before_any_job(run_engine, example, tmp_path, engine):
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1\na,{example}/single.fq.gz\nb,missing.fq.gz\n")
    done = run_engine(engine, tmp_path, check=False, input="samples.csv")
    assert done.returncode != 0
    assert f"line 3: {tmp_path}/missing.fq.gz does not exist." in done.stdout + done.stderr
    assert not list(tmp_path.glob("work/*/*")) + list(tmp_path.glob("results/*"))


def test_nextflow_names_the_locale_that_a_file_name_needs(run_engine, example, tmp_path):
    shutil.copy(example / "single.fq.gz", tmp_path / "Müller.fq.gz")
    (tmp_path / "samples.csv").write_text("sample,fastq_1\na,Müller.fq.gz\n", encoding="utf-8")
    done = run_engine("nextflow", tmp_path, check=False, environment={"LC_ALL": "C"}, input="samples.csv")
    assert done.returncode != 0
    assert "LC_ALL=C.UTF-8" in done.stdout + done.stderr


@pytest.mark.parametrize("engine", ENGINES)
def test_a_gpu_run_without_a_gpu_fails_and_says_why(run_engine, example, tmp_path, engine):
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1\na,{example}/single.fq.gz\n")
    options, parameters = (["-profile", "gpu"], {}) if engine == "nextflow" else ([], {"gpus": 1})
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    done = run_engine(engine, tmp_path, *options, check=False, environment=hidden, input="samples.csv", **parameters)
    assert done.returncode != 0
    assert "--nv" in done.stdout + done.stderr
    assert not list(tmp_path.glob("results/trim/*"))


def test_local_tasks_take_turns_on_the_gpus(workflows, tmp_path):
    task = 'source "$0" 1 locks && mkdir "$CUDA_VISIBLE_DEVICES" && echo "$CUDA_VISIBLE_DEVICES" && sleep 0.5 && rmdir "$CUDA_VISIBLE_DEVICES"'
    command = ["env", "CUDA_VISIBLE_DEVICES=2,5", "bash", "-c", task, workflows / "bin/task_setup.sh"]
    tasks = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) for _ in range(5)]
    assert {task.communicate()[0] for task in tasks} == {"2\n", "5\n"}
    assert [task.returncode for task in tasks] == [0] * 5


def test_help_lists_every_parameter_and_the_docs_do_too(run_engine, workflows, tmp_path):
    text = run_engine("nextflow", tmp_path, help=True).stdout
    docs = (workflows.parent / "docs/workflows.md").read_text()
    for name in json.loads((workflows / "nextflow_schema.json").read_text())["properties"]:
        assert f"--{name} " in text
        assert f"`{name}`" in docs


def test_snakemakes_linter_is_content(run_engine, example_parameters, tmp_path):
    assert "good condition" in run_engine("snakemake", tmp_path, "--lint", **example_parameters, protein_parts=2).stderr


@pytest.mark.parametrize("engine", ENGINES)
def test_an_image_that_nothing_would_run_in_is_refused(run_engine, example_parameters, tmp_path, engine):
    done = run_engine(engine, tmp_path, check=False, **example_parameters, container="warpseq.sif")
    assert done.returncode != 0
    assert "nothing would run in it" in done.stdout + done.stderr


def test_shigella_reads_map_to_their_genome(run_engine, corpus, peer, tmp_path):
    reads = [corpus / f"reads/illumina/shigella_nextera_{mate}.fq.gz" for mate in (1, 2)]
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1,fastq_2\nshigella,{reads[0]},{reads[1]}\n")
    run_engine("nextflow", tmp_path, input="samples.csv", reference=corpus / "reads/ref/shigella_dysenteriae.fa.gz")
    peer("samtools", "quickcheck", tmp_path / "results/align/shigella.bam")
    flags = [int(row[1]) for row in sam_rows(peer, tmp_path / "results/align/shigella.bam", "-F", "0x900")]
    assert len(flags) == 2 * len(read_names(tmp_path / "results/trim/shigella_1.trimmed.fastq.gz"))
    assert sum(flag & 4 == 0 for flag in flags) > 0.8 * len(flags)


def test_a_sample_of_the_metagenome_gives_a_pfam_profile(run_engine, corpus, tmp_path):
    reads = [corpus / f"reads/illumina/metagenome_novaseq_{mate}.fq.gz" for mate in (1, 2)]
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1,fastq_2\nmixed,{reads[0]},{reads[1]}\n")
    run_engine("nextflow", tmp_path, input="samples.csv", hmm=corpus / "hmm/pfam.hmm.gz", hmm_reads=3000)
    rows = table_rows(tmp_path / "results/hmmscan/mixed.reads.tblout")
    assert len({row[0] for row in rows}) > 30
    assert all(row[1].startswith("PF") for row in rows)
    assert (
        multiqc_data(tmp_path / "results")["report_saved_raw_data"]["multiqc_hmmscan_searches_table"]["mixed.reads"][
            "searched"
        ]
        == 3000
    )
    assert "only an even sample of the reads" in (tmp_path / "results/multiqc/multiqc_report.html").read_text()
    assert not (tmp_path / "results/align").exists()
