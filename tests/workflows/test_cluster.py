"""Both engines on a real one-node SLURM cluster, inside Apptainer, with the image pulled from a registry."""

import json
import os
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from gpu.check import records
from workflows import servers
from workflows.results import assert_same_results

# Both engines poll often here. The cluster has no accounting database, so no sacct. And root inside a container, as in
# CI, lacks capabilities that Apptainer keeps unless it is told to drop them. The containers get no network.
NEXTFLOW_SITE = """
executor { pollInterval = '200ms'; queueStatInterval = '2s'; exitReadTimeout = '5s' }
apptainer.runOptions = '--no-privs --net --network=none'
"""
SNAKEMAKE_SITE = [
    "--slurm-init-seconds-before-status-checks=3",
    "--seconds-between-status-checks=1",
    "--slurm-status-command=squeue",
    "--apptainer-args=--no-privs --net --network=none",
    "--retries=0",
]


def require(*programs):
    if os.geteuid() != 0:
        pytest.skip("the test cluster and the images need root")
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not on PATH; see scripts/setup cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require("slurmctld", "slurmd", "sbatch", "munged")
    with servers.slurm(tmp_path_factory.mktemp("slurm")) as environment:
        yield environment


@pytest.fixture(scope="module")
def release(package, tmp_path_factory):
    """The tarball, the stages' image, its address in a registry, and MultiQC's image."""
    require("apptainer", "debootstrap", "docker-registry")
    folder = tmp_path_factory.mktemp("registry")
    with servers.registry(folder) as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("APPTAINER_NOHTTPS", "true")
        patch.setenv("APPTAINER_CACHEDIR", str(folder / "cache"))
        tarball, stages, multiqc = package("--push", f"oras://{address}/tests", "image", "multiqc")
        yield tarball, stages, f"oras://{address}/tests/{stages.stem.replace('-', ':')}", multiqc


@pytest.fixture
def images(release):
    """The engines' parameters that name them."""
    return {"container": release[2], "multiqc_container": release[3]}


@pytest.fixture
def finished_jobs(cluster, peer):
    """Gives what SLURM recorded of the jobs since the test began."""

    def everything():
        text = peer("scontrol", "--oneliner", "--details", "show", "jobs", env={**os.environ, **cluster}).stdout
        jobs = (dict(word.split("=", 1) for word in line.split() if "=" in word) for line in text.splitlines())
        return {job["JobId"]: job for job in jobs if job}

    earlier = everything()
    return lambda: [job for number, job in everything().items() if number not in earlier]


@pytest.fixture
def submit(run_engine, cluster, workflows, tmp_path):
    """Runs an engine on the cluster. Nextflow's tasks first run the shell text `before`, inside their container."""

    def run(engine, *options, profiles="slurm", before="", environment=None, **parameters):
        (tmp_path / "site.config").write_text(f"{NEXTFLOW_SITE}env.BASH_ENV = '{tmp_path}/before.sh'\n")
        (tmp_path / "before.sh").write_text(before)
        chosen = {
            "nextflow": ["-profile", profiles, "-c", "site.config"],
            "snakemake": ["--workflow-profile", workflows / "profiles/slurm", *SNAKEMAKE_SITE],
        }
        return run_engine(
            engine,
            tmp_path,
            *chosen[engine],
            *options,
            environment={**cluster, **(environment or {})},
            cpus=1,
            **parameters,
        )

    return run


@pytest.fixture
def decoys(tmp_path):
    """Stages and a MultiQC on the host that fail, so that only those in the images can do the work."""
    folder = tmp_path / "decoys"
    folder.mkdir()
    for name in ("warpseq-qc", "warpseq-trim", "warpseq-align-score", "warpseq-hmmscan", "multiqc"):
        (folder / name).symlink_to(shutil.which("false"))
    return {"WARPSEQ_BIN": str(folder)}


