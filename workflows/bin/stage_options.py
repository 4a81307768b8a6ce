"""The further options that a user gives a stage, as in trim_args, made fit for jobs that run elsewhere and side by side."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from sample_sheet import InputError, existing_file

# For each parameter, the flags that name a file to read, that name a file to write, and that the pipeline itself sets.
READ = {
    "qc_args": "--config -a --adapters -c --contaminants -l --limits",
    "trim_args": "--config --adapter_fasta --filter_by_index1 --filter_by_index2",
    "map_args": "--config --alt",
    "hmmscan_args": "--config --patterns",
}
WRITTEN = {
    "trim_args": "--failed_out --merged_out --overlapped_out --unpaired1 --unpaired2",
    "hmmscan_args": "--gff --pattern-table --pfamtblout --save-orfs",
}
TAKEN = {
    "qc_args": "-o --outdir --extract --delete -t",
    "trim_args": "-i --in1 -I --in2 -o --out1 --output -O --out2 --paired-output -j --json -h --html --stdin --stdout "
    "-s --split -S --split_by_lines -w --thread",
    "map_args": "-o --output --output-format -R --read-group --json --flagstat --unmapped -t",
    "hmmscan_args": "-o --output --tblout --domtblout --counts --json --translate --sample-reads --cpu",
}
TAKEN_FROM_ALL = "--device --gpus --threads"
# cutadapt's notation for a file of adapters.
ADAPTER_FILE = re.compile(r"(\^?file\$?:)([^;]+)(.*)")


@dataclass
class StageOptions:
    # Shell text, cut before the name of each further output. A job joins the pieces with its own folder and stem.
    pieces: list[str] = field(default_factory=lambda: [""])
    # What the options read: a container mounts these, and a job is repeated when one changes.
    files: list[str] = field(default_factory=list)

    def add(self, word: str) -> None:
        self.pieces[-1] += f"{shlex.quote(word)} "

    def locate(self, name: str) -> str:
        self.files.append(existing_file(name, Path.cwd()))
        return self.files[-1]


def is_among(word: str, flags: str) -> bool:
    return word.replace("_", "-") in flags.replace("_", "-").split()


def stage_options(parameter: str, text: str) -> StageOptions:
    try:
        words = shlex.split(text)
    except ValueError:
        raise InputError(
            f"a quote is not closed in {text!r}; Snakemake's --config drops one that ends a value, --configfile does not"
        ) from None
    read, written = READ[parameter], WRITTEN.get(parameter, "")
    options, flag = StageOptions(), ""
    for given in words:
        name, equals, value = given.partition("=")
        if is_among(name, f"{TAKEN[parameter]} {TAKEN_FROM_ALL}"):
            raise InputError(f"{name} cannot be given, as the pipeline chooses each job's files, cores and device")
        apart = equals and name.startswith("--") and (is_among(name, f"{read} {written}") or ADAPTER_FILE.match(value))
        for word in [name, value] if apart else [given]:
            if is_among(flag, read):
                options.add(options.locate(word))
            elif is_among(flag, written):
                if "/" in word:
                    raise InputError(f"{flag} takes a name without a folder, as each job writes its own file")
                options.pieces.append("")
                options.add(word)
            elif parameter == "trim_args" and (adapters := ADAPTER_FILE.fullmatch(word)):
                options.add(adapters[1] + options.locate(adapters[2]) + adapters[3])
            else:
                options.add(word)
            flag = word
    return options
