"""Makes and reads small FASTQ files."""

import gzip
from pathlib import Path
from typing import NamedTuple

TRUSEQ = ("AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT")


class Read(NamedTuple):
    header: str
    bases: str
    qualities: str


def make_read(header, bases, qualities=None):
    """`qualities` is a list of numbers; Q37 throughout by default."""
    return Read(header, bases, "".join(chr(33 + quality) for quality in qualities or [37] * len(bases)))


def random_bases(random, count):
    return "".join(random.choices("ACGT", k=count))


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def sequence_pair(random, name, insert, adapters=TRUSEQ, length=150):
    """The two reads of an insert, which run on into the adapters."""
    strands = (insert, reverse_complement(insert))
    return [
        make_read(f"{name}/{mate + 1}", (strands[mate] + adapters[mate] + random_bases(random, length))[:length])
        for mate in (0, 1)
    ]


def fastq_text(reads):
    return "".join(f"@{header}\n{bases}\n+\n{qualities}\n" for header, bases, qualities in reads)


def write_fastq(path, reads):
    path.write_text(fastq_text(reads))
    return path


def parse_fastq(text):
    lines = text.split("\n")
    return [Read(lines[at][1:], lines[at + 1], lines[at + 3]) for at in range(0, len(lines) - 1, 4)]


def read_fastq(path):
    data = Path(path).read_bytes()
    return parse_fastq((gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode())
