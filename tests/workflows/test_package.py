"""The release tarball, away from the checkout."""

import gzip
import os
import platform
import re
import shutil

import pytest

from gpu.check import records
from workflows.results import assert_same_results


@pytest.fixture(scope="module")
def tree(package, peer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    peer("tar", "--extract", "--file", package("tarball")[0], "--directory", folder, "--strip-components", 1)
    return folder


def test_the_tree_needs_only_the_c_and_cpp_runtimes(tree, peer):
    for program in (tree / "bin").iterdir():
        found = [line.split() for line in peer("ldd", program).stdout.splitlines() if "=>" in line]
        outside = {name.split(".")[0] for name, _, path, *_ in found if not path.startswith(str(tree))}
        assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s"}, program


def test_the_tree_needs_no_newer_runtimes_than_rhel_9_has(tree, peer):
    if platform.libc_ver()[1] != "2.36":
        pytest.skip("the release is built on Debian 12")
    headers = peer("objdump", "--private-headers", *tree.glob("bin/*"), *tree.glob("lib/*.so.*")).stdout
    for library, newest in {"GLIBC_2": 34, "GLIBCXX_3.4": 29, "CXXABI_1.3": 13}.items():
        assert max(map(int, re.findall(rf"{library}\.(\d+)", headers))) <= newest, library


def test_the_tarballs_snakefile_finds_its_own_stages(tree, run_engine, example, example_run, tmp_path):
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1\nsingle,{example}/single.fq.gz\n")
    home, environment = tree / "share/warpseq/workflows", {"WARPSEQ_BIN": ""}
    run_engine("snakemake", tmp_path, "--until", "trim_single", home=home, environment=environment, input="samples.csv")
    name = "results/trim/single.trimmed.fastq.gz"
    assert records(tmp_path / name) == records(example_run / name)


def test_the_tarballs_pipeline_finds_its_own_stages(tree, run_engine, example_run, workflows, tmp_path):
    environment = {"WARPSEQ_BIN": "", "PATH": f"{os.environ['PATH']}:{workflows.parent}/.tools/bin"}
    run_engine(
        "nextflow", tmp_path, "-profile", "test", home=tree / "share/warpseq/workflows", environment=environment, cpus=1
    )
    assert_same_results(tmp_path / "results", example_run / "results")


def test_nextflow_runs_the_pipeline_from_a_git_address(tree, peer, example_run, workflows, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(workflows, source / "workflows")
    peer("git", "init", "--initial-branch", "main", source)
    peer("git", "add", ".", cwd=source)
    peer("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Start", cwd=source)
    peer("git", "clone", "--bare", source, tmp_path / "warpseq.git")
    path = f"{tree}/bin:{os.environ['PATH']}:{workflows.parent}/.tools/bin"
    environment = {**os.environ, "PATH": path, "NXF_ASSETS": str(tmp_path / "assets"), "NXF_OFFLINE": "false"}
    address = [f"file:{tmp_path}/warpseq.git", "-r", "main", "-main-script", "workflows/main.nf"]
    peer("nextflow", "run", *address, "-profile", "test", "--cpus", 1, cwd=tmp_path, env=environment)
    assert_same_results(tmp_path / "results", example_run / "results")


def test_another_cmake_project_calls_a_stage_as_a_library(tree, peer, example, example_run, workflows, tmp_path):
    user = workflows.parent / "tests/workflows/library_user"
    peer("cmake", "-S", user, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={tree}")
    peer("cmake", "--build", tmp_path)
    peer(str(tmp_path / "trim-one"), example / "single.fq.gz", tmp_path / "trimmed.fq")
    expected = gzip.decompress((example_run / "results/trim/single.trimmed.fastq.gz").read_bytes())
    assert (tmp_path / "trimmed.fq").read_bytes() == expected
