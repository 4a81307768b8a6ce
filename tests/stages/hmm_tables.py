"""Reading what hmmscan and hmmsearch take and give."""

import re
from itertools import product

CODONS = dict(
    zip(
        map("".join, product("TCAG", repeat=3)),
        "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG",
        strict=True,
    )
)
HMMER_OUTPUTS = {"-o": "txt", "--tblout": "tbl", "--domtblout": "dom", "--pfamtblout": "pfam"}


def lines(text):
    """The lines that do not depend on the program, the command or the time."""
    text = re.sub(r"(?m)^# (Alignment of \d+|No hits satisfy).*", r"\1", text)
    return [line for line in text.splitlines() if not line.startswith(("# ", "#=GF AU")) and line != "#"]


def rows(text):
    return [line.split() for line in text.splitlines() if not line.startswith("#")]


def run_with_outputs(run, program, stem, *arguments, outputs=HMMER_OUTPUTS):
    """Runs ours or HMMER's, and returns each output's lines by its flag."""
    paths = {flag: stem.with_name(f"{stem.name}.{suffix}") for flag, suffix in outputs.items()}
    run(program, *(word for pair in paths.items() for word in pair), *arguments)
    return {flag: lines(path.read_text()) for flag, path in paths.items()}


def read_fasta(path):
    records = (record.split("\n", 1) for record in path.read_text().split(">")[1:])
    return {header.split()[0]: "".join(body.split()) for header, body in records}


def write_fasta(path, sequences):
    path.write_text("".join(f">{name}\n{letters}\n" for name, letters in sequences.items()))
    return path


def reverse_complement(bases):
    return bases.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def translate(bases):
    return "".join(CODONS[bases[at : at + 3]] for at in range(0, len(bases) - 2, 3))


def open_frames(name, bases, least=20):
    """The stretches between stops in all six frames, under the names that --translate gives them."""
    frames = {}
    for sign, strand in (("+", bases), ("-", reverse_complement(bases))):
        for offset in range(3):
            start = offset
            for peptide in translate(strand[offset:]).split("*"):
                end = start + 3 * len(peptide)
                first, last = (start + 1, end) if sign == "+" else (len(bases) - end + 1, len(bases) - start)
                if len(peptide) >= least:
                    frames[f"{name}:{first}-{last}({sign})"] = peptide
                start = end + 3
    return frames
