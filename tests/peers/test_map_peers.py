"""map beside bwa mem, and its output in the hands of samtools, Picard and bcftools."""

import gzip
import re

import pytest
from stages.mapping import parse_sam, primaries

REAL_READS = {
    "shigella": ("shigella_dysenteriae", "shigella_nextera_{}.fq.gz"),
    "sarscov2": ("sarscov2", "sarscov2_miseq_{}.fq.gz"),
    "rnaseq": ("human_chr21_transcripts", "rnaseq_chr21_{}.fq"),
    "na12878": ("human_chr20", "na12878_chr20_{}.fq.gz"),
    "beevirus": ("beeviruses", "beevirus_interleaved.fq.gz"),
}
# bwa needs a minute to index chromosome 20, so the tests take the first part, which holds the NA12878 reads.
CHR20_BYTES = 12_000_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("map")


@pytest.fixture(scope="module")
def reference_of(corpus, peer, folder):
    def make(name):
        path = folder / f"{name}.fa"
        if not path.exists():
            with gzip.open(corpus / "reads/ref" / f"{name}.fa.gz") as source:
                path.write_bytes(source.read(CHR20_BYTES) + source.readline())
            peer("bwa", "index", path)
        return path

    return make


@pytest.fixture(scope="module")
def both(warpseq, peer, corpus, folder, reference_of):
    """The reference, our sorted and marked BAM, and bwa's SAM, for a set of real reads."""

    def run(name):
        reference, ours, theirs = reference_of(REAL_READS[name][0]), folder / f"{name}.bam", folder / f"{name}.bwa.sam"
        reads = [corpus / "reads/illumina" / REAL_READS[name][1].format(mate) for mate in (1, 2)]
        if not ours.exists():
            if name == "beevirus":
                # bwa pairs interleaved reads only if their names are the same.
                text = re.sub(rb"(?m)^([@+]SRR\d+\.\d+)\.[12] .*", rb"\1", gzip.decompress(reads[0].read_bytes()))
                (folder / "bee.fq").write_bytes(text)
                reads = ["-p", folder / "bee.fq"]
            peer("bwa", "mem", "-t", 2, "-o", theirs, reference, *reads)
            reports = ["--flagstat", folder / f"{name}.flagstat"]
            warpseq("align-score", "map", reference, *reads, "-o", ours, "--mark-duplicates", *reports)
        return reference, ours, theirs

    return run


def same_place(ours, theirs):
    """The same contig and strand, and a start within 10 bases once clips are undone."""
    near = ours.position == theirs.position or abs(ours.unclipped_position - theirs.unclipped_position) <= 10
    return ours.contig == theirs.contig and ours.flag & 0x14 == theirs.flag & 0x14 and near


@pytest.mark.parametrize("name", REAL_READS)
def test_what_bwa_places_surely_gets_the_same_place(both, peer, name):
    _, bam, sam = both(name)
    peer("samtools", "quickcheck", bam)
    ours, theirs = primaries(parse_sam(peer("samtools", "view", bam).stdout)), primaries(parse_sam(sam.read_text()))
    assert ours.keys() == theirs.keys()
    sure = [key for key, record in theirs.items() if record.quality >= 20]
    assert len(sure) > 1000
    assert sum(same_place(ours[key], theirs[key]) for key in sure) >= 0.995 * len(sure)


