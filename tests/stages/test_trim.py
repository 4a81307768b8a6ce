"""warpseq-trim as users call it. Expected cuts come from how the reads were made."""

import gzip
import json
from random import Random

import pytest
from stages.fastq import (
    TRUSEQ,
    fastq_text,
    make_read,
    parse_fastq,
    random_bases,
    read_fastq,
    reverse_complement,
    sequence_pair,
    write_fastq,
)

CONFIG_ADAPTER = "GATCGGAAGAGCACACGTCTGAACTCCAGTCAC"


@pytest.fixture
def trim(warpseq, tmp_path, device):
    """Trims a list of reads, or of pairs, and returns those that pass. The figures land in fastp.json."""

    def run(reads, *flags):
        paired = isinstance(reads[0], list)
        write_fastq(tmp_path / "in.fq", [read for pair in reads for read in pair] if paired else reads)
        layout = ["--interleaved_in"] if paired else []
        done = warpseq("trim", "-i", "in.fq", "--stdout", "--device", device, *layout, *flags, cwd=tmp_path)
        return parse_fastq(done.stdout)

    return run


def figures(folder):
    return json.loads((folder / "fastp.json").read_text())


def lengths(reads):
    return [len(read.bases) for read in reads]


@pytest.mark.parametrize("adapters", [TRUSEQ, ("CCTAGGTTCAGCATTGACCGTAAGCT", "TTGCACGGATACTTGGCAAGTCCGAT")])
def test_every_insert_length_is_cut_exactly_whether_or_not_the_kit_is_known(trim, adapters):
    random = Random(1)
    pairs = [sequence_pair(random, size, random_bases(random, size), adapters) for size in range(1, 301)]
    assert lengths(trim(pairs, "-L")) == [min(size, 150) for size in range(1, 301) for _ in (0, 1)]


def test_a_base_lost_from_one_mate_moves_only_its_cut(trim):
    random = Random(2)
    pairs = [sequence_pair(random, size, random_bases(random, size)) for size in range(60, 140)]
    for pair in pairs:
        pair[1] = make_read(pair[1].header, pair[1].bases[:30] + pair[1].bases[31:] + "A")
    assert lengths(trim(pairs)) == [size - mate for size in range(60, 140) for mate in (0, 1)]


@pytest.mark.parametrize("with_adapters", [False, True])
def test_tandem_repeats_are_left_alone(trim, with_adapters):
    random = Random(3)
    pairs = []
    for period in range(2, 90):
        unit = random_bases(random, period)
        pairs.append(sequence_pair(random, period, random_bases(random, period % 20) + (unit * 200)[:330]))
    short = [sequence_pair(random, "short", random_bases(random, 90)) for _ in range(20 * with_adapters)]
    assert lengths(trim(pairs + short)) == [150] * 2 * len(pairs) + [90] * 2 * len(short)


@pytest.mark.parametrize("adapter", [TRUSEQ[0], "CCTAGGTTCAGCATTGACCGTAAGCT"])
def test_the_adapter_of_single_reads_is_detected(trim, tmp_path, adapter):
    random = Random(4)
    sizes = [random.randrange(30, 140) for _ in range(300)]
    reads = [sequence_pair(random, size, random_bases(random, size), (adapter, adapter))[0] for size in sizes]
    assert lengths(trim(reads)) == sizes
    assert figures(tmp_path)["adapter_cutting"]["read1_adapter_sequence"].startswith(adapter[:20])


@pytest.mark.parametrize(
    ("kit", "adapters"),
    [
        ("Illumina TruSeq", TRUSEQ),
        ("Nextera", ("CTGTCTCTTATACACATCTCCGAGCCCACGAGAC", "CTGTCTCTTATACACATCTGACGCTGCCGACGA")),
        ("Illumina small RNA", ("TGGAATTCTCGGGTGCCAAGGAACTCCAGTCAC", "GATCGTCGGACTGTAGAACTCTGAACGTGTAGA")),
        ("MGI", ("AAGTCGGAGGCCAAGCGGTCTTAGGAAGACAA", "AAGTCGGATCGTAGCCATGTCGTTCTGTGAGCC")),
        ("Element", ("ATGTCGGAAGGTGTGCAGGCTACCGCTTGTCAACT", "ATGTCGGAAGGTGTCTGGTGAGCCAATC")),
    ],
)
def test_each_kit_is_named_and_cut_in_pairs_and_single_reads(trim, tmp_path, kit, adapters):
    random = Random(18)
    sizes = list(range(40, 140))
    pairs = [sequence_pair(random, size, random_bases(random, size), adapters) for size in sizes]
    for reads, step in ((pairs, 2), ([pair[0] for pair in pairs], 1)):
        assert lengths(trim(reads))[::step] == sizes
        assert f"{kit} adapters were found" in (tmp_path / "fastp.html").read_text()


