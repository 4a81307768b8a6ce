"""The first inputs of each fuzz target: small files written here, and what the simulator makes."""

import re
import struct
import subprocess
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

Seeds = Iterator[bytes]


class Material:
    """The simulator's example, and the executables that made it."""

    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs, self.folder = programs, folder
        self.run("simulate", "example", "-o", folder)

    def run(self, program: str, *arguments: str | Path) -> None:
        subprocess.run([self.programs / f"warpseq-{program}", *arguments], check=True, capture_output=True)

    def fastq(self, name: str, count: int) -> bytes:
        first_block = zlib.decompressobj(31).decompress((self.folder / name).read_bytes())
        return b"".join(first_block.splitlines(keepends=True)[: 4 * count])


def deflate(text: bytes, level: int = 6, strategy: int = 0, flush: int = zlib.Z_BLOCK, step: int = 1500) -> bytes:
    packer = zlib.compressobj(level, wbits=-15, strategy=strategy)
    blocks = [packer.compress(text[at : at + step]) + packer.flush(flush) for at in range(0, len(text), step)]
    return b"".join(blocks) + packer.flush() + struct.pack("<II", zlib.crc32(text), len(text))


def bgzf_block(text: bytes) -> bytes:
    body = deflate(text)
    return b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 17) + body


def gzip_seeds(material: Material) -> Seeds:
    text = material.fastq("single.fq.gz", 16)
    plain = b"\x1f\x8b\x08\0\0\0\0\0\0\x03"
    full = b"\x1f\x8b\x08\x1e\0\0\0\0\0\x03\x05\0XY\x01\0\x07reads.fq\0a comment\0"
    full += struct.pack("<H", zlib.crc32(full) & 0xFFFF)
    files = [
        plain + deflate(text),
        plain + deflate(b"ACGT" * 9) + plain + deflate(b"A" * 40 + b"CA" * 30, strategy=zlib.Z_HUFFMAN_ONLY),
        bgzf_block(b"ACGT" * 9) + bgzf_block(b""),
        plain + deflate(text[:600]),
        plain + deflate(text[:600], level=0, step=200),
        plain + deflate(text[:600], strategy=zlib.Z_FIXED),
        plain + deflate(text, flush=zlib.Z_SYNC_FLUSH),
        plain + deflate(text * 20, level=9, step=40_000),
        plain + deflate(text[:900] + b"G" * 70_000 + text[:900], step=35_000),
        plain + deflate(text[:1500]) + full + deflate(text[1500:3000]) + bytes(9) + plain + deflate(b""),
        bgzf_block(text[:700]) + bgzf_block(b"") + bgzf_block(text[700:1400]) + bgzf_block(b""),
        bgzf_block(text[:700]) + plain + deflate(text[700:1400]) + bgzf_block(text[:90]),
    ]
    for file in files:
        yield from (b"00" + file, b"1z" + file, b"1/" + file)


def reads_seeds(material: Material) -> Seeds:
    first, second = (material.fastq(f"lane1_{mate}.fq.gz", 4) for mate in (1, 2))
    yield from (b"00z" + first, b"20z" + first + b"\f" + second)
    short = [b"".join(b"@r%d/%d c\nACGTn\n+\nII@+I\n" % (read, mate) for read in range(5)) for mate in (1, 2)]
    odd = [
        b"\xef\xbb\xbf# a comment\n@a\nAC\nGT\n+a\n@I\n+I\n\n@a\n\n+\n\n@b x\nA1.\n+b x\nIII \n@b\tXX:i:1\nA\n+\nI",
        b">a\nACGT\nacgt\n\n>a\n>b\nNN\n>b\nA",
        b"@HD\tVN:1.6\n@RG\tID:x\na\t77\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\tRG:Z:x\tML:B:C,1,2\n"
        b"a\t157\t*\t0\t0\t*\t*\t0\t0\tACGT\t*\n",
    ]
    for text in [short[0], short[0].replace(b"\n", b"\r\n"), *odd]:
        yield from (b"000" + text, b"139" + text, b"219" + text + b"\f" + text)
    yield b"200" + b"\f".join(short)
    tags = b"RGZx\0XiC\x07MLBc\x02\0\0\0\x80\x01Xff\0\0\x80?"
    for flags in ((4, 4, 20, 0x904, 4), (77, 141, 77, 157), (77, 77, 77)):
        fields = [struct.pack("<iiBBHHHiiii", -1, -1, 2, 0, 4680, 0, flag, 3, -1, -1, 0) for flag in flags]
        records = [start + b"r\0\x12\x40\x05\x20\x5d" + tags for start in fields]
        yield b"300" + b"".join(struct.pack("<I", len(record)) + record for record in records)


