"""warpseq-align-score index and map, on references small enough to know every answer."""

import gzip
import json
import os
import resource
from random import Random

import pytest
from stages.mapping import bases, changed, parse_sam, primaries, reverse_complement, write_fasta, write_fastq

ONE, TWO = bases(Random(1), 20000), bases(Random(2), 3000)


@pytest.fixture
def reference(tmp_path):
    return write_fasta(tmp_path / "ref.fa", {"one": ONE, "two": TWO})


@pytest.fixture
def reads(tmp_path):
    return write_fastq(tmp_path / "reads.fq", {f"r{at}": ONE[at : at + 100] for at in range(0, 19000, 19)})


@pytest.fixture
def sam(warpseq):
    def run(*arguments, **options):
        return warpseq("align-score", "map", *arguments, "-o", "-", "--output-format", "sam", **options).stdout

    return run


@pytest.fixture
def mapped(sam, reference, tmp_path, device):
    """Maps single reads, or pairs if the values are tuples."""

    def run(sequences, *options, to=reference):
        mates = [sequences]
        if isinstance(next(iter(sequences.values())), tuple):
            mates = [{name: pair[mate] for name, pair in sequences.items()} for mate in (0, 1)]
        files = [write_fastq(tmp_path / f"in{mate}.fq", some) for mate, some in enumerate(mates)]
        return parse_sam(sam(to, *files, "--device", device, *options))

    return run


def pair(start, insert=300, contig=ONE):
    return contig[start : start + 100], reverse_complement(contig[start + insert - 100 : start + insert])


def test_records_spell_out_mismatches_gaps_and_clips(mapped):
    read = ONE[1000:1100]
    exact, reverse, mismatch, unknown, deleted, inserted, clipped = mapped(
        {
            "exact": read,
            "reverse": reverse_complement(read),
            "mismatch": changed(read, 40),
            "unknown": read[:40] + "N" + read[41:],
            "deleted": ONE[1000:1050] + ONE[1070:1130],
            "inserted": read[:50] + "NNN" + read[50:],
            "clipped": changed(read, *range(20)),
        }
    )
    assert (exact.flag, exact.place, exact.quality, exact.bases) == (0, ("one", 1001, "100M"), 60, read)
    assert (reverse.flag, reverse.place, reverse.bases) == (16, exact.place, read)
    assert mismatch.tags == {"NM": "1", "MD": f"40{read[40]}59", "AS": "95", "XS": "0", "RG": "in0"}
    assert (unknown.tags["MD"], unknown.tags["AS"]) == (mismatch.tags["MD"], "98")
    assert (deleted.cigar[2:6], deleted.tags["NM"], deleted.tags["AS"]) == ("M20D", "20", "84")
    assert (inserted.cigar, inserted.tags["MD"]) == ("50M3I50M", "100")
    assert clipped.place == ("one", 1021, "20S80M")


def test_gaps_lie_leftmost_on_both_strands(mapped, tmp_path):
    left, right = ONE[:59] + "C", "G" + ONE[60:120]
    reference = write_fasta(tmp_path / "run.fa", {"run": left + "A" * 10 + right})
    read = left + "A" * 8 + right
    records = mapped({"forward": read, "reverse": reverse_complement(read)}, to=reference)
    assert [record.cigar for record in records] == ["60M2D69M"] * 2


def test_reads_that_cannot_map_are_kept_as_unmapped(mapped):
    sequences = {"empty": "", "short": ONE[:18], "unknown": "N" * 100, "foreign": bases(Random(3), 2000)}
    records = mapped(sequences)
    assert [(record.flag, record.place, record.quality) for record in records] == [(4, ("*", 0, "*"), 0)] * 4
    assert [record.bases for record in records] == [sequence or "*" for sequence in sequences.values()]


@pytest.mark.parametrize("options", [[], ["--mark-duplicates"]])
def test_empty_input_gives_a_valid_bam(warpseq, peer, reference, tmp_path, options):
    empty = [write_fastq(tmp_path / name, {}) for name in ("1.fq", "2.fq")]
    warpseq("align-score", "map", reference, *empty, "-o", tmp_path / "out.bam", *options)
    peer("samtools", "quickcheck", tmp_path / "out.bam")
    assert peer("samtools", "view", "-c", tmp_path / "out.bam").stdout == "0\n"