def test_an_amplicon_is_not_taken_for_an_adapter(trim):
    random = Random(5)
    amplicon = random_bases(random, 130)
    assert lengths(trim([make_read("r", random_bases(random, 20) + amplicon) for _ in range(300)])) == [150] * 300


def test_pairs_without_an_overlap_are_cut_by_sequence_only_on_request(trim):
    random = Random(6)
    pairs = [[sequence_pair(random, "r", random_bases(random, 80))[mate] for mate in (0, 1)] for _ in range(20)]
    assert set(lengths(trim(pairs))) == {150}
    assert set(lengths(trim(pairs, "--detect_adapter_for_pe"))) == {80}


def test_a_g_tail_is_cut_unless_the_mate_read_it_too(trim):
    random = Random(7)
    real = sequence_pair(
        random, "A00123:1", random_bases(random, 110) + "ACTACTACTA" + "G" * 30 + random_bases(random, 60)
    )
    dark = sequence_pair(random, "A00123:2", random_bases(random, 110) + "ACTACTACTA" + random_bases(random, 90))
    dark[0] = make_read(dark[0].header, dark[0].bases[:120] + "G" * 30)
    assert lengths(trim([real, dark])) == [150, 150, 120, 150]


def test_each_metagenome_rule_holds_at_its_border_and_is_counted(trim, tmp_path):
    bases = random_bases(Random(8), 100)

    def spaced(quality, count):
        return [quality if at % 5 == 0 and at < 5 * count else 37 for at in range(100)]

    borders = {
        "mean_quality": ((bases, [20] * 100), (bases, [20] * 99 + [19])),
        "min_base_quality": ((bases, spaced(5, 1)), (bases, spaced(4, 1))),
        "low_quality_bases": ((bases, spaced(14, 19)), (bases, spaced(14, 20))),
        "n_percent": (("N" * 9 + bases[9:], None), ("N" * 10 + bases[10:], None)),
        "low_quality_run": ((bases, [37] * 95 + [10] + [9] * 4), (bases, [37] * 95 + [9] * 5)),
    }
    reads = [make_read(f"{rule} {side}", *cases[side]) for rule, cases in borders.items() for side in (0, 1)]
    flags = ["-e", 20, "--min-base-quality", 5, "--max-low-quality-percent", 20, "--max-n-percent", 10]
    for arguments in (["--preset", "metagenome"], [*flags, "--low-quality-run", "5:10"]):
        assert [read.header for read in trim(reads, *arguments)] == [f"{rule} 0" for rule in borders]
        counted = figures(tmp_path)["filters"]
        assert [counted[rule]["dropped_reads"] for rule in borders] == [1] * 5


def write_config(folder, tolerance=0, **gpu_params):
    adapter = {"name": "TruSeq_Index", "sequence": CONFIG_ADAPTER, "min_match_len": 6, "mismatch_tolerance": tolerance}
    defaults = {"min_kmer_len": 15, "max_seed_dist": 3, "crop_mode": "trim"}
    (folder / "config.json").write_text(json.dumps({"adapters": [adapter], "gpu_params": defaults | gpu_params}))
    return ["--config", folder / "config.json"]