def trim_seeds(_: Material) -> Seeds:
    bases = b"GATTACAGGCTTAACCGGTNTCAGATCGGAAGAGCACACGTCGGGGGGGGGGGG"
    mate = b"GANACCGGTTAAGCCTGTAATCAGATCGGAAGAGCGTCGTGTAAAAAAAAAAAA"
    pair = b"".join(b"@r 1:N:0:ACGT+TTGA\n%s\n+\n%s\n" % (read, b"I" * 48 + b"5+#I##") for read in (bases, mate))
    tagged = (
        b"@t\tMM:Z:C+mh?,0,1;A+a,1;\tML:B:C,1,2,3,4,5\tMN:i:6\tts:i:10\tmv:B:c,5,1,0,1,1,0,1,1,1\tns:i:55"
        b"\tfi:B:C,0,1,2,3,4,5\nCACCGA\n+\nIIIII5\n"
    )
    configs = [
        b'{"adapters": [{"name": "a", "sequence": "AGATCGGAAGAGC", "min_match_len": 6, "mismatch_tolerance": 1}],\n'
        b' "gpu_params": {"min_kmer_len": 8, "max_seed_dist": 3, "crop_mode": "softclip"}}',
        b"preset: cutadapt\nadapter:\n- n=^GATT...AGATCGG;e=0.2;o=4\n- G{8}X;noindels;anywhere\n- ACGN$\n"
        b"front: XGATYAC\nanywhere: [TCAG;required]\ntimes: 2\ncut: [2, -1]\nquality-cutoff: 10,20\n",
        b"interleaved: yes\nmerge: on\ncorrection: 1\numi: true\numi_loc: per_read\numi_len: 3\numi_skip: 1\n"
        b"overlap_len_require: 10\ndedup: true\n",
        b"# a comment\npreset: metagenome\nlow-quality-run: 5:10\ncut_right: yes\ncut_window_size: 3\nmax-ee: 2.5\n",
        b"interleaved: yes\nadapter_sequence: AGATCGGAAG\ntrim_poly_g: yes\ntrim_poly_x: yes\nmark-trimmed: yes\n",
    ]
    for config in configs:
        yield b"00" + config + b"\f\f" + pair
    for output in b"012":
        yield b"0%c" % output + b"trim_front1: 1\ntrim_tail1: 1\nlength_required: 1\f\f" + tagged
    for use in b"123":
        yield b"%c0\f>a x\nAGATCGGA\nagagc\n\n# a comment\n>b\nGATTACAN\n\f" % use + pair
    yield b"40\fACGT\nttga\n\f" + pair


def lists_seeds(_: Material) -> Seeds:
    for kind in b"01":
        yield b"%c# a comment\nTruSeq adapter\t\tAGATCGGAAGAGCACACGTCTG\r\n\nshort acgtac\n" % kind
    yield b"2duplication\twarn\t70\n# a comment\nkmer ignore 0\nquality_base_lower error 5.5\n"
    yield (
        b"3CC   A comment\n//\nID   ONE; PATTERN.\nAC   PS1;\nDE   The first.\nPA   <A-x(2,4)-[FGH]-\n"
        b"PA   {P}(2)-x(0,30)-[Y>].\n//\nID   TWO; MATRIX.\n//\nID   THREE; PATTERN.\nPA   c-D-x(3)>\n//\n"
    )
    yield b"4# a comment\n   A  C  X  *\nA  4 -1  0 -4\nC -2 +9 -1 -4\nx  0 -1 -1 -4\n* -4 -4 -4  1\n"
    yield b"4A C\nC 0 1\nA 1 0\n"
    yield from (b"50n=^GATT;optional...AGAN{3}CGG$;e=0.2;o=4", b"51XGAYu;noindels;max_errors=2", b"52ACGT;anywhere")
    yield b"6# a comment\n>a x\nAGATCGGA\r\nagagn\n\n>b\nGATTACAN"


