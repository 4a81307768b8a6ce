"""Small references and reads for the tests of map, and a reader of its SAM."""

import re
from dataclasses import dataclass


def bases(random, length):
    return "".join(random.choices("ACGT", k=length))


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def changed(sequence, *positions):
    letters = list(sequence)
    for position in positions:
        letters[position] = "CGTA"["ACGT".index(letters[position])]
    return "".join(letters)


def write_fasta(path, contigs):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in contigs.items()))
    return path


def write_fastq(path, reads, quality="I"):
    """`reads` maps each header to its bases."""
    path.write_text("".join(f"@{header}\n{read}\n+\n{quality * len(read)}\n" for header, read in reads.items()))
    return path


@dataclass
class Record:
    name: str
    flag: int
    contig: str
    position: int
    quality: int
    cigar: str
    mate_contig: str
    mate_position: int
    template_length: int
    bases: str
    qualities: str
    tags: dict

    @property
    def place(self):
        return (self.contig, self.position, self.cigar)

    @property
    def unclipped_position(self):
        clip = re.match(r"(\d+)[SH]", self.cigar)
        return self.position - (int(clip[1]) if clip else 0)


def parse_sam(text):
    records = []
    for line in text.splitlines():
        if not line.startswith("@"):
            fields = line.split("\t")
            fixed = [int(field) if index in (1, 3, 4, 7, 8) else field for index, field in enumerate(fields[:11])]
            records.append(Record(*fixed, {tag[:2]: tag[5:] for tag in fields[11:]}))
    return records


def primaries(records):
    """Each read's primary record, by its name and which mate it is."""
    return {(record.name, record.flag & 0xC0): record for record in records if not record.flag & 0x900}
