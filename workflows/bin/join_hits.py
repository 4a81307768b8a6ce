#!/usr/bin/env python3
"""join_hits.py STEM PART...: joins hmmscan's outputs for consecutive parts of a protein file. A PART is a stem too.

An E-value of hmmscan depends on the query and the profiles alone, so the rows need no correction.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def join_text(stem: str, parts: list[str], kind: str, starts: Callable[[int, bytes], bool], ending: bytes) -> None:
    """Only the first part keeps the lines before `starts`, and only the last those from `ending` on."""
    with open(f"{stem}.{kind}", "wb") as joined:
        for part in parts:
            started = part == parts[0]
            with open(f"{part}.{kind}", "rb") as lines:
                for number, line in enumerate(lines):
                    started = started or starts(number, line)
                    if line == ending and part != parts[-1]:
                        break
                    if started:
                        joined.write(line)


def join_counts(stem: str, parts: list[str]) -> list[dict[str, Any]]:
    """Each part has a row for every profile. Returns the sums."""
    tables = [Path(f"{part}.counts.tsv").read_text("utf-8", "replace").splitlines() for part in parts]
    header = tables[0][0].split("\t")
    rows: list[dict[str, Any]] = []
    for lines in list(zip(*tables))[1:]:
        cells = [dict(zip(header, line.split("\t"))) for line in lines]
        rows.append({**cells[0], **{key: sum(int(cell[key]) for cell in cells) for key in ("hits", "domains")}})
    lines_out = [header, *([str(row[key]) for key in header] for row in rows)]
    Path(f"{stem}.counts.tsv").write_text("".join("\t".join(line) + "\n" for line in lines_out), "utf-8")
    return rows


def main(stem: str, parts: list[str]) -> None:
    for kind in ("tblout", "domtblout"):
        join_text(stem, parts, kind, lambda number, _: number == 3, b"#\n")
    join_text(stem, parts, "txt", lambda _, line: line.startswith(b"Query:"), b"[ok]\n")
    reports = [json.loads(Path(f"{part}.hmmscan.json").read_bytes()) for part in parts]
    totals = {key: sum(report[key] for report in reports) for key in ("sequences", "residues", "hits", "domains")}
    counts = [row for row in join_counts(stem, parts) if row["hits"]]
    Path(f"{stem}.hmmscan.json").write_text(json.dumps({**reports[0], **totals, "counts": counts}, indent=2) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
