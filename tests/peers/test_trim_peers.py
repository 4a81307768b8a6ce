"""warpseq-trim beside fastp and cutadapt."""

import csv
import json
from random import Random

import pytest
from stages.fastq import TRUSEQ, make_read, parse_fastq, random_bases, read_fastq, write_fastq


@pytest.fixture
def both(warpseq, peer, tmp_path):
    """Runs one command line with both programs, and returns each one's figures and FASTQ outputs."""

    def run(*arguments):
        results = []
        for name, program in (("trim", warpseq), ("fastp", peer)):
            folder = tmp_path / name
            folder.mkdir()
            program(name, *arguments, "-w", 1, cwd=folder)
            outputs = {path.name: read_fastq(path) for path in folder.glob("*.fq*")}
            results.append((json.loads((folder / "fastp.json").read_text()), outputs))
        return results

    return run


def files(corpus, sample):
    inputs = sorted((corpus / "reads").glob(f"*/{sample}*.fq*"))
    return ["-i", inputs[0], "-o", "1.fq"] + (["-I", inputs[1], "-O", "2.fq"] if len(inputs) == 2 else [])


def keys(report):
    return {
        key: keys(value) if isinstance(value, dict) and "adapter_counts" not in key else None
        for key, value in report.items()
    }


@pytest.mark.parametrize("sample", ["shigella_nextera", "metagenome_novaseq", "truseq_single"])
def test_defaults_keep_as_many_reads_as_fastp_and_report_in_its_form(both, corpus, sample):
    (ours, our_reads), (theirs, their_reads) = both(*files(corpus, sample))
    assert len(our_reads["1.fq"]) == pytest.approx(len(their_reads["1.fq"]), rel=0.01)
    after = [report["summary"]["after_filtering"]["total_bases"] for report in (ours, theirs)]
    assert after[0] == pytest.approx(after[1], rel=0.01)
    assert ours["summary"]["before_filtering"] == pytest.approx(theirs["summary"]["before_filtering"], abs=2e-6)
    assert ours["duplication"]["rate"] == pytest.approx(theirs["duplication"]["rate"], abs=0.002)
    for section in theirs.keys() - {"summary", "command"}:
        assert keys(ours[section]).keys() >= keys(theirs[section]).keys() - {"q40_bases", "adapter_dimer_reads"}


@pytest.mark.parametrize(
    ("sample", "flags"),
    [
        ("shigella_nextera", "-5 -3 -f 3 -T 7 -l 50 --length_limit 139"),
        ("shigella_nextera", "-c -q 25 -u 20 -n 0 -e 30 --unpaired1 u1.fq --unpaired2 u2.fq"),
        ("metagenome_novaseq", "-x -y -Y 50 -b 120 -U --umi_loc per_index --umi_prefix X"),
        ("truseq_hiseq", "-r -W 6 -M 25 -U --umi_loc per_read --umi_len 6 --umi_skip 2"),
        ("truseq_hiseq", "-m --merged_out m.fq --overlap_len_require 12 --overlap_diff_limit 3 -t 5"),
        ("sarscov2_miseq", "-m --merged_out m.fq --include_unmerged -e 36"),
        ("na12878_chr20", "-5 --cut_front_window_size 1 --cut_front_mean_quality 30 -3 --cut_tail_window_size 9"),
        ("rnaseq_chr21", "-U --umi_loc read2 --umi_len 8 -x --poly_x_min_len 6"),
        ("phred64", "--phred64 -r"),
        ("beevirus_interleaved", "-3 -5 --failed_out f.fq"),
        ("polyg", "-g --poly_g_min_len 12 -U --umi_loc index1 --failed_out f.fq -l 60"),
        ("truseq_single", "--fix_mgi_id -x -y"),
        ("smallrna", "-f 4 -t 20"),
        ("ont_ecoli", "-5 -3 -M 10 -q 7 -y"),
        ("hifi_human", "-r -W 50 -M 30 -x"),
    ],
)
def test_without_adapter_trimming_reads_and_figures_equal_fastps(both, corpus, sample, flags):
    poly_g = [] if "-g" in flags.split() else ["-G"]
    (ours, our_reads), (theirs, their_reads) = both(*files(corpus, sample), "-A", *poly_g, *flags.split())
    for name in our_reads.keys() | their_reads.keys():
        assert our_reads.get(name, []) == their_reads.get(name, []), name
    assert any(our_reads.values())
    assert ours["filtering_result"] == {key: theirs["filtering_result"][key] for key in ours["filtering_result"]}
    assert ours["summary"]["after_filtering"] == pytest.approx(theirs["summary"]["after_filtering"], abs=2e-6)
    section = "merged_and_filtered" if "--merged_out" in flags else "read1_after_filtering"
    if "curve_positions" not in ours[section]:
        for curves in ("quality_curves", "content_curves"):
            for name, curve in theirs[section][curves].items():
                assert ours[section][curves][name] == pytest.approx(curve, abs=1e-4)
    if ours["read1_before_filtering"]["total_reads"] <= 50_000 and "curve_positions" not in ours[section]:
        assert ours[section]["kmer_count"] == theirs[section]["kmer_count"]