def test_the_image_is_small_and_holds_the_tarballs_files(release, peer, tmp_path):
    tarball, image, *_ = release
    assert image.stat().st_size < 300e6
    peer("tar", "--extract", "--file", tarball, "--directory", tmp_path, "--strip-components", 1)
    checksums = "find -L . -type f -exec sha256sum {} +"
    expected = peer("sh", "-c", checksums, cwd=tmp_path).stdout
    found = peer("apptainer", "exec", "--no-privs", "--pwd", "/usr/local", image, "sh", "-c", checksums).stdout
    assert "./bin/warpseq-trim" in expected
    assert sorted(found.splitlines()) == sorted(expected.splitlines())


@pytest.mark.parametrize("engine", ["nextflow", "snakemake"])
def test_jobs_in_containers_give_the_local_results(
    submit, images, decoys, finished_jobs, example_parameters, example_run, tmp_path, engine
):
    options = ["--software-deployment-method", "apptainer"] if engine == "snakemake" else []
    parameters = {**example_parameters, **images, "partition": "short", "protein_parts": 2}
    # A container sees /tmp anyway, but this folder only if it is mounted.
    with tempfile.NamedTemporaryFile("w", dir="/run", prefix="Bob's ", suffix=".yml") as settings:
        print("length_required: 15", file=settings, flush=True)
        (tmp_path / "more.json").write_text(json.dumps({"trim_args": f'--config "{settings.name}"'}))
        options += ["--configfile" if engine == "snakemake" else "-params-file", tmp_path / "more.json"]
        submit(engine, *options, profiles="slurm,apptainer", environment=decoys, **parameters)
    assert_same_results(tmp_path / "results", example_run / "results")
    jobs = finished_jobs()
    assert len(jobs) > 12
    assert {job["Partition"] for job in jobs} == {"short"}
    assert not any("TresPerNode" in job for job in jobs)


def test_gpu_tasks_ask_for_one_gpu_and_see_only_that_one_in_the_container(
    submit, images, finished_jobs, example_parameters, tmp_path
):
    # Each task writes down what it sees.
    watch = 'echo "${CUDA_VISIBLE_DEVICES:-none} ${APPTAINER_NAME:-host}" > seen.txt'
    parameters = {**example_parameters, **images, "gpu_partition": "cards", "account": "genomics"}
    submit("nextflow", "-stub", profiles="slurm,apptainer,gpu", before=watch, **parameters)
    for job in finished_jobs():
        gpu, place = (tmp_path / job["WorkDir"] / "seen.txt").read_text().split()
        on_cpu = "INDEX" in job["JobName"] or "MULTIQC" in job["JobName"]
        assert place != "host"
        assert job["Account"] == "genomics"
        assert (job["Partition"], job.get("TresPerNode")) == (("main", None) if on_cpu else ("cards", "gres:gpu:1"))
        assert gpu in (["none"] if on_cpu else ["0", "1"])
    assert len(finished_jobs()) == 13


def test_snakemake_asks_for_a_gpu(submit, finished_jobs, example, tmp_path, has_gpu):
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1\na,{example}/single.fq.gz\n")
    target = ["--until", "trim_single"]
    done = submit("snakemake", *target, check=False, input="samples.csv", gpus=1, gpu_partition="cards")
    assert (done.returncode == 0) == has_gpu
    [job] = finished_jobs()
    assert (job["Partition"], job["TresPerJob"]) == ("cards", "gres:gpu:1")