@pytest.mark.parametrize("name", ["shigella", "beevirus"])
def test_samtools_agrees_with_the_tags_the_counts_and_the_index(both, peer, folder, name):
    reference, bam, _ = both(name)
    recomputed = peer("samtools", "calmd", bam, reference)
    assert recomputed.stderr == ""
    assert parse_sam(recomputed.stdout) == parse_sam(peer("samtools", "view", bam).stdout)
    assert peer("samtools", "flagstat", bam).stdout == (folder / f"{name}.flagstat").read_text()
    peer("samtools", "index", bam, folder / "theirs.bai")
    twin = f"{bam}##idx##{folder}/theirs.bai"
    counts = peer("samtools", "idxstats", bam).stdout
    assert counts == peer("samtools", "idxstats", twin).stdout
    for contig, length in (line.split("\t")[:2] for line in counts.splitlines()[:-1]):
        regions = [f"{contig}:{start}-{start + 700}" for start in range(1, int(length), 1 + int(length) // 40)]
        assert (
            peer("samtools", "view", bam, *regions, "*").stdout == peer("samtools", "view", twin, *regions, "*").stdout
        )


def test_picard_finds_no_error(both, peer):
    reference, bam, _ = both("shigella")
    assert "No errors found" in peer("PicardCommandLine", "ValidateSamFile", f"I={bam}", f"R={reference}").stdout


@pytest.mark.parametrize("name", ["shigella", "sarscov2"])
def test_duplicates_are_picards(both, peer, folder, name):
    _, bam, _ = both(name)
    peer(
        "PicardCommandLine",
        "MarkDuplicates",
        f"I={bam}",
        f"O={folder}/marked.sam",
        f"M={folder}/metrics",
        "READ_NAME_REGEX=null",
    )
    ours = primaries(parse_sam(peer("samtools", "view", bam).stdout))
    theirs = primaries(parse_sam((folder / "marked.sam").read_text()))
    marked = [sum(record.flag & 0x400 > 0 for record in records.values()) for records in (ours, theirs)]
    assert marked[0] == marked[1] > 100
    assert sum(ours[key].flag == theirs[key].flag for key in ours) >= 0.999 * len(ours)


def test_every_format_holds_the_records_in_samtools_order(warpseq, peer, example, tmp_path, monkeypatch):
    # Without this, samtools asks a public server for a CRAM file's reference.
    monkeypatch.setenv("REF_PATH", str(tmp_path))
    reference = tmp_path / "genome.fa"
    reference.write_bytes((example / "genome.fa").read_bytes())
    inputs = ["align-score", "map", reference, example / "lane1_1.fq.gz", example / "lane1_2.fq.gz"]
    warpseq(*inputs, "-o", tmp_path / "unsorted.bam")
    expected = parse_sam(peer("samtools", "sort", "-O", "sam", tmp_path / "unsorted.bam").stdout)
    for name in ("out.bam", "out.sam", "out.sam.gz", "out.cram"):
        warpseq(*inputs, "-o", tmp_path / name, "--sort")
        assert parse_sam(peer("samtools", "view", tmp_path / name).stdout) == expected
    region = f"{expected[0].contig}:2000-3000"
    found = [parse_sam(peer("samtools", "view", tmp_path / name, region).stdout) for name in ("out.bam", "out.cram")]
    assert found[0] == found[1] != []


def test_the_nist_variants_are_called_as_well_as_from_bwa(both, peer, corpus, folder):
    reference, ours, sam = both("na12878")
    peer("samtools", "sort", "--write-index", "-o", folder / "bwa.bam", sam)
    truth = corpus / "reads/truth/na12878_chr20_nist"
    regions = [tuple(map(int, line.split()[1:3])) for line in truth.with_suffix(".bed").read_text().splitlines()]

    def variants(vcf):
        rows = [line.split("\t") for line in vcf.splitlines() if not line.startswith("#")]
        return {(row[1], row[3], row[4]) for row in rows if any(start < int(row[1]) <= end for start, end in regions)}

    def called(bam):
        # bwa's duplicates are not marked, so none are left out of either.
        pileup = peer("bcftools", "mpileup", "--ff", "UNMAP", "-r", "20:10000000-10100000", "-f", reference, bam).stdout
        calls = peer("bcftools", "call", "-mv", stdin=pileup).stdout
        return variants(peer("bcftools", "norm", "-f", reference, stdin=calls).stdout)

    known = variants(gzip.decompress(truth.with_suffix(".vcf.gz").read_bytes()).decode())
    from_ours, from_bwa = called(ours), called(folder / "bwa.bam")
    assert len(from_ours & known) >= len(from_bwa & known) > 0.9 * len(known)
    assert len(from_ours - known) <= len(from_bwa - known)


@pytest.mark.parametrize(("length", "divergence"), [(50, 0.05), (100, 0.01), (150, 0.001), (250, 0.05)])
def test_simulated_reads_are_placed_as_well_as_by_bwa(warpseq, peer, reference_of, tmp_path, length, divergence):
    reference, truth, reads = (
        reference_of("human_chr20"),
        tmp_path / "truth.tsv",
        [tmp_path / "1.fq", tmp_path / "2.fq"],
    )
    library = [
        "--length",
        length,
        "--insert",
        2 * length + 100,
        "--divergence",
        divergence,
        "--indels",
        divergence / 10,
    ]
    warpseq("simulate", "reads", reference, "-n", 4000, "-o", reads[0], "-O", reads[1], "--truth", truth, *library)
    origins = {row[0]: row for row in map(str.split, truth.read_text().splitlines())}

    def judge(sam):
        """How many reads are right, and how many are wrong at quality 30 or more."""
        right = wrong = 0
        for (name, mate), record in primaries(parse_sam(sam)).items():
            origin = int(origins[name][3 if mate == 0x40 else 4])
            near = (
                not record.flag & 4
                and min(abs(at - origin) for at in (record.position, record.unclipped_position)) <= 20
            )
            right, wrong = right + near, wrong + (not near and record.quality >= 30)
        return right, wrong

    right, wrong = judge(warpseq("align-score", "map", reference, *reads, "-o", "-", "--output-format", "sam").stdout)
    bwa_right, bwa_wrong = judge(peer("bwa", "mem", "-t", 2, reference, *reads).stdout)
    assert right >= bwa_right - 0.001 * 8000
    assert wrong <= bwa_wrong
