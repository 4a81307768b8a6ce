"""Fixtures for the tests that call the executables as users do."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("WARPSEQ_BIN", ROOT / "build" / "bin")).resolve()
# Without this, samtools would ask a public server for a CRAM file's reference.
os.environ["REF_PATH"] = "/nonexistent/%s"


def run_command(program, *arguments, check=True, stdin=None, text=True, timeout=600, **options):
    """Runs a program with its output captured. `stdin` is the data to feed it."""
    command = [str(word) for word in (program, *arguments)]
    feed = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
    done = subprocess.run(command, capture_output=True, text=text, timeout=timeout, check=False, **feed, **options)
    if check and done.returncode != 0:
        pytest.fail(f"{' '.join(command)} exited with {done.returncode}:\n{done.stdout[-2000:]}\n{done.stderr}")
    return done


@pytest.fixture(scope="session")
def bin_dir():
    """The folder of our executables: $WARPSEQ_BIN, or build/bin."""
    return BIN


@pytest.fixture(scope="session")
def warpseq():
    """`warpseq("trim", "-i", path, ...)` runs warpseq-trim, and fails the test if it fails.

    Takes `check=False`, `stdin=DATA`, `text=False` and the options of `subprocess.run`.
    """

    def run(stage, *arguments, **options):
        return run_command(BIN / f"warpseq-{stage}", *arguments, **options)

    return run


@pytest.fixture(scope="session")
def peer():
    """`peer("fastp", "-i", path, ...)` runs a program from PATH, or skips the test without it."""

    def run(name, *arguments, **options):
        search = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools" / "bin")])
        program = shutil.which(name, path=search)
        if program is None:
            pytest.skip(f"{name} is not on PATH")
        return run_command(program, *arguments, **options)

    return run


@pytest.fixture(scope="session")
def has_gpu():
    """Whether the driver lists a GPU, or the build emulates one. It does not ask our own code, so a fault there
    cannot skip tests."""
    if (BIN.parent / "lib" / "libwarpseq-emulator.so").exists():
        return True
    if shutil.which("nvidia-smi") is None or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return False
    return "GPU 0" in run_command("nvidia-smi", "-L", check=False).stdout


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def device(request, has_gpu):
    """Runs a test once for each value of --device."""
    if request.param == "gpu" and not has_gpu:
        pytest.skip("no GPU on this machine")
    return request.param


@pytest.fixture(scope="session")
def corpus():
    """The folder of public test files, which holds reads/ and hmm/."""
    folder = os.environ.get("WARPSEQ_CORPUS")
    if not folder:
        pytest.skip("WARPSEQ_CORPUS is not set")
    assert Path(folder).is_dir(), f"WARPSEQ_CORPUS names no folder: {folder}"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def example(warpseq, tmp_path_factory):
    """The folder that `warpseq-simulate example` writes (docs/development.md lists it). Read only."""
    folder = tmp_path_factory.mktemp("example")
    warpseq("simulate", "example", "-o", folder)
    return folder


@pytest.fixture
def refuses(warpseq, tmp_path):
    """`refuses(65, "trim", "-i", path, ..., naming=["r1.fq", "record 3"])` checks a clean failure.

    That is: this exit code, a message of one line that holds each text in `naming`, nothing on
    standard output, and no file made or changed under `tmp_path`. Returns the message.
    """

    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()}

    def check(exit_code, stage, *arguments, naming=(), **options):
        before = files()
        done = warpseq(stage, *arguments, "--quiet", check=False, **options)
        errors = os.fsdecode(done.stderr)
        assert done.returncode == exit_code, errors
        assert len(errors.splitlines()) == 1, errors
        assert errors.startswith(f"warpseq-{stage}"), errors
        for text in [naming] if isinstance(naming, (str, Path)) else naming:
            assert str(text) in errors
        assert not done.stdout
        assert files() == before
        return errors

    return check
