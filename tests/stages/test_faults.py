"""What every stage owes its user when the surroundings fail: a signal, a closed pipe, a full disk, cut-off data."""

import ctypes
import gzip
import os
import re
import resource
import signal
import subprocess
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

STAGES = ["qc", "trim", "index", "map", "sort", "hmmscan", "hmmsearch", "translate", "pairs", "search"]
WITH_STANDARD_OUTPUT = [name for name in STAGES if name != "qc"]


@dataclass
class Call:
    """A stage's command, but for the name of the input that it streams and of its main output."""

    stage: str
    words: list
    data: bytes

    def __call__(self, source, output):
        return [self.stage, *({"IN": source, "OUT": output}.get(word, word) for word in self.words)]


@pytest.fixture(scope="module")
def calls(example):
    reads = b"".join(gzip.decompress((example / "single.fq.gz").read_bytes()).splitlines(keepends=True)[:12000])
    genome, profiles = example / "genome.fa", example / "profiles.hmm"
    proteins = (example / "proteins.faa").read_bytes()
    return {
        "qc": Call("qc", ["IN", "-o", "OUT"], reads),
        "trim": Call("trim", ["-i", "IN", "-o", "OUT", "-j", "side.json", "-h", "side.html"], reads),
        "index": Call("align-score", ["index", "IN", "-o", "OUT"], genome.read_bytes()),
        "map": Call("align-score", ["map", genome, "IN", "-o", "OUT", "--json", "side.json"], reads),
        "sort": Call("align-score", ["map", genome, "IN", "-o", "OUT", "--mark-duplicates"], reads),
        "hmmscan": Call("hmmscan", [profiles, "IN", "-o", "OUT", "--tblout", "side.txt"], proteins),
        "hmmsearch": Call("hmmsearch", [profiles, "IN", "-o", "OUT", "--tblout", "side.txt"], proteins),
        "pairs": Call("align-score", ["pairs", "IN", example / "proteins.faa", "-o", "OUT"], proteins),
        "search": Call("align-score", ["search", example / "proteins.faa", "IN", "-o", "OUT"], proteins),
        "translate": Call("hmmscan", ["--translate", profiles, "IN", "--domtblout", "OUT", "--gff", "side.gff"], reads),
    }


@pytest.fixture(params=STAGES)
def call(request, calls, tmp_path, monkeypatch):
    """Each stage's call in turn, in a folder that holds nothing but its input, `in`."""
    monkeypatch.chdir(tmp_path)
    Path("in").write_bytes(calls[request.param].data)
    return calls[request.param]


@pytest.fixture
def start(bin_dir):
    """Starts a stage without waiting for it, and ends it with the test."""
    processes = []

    def run(stage, *arguments, **options):
        command = [bin_dir / f"warpseq-{stage}", *arguments, "--quiet"]
        processes.append(subprocess.Popen(command, stderr=subprocess.PIPE, **options))
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.kill()


def heed_interrupts():
    """A shell's background job ignores them."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def outputs():
    """The files beside the input, hidden ones too."""
    return sorted(str(path) for path in Path().rglob("*") if path.is_file() and path.name != "in")


def test_a_full_disk_leaves_nothing(refuses, call):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    refuses(74, *call("in", "out"), naming="cannot write", preexec_fn=limit_files)


def test_a_read_only_folder_is_named(refuses, call):
    def obey_permissions():
        drop_capability, override_permissions = 24, 1
        ctypes.CDLL(None).prctl(drop_capability, ctypes.c_ulong(override_permissions))  # only root has it

    Path("locked").mkdir(mode=0o555)
    refuses(74, *call("in", "locked/out"), naming=["locked/out", "Permission denied"], preexec_fn=obey_permissions)


def test_too_little_memory_gives_exit_75_or_the_result(warpseq, call):
    """The cap rises until the run succeeds. Under the lowest, the libraries cannot be loaded."""
    for mebibytes in (int(16 * 1.2**step) for step in range(30)):
        cap = partial(resource.setrlimit, resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))
        done = warpseq(*call("in", "out"), "--threads", 3, check=False, preexec_fn=cap, timeout=60)
        if done.returncode == 0:
            break
        assert done.returncode in (75, 127), f"under {mebibytes} MiB: {done.stderr}"
        assert outputs() == []
    assert done.returncode == 0
    assert mebibytes > 16


@pytest.mark.parametrize("call", WITH_STANDARD_OUTPUT, indirect=True)
def test_a_full_device_is_named_and_takes_the_other_outputs_with_it(refuses, call):
    refuses(74, *call("in", "/dev/full"), naming=["/dev/full", "No space left"])


@pytest.mark.parametrize("call", WITH_STANDARD_OUTPUT, indirect=True)
def test_a_closed_pipe_is_named_and_takes_the_other_outputs_with_it(start, call):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    process = start(*call("in", "-"), stdout=writing_end)
    os.close(writing_end)
    message = process.communicate(timeout=60)[1].decode()
    assert (process.returncode, message) == (74, f"warpseq-{call.stage}: cannot write standard output: Broken pipe.\n")
    assert outputs() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=["TERM", "INT", "KILL"])
@pytest.mark.parametrize("call", [name for name in STAGES if name != "index"], indirect=True)
def test_a_signal_leaves_no_file_that_looks_finished(start, call, number):
    """The input never ends, so the run is surely under way. `index` opens its output only after reading."""
    process = start(*call("-", "out"), stdin=subprocess.PIPE, preexec_fn=heed_interrupts)
    deadline = time.monotonic() + 60
    while not outputs():
        assert time.monotonic() < deadline
        process.stdin.write(call.data)
        process.stdin.flush()
    assert all(Path(name).name.startswith(".") for name in outputs())
    process.send_signal(number)
    assert process.wait(timeout=60) == -number
    assert all(number == signal.SIGKILL and re.fullmatch(r"\..*\.partial", Path(name).name) for name in outputs())


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("damage", ["cut in the data", "cut in the trailer", "wrong checksum"])
def test_damaged_gzip_leaves_an_earlier_result_alone(warpseq, refuses, call, damage, threads):
    packed = gzip.compress(call.data, compresslevel=1)
    Path("in").write_bytes(packed)
    warpseq(*call("in", "out"))
    damaged = {
        "cut in the data": packed[: len(packed) * 3 // 4],
        "cut in the trailer": packed[:-1],
        "wrong checksum": packed[:-8] + bytes([packed[-8] ^ 1]) + packed[-7:],
    }
    Path("in").write_bytes(damaged[damage])
    refuses(65, *call("in", "out"), "--threads", threads, naming=["in ", "gzip"])


def test_threads_batches_and_the_form_of_the_input_change_nothing(warpseq, call, device):
    """Through standard input, so that the input has one name. The command, device and date are left out."""

    def result(data, *options):
        warpseq(*call("-", "out"), *options, stdin=data, text=False)
        content = Path("out/stdin.qc.json" if call.stage == "qc" else "out").read_bytes()
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        if content.startswith(b"BAM\1"):
            return content[8 + int.from_bytes(content[4:8], "little") :]
        return [line for line in content.split(b"\n") if not re.search(rb'--threads|"device"|^# Date', line)]

    members = b"".join(gzip.compress(call.data[at : at + 9001], 1) for at in range(0, len(call.data), 9001))
    expected = result(call.data, "--device", "cpu", "--threads", 1)
    for data, threads, batch_kib in [(call.data, 7, 1), (gzip.compress(call.data, 1), 4, 37), (members, 3, 500)]:
        assert result(data, "--device", device, "--threads", threads, "--batch-size", batch_kib) == expected
