#!/usr/bin/env python3
"""Checks the parameters and the sample sheet before any job starts, and says what is to run.

Snakemake imports `make_plan`. Nextflow runs this file with the parameters as JSON, and reads the plan as JSON.
"""

from __future__ import annotations

import difflib
import gzip
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import Any

from sample_sheet import InputError, Sample, ascii_name, existing_file, read_sample_sheet
from stage_options import stage_options

SCHEMA = json.loads((Path(__file__).resolve().parent.parent / "nextflow_schema.json").read_text(encoding="utf-8"))
PARAMETERS: dict[str, dict[str, Any]] = SCHEMA["properties"]
# A second or two of one core's work in map.
READ_BYTES_PER_CORE = 16 << 20


def converted(name: str, value: object) -> object:
    """The engines guess a value's type from its looks, and differently, so each is read again as text."""
    rule, text = PARAMETERS[name], str(value)
    if rule["type"] == "boolean":
        if text.lower() not in ("true", "false"):
            raise InputError(f"{name} is '{text}', but must be true or false")
        return text.lower() == "true"
    if isinstance(value, bool):
        raise InputError(f"{name} needs a value; write {name}=VALUE if the value starts with '-'")
    if rule["type"] == "integer":
        if not re.fullmatch("[0-9]+", text) or int(text) < rule["minimum"]:
            raise InputError(f"{name} is '{text}', but must be a whole number from {rule['minimum']} up")
        return int(text)
    if not re.search(rule.get("pattern", ""), text):
        raise InputError(f"{name} is '{text}', but must be {rule['errorMessage']}")
    try:
        if name.endswith("_args"):
            return asdict(stage_options(name, text))
        return existing_file(text, Path.cwd()) if rule.get("format") == "file-path" else text
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def checked_parameters(given: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, rule in PARAMETERS.items():
        value = rule.get("default") if given.get(name) is None else given[name]
        values[name] = None if value is None else converted(name, value)
    for name in given.keys() - PARAMETERS.keys():
        nearest = difflib.get_close_matches(name, PARAMETERS, n=1, cutoff=0)[0]
        raise InputError(f"there is no parameter '{name}'; the nearest is '{nearest}'")
    if values["example"] and values["input"]:
        raise InputError("the test profile and 'example' bring their own input; leave out one or the other")
    if not values["example"] and not values["input"]:
        raise InputError("'input' must name a sample sheet")
    if values["reference"] and values["index"]:
        print("warpseq: the index is used, and the reference is not read.", file=sys.stderr)
    if (
        values["remove_host"]
        and not values["example"]
        and not (values["hmm"] and (values["reference"] or values["index"]))
    ):
        raise InputError("'remove_host' needs 'hmm', and the host's 'reference' or 'index'")
    return values


@contextmanager
def opened(name: str) -> Iterator[BufferedIOBase]:
    try:
        with gzip.open(name) if name.endswith(".gz") else open(name, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {name}: {error}") from None


def first_profile_has_cutoffs(profiles: str) -> bool:
    with opened(profiles) as file:
        return b"\nGA " in file.read(1 << 16).split(b"\nHMM ")[0]


def cutoff_options(values: dict[str, Any]) -> str:
    cutoff = values["hmm_cutoff"]
    if cutoff == "auto":
        if re.search(r"(^| )(--cut_|-[ET]|--dom[ET])", "".join(values["hmmscan_args"]["pieces"])):
            return ""
        cutoff = "ga" if first_profile_has_cutoffs(values["hmm"]) else "1e-5"
    return f"--cut_{cutoff}" if cutoff in ("ga", "tc", "nc") else f"-E {cutoff} --domE {cutoff}"


def count_proteins(files: list[str], most: int) -> int:
    """Up to `most`, so that no part of a split file is empty."""
    count = 0
    for name in files if most > 1 else []:
        with opened(name) as lines:
            count += len(list(islice((line for line in lines if line.startswith(b">")), most - count)))
    return max(count, 1)


def useful_cores(reads: list[str]) -> int:
    """Small samples get few cores, so that they run side by side and one job's start hides behind another's work."""
    return 1 + sum(map(os.path.getsize, reads)) // READ_BYTES_PER_CORE


def describe(sample: Sample, values: dict[str, Any]) -> dict[str, Any]:
    description = asdict(sample)
    description["protein_parts"] = count_proteins(sample.proteins, values["protein_parts"])
    name = ascii_name(sample.name)
    description["useful_cores"] = useful_cores([path for lane in sample.lanes for path in lane.reads])
    for lane in description["lanes"]:
        lane["useful_cores"] = useful_cores(lane["reads"])
        lane["read_group"] = rf"@RG\tID:{lane['id']}\tSM:{name}\tLB:{name}\tPL:{values['platform']}"
    return description


def make_plan(given: dict[str, Any]) -> dict[str, Any]:
    """The checked parameters, with `samples`, and hmmscan's options for proteins and for reads. Raises InputError."""
    plan = checked_parameters(given)
    plan["samples"] = (
        [] if plan["example"] else [describe(sample, plan) for sample in read_sample_sheet(Path(plan["input"]))]
    )
    if not plan["hmm"] and any(sample["proteins"] for sample in plan["samples"]):
        if not any(sample["lanes"] for sample in plan["samples"]):
            raise InputError(f"{plan['input']} lists only proteins, so 'hmm' must name profiles")
        print("warpseq: without 'hmm', the sheet's proteins are not searched.", file=sys.stderr)
    plan["protein_options"] = cutoff_options(plan) if plan["hmm"] else ""
    sampling = "" if plan["hmm_reads"] == "all" else f" --sample-reads {plan['hmm_reads']}"
    plan["read_options"] = f"{plan['protein_options']} --translate{sampling}"
    return plan


def help_text() -> str:
    lines = [SCHEMA["description"], ""]
    for name, rule in PARAMETERS.items():
        default = f" [{rule['default']}]" if rule.get("default") else ""
        lines.append(f"  --{name:<18} {rule['description']}{default}")
    return "\n".join(lines)


def main(argument: str) -> None:
    try:
        print(help_text() if argument == "--help" else json.dumps(make_plan(json.loads(argument))))
    except InputError as error:
        sys.exit(error.sentence())


if __name__ == "__main__":
    main(sys.argv[1])
