#!/usr/bin/env python3
"""report_tables.py FOLDER FILE...: turns the *.hmmscan.json among the files into MultiQC's custom content."""

from __future__ import annotations

import html
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

ENDING = ".hmmscan.json"
SHOWN_PROFILES = 15
SECTION = {"parent_id": "hmmscan", "parent_name": "warpseq-hmmscan"}


def searches(reports: dict[str, Any]) -> dict[str, Any]:
    rows = {
        name: {
            "given": report.get("reads", report["sequences"]),
            "searched": report.get("sampled_reads", report["sequences"]),
            "hits": report["hits"],
            "domains": report["domains"],
            "profiles": len(report["counts"]),
        }
        for name, report in reports.items()
    }
    titles = {
        "given": "Reads or proteins",
        "searched": "Searched",
        "hits": "Hits",
        "domains": "Domains",
        "profiles": "Profiles found",
    }
    description = "Proteins, and reads translated in six frames, against the profiles."
    if sampled := sum(row["searched"] < row["given"] for row in rows.values()):
        description += f" In {sampled} of these only an even sample of the reads was searched; the parameter hmm_reads sets its size."
    return {
        "section_name": "Searches",
        "description": description,
        "plot_type": "table",
        "pconfig": {"id": "hmmscan_searches_table", "title": "warpseq-hmmscan: Searches"},
        "headers": {key: {"title": title, "format": "{:,.0f}"} for key, title in titles.items()},
        "data": rows,
    }


def functional_profile(reports: dict[str, Any]) -> dict[str, Any]:
    hits: dict[str, Counter[str]] = {name: Counter() for name in reports}
    shares: Counter[str] = Counter()
    for name, report in reports.items():
        for row in report["counts"]:
            hits[name][html.escape(row["profile"])] += row["hits"]
            shares[html.escape(row["profile"])] += 1_000_000 * row["hits"] // max(1, report["hits"])
    shown = [profile for profile, _ in shares.most_common(SHOWN_PROFILES)]
    bars = {name: {profile: counts[profile] for profile in shown} for name, counts in hits.items()}
    for name, bar in bars.items():
        bar["other profiles"] = sum(hits[name].values()) - sum(bar.values())
    return {
        "section_name": "Functional profile",
        "description": "Hits of the commonest profiles. The counts.tsv files hold those of all.",
        "plot_type": "bargraph",
        "pconfig": {"id": "hmmscan_profile_plot", "title": "warpseq-hmmscan: Hits by profile", "ylab": "Hits"},
        "data": bars,
    }


def main(folder: Path, files: list[Path]) -> None:
    reports = {
        path.name.removesuffix(ENDING): json.loads(path.read_bytes())
        for path in sorted(files)
        if path.name.endswith(ENDING)
    }
    sections = {}
    if reports:
        sections["hmmscan_searches"] = searches(reports)
    if any(report["counts"] for report in reports.values()):
        sections["hmmscan_profile"] = functional_profile(reports)
    folder.mkdir(exist_ok=True)
    for name, section in sections.items():
        (folder / f"{name}_mqc.json").write_text(json.dumps({"id": name, **SECTION, **section}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