def test_without_adapter_trimming_every_real_file_gives_fastps_reads(warpseq, peer, corpus, tmp_path):
    paths = sorted((corpus / "reads").glob("illumina/*.fq*")) + [
        corpus / "reads" / "long" / name for name in ("ont_ecoli.fq.gz", "hifi_human.fq.gz")
    ]
    for path in (path for path in paths if "_2." not in path.name):
        mate = path.with_name(path.name.replace("_1.", "_2."))
        flags = ["-i", path, *(["-I", mate] if mate != path else []), "--stdout", "-A", "-G", "-w", 1]
        flags += ["--phred64"] * ("phred64" in path.name) + ["--interleaved_in"] * ("interleaved" in path.name)
        ours, theirs = (
            parse_fastq(program(name, *flags, "--dont_eval_duplication", cwd=tmp_path).stdout)
            for program, name in ((warpseq, "trim"), (peer, "fastp"))
        )
        assert len(ours) > 0
        assert ours == theirs, path.name


@pytest.mark.parametrize(("sample", "adapter"), [("smallrna", "TGGAATTCTCGGGTGCCAAGG"), ("polyg", TRUSEQ[0])])
def test_a_given_adapter_is_cut_as_by_fastp(both, corpus, sample, adapter):
    (_, ours), (_, theirs) = both(*files(corpus, sample), "-a", adapter)
    assert ours == theirs


def test_barcodes_are_filtered_as_by_fastp(both, tmp_path):
    random = Random(1)
    reads = [make_read(f"r 1:N:0:{random_bases(random, 4)}+ACGT", random_bases(random, 50)) for _ in range(500)]
    (tmp_path / "barcodes.txt").write_text("CTTG\nAAGC\n")
    flags = ["--filter_by_index1", tmp_path / "barcodes.txt", "--filter_by_index_threshold", 1]
    (_, ours), (_, theirs) = both("-i", write_fastq(tmp_path / "in.fq", reads), "-o", "1.fq", "-A", *flags)
    assert ours == theirs
    assert 400 < len(ours["1.fq"]) < 490


def test_the_command_line_of_nf_cores_module_runs(both, corpus, tmp_path):
    (tmp_path / "adapters.fa").write_text(">Nextera\nCTGTCTCTTATACACATCT\n")
    reads = corpus / "reads" / "illumina"
    (_, ours), (_, theirs) = both(
        *("--in1", reads / "shigella_nextera_1.fq.gz", "--in2", reads / "shigella_nextera_2.fq.gz"),
        *("--out1", "1.fq.gz", "--out2", "2.fq.gz", "--json", "fastp.json", "--html", "fastp.html"),
        *("--adapter_fasta", tmp_path / "adapters.fa", "--failed_out", "f.fq.gz"),
        *("--unpaired1", "u1.fq.gz", "--unpaired2", "u2.fq.gz", "-m", "--merged_out", "m.fq.gz"),
        "--detect_adapter_for_pe",
    )
    assert ours.keys() == theirs.keys()
    for name in ("1.fq.gz", "m.fq.gz"):
        assert len(ours[name]) == pytest.approx(len(theirs[name]), rel=0.01)


@pytest.fixture(scope="module")
def wrong_cuts(warpseq, tmp_path_factory):
    """Runs a command on simulated pairs, and counts the wrongly cut reads among inserts of 20 to 300 bases."""
    folder = tmp_path_factory.mktemp("cuts")
    warpseq("simulate", "genome", "--length", "1M", "-o", "genome.fa", cwd=folder)
    shape = ["-n", "30k", "--insert", 160, "--insert-deviation", 80, "--platform", "hiseq", "--error-scale", 3]
    warpseq("simulate", "reads", "genome.fa", "-o", "r1.fq", "-O", "r2.fq", "--truth", "t.tsv", *shape, cwd=folder)
    rows = map(str.split, (folder / "t.tsv").read_text().splitlines()[1:])
    truth = {row[0]: min(int(row[-1]), 150) for row in rows if 20 <= int(row[-1]) <= 300}

    def count(program, name, flags):
        program(name, *flags.split(), cwd=folder)
        wrong = 0
        for mate in ("1.fq", "2.fq"):
            lengths = {read.header.split()[0]: len(read.bases) for read in read_fastq(folder / mate)}
            wrong += sum(lengths.get(read) != length for read, length in truth.items())
            (folder / mate).unlink()
        return wrong

    return count