def test_alignments_stop_at_a_contig_end_and_at_a_run_of_n(mapped, tmp_path):
    contigs = {"gappy": ONE[:500] + "N" * 20 + ONE[520:1000], "next": ONE[1000:2000]}
    records = mapped({"gap": ONE[420:580], "end": ONE[920:1060]}, to=write_fasta(tmp_path / "gappy.fa", contigs))
    assert [record.place for record in records] == [
        ("gappy", 421, "80M80S"),
        ("gappy", 521, "100H60M"),
        ("gappy", 921, "80M60S"),
    ]


def test_a_split_read_has_a_supplementary_record(mapped):
    read = {"split": ONE[-80:] + reverse_complement(TWO[-60:])}
    primary, supplementary = mapped(read)
    assert (primary.flag, primary.place, primary.tags["SA"]) == (0, ("one", 19921, "80M60S"), "two,2941,-,60M80S,60,0;")
    assert (supplementary.flag, supplementary.place, supplementary.bases) == (2064, ("two", 2941, "60M80H"), TWO[-60:])
    assert supplementary.tags["SA"] == "one,19921,+,80M60S,60,0;"
    assert mapped(read, "-Y")[1].cigar == "60M80S"


def test_ambiguous_reference_bases_count_as_mismatches(mapped, tmp_path):
    reference = write_fasta(tmp_path / "iupac.fa", {"c": ONE[:40].lower() + "rN" + ONE[42:200]})
    (record,) = mapped({"read": ONE[:100]}, to=reference)
    assert (record.cigar, record.tags["MD"], record.tags["NM"]) == ("100M", "40R0N58", "2")


def test_a_repeat_has_quality_zero_until_its_mate_settles_it(mapped, tmp_path):
    reference = write_fasta(tmp_path / "repeat.fa", {"one": ONE, "copy": ONE[5000:5100] + TWO})
    singles = mapped({f"r{number}": ONE[5000:5100] for number in range(40)}, to=reference)
    assert {record.quality for record in singles} == {0}
    assert {record.contig for record in singles} == {"one", "copy"}
    first, _ = mapped({"pair": pair(5000)}, to=reference)
    assert (first.contig, first.quality) == ("one", 40)


def test_a_dark_tail_is_not_sure_of_the_longest_run_of_g(mapped, tmp_path):
    runs = {"one": ONE, "long": TWO[:500] + "G" * 100 + TWO[500:1000], "short": TWO[1000:1500] + "G" * 60 + TWO[1500:]}
    (record,) = mapped({"dark": "N" * 40 + TWO[495:500] + "G" * 100}, to=write_fasta(tmp_path / "runs.fa", runs))
    assert (record.contig, record.quality) == ("long", 0)


def test_two_chance_seeds_do_not_make_a_sure_pair(mapped):
    junk = bases(Random(4), 60)
    read = junk[:30] + ONE[1000:1020] + junk[30:]
    records = mapped({"chance": (read, reverse_complement(read)), "true": pair(1000, 100)})
    assert [(record.flag & 2, record.quality >= 30) for record in records] == [(2, False)] * 2 + [(2, True)] * 2


def test_pairs_carry_each_others_places(mapped):
    records = mapped(
        {"proper": pair(1000), "far": pair(1000, 9000), "lone": (ONE[:100], "N" * 100), "apart": (ONE[:100], TWO[:100])}
    )
    assert [(r.flag, r.contig, r.position, r.mate_contig, r.mate_position, r.template_length) for r in records] == [
        (99, "one", 1001, "=", 1201, 300),
        (147, "one", 1201, "=", 1001, -300),
        (97, "one", 1001, "=", 9901, 9000),
        (145, "one", 9901, "=", 1001, -9000),
        (73, "one", 1, "=", 1, 0),
        (133, "one", 1, "=", 1, 0),
        (65, "one", 1, "two", 1, 0),
        (129, "two", 1, "one", 1, 0),
    ]
    assert (records[5].quality, records[5].tags["MC"], records[5].tags["MQ"]) == (0, "100M", "60")
    assert mapped({"far": pair(1000, 9000)}, "-I", "9000,100")[0].flag == 99


def test_a_mate_without_a_seed_is_rescued(mapped):
    first, second = pair(3000)
    sequences = {"poor": (first, changed(second, *range(12, 100, 13)))}
    assert mapped(sequences)[1].place == ("one", 3201, "100M")
    assert mapped(sequences, "-S")[1].flag & 4