@pytest.mark.parametrize(
    ("tail", "settings", "is_cut"),
    [
        (CONFIG_ADAPTER[:6], {}, True),
        (CONFIG_ADAPTER[:5], {}, False),
        (CONFIG_ADAPTER + "TTTTT", {}, True),
        (CONFIG_ADAPTER[:16] + "T" + CONFIG_ADAPTER[17:] + "TTTTT", {}, False),
        (CONFIG_ADAPTER[:16] + "T" + CONFIG_ADAPTER[17:] + "TTTTT", {"tolerance": 1}, True),
        (CONFIG_ADAPTER[:16] + "T" + CONFIG_ADAPTER[17:] + "TTTTT", {"tolerance": 1, "min_kmer_len": 20}, False),
        (CONFIG_ADAPTER[:15] + CONFIG_ADAPTER[18:] + "TTTTT", {}, True),
        (CONFIG_ADAPTER[:16] + "TTT" + CONFIG_ADAPTER[16:] + "TTTTT", {}, True),
        (CONFIG_ADAPTER[:16] + "TTT" + CONFIG_ADAPTER[16:] + "TTTTT", {"max_seed_dist": 2}, False),
    ],
)
def test_each_key_of_the_config_file_has_its_effect(trim, tmp_path, tail, settings, is_cut):
    insert = random_bases(Random(9), 60)
    (read,) = trim([make_read("r", insert + tail)], *write_config(tmp_path, **settings))
    assert read.bases == (insert if is_cut else insert + tail)


def test_crop_modes_and_marks(trim, tmp_path):
    random = Random(10)
    insert = random_bases(random, 140)
    pairs = [sequence_pair(random, "short", insert), sequence_pair(random, "long", random_bases(random, 400))]
    clipped = trim(pairs, *write_config(tmp_path, crop_mode="softclip"), "--mark-trimmed")
    assert clipped[0] == ("short_trimmed/1\tXK:B:I,0,140", insert + TRUSEQ[0][:10].lower(), pairs[0][0].qualities)
    assert clipped[1].header == "short_trimmed/2\tXK:B:I,0,140"
    assert clipped[2:] == pairs[1]
    assert trim(pairs, "--crop-mode", "mask")[0].bases == insert + "N" * 10


@pytest.mark.parametrize("flags", [["--adapter_fasta", "many.fa"], ["--adapter", "file:many.fa", "--overlap", 12]])
def test_hundreds_of_adapters_are_found_in_short_and_long_reads(trim, tmp_path, flags):
    random = Random(11)
    adapters = [random_bases(random, 32) for _ in range(300)]
    (tmp_path / "many.fa").write_text("".join(f">a{index}\n{bases}\n" for index, bases in enumerate(adapters)))
    for sizes in ([40, 70, 100] * 5, [30_000, 50]):
        reads = []
        for size in sizes:
            adapter = random.choice(adapters)
            tail = adapter[:9] + reverse_complement(adapter[9]) + adapter[10:] + random_bases(random, 20)
            reads.append(make_read("r", random_bases(random, size) + tail[: random.choice([20, 52])]))
        assert lengths(trim(reads, *flags)) == sizes


def test_deduplication_keeps_each_first_copy_and_every_distinct_pair(trim):
    random = Random(12)
    inserts = [random_bases(random, 300) for _ in range(400)]
    inserts += [insert[:299] + reverse_complement(insert[299]) for insert in inserts[:50]]
    drawn = random.choices(inserts, k=1500)
    kept = trim([sequence_pair(random, index, insert) for index, insert in enumerate(drawn)], "-D", "--batch-size", 64)
    assert [read.header for read in kept[::2]] == [f"{drawn.index(insert)}/1" for insert in dict.fromkeys(drawn)]


def test_the_second_mates_umi_is_cut_from_a_read_that_runs_through_it(trim):
    random = Random(13)
    fragment = random_bases(random, 100)
    first, second = trim([sequence_pair(random, "r", fragment)], "-U", "--umi_loc", "per_read", "--umi_len", 8)
    assert (first.bases, second.bases) == (fragment[8:92], reverse_complement(fragment[8:92]))
    assert first.header == f"r/1:{fragment[:8]}_{reverse_complement(fragment[92:])}"


def run_on_example(warpseq, example, folder, *flags):
    """Everything that a run on the example's first lane writes, but for the command and the device."""
    folder.mkdir()
    inputs = ["-i", example / "lane1_1.fq.gz", "-I", example / "lane1_2.fq.gz", "--reads_to_process", 3000]
    warpseq("trim", *inputs, "-o", "1.fq.gz", "-O", "2.fq", "--failed_out", "failed.fq", *flags, cwd=folder)
    report = figures(folder)
    del report["command"], report["device"]
    return report, {path.name: read_fastq(path) for path in folder.glob("*.fq*")}


