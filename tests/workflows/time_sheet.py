#!/usr/bin/env python3
"""Times a sheet of many small samples through both engines, beside the same commands run without an engine.

Our executables, the engines, MultiQC and the peers come from PATH. The reads are simulated, and go through qc, trim and
map. Prints a Markdown table.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

WORKFLOWS = Path(__file__).resolve().parents[2] / "workflows"
READS = "../{0}_1.fq.gz ../{0}_2.fq.gz"
TRIM = "-i ../{0}_1.fq.gz -I ../{0}_2.fq.gz -o {0}_1.fq.gz -O {0}_2.fq.gz -j {0}.trim.json -h {0}.html"
# Without an engine, each core takes one sample at a time.
SAMPLE_COMMANDS = {
    "stages": f"warpseq-qc --device cpu -t 1 -o . {READS} && warpseq-trim --device cpu --threads 1 {TRIM} && "
    "warpseq-align-score map --device cpu -t 1 ../genome.wsi {0}_1.fq.gz {0}_2.fq.gz --mark-duplicates -o {0}.bam",
    "peers": f"fastqc -o . {READS} && fastp -w 1 {TRIM} && bwa mem ../genome.fa {{0}}_1.fq.gz {{0}}_2.fq.gz | "
    "samtools fixmate -mu - - | samtools sort -u | samtools markdup --write-index - {0}.bam",
}
ENGINE_COMMANDS = {
    "nextflow": f"nextflow run '{WORKFLOWS}/main.nf' --input ../samples.csv --index ../genome.wsi",
    "snakemake": f"snakemake -s '{WORKFLOWS}/Snakefile' --config input=../samples.csv index=../genome.wsi",
}
ROWS = [*SAMPLE_COMMANDS, *ENGINE_COMMANDS]


def run_all(commands: list[str], folder: Path) -> None:
    def run(command: str) -> None:
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(shell, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(run, commands))


def simulate(folder: Path, names: list[str], pairs: int) -> None:
    run_all(["warpseq-simulate genome --length 5M -o genome.fa"], folder)
    reads = "warpseq-simulate reads genome.fa -n {0} --seed {1} -o {2}_1.fq.gz -O {2}_2.fq.gz --format gzip"
    commands = [reads.format(pairs, seed, name) for seed, name in enumerate(names)]
    run_all(["warpseq-align-score index genome.fa -o genome.wsi", *commands], folder)
    rows = [f"{name},{name}_1.fq.gz,{name}_2.fq.gz\n" for name in names]
    (folder / "samples.csv").write_text("sample,fastq_1,fastq_2\n" + "".join(rows))


def core_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_row(row: str, names: list[str], inputs: Path) -> str:
    if row == "peers":
        run_all(["bwa index genome.fa"], inputs)
    commands = [ENGINE_COMMANDS[row]] if row in ENGINE_COMMANDS else [SAMPLE_COMMANDS[row].format(n) for n in names]
    with tempfile.TemporaryDirectory(dir=inputs) as folder:
        wall, cores = time.monotonic(), core_seconds()
        run_all(commands, Path(folder))
        wall, cores = time.monotonic() - wall, core_seconds() - cores
        written = len(list(Path(folder).glob("results/align/*.bam" if row in ENGINE_COMMANDS else "*.bam")))
    if written != len(names):
        raise SystemExit(f"{row} wrote {written} of {len(names)} BAM files")
    return f"| {row} | {len(names)} | {wall:.1f} | {cores:.1f} | {cores / len(names):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("rows", nargs="*", default=ROWS, help="which to run")
    parser.add_argument("--samples", type=int, default=96, help="rows of the sheet")
    parser.add_argument("--pairs", type=int, default=20_000, help="of each sample")
    parser.add_argument("--peer-samples", type=int, default=4, help="the peers get only this many of the samples")
    arguments = parser.parse_args()
    for row in set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {row}")
    names = [f"sample{number + 1}" for number in range(arguments.samples)]
    with tempfile.TemporaryDirectory() as inputs:
        simulate(Path(inputs), names, arguments.pairs)
        print("| Run | Samples | Seconds | Core seconds | Core seconds a sample |\n| --- | --- | --- | --- | --- |")
        for row in arguments.rows:
            print(time_row(row, names[: arguments.peer_samples] if row == "peers" else names, Path(inputs)), flush=True)


if __name__ == "__main__":
    main()