def test_a_batch_with_too_many_rescues_gives_the_same_records_in_pieces(mapped, tmp_path):
    copies = [TWO[:100] + ONE[300 * copy : 300 * copy + 300] for copy in range(50)]
    reference = write_fasta(tmp_path / "copies.fa", {"c": "".join(copies)})
    pairs = [pair(0, contig=copies[number % 50]) for number in range(3000)]
    sequences = {f"p{at}": (first, changed(second, *range(12, 100, 13))) for at, (first, second) in enumerate(pairs)}
    records = mapped(sequences, "-I", 300, "--batch-size", 4000, to=reference)
    assert [record.position for record in records[1::2]] == [400 * (number % 50) + 201 for number in range(3000)]
    assert records == mapped(sequences, "-I", 300, "--batch-size", 100, to=reference)


def test_each_lane_has_its_own_group_and_insert_size(sam, reference, tmp_path):
    for lane, insert in (("a", 250), ("b", 2000)):
        for mate in (0, 1):
            write_fastq(
                tmp_path / f"{lane}{mate}.fq", {f"{lane}{at}": pair(at, insert + at % 30)[mate] for at in range(200)}
            )
    groups = ["-R", r"@RG\tID:a\tSM:s", "-R", "@RG\tID:b\tSM:s"]
    text = sam(reference, "a0.fq,b0.fq", "a1.fq,b1.fq", *groups, "--json", "out.json", cwd=tmp_path)
    assert "@RG\tID:a\tSM:s\n@RG\tID:b\tSM:s\n" in text
    assert {(record.name[0], record.tags["RG"], record.flag & 2) for record in parse_sam(text)} == {
        ("a", "a", 2),
        ("b", "b", 2),
    }
    report = json.loads((tmp_path / "out.json").read_text())
    assert [lane["insert_size"]["mean"] for lane in report["lanes"]] == pytest.approx([263, 2013], abs=1)
    assert [(contig["reads"], contig["mean_depth"]) for contig in report["contigs"]] == [(800, 4), (0, 0)]


def test_only_valid_tags_of_a_comment_are_copied(mapped):
    valid = "RX:Z:AC GT\tXa:A:x\tXi:i:-70000\tXf:f:-1.5e-3\tXh:H:1AE3\tXb:B:s,-3,300\tXg:B:f,0.25,8"
    invalid = "Ya:A:xy\tYi:i:1.5\tYb:B:c,200\tYh:H:1\tY:Z:a\tNM:i:9\tRG:Z:other\tRX:Z:again"
    plain, tagged = mapped({"plain/1 1:N:0:ACGT": ONE[:50], f"tagged 1:N:0:ACGT\t{valid}\t{invalid}": ONE[:50]})
    assert (plain.name, set(plain.tags)) == ("plain", {"NM", "MD", "AS", "XS", "RG"})
    copied = {
        "RX": "AC GT",
        "Xa": "x",
        "Xi": "-70000",
        "Xf": "-0.0015",
        "Xh": "1AE3",
        "Xb": "s,-3,300",
        "Xg": "f,0.25,8",
    }
    assert tagged.tags == plain.tags | copied


def test_unaligned_input_keeps_its_groups_and_tags(sam, reference, tmp_path):
    lines = ["@HD\tVN:1.6", "@RG\tID:x\tSM:s", "@RG\tID:y\tSM:s"]
    for flag, read in zip((77, 141), pair(100), strict=True):
        lines.append(f"p\t{flag}\t*\t0\t0\t*\t*\t0\t0\t{read}\t{'I' * 100}\tRG:Z:y\tRX:Z:ACGT")
    (tmp_path / "in.sam").write_text("\n".join(lines) + "\n")
    text = sam(reference, tmp_path / "in.sam")
    assert "@RG\tID:x\tSM:s\n@RG\tID:y\tSM:s\n" in text
    assert [(r.flag, r.tags["RG"], r.tags["RX"]) for r in parse_sam(text)] == [(99, "y", "ACGT"), (147, "y", "ACGT")]


def test_trims_kept_span_becomes_a_soft_clip(mapped):
    read = ONE[2000:2100]
    forward, reverse = mapped({"f\tXK:B:I,5,70": read, "r\tXK:B:I,5,70": reverse_complement(read)})
    assert (forward.place, forward.bases) == (("one", 2006, "5S65M30S"), read)
    assert reverse.place == ("one", 2031, "30S65M5S")