def test_nextflow_retries_a_killed_job_and_resumes_a_killed_run(
    submit, cluster, peer, finished_jobs, example_parameters, example_run, tmp_path
):
    # Mapping waits for a file, so that it is sure to be running when it is killed.
    hold = f"while grep -qs 'score map' .command.sh && [ ! -e {tmp_path}/go ]; do touch held; sleep 0.1; done"

    def running_maps():
        # SLURM says RUNNING before Nextflow's wrapper can turn a signal into an exit status.
        jobs = [job for job in finished_jobs() if "MAP_(paired)" in job["JobName"] and job["JobState"] == "RUNNING"]
        return [job for job in jobs if (tmp_path / job["WorkDir"] / "held").exists()]

    with ThreadPoolExecutor() as pool:
        first = pool.submit(submit, "nextflow", before=hold, check=False, **example_parameters)
        try:
            servers.wait_until(running_maps, "mapping to start")
            killed = running_maps()[0]
            peer("scancel", killed["JobId"], env={**os.environ, **cluster})
            servers.wait_until(lambda: any(job["JobId"] != killed["JobId"] for job in running_maps()), "the retry")
            assert running_maps()[0]["MinMemoryNode"] != killed["MinMemoryNode"]
            os.kill(int((tmp_path / ".nextflow.log").read_text().split("Process: ")[1].split("@")[0]), signal.SIGTERM)
            assert first.result().returncode != 0
        finally:
            (tmp_path / "go").touch()
    assert not (tmp_path / "results/align/paired.bam").exists()
    assert (
        "Cached process > READS:WARPSEQ_TRIM" in submit("nextflow", "-resume", before=hold, **example_parameters).stdout
    )
    assert_same_results(tmp_path / "results", example_run / "results")


def test_snakemake_retries_a_killed_job_and_resumes_a_killed_run(
    submit, cluster, peer, finished_jobs, bin_dir, example, example_run, tmp_path
):
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1\nsingle,{example}/single.fq.gz\n")
    # Mapping writes its outputs, spoils the BAM and waits, so the files that a killed job leaves must not be trusted.
    stages = tmp_path / "stages"
    stages.mkdir()
    for name in ("warpseq-qc", "warpseq-trim"):
        (stages / name).symlink_to(bin_dir / name)
    (stages / "warpseq-align-score").write_text(
        f'#!/bin/sh -e\n{bin_dir}/warpseq-align-score "$@"\nif [ "$1" = map ] && [ ! -e go ]; then\n'
        'echo spoilt > results/align/single.bam; touch "held.$SLURM_JOB_ID"; sleep 300; fi\n'
    )
    (stages / "warpseq-align-score").chmod(0o755)
    parameters = {"input": "samples.csv", "index": example_run / "results/align/reference.wsi"}
    run = partial(submit, "snakemake", environment={"WARPSEQ_BIN": str(stages)}, **parameters)

    def held_jobs():
        return [job for job in finished_jobs() if (tmp_path / f"held.{job['JobId']}").exists()]

    def cancel_last():
        peer("scancel", held_jobs()[-1]["JobId"], env={**os.environ, **cluster})

    with ThreadPoolExecutor() as pool:
        first = pool.submit(run, "--retries=1", check=False)
        try:
            servers.wait_until(held_jobs, "mapping", seconds=180)
            cancel_last()
            servers.wait_until(lambda: len(held_jobs()) == 2, "the retry", seconds=180)
        finally:
            (tmp_path / "go").touch()
            os.kill(int(peer("pgrep", "--parent", os.getpid(), "snakemake").stdout), signal.SIGKILL)
        assert first.result().returncode != 0
    cancel_last()
    killed, retried = held_jobs()
    assert killed["MinMemoryNode"] != retried["MinMemoryNode"]
    assert killed["TimeLimit"] != retried["TimeLimit"]
    servers.wait_until(lambda: held_jobs()[-1]["JobState"] == "CANCELLED", "the job to end")

    run("--unlock")
    assert "rule trim_single" not in run().stderr
    for name in ("trim/single.trimmed.fastq.gz", "align/single.bam", "align/single.flagstat", "qc/single_fastqc.zip"):
        assert records(tmp_path / "results" / name) == records(example_run / "results" / name)
    assert (tmp_path / "results/multiqc/multiqc_report.html").exists()