@pytest.mark.parametrize(
    "flags",
    [
        "-2 -x -y --unpaired1 u.fq --preset metagenome",
        "-5 -3 -f 2 -U --umi_loc per_read --umi_len 4 -D --crop-mode softclip --mark-trimmed -S 4000",
        "-r -m --merged_out m.fq --overlapped_out o.fq -s 3",
        f"--preset cutadapt --adapter {TRUSEQ[0]} --anywhere2 {TRUSEQ[1]} --quality-cutoff 20,20 --max-ee 1 --poly-a",
    ],
)
def test_device_threads_and_batch_size_change_nothing(warpseq, example, tmp_path, device, flags):
    expected = run_on_example(warpseq, example, tmp_path / "a", *flags.split(), "--device", "cpu", "-w", 1)
    running = ["--device", device, "-w", 3, "--batch-size", 100]
    assert run_on_example(warpseq, example, tmp_path / "b", *flags.split(), *running) == expected
    assert expected[0]["summary"]["before_filtering"]["total_reads"] == 6000


def test_split_files_hold_the_reads_of_the_whole(warpseq, example, tmp_path):
    whole = run_on_example(warpseq, example, tmp_path / "whole")[1]["2.fq"]
    parts = run_on_example(warpseq, example, tmp_path / "lines", "-S", 4000, "--batch-size", 100)[1]
    assert [parts[f"000{part + 1}.2.fq"] for part in range(3)] == [whole[at : at + 1000] for at in (0, 1000, 2000)]
    parts = run_on_example(warpseq, example, tmp_path / "count", "-s", 2, "-d", 0)[1]
    assert sorted(parts["1.2.fq"] + parts["2.2.fq"]) == sorted(whole)
    assert abs(len(parts["1.2.fq"]) - len(parts["2.2.fq"])) < 50


def test_lanes_and_a_pipe_give_what_one_file_does(warpseq, example, tmp_path):
    lanes = [example / "lane1_1.fq.gz", example / "lane2_1.fq.gz"]
    piped = warpseq(
        "trim", "--stdin", "--stdout", stdin=b"".join(lane.read_bytes() for lane in lanes), text=False, cwd=tmp_path
    )
    assert warpseq("trim", "-i", lanes[0], "-i", lanes[1], "--stdout", text=False, cwd=tmp_path).stdout == piped.stdout
    assert figures(tmp_path)["adapter_cutting"]["adapter_trimmed_reads"] > 0


def test_a_read_of_several_megabases_is_cut_and_counted(trim, tmp_path):
    insert = random_bases(Random(14), 100_003) * 30
    long, short = trim(
        [make_read("long", insert + TRUSEQ[0] + insert[:999]), make_read("short", insert[:50])], "-a", TRUSEQ[0]
    )
    assert (long.bases, short.bases) == (insert, insert[:50])
    assert figures(tmp_path)["summary"]["after_filtering"]["total_bases"] == len(insert) + 50


def test_bam_keeps_its_tags_and_modifications_follow_the_cut(warpseq, peer, tmp_path, device):
    record = "r\t4\t*\t0\t0\t*\t*\t0\t0\t{}\t{}\tRG:Z:x\tMM:Z:{}\tML:B:C,{}\tMN:i:{}\tfi:B:C,{}\n"
    whole = record.format(
        "CACCGACCAC", "I" * 10, "C+mh?,0,1,1,0;A+a,2;", "1,2,3,4,5,6,7,8,9", 10, "0,1,2,3,4,5,6,7,8,9"
    )
    (tmp_path / "in.sam").write_text("@HD\tVN:1.6\n@RG\tID:x\n" + whole)
    warpseq("trim", "-i", "in.sam", "-o", "out.bam", "-f", 2, "-t", 2, "-L", "--device", device, cwd=tmp_path)
    written = peer("samtools", "view", "-h", tmp_path / "out.bam").stdout
    assert "@RG\tID:x\n" in written
    assert written.endswith(record.format("CCGACC", "I" * 6, "C+mh?,1,1;A+a;", "3,4,5,6", 6, "2,3,4,5,6,7"))