def test_scoring_flags_have_their_effect(mapped):
    read = {"read": changed(ONE[:60], 57)}
    assert mapped(read)[0].cigar == "60M"
    assert mapped(read, "-L", "5,1")[0].cigar == "57M3S"
    assert mapped(read, "-A", "2")[0].tags["AS"] == "114"
    assert mapped(read, "-B", "1")[0].tags["AS"] == "58"
    assert mapped(read, "-T", "58")[0].flag == 4
    assert mapped(read, "-k", "58")[0].flag == 4
    deleted = {"read": ONE[:60] + ONE[70:130]}
    assert mapped(deleted, "-O", "2,50", "-E", "2,50")[0].tags["AS"] == "98"
    distant = {"read": ONE[:60] + ONE[100:160]}
    assert (len(mapped(distant)), len(mapped(distant, "-w", "5"))) == (1, 2)


def test_alternate_contigs_do_not_lower_the_quality(mapped, tmp_path):
    reference = write_fasta(tmp_path / "hla.fa", {"one": ONE, "one_alt": changed(ONE[:2000], 1050) + TWO[:500]})
    (tmp_path / "hla.fa.alt").write_text("@SQ\tSN:one\tLN:20000\none_alt\t0\tone\t1\n")
    sequences = {"shared": ONE[:100], "variant": changed(ONE[1000:1100], 50), "novel": TWO[:100]}
    shared, variant, extra, novel = mapped(sequences, to=reference)
    assert (shared.contig, shared.quality, variant.contig, variant.quality) == ("one", 60, "one", 60)
    assert (extra.flag, extra.contig, novel.flag, novel.contig) == (2048, "one_alt", 0, "one_alt")
    assert mapped(sequences, "-j", to=reference)[0].quality == 0


def test_duplicates_are_the_lesser_reads_of_one_library_with_the_same_ends(sam, reference, tmp_path):
    first, second = pair(1000)
    lanes = {
        "poor": ("5", "x", {"same": (first, second), "longer": pair(1000, 301), "lone": (first, "N" * 100)}),
        "good": ("I", "x", {"best": (changed(first, *range(10)), second), "swapped": (second, first)}),
        "other": ("5", "y", {"other": (first, second)}),
    }
    groups = []
    for lane, (quality, library, pairs) in lanes.items():
        groups += ["-R", f"@RG\tID:{lane}\tLB:{library}"]
        for mate in (0, 1):
            write_fastq(tmp_path / f"{lane}{mate}", {name: both[mate] for name, both in pairs.items()}, quality)
    files = [",".join(f"{lane}{mate}" for lane in lanes) for mate in (0, 1)]
    records = parse_sam(sam(reference, *files, *groups, "--mark-duplicates", "-I", "300", cwd=tmp_path))
    assert sorted(record.name for record in records if record.flag & 0x400) == [
        "lone",
        "same",
        "same",
        "swapped",
        "swapped",
    ]


def test_unmapped_gets_the_pairs_of_which_nothing_mapped(mapped, tmp_path):
    foreign = pair(0, contig=bases(Random(4), 300))
    mapped({"host": pair(0), "half": (ONE[:100], foreign[1]), "foreign x": foreign}, "--unmapped", tmp_path / "rest")
    for mate, read in enumerate(foreign, 1):
        assert (
            gzip.decompress((tmp_path / f"rest_{mate}.fq.gz").read_bytes()).decode()
            == f"@foreign x\n{read}\n+\n{'I' * 100}\n"
        )


@pytest.mark.parametrize(("options", "spilling"), [([], []), (["--mark-duplicates"], ["--memory", "1M"])])
def test_records_do_not_depend_on_device_threads_batches_or_memory(sam, example, device, options, spilling):
    inputs = [example / name for name in ("genome.fa", "lane1_1.fq.gz", "lane1_2.fq.gz")]
    expected = parse_sam(sam(*inputs, *options, "--device", "cpu", "--threads", 1))
    assert sum(record.flag & 2 > 0 for record in expected) > 0.9 * len(expected)
    assert (
        parse_sam(sam(*inputs, *options, "--device", device, "--threads", 3, "--batch-size", 50, *spilling)) == expected
    )


