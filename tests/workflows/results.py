"""Reads what a run of the pipeline wrote."""

import gzip
import json

from gpu.check import records

STAGES = ("qc", "trim", "align", "hmmscan", "multiqc")


def file_names(results):
    return sorted(f"{stage}/{path.name}" for stage in STAGES for path in (results / stage).glob("*"))


def assert_same_results(results, expected):
    """The same files, with the same records in those that hold no paths or dates."""
    assert file_names(results) == file_names(expected)
    for name in file_names(results):
        if name.endswith((".gz", ".bam", ".flagstat", ".zip", ".tblout", ".domtblout", ".tsv", ".txt")):
            assert records(results / name) == records(expected / name), name


def table_rows(path):
    return [line.split() for line in path.read_text().splitlines() if not line.startswith("#")]


def read_names(path):
    return [line[1:].split()[0] for line in gzip.decompress(path.read_bytes()).decode().splitlines()[0::4]]


def multiqc_data(results):
    return json.loads((results / "multiqc/multiqc_data/multiqc_data.json").read_text())
