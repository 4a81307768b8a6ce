"""A one-node SLURM cluster and an image registry of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(is_ready, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not is_ready():
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.1)


@contextmanager
def daemon(command, log, environment=None):
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def registry(folder):
    """Gives its host and port."""
    port = free_port()
    config = folder / "registry.yml"
    config.write_text(
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {folder}/store}}}}\nhttp: {{addr: '127.0.0.1:{port}'}}\n"
    )
    with daemon(["docker-registry", "serve", config], folder / "registry.log"):
        wait_until(lambda: "listening" in (folder / "registry.log").read_text(), "the registry")
        yield f"localhost:{port}"


@contextmanager
def slurm(folder):
    """Gives the environment that selects it. Its two GPUs are dummy device files; jobs.txt lists the finished jobs."""
    host = socket.gethostname().split(".")[0]
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")
    (folder / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        SlurmUser=root
        AuthInfo=socket={folder}/munge.socket
        StateSaveLocation={folder}/state
        SlurmdSpoolDir={folder}/spool
        SlurmctldPidFile={folder}/slurmctld.pid
        SlurmdPidFile={folder}/slurmd.pid
        JobCompType=jobcomp/filetxt
        JobCompLoc={folder}/jobs.txt
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        MpiDefault=none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SchedulerParameters=batch_sched_delay=0,sched_interval=1
        SlurmdParameters=config_overrides
        MinJobAge=3600
        GresTypes=gpu
        NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=200000 Gres=gpu:2
        PartitionName=main Nodes=ALL Default=YES
        PartitionName=short Nodes=ALL
        PartitionName=cards Nodes=ALL
    """)
    # Snakemake's job steps drop SLURM_CONF, so srun is told again.
    (folder / "bin").mkdir()
    (folder / "bin/srun").write_text(f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n')
    (folder / "bin/srun").chmod(0o755)
    selected = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{folder}/bin:{os.environ['PATH']}"}
    environment = {**os.environ, **selected}
    munge_files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
    munge = [
        "munged",
        "--foreground",
        "--force",
        *(f"--{flag}={folder}/munge.{end}" for flag, end in munge_files.items()),
    ]

    def answer(*command):
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False).stdout

    with ExitStack() as daemons:
        daemons.enter_context(daemon(munge, folder / "munged.log"))
        wait_until((folder / "munge.socket").exists, "munged")
        for name in ("slurmctld", "slurmd"):
            daemons.enter_context(daemon([name, "-D"], folder / f"{name}.log", environment))
        wait_until(lambda: "idle\n" in answer("sinfo", "--noheader", "--format=%T"), "an idle node")
        daemons.callback(answer, "scancel", "--me")
        yield selected