def test_modifications_in_a_fastq_header_follow_the_cut_too(trim):
    (read,) = trim([make_read("r run=1\tMM:Z:C+m,0,2;\tML:B:C,7,9", "CACCGACCAC")], "-f", 1, "-L")
    assert read.header == "r run=1\tMM:Z:C+m,2;\tML:B:C,9"


def test_a_move_table_follows_the_cut(trim):
    (read,) = trim([make_read("r\tts:i:10\tmv:B:c,5,1,0,1,1,0,0,1,0,1\tns:i:55", "ACGTA")], "-f", 1, "-t", 2, "-L")
    assert read.header == "r\tts:i:20\tmv:B:c,5,1,1,0,0\tns:i:40"


def test_pairs_pass_through_bam_unchanged(warpseq, tmp_path):
    random = Random(15)
    pairs = [sequence_pair(random, index, random_bases(random, 400)) for index in range(50)]
    for mate in (0, 1):
        write_fastq(tmp_path / f"{mate}.fq", [pair[mate] for pair in pairs])
    warpseq("trim", "-i", "0.fq", "-I", "1.fq", "-o", "pairs.bam", cwd=tmp_path)
    warpseq("trim", "-i", "pairs.bam", "-o", "a.fq", "-O", "b.fq", cwd=tmp_path)
    assert [read[1:] for read in read_fastq(tmp_path / "b.fq")] == [pair[1][1:] for pair in pairs]


def test_a_bam_of_several_lanes_has_all_their_read_groups(warpseq, refuses, peer, tmp_path):
    for name, group in (("a", "A"), ("b", "B"), ("c", "A")):
        header = f"@RG\tID:{group}\tLB:{name}\n@PG\tID:caller\tCL:{name}\n"
        (tmp_path / f"{name}.sam").write_text(f"{header}r\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\t~~~~\tRG:Z:{group}\n")
    warpseq("trim", "-i", "a.sam", "-i", "b.sam", "-o", "out.bam", "-L", cwd=tmp_path)
    written = peer("samtools", "view", "-h", tmp_path / "out.bam").stdout
    for text in ("@RG\tID:A\tLB:a\n", "@RG\tID:B\tLB:b\n", "CL:a\n", "CL:b\n", "ACGT\t~~~~\tRG:Z:B\n"):
        assert text in written
    refuses(65, "trim", "-i", "a.sam", "-i", "c.sam", "-o", "x.bam", naming=["a.sam", "c.sam"], cwd=tmp_path)


def test_bam_gets_t_for_u_and_no_made_up_qualities(warpseq, peer, tmp_path):
    (tmp_path / "rna.fa").write_text(">r\nACGUUGCA\n")
    warpseq("trim", "-i", "rna.fa", "-o", "out.bam", "-L", cwd=tmp_path)
    assert peer("samtools", "view", tmp_path / "out.bam").stdout.endswith("\tACGTTGCA\t*\n")
    assert warpseq("trim", "-i", "out.bam", "--stdout", "-L", cwd=tmp_path).stdout == ">r\nACGTTGCA\n"


def test_an_empty_file_gives_empty_outputs_and_reports(warpseq, tmp_path, device):
    (tmp_path / "empty.fq").touch()
    warpseq("trim", "-i", "empty.fq", "-o", "new/out.fq.gz", "--device", device, cwd=tmp_path)
    assert read_fastq(tmp_path / "new" / "out.fq.gz") == []
    assert figures(tmp_path)["summary"]["before_filtering"]["total_reads"] == 0


def test_a_file_as_windows_saves_it_gives_the_clean_files_reads(warpseq, tmp_path):
    random = Random(16)
    reads = [sequence_pair(random, size, random_bases(random, size))[0] for size in range(50, 90)]
    messy = "".join(
        f"@{header}\r\n{bases.lower()}\r\n+{header}\r\n{qualities}\r\n" for header, bases, qualities in reads
    )
    outputs = [
        warpseq("trim", "--stdin", "--stdout", stdin=text, cwd=tmp_path).stdout
        for text in (fastq_text(reads), messy + "\r\n")
    ]
    assert outputs[0] == outputs[1]
    assert lengths(parse_fastq(outputs[0])) == list(range(50, 90))


