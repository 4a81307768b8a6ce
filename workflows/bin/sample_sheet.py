"""Reads and checks a sample sheet, for both engines."""

from __future__ import annotations

import csv
import difflib
import gzip
import io
import os
import re
import struct
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FILE_COLUMNS = ("fastq_1", "fastq_2", "bam", "proteins")
COLUMNS = ("sample", *FILE_COLUMNS)


class InputError(Exception):
    """A fault in the parameters or the sheet, as one sentence for the user."""

    def sentence(self) -> str:
        return str(self) if str(self).endswith((".", "?")) else f"{self}."


@dataclass
class Lane:
    line: int
    reads: list[str]  # one or two FASTQ files, or one BAM
    is_bam: bool
    paired: bool
    id: str = ""


@dataclass
class Sample:
    name: str  # as the sheet has it
    id: str  # for file names
    line: int
    lanes: list[Lane] = field(default_factory=list)
    proteins: list[str] = field(default_factory=list)


def existing_file(text: str, folder: Path) -> str:
    """The absolute path of a readable file. Links are kept, as a cluster's nodes may resolve them differently."""
    path = folder / os.path.expanduser(text)
    if re.search(r"[$\x00-\x1f]", str(path)):
        raise InputError(f"{str(path)!r} holds '$' or a control character, which job scripts cannot carry; link to it")
    if not os.path.isfile(path):
        raise InputError(f"{path} is not a file" if os.path.exists(path) else f"{path} does not exist")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path} cannot be read")
    return str(path.resolve() if ".." in path.parts else path.absolute())


def bam_is_paired(path: str) -> bool:
    """By the flag of its first record."""
    try:
        with gzip.open(path) as bam:

            def skip_sized(extra: int = 0) -> None:
                bam.seek(struct.unpack("<I", bam.read(4))[0] + extra, io.SEEK_CUR)

            if bam.read(4) != b"BAM\1":
                raise InputError(f"{path} is not a BAM file")
            skip_sized()
            for _ in range(struct.unpack("<I", bam.read(4))[0]):
                skip_sized(extra=4)
            record = bam.read(20)
            return len(record) == 20 and record[18] & 1 == 1
    except (OSError, EOFError, struct.error, zlib.error):
        raise InputError(f"{path} is not a whole BAM file") from None


def column_name(heading: str) -> str:
    """`Fastq 1` and `FASTQ1` are `fastq_1`."""
    bare = re.sub(r"[\W_]", "", heading).lower()
    return next((column for column in COLUMNS if column.replace("_", "") == bare), heading)


