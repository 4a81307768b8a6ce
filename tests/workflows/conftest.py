"""The real engines, and one run of the example that other runs are held against."""

import os
from pathlib import Path

import pytest

WORKFLOWS = Path(__file__).resolve().parents[2] / "workflows"


@pytest.fixture(scope="session")
def workflows():
    return WORKFLOWS


@pytest.fixture(scope="session")
def run_engine(peer, bin_dir):
    """`run_engine("nextflow", folder, "-resume", input=sheet)` runs the pipeline in `folder`, with these parameters."""

    def run(engine, folder, *options, check=True, home=WORKFLOWS, environment=None, **parameters):
        folder.mkdir(exist_ok=True)
        if engine == "nextflow":
            arguments = ["run", home / "main.nf", "-ansi-log", "false", *options]
            arguments += [f"--{name}={value}" for name, value in parameters.items()]
        else:
            arguments = ["--snakefile", home / "Snakefile", *options, "--config"]
            arguments += [f"{name}={value}" for name, value in parameters.items()]
        variables = {**os.environ, "WARPSEQ_BIN": str(bin_dir), **(environment or {})}
        return peer(engine, *arguments, cwd=folder, env=variables, check=check, timeout=400)

    return run


@pytest.fixture(scope="session")
def example_parameters(example):
    return {"input": example / "samples.csv", "reference": example / "genome.fa", "hmm": example / "profiles.hmm"}


@pytest.fixture(scope="session")
def example_run(run_engine, tmp_path_factory):
    """The folder in which Nextflow's test profile ran."""
    folder = tmp_path_factory.mktemp("test-profile")
    run_engine("nextflow", folder, "-profile", "test", cpus=1)
    return folder


@pytest.fixture(scope="session")
def package(peer, bin_dir, tmp_path_factory):
    """`package("tarball")` runs scripts/package on the build under test, and gives the files that it made."""
    if not (bin_dir.parent / "cmake_install.cmake").exists():
        pytest.skip("the executables under test are not in a build folder")
    out = tmp_path_factory.mktemp("dist")

    def run(*arguments):
        done = peer(
            str(WORKFLOWS.parent / "scripts/package"), "--build", bin_dir.parent, "--out", out, *arguments, timeout=1800
        )
        return [Path(line) for line in done.stdout.splitlines()]

    return run