def test_an_index_serves_like_its_fasta_however_that_was_saved(warpseq, sam, reference, reads, tmp_path):
    expected = parse_sam(sam(reference, reads))
    wrapped = "\r\n".join(ONE[at : at + 70].lower() for at in range(0, len(ONE), 70))
    messy = tmp_path / "messy.fa.gz"
    messy.write_bytes(gzip.compress(f"\ufeff\r\n>one the first\r\n{wrapped}\r\n\r\n>two\r\n{TWO} ".encode()))
    warpseq("align-score", "index", messy)
    assert parse_sam(sam(messy, reads)) == parse_sam(sam(f"{messy}.wsi", reads)) == expected
    warpseq("align-score", "index", messy, "-o", tmp_path / "again", "--threads", 5)
    assert (tmp_path / "again").read_bytes() == (tmp_path / "messy.fa.gz.wsi").read_bytes()


def test_a_reference_may_have_100000_contigs(mapped, tmp_path):
    sequence = bases(Random(5), 4_000_000)
    contigs = {f"c{number}": sequence[40 * number : 40 * number + 40] for number in range(100_000)}
    records = mapped(
        {name: contigs[name] for name in ("c0", "c70001", "c99999")}, to=write_fasta(tmp_path / "many.fa", contigs)
    )
    assert [record.place for record in primaries(records).values()] == [
        (name, 1, "40M") for name in ("c0", "c70001", "c99999")
    ]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: data[:20], "cut off"),
        (lambda data: b"", "does not start as an index"),
        (lambda data: data[:8] + b"\x63" + data[9:], "version 99"),
        (lambda data: data[:-9000] + bytes([data[-9000] ^ 1]) + data[-8999:], "checksum"),
    ],
)
def test_a_damaged_index_is_refused(warpseq, refuses, reference, reads, tmp_path, device, damage, cause):
    index = tmp_path / "ref.fa.wsi"
    warpseq("align-score", "index", reference)
    index.write_bytes(damage(index.read_bytes()))
    refuses(
        65, "align-score", "map", index, reads, "-o", tmp_path / "out.bam", "--device", device, naming=[index, cause]
    )


def test_an_index_gives_the_same_records_however_it_is_loaded(warpseq, sam, reads, tmp_path, device):
    # Large enough for several pieces. Reads from a pipe count as a long job, for which the CPU copies the index.
    reference = write_fasta(tmp_path / "large.fa", {"rest": bases(Random(5), 1_300_000) + ONE[:5000], "one": ONE})
    index, options = tmp_path / "large.wsi", ["-R", r"@RG\tID:a", "--device", device]
    warpseq("align-score", "index", reference, "-o", index, "--device", device)
    expected = parse_sam(sam(reference, reads, "-R", r"@RG\tID:a", "--device", "cpu"))
    assert parse_sam(sam(index, reads, *options)) == expected
    assert parse_sam(sam(index, "-", *options, stdin=reads.read_text())) == expected


def test_the_index_of_another_reference_is_refused(warpseq, refuses, reference, reads, tmp_path):
    warpseq("align-score", "index", reference)
    write_fasta(reference, {"one": changed(ONE, 7), "two": TWO})
    refuses(65, "align-score", "map", reference, reads, "-o", tmp_path / "out.bam", naming="was not made from")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no sequence"),
        (b"@read\nACGT\n+\nIIII\n", "neither FASTA"),
        (b">a\nACGT\n>a\nACGT\n", "line 3: a second contig is named 'a'"),
        (b">a\n>b\nACGT\n", "'a'"),
        (b">\nACGT\n", "no name"),
        (b">p\nMKLV\n", "'L'"),
        (b">a\rACGT\r", "carriage return"),
        (b">a\n" + b"N" * 50, "nothing but N"),
        (gzip.compress(f">one\n{ONE}\n".encode(), mtime=0)[:3000], "bad.fa"),
    ],
    ids=range(9),
)
def test_a_bad_reference_is_refused(refuses, reads, tmp_path, content, cause):
    (tmp_path / "bad.fa").write_bytes(content)
    refuses(65, "align-score", "index", tmp_path / "bad.fa", naming=cause)
    refuses(65, "align-score", "map", tmp_path / "bad.fa", reads, "-o", tmp_path / "out.bam", naming=cause)