@pytest.fixture
def bad_files(tmp_path):
    random = Random(17)
    reads = [make_read(f"r{index}", random_bases(random, 100)) for index in range(2000)]
    text = write_fastq(tmp_path / "good.fq", reads).read_bytes()
    (tmp_path / "cut.fq.gz").write_bytes(gzip.compress(text)[:-5000])
    (tmp_path / "cut.fq").write_bytes(text[:-20])
    write_fastq(tmp_path / "copy.fq", reads)
    write_fastq(tmp_path / "fewer.fq", reads[:-1])
    write_fastq(tmp_path / "old.fq", [make_read("r", "ACGT", [33, 50, 60, 71])])
    write_fastq(tmp_path / "solexa.fq", [make_read("r", "ACGT", [26, 50, 60, 71])])
    write_fastq(tmp_path / "new.fq", [make_read("r", "ACGT", [2, 20, 30, 40])])
    (tmp_path / "bare.fa").write_text(">a\n>b\nACGTACGT\n")
    (tmp_path / "r.fa").write_text(">r\nACGT\n")
    record = "r\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\t{}\n"
    (tmp_path / "mixed.sam").write_text("@HD\tVN:1.6\n" + record.format("*") + record.format("IIII"))
    (tmp_path / "typo.yaml").write_text("gpu_params:\n  crop_mod: mask\n")
    return tmp_path


@pytest.mark.parametrize(
    ("code", "flags", "naming"),
    [
        (65, "-i cut.fq.gz", "cut.fq.gz"),
        (65, "-i cut.fq", "cut.fq"),
        (65, "-i good.fq -I fewer.fq -O out2.fq", "fewer.fq"),
        (65, "-i old.fq", "--phred64"),
        (65, "-i solexa.fq", "--phred64"),
        (65, "-i new.fq --phred64", "not Phred+64"),
        (65, "-i old.fq -i new.fq --phred64", "new.fq are not Phred+64"),
        (65, "-i new.fq -I old.fq -O out2.fq", "old.fq look like Phred+64"),
        (65, "-i r.fa -I new.fq -O out2.fq", "only one has qualities"),
        (65, "-i mixed.sam", "first read has none"),
        (65, "-i bare.fa -i good.fq", "bare.fa has none"),
        (65, "-i good.fq --adapter_fasta good.fq", "line 1"),
        (65, "-i good.fq --filter_by_index1 good.fq", "line 1"),
        (65, "-i good.fq --adapter_fasta bare.fa", "bare.fa"),
        (66, "-i missing.fq", "missing.fq"),
        (64, "", "--in1"),
        (64, "-i good.fq -o good.fq", "good.fq"),
        (64, "-i good.fq -o fewer.fq --dont_overwrite", "fewer.fq"),
        (64, "-i good.fq -I copy.fq", "--out2"),
        (64, "-i good.fq -m --merged_out m.fq", "--in2"),
        (64, "-i good.fq -a ACGT!", "'!'"),
        (64, "-i good.fq --adapter ^ACGT", "^"),
        (64, "-i good.fq --low-quality-run 5", "LEN:Q"),
        (64, "-i good.fq -U", "--umi_loc"),
        (64, "-i good.fq --config typo.yaml", "crop_mode"),
    ],
)
def test_bad_input_gives_one_sentence_and_no_output(refuses, bad_files, code, flags, naming):
    refuses(code, "trim", "-o", "out.fq.gz", *flags.split(), naming=naming, cwd=bad_files)


def test_each_lane_is_checked_for_phred64_on_either_device(refuses, bad_files, device):
    write_fastq(bad_files / "long.fq", [make_read("r", "A" * 5000, [40] * 4999 + [2])])
    flags = ["trim", "-o", "out.fq", "--device", device]
    refuses(65, *flags, "-i", "good.fq", "-i", "old.fq", naming="old.fq look like", cwd=bad_files)
    refuses(65, *flags, "-i", "old.fq", "-i", "long.fq", "-6", naming=["long.fq", "'#'"], cwd=bad_files)
