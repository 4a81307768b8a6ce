# What the rules share. They read the pipeline's config keys: gpus, cpus, container, partition, gpu_partition, account.

import os
import re

GPUS = int(config.get("gpus") or 0)
DEVICE = f"--device gpu --gpus {GPUS}" if GPUS else "--device cpu"
THREADS = int(config.get("cpus") or (4 if GPUS else 16))
CONTAINER = config.get("container") or "warpseq.sif"


def slurm(**keys):
    return {resource: str(config[key]) for resource, key in keys.items() if config.get(key)}


# With local_gpu, profiles/default lets local jobs have the GPU one at a time. On a cluster the scheduler does that.
CPU_JOB = slurm(slurm_partition="partition", slurm_account="account")
STAGE_JOB = {**CPU_JOB, **slurm(slurm_partition="gpu_partition"), "gpu": GPUS, "local_gpu": 1} if GPUS else CPU_JOB


def memory(base_mb, per_input_mb=0, of=None):
    """A request that grows with each attempt, and with the size of the input named `of`."""

    def request(wildcards, input, attempt):
        size = os.path.getsize(input[of]) * (4 if input[of].endswith(".gz") else 1) if of else 0
        return int(attempt * (base_mb + per_input_mb * size / 2**20))

    return request


def minutes(hours):
    """A time limit that grows with each attempt."""
    return lambda wildcards, attempt: attempt * hours * 60


def flagged(flags, values):
    """Each value after its flag."""
    values = [values] if isinstance(values, str) else values
    return [word for flag, value in zip(flags, values) for word in (flag, str(value))]


def trim_files(wildcards, input, output):
    files = flagged(["--in1", "--in2"], input.reads) + flagged(["--out1", "--out2"], output.reads)
    return files + ["--interleaved_in"] * ("--out2" in files and "--in2" not in files)


def map_files(wildcards, input, output):
    """A word for each mate, with its lanes between commas; and where the unmapped reads go, if they are wanted."""
    mates = [input.get("reads1"), input.get("reads2")]
    words = [lanes if isinstance(lanes, str) else ",".join(lanes) for lanes in mates if lanes]
    unmapped = flagged(["--unmapped"], output.get("unmapped", []))
    return words + [re.sub(r"(_1)?\.fq\.gz$", "", word) for word in unmapped]


def hmmscan_files(wildcards, output):
    flags = {"tblout": "--tblout", "domtblout": "--domtblout", "text": "-o", "counts": "--counts", "json": "--json"}
    return [word for name, flag in flags.items() for word in flagged([flag], output.get(name, []))]