@pytest.mark.parametrize("output", [["out.bam"], ["out.bam", "--sort", "--json", "out.json", "--unmapped", "rest"]])
def test_bad_reads_leave_no_output(refuses, reference, reads, tmp_path, device, output):
    text = reads.read_bytes()
    (tmp_path / "cut.fq.gz").write_bytes(gzip.compress(text)[:-3000])
    (tmp_path / "malformed.fq").write_bytes(text + b"@last\nACGT\n+\nII\n")
    (tmp_path / "fewer.fq").write_bytes(b"".join(text.splitlines(keepends=True)[:400]))
    write_fastq(tmp_path / "long.fq", {"read": ONE[:2001]})
    write_fastq(tmp_path / "name.fq", {"n" * 255: ONE[:50]})
    write_fastq(tmp_path / "at.fq", {"plain": ONE[:50], "@HD": ONE[:50]})
    write_fastq(tmp_path / "old.fq", {"read": ONE[:50]}, quality="h")
    write_fasta(tmp_path / "p.faa", {"protein": "MKLVFEQPIAGT"})
    for code, files, naming in [
        (65, ["p.faa"], "proteins"),
        (65, [reads, "--alt", "p.faa"], "names no contig"),
        (66, [reads, "--alt", "."], "cannot read"),
        (65, ["old.fq"], "Phred+64"),
        (65, ["cut.fq.gz"], "cut.fq.gz"),
        (65, ["malformed.fq"], ["malformed.fq", "1,001"]),
        (65, [reads, "fewer.fq"], "fewer.fq"),
        (65, ["long.fq"], "2,000"),
        (65, ["name.fq"], ["name.fq", "254"]),
        (65, ["at.fq"], ["read 2 in at.fq", "starts with '@'"]),
        (66, ["missing.fq"], "missing.fq"),
    ]:
        refuses(
            code,
            "align-score",
            "map",
            reference,
            *files,
            "--device",
            device,
            "-o",
            *output,
            naming=naming,
            cwd=tmp_path,
        )
    refuses(66, "align-score", "map", "missing.fa", reads, "-o", *output, naming="missing.fa", cwd=tmp_path)


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        (["-R", "ID:a"], "@RG"),
        (["-R", r"@RG\tID:a", "-R", r"@RG\tID:b"], "one -R for each lane"),
        (["-A", "0"], "-A"),
        (["-O", "6,x"], "-O"),
        (["--sort", "--memory", "8"], "--memory"),
        (["--memory", "8G"], "add --sort"),
        (["--sort", "--tmp-dir", "nowhere"], "nowhere"),
        (["--json", "reads.fq"], "also an input"),
    ],
)
def test_wrong_options_are_refused(refuses, reference, reads, tmp_path, options, naming):
    refuses(64, "align-score", "map", reference, reads, "-o", "out.bam", *options, naming=naming, cwd=tmp_path)


@pytest.mark.parametrize("output", ["out.bam", "out.sam", "out.cram"])
def test_a_full_disk_leaves_no_output(refuses, reference, reads, tmp_path, output):
    (tmp_path / "ref.fa.fai").write_text("one\t20000\t5\t20000\t20001\ntwo\t3000\t20011\t3000\t3001\n")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    arguments = ["map", reference, reads, "--device", "cpu", "--sort", "-o", output]
    refuses(74, "align-score", *arguments, naming=output, cwd=tmp_path, preexec_fn=limit_files)
    refuses(74, "align-score", "index", reference, "-o", os.devnull + "/index", naming="index")


def test_a_full_temporary_folder_leaves_no_output(refuses, example, tmp_path, device):
    (tmp_path / "scratch").mkdir()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    # One lane's pages nearly fit the memory.
    inputs = [example / "genome.fa", tmp_path / "1.fq.gz", tmp_path / "2.fq.gz"]
    for mate in (1, 2):
        inputs[mate].write_bytes(b"".join(lane.read_bytes() for lane in sorted(example.glob(f"lane?_{mate}.fq.gz"))))
    options = ["--device", device, "--mark-duplicates", "--memory", "1M", "--tmp-dir", "scratch", "-o", "out.bam"]
    naming = ["scratch", "--tmp-dir"]
    refuses(74, "align-score", "map", *inputs, *options, naming=naming, cwd=tmp_path, preexec_fn=limit_files)


def test_an_index_that_is_written_as_it_grows_equals_one_that_is_held_whole(warpseq, tmp_path):
    warpseq("simulate", "genome", "--length", "2M", "-o", tmp_path / "ref.fa")
    warpseq("align-score", "index", tmp_path / "ref.fa")
    piped = warpseq("align-score", "index", tmp_path / "ref.fa", "-o", "-", text=False).stdout
    assert len(piped) > 12 << 20
    assert piped == (tmp_path / "ref.fa.wsi").read_bytes()
