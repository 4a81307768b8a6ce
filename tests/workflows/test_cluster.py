"""Both engines on a real one-node SLURM cluster, inside Apptainer, with the image pulled from a registry."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from workflows import servers
from workflows.results import assert_same_results

# Both engines poll often here. The cluster has no accounting database, so no sacct. And root inside a container, as in
# CI, lacks capabilities that Apptainer keeps unless it is told to drop them.
NEXTFLOW_SITE = """
executor { pollInterval = '200ms'; queueStatInterval = '2s'; exitReadTimeout = '5s' }
apptainer.runOptions = '--no-privs'
"""
SNAKEMAKE_SITE = [
    "--slurm-init-seconds-before-status-checks=3",
    "--seconds-between-status-checks=1",
    "--slurm-status-command=squeue",
    "--apptainer-args=--no-privs",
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
def images(package, tmp_path_factory):
    """The engines' parameters that name them."""
    require("apptainer", "debootstrap", "docker-registry")
    folder = tmp_path_factory.mktemp("registry")
    with servers.registry(folder) as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("APPTAINER_NOHTTPS", "true")
        patch.setenv("APPTAINER_CACHEDIR", str(folder / "cache"))
        _, stages, multiqc = package("--push", f"oras://{address}/tests", "image", "multiqc")
        assert stages.stat().st_size < 300e6
        yield {"container": f"oras://{address}/tests/{stages.stem.replace('-', ':')}", "multiqc_container": multiqc}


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


@pytest.mark.parametrize("engine", ["nextflow", "snakemake"])
def test_jobs_in_containers_give_the_local_results(
    submit, images, decoys, finished_jobs, example_parameters, example_run, tmp_path, engine
):
    options = ["--software-deployment-method", "apptainer"] if engine == "snakemake" else []
    parameters = {**example_parameters, **images, "partition": "short", "protein_parts": 2}
    submit(engine, *options, profiles="slurm,apptainer", environment=decoys, **parameters)
    assert_same_results(tmp_path / "results", example_run / "results")
    jobs = finished_jobs()
    assert len(jobs) > 15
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


def test_a_killed_job_is_retried_and_a_killed_run_resumes(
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