def numbered_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def read_table(sheet: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The column names, and the rows below them with their line numbers. A title above them is passed over."""
    try:
        text = sheet.read_text(encoding="utf-8-sig")
        for delimiter in ",;\t":
            rows = list(numbered_rows(text, delimiter))
            for index, (_, cells) in enumerate(rows):
                header = [column_name(cell) for cell in cells]
                if "sample" in header and set(header) & set(FILE_COLUMNS):
                    return header, rows[index + 1 :]
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{sheet} is not UTF-8 text; save it as CSV UTF-8") from None
    raise InputError(f"{sheet} has no header line with 'sample' and one of {', '.join(FILE_COLUMNS)}")


def cells_by_column(header: list[str], cells: list[str], folder: Path) -> dict[str, str]:
    """Other columns may hold notes, but not what looks like an input that would then be left out."""
    if any(cells[len(header) :]):
        raise InputError(f"it has more cells than the header's {len(header)}; quote a name that holds the separator")
    row = dict.fromkeys(COLUMNS, "")
    for column, cell in zip(header, cells):
        if column in COLUMNS:
            if header.count(column) > 1:
                raise InputError(f"the column {column} is there twice")
            row[column] = cell
        elif cell and (os.path.isfile(folder / cell) or re.search(r"\.(f(ast)?q|bam|faa)(\.gz)?$", cell)):
            nearest = difflib.get_close_matches(column.lower(), FILE_COLUMNS, n=1, cutoff=0)[0]
            raise InputError(f"{cell} stands in the unknown column '{column}'; should that be {nearest}?")
    return row


def ascii_name(name: str) -> str:
    """A BAM's header holds only ASCII."""
    letters = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    return re.sub("[^ -~]", lambda letter: f"u{ord(letter[0]):04X}", letters)


def file_stem(name: str) -> str:
    return re.sub(r"^[.-]|[^A-Za-z0-9_.+-]", "_", ascii_name(name))


def add_row(sample: Sample, line: int, files: dict[str, str]) -> None:
    if not files:
        raise InputError("it names no file")
    if "fastq_2" in files and "fastq_1" not in files:
        raise InputError("it has fastq_2 without fastq_1")
    if "bam" in files and "fastq_1" in files:
        raise InputError("it has both FASTQ and BAM; give each a row of its own")
    if "proteins" in files and files["proteins"] not in sample.proteins:
        sample.proteins.append(files["proteins"])
    reads = [path for column, path in files.items() if column != "proteins"]
    if reads:
        paired = bam_is_paired(files["bam"]) if "bam" in files else len(reads) == 2
        if sample.lanes and sample.lanes[0].paired != paired:
            raise InputError(
                f"of this lane and line {sample.lanes[0].line}'s only one is paired; make them two samples"
            )
        sample.lanes.append(Lane(line, reads, "bam" in files, paired))


def name_lanes(sheet: Path, samples: list[Sample]) -> None:
    """Gives each lane the stem of its files, and refuses two that differ at most in case or a closing period."""
    taken: dict[str, Sample] = {}
    for sample in samples:
        stems = [sample.id]
        for number, lane in enumerate(sample.lanes, 1):
            lane.id = sample.id if len(sample.lanes) == 1 else f"{sample.id}_L{number}"
            stems += [lane.id, f"{lane.id}_1", f"{lane.id}_2"] if lane.paired else [lane.id]
        for stem in stems:
            other = taken.setdefault(stem.lower().rstrip("."), sample)
            if other is not sample:
                raise InputError(
                    f"{sheet}, line {sample.line}: '{sample.name}' and line {other.line}'s '{other.name}' "
                    f"would both write files named like {stem}; spell them alike if they are one sample, or else rename one"
                )


def read_sample_sheet(sheet: Path) -> list[Sample]:
    header, rows = read_table(sheet)
    samples: dict[str, Sample] = {}
    first_use: dict[tuple[str, str], int] = {}
    for line, cells in rows:
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        try:
            row = cells_by_column(header, cells, sheet.parent)
            name = unicodedata.normalize("NFC", row["sample"])
            if not name:
                raise InputError("the sample has no name")
            if re.search(r"^#|[\\\x00-\x1f]", name) or len(ascii_name(name)) > 200:
                raise InputError(
                    "a sample's name cannot start with '#', pass 200 letters, or hold '\\' or a control character such as "
                    f"a tab or a line break, and this is {name[:210]!r}"
                )
            files = {column: existing_file(row[column], sheet.parent) for column in FILE_COLUMNS if row[column]}
            for column, path in files.items():
                # Each lane of a sample may repeat its proteins, and samples may share them.
                if column == "proteins" and len(files) > 1:
                    continue
                key = (os.path.realpath(path), name if column == "proteins" else "")
                if key in first_use:
                    raise InputError(f"{row[column]} is already on line {first_use[key]}")
                first_use[key] = line
            add_row(samples.setdefault(name, Sample(name, file_stem(name), line)), line, files)
        except InputError as error:
            raise InputError(f"{sheet}, line {line}: {error}") from None
    if not samples:
        raise InputError(f"{sheet} lists no sample")
    name_lanes(sheet, list(samples.values()))
    return list(samples.values())
