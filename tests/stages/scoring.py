"""Sequences and tables for the tests of pairs and search."""

import re

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"


def random_sequence(random, letters, length):
    return "".join(random.choices(letters, k=length))


def mutated(random, letters, sequence, rate):
    """A copy with substitutions and short gaps."""
    parts = [
        random_sequence(random, letters, random.choice([0, 1, 1, 1, 1, 4])) if random.random() < rate else residue
        for residue in sequence
    ]
    return "".join(parts) or sequence


def read_fasta(path):
    records = (record.split("\n", 1) for record in ("\n" + path.read_text()).split("\n>")[1:])
    return {header.split()[0]: lines.replace("\n", "") for header, lines in records}


def rows_of(text):
    return [line.split("\t") for line in text.splitlines()]


def rescore(cigar, query, target, substitution, gap_open, gap_extend):
    """The score of a CIGAR, which must use up both sequences."""
    total = 0
    for digits, operation in re.findall(r"(\d+)([MID])", cigar):
        length = int(digits)
        if operation == "M":
            total += sum(substitution(*pair) for pair in zip(query[:length], target[:length], strict=True))
        else:
            total -= gap_open + length * gap_extend
        query = query if operation == "D" else query[length:]
        target = target if operation == "I" else target[length:]
    assert not query
    assert not target
    return total