def mapping_seeds(material: Material) -> Seeds:
    genome = material.folder / "tiny.fa"
    genome.write_text(">a\nGATTACARGGCNNNNNNNNNNNNTTAACC\n>b\nGGTATCGATCC\n")
    material.run("align-score", "index", genome)
    yield b"0" + Path(f"{genome}.wsi").read_bytes()
    read = b"\nGATTACAGGCTTAACCGGTATCGATCCGTAAGCT\n+\n" + b"5" * 34 + b"\n"
    tags = b"\tRX:Z:AC GT\tXa:A:x\tXi:i:-70000\tXf:f:-1.5e-3\tXh:H:1AE3\tXb:B:s,-3,300\tXg:B:f,0.25\tXK:B:I,1,33"
    yield b"1@RG\\tID:a\\tSM:s\tLB:l\\tDS:\xc3\xa9\f@SQ\tSN:one\none_alt\t0\tone\t1\n\f@r/1 1:N:0:ACGT" + read
    yield b"1\f\f@r" + tags + read
    yield b"1\f\f@HD\tVN:1.6\n@RG\tID:x\tSM:s\nr\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\t5555\tRG:Z:x\n"


def profiles_seeds(material: Material) -> Seeds:
    """The example's first profile, cut to a few nodes that match the target's protein."""
    lines = (material.folder / "profiles.hmm").read_bytes().splitlines(keepends=True)
    start = next(at for at, line in enumerate(lines) if b"COMPO" in line) + 3
    for motif in (b"W", b"WCHY"):
        text = re.sub(rb"LENG +\d+", b"LENG  %d" % len(motif), b"".join(lines[:start]))
        for node, letter in enumerate(motif, 1):
            scores = b" ".join(b"0.2" if residue == letter else b"5" for residue in b"ACDEFGHIKLMNPQRSTVWY")
            text += b"%d %s - %c x - H\n%s\n0.1 3 3 0.6 0.8 0.5 1\n" % (node, scores, letter, b"3 " * 20)
        text += b"//\n"
        yield from (b"0" + text, b"1" + text.replace(b"no\n", b"yes\n") * 2)
        yield b"2" + text.replace(b"HMMER3/f", b"HMMER3/b").replace(b"\n", b"\r\n")


def fasta_seeds(_: Material) -> Seeds:
    dna = b">one the first\nGATTACARGGCNNNNNNNNNNNNTTAACC\nacgtunnGGTATCGATCCGTAAGCTAGC\n\n> two\tx\nGG TA"
    proteins = b">p a protein\x01another\nMKWCHYLLEQ\nbzxuoj*\n\n>empty\n>q\nMK LV"
    for kind, text in ((b"0", dna), (b"1", proteins), (b"2", dna), (b"2", proteins), (b"3", dna), (b"4", proteins)):
        yield from (kind + text, kind + b"\xef\xbb\xbf\r\n" + text.replace(b"\n", b"\r\n"))


SEEDS: dict[str, Callable[[Material], Seeds]] = {
    "gzip": gzip_seeds,
    "reads": reads_seeds,
    "trim": trim_seeds,
    "lists": lists_seeds,
    "mapping": mapping_seeds,
    "profiles": profiles_seeds,
    "fasta": fasta_seeds,
}


def write_seeds(target: str, material: Material, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target](material)):
        (folder / f"seed-{number}").write_bytes(seed)