FASTP_FLAGS = "-i r1.fq -I r2.fq -o 1.fq -O 2.fq -Q -L -G"


@pytest.mark.parametrize(
    ("name", "flags", "share"),
    [
        ("fastp", FASTP_FLAGS + " --detect_adapter_for_pe", 0.5),
        ("cutadapt", f"-a {TRUSEQ[0]} -A {TRUSEQ[1]} -o 1.fq -p 2.fq r1.fq r2.fq", 1),
        ("chelae", "trim -i r1.fq r2.fq -o 1.fq 2.fq --kit truseq --trim-polyg 0 --filter-length 0", 1),
    ],
    ids=["fastp", "cutadapt", "chelae"],
)
def test_simulated_pairs_have_fewer_wrong_cuts_than_with_a_peer(warpseq, peer, wrong_cuts, name, flags, share):
    theirs = wrong_cuts(peer, name, flags)
    for detection in ("", " --detect_adapter_for_pe"):
        ours = wrong_cuts(warpseq, "trim", FASTP_FLAGS + detection)
        print(f"{ours} wrong cuts here, {theirs} with {name}")
        assert ours <= share * theirs


# The same table stands in docs/trim.md.
LONG_FLAGS = {
    "-a": "--adapter",
    "-g": "--front",
    "-b": "--anywhere",
    "-A": "--adapter2",
    "-e": "--error-rate",
    "-O": "--overlap",
    "-n": "--times",
    "-N": "--no-match-adapter-wildcards",
    "-q": "--quality-cutoff",
    "-u": "--cut",
    "-U": "--cut2",
    "-m": "--minimum-length",
    "-M": "--maximum-length",
}


def as_ours(options):
    return ["--preset", "cutadapt", "-j", "", "-h", ""] + [LONG_FLAGS.get(word, word) for word in options]


def test_cutadapts_own_cases_give_its_outputs(warpseq, corpus, tmp_path, device):
    folder = corpus / "reads" / "formats" / "cutadapt"
    with (folder / "cases.tsv").open() as table:
        cases = list(csv.DictReader(table, delimiter="\t"))
    wrong = []
    for case in cases:
        expected = [folder / name for name in case["expected"].split()]
        outputs = [tmp_path / f"{case['name']}.{path.name}" for path in expected]
        inputs = [folder / name for name in case["input"].split()]
        paths = [*zip(("-i", "-I"), inputs, strict=False), *zip(("-o", "-O"), outputs, strict=False)]
        flags = [*as_ours(case["options"].split()), "--device", device, "--quiet"]
        done = warpseq("trim", *(word for pair in paths for word in pair), *flags, check=False)
        if done.returncode != 0 or [path.read_text() for path in outputs] != [path.read_text() for path in expected]:
            wrong.append(case["name"] + done.stderr)
    assert len(cases) == 44
    assert wrong == []


@pytest.mark.parametrize(
    "options",
    [
        "-a {0}",
        "-g {0} -e 0.2 -O 5",
        "-b {0} --no-indels -n 2",
        "-a {0}X -g ^{1} --no-indels",
        "-g {1}...{0};e=0.15",
        "-g {1} -a {0}",
        "-a {0}{1}{0} -a ACGNNRYTTGCA",
    ],
)
def test_damaged_adapters_are_cut_as_by_cutadapt(warpseq, peer, tmp_path, options):
    random = Random(1)

    def damaged(bases):
        return "".join(
            random.choices([base, "", base + random.choice("ACGT"), random.choice("ACGT")], [94, 2, 2, 2])[0]
            for base in bases
        )

    reads = []
    for index in range(3000):
        pieces = [damaged(TRUSEQ[1]), random_bases(random, 40), damaged(TRUSEQ[0] + TRUSEQ[1] + TRUSEQ[0])]
        reads.append(
            make_read(index, "".join(pieces)[random.choice([0, random.randrange(60)]) : random.randrange(70, 190)])
        )
    write_fastq(tmp_path / "in.fq", reads)
    words = options.format(*TRUSEQ).split()
    peer("cutadapt", *words, "-o", "theirs.fq", "in.fq", cwd=tmp_path)
    warpseq("trim", *as_ours(words), "-i", "in.fq", "-o", "ours.fq", cwd=tmp_path)
    ours, theirs = read_fastq(tmp_path / "ours.fq"), read_fastq(tmp_path / "theirs.fq")
    assert [(one.header, one.bases, other.bases) for one, other in zip(ours, theirs, strict=True) if one != other] == []
