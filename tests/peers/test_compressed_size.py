"""Default outputs are nearly as small as the peers' own compression of the same records."""

import gzip

import pytest


@pytest.mark.parametrize("name", ["metagenome_novaseq_1", "truseq_hiseq_1", "polyg"])
def test_trimmed_reads_are_within_5_percent_of_fastp(warpseq, peer, corpus, device, tmp_path, name):
    reads = corpus / "reads" / "illumina" / f"{name}.fq.gz"
    ours, theirs = tmp_path / "ours.fq.gz", tmp_path / "theirs.fq.gz"
    warpseq("trim", "--device", device, "-i", reads, "-o", ours, cwd=tmp_path)
    peer("fastp", "-A", "-G", "-Q", "-L", "--dont_eval_duplication", "-i", ours, "-o", theirs, cwd=tmp_path)
    assert gzip.decompress(ours.read_bytes()) == gzip.decompress(theirs.read_bytes())
    assert ours.stat().st_size <= 1.05 * theirs.stat().st_size


@pytest.mark.parametrize("order", [[], ["--sort"]], ids=["unsorted", "sorted"])
def test_bam_at_30_fold_depth_is_within_10_percent_of_samtools(warpseq, peer, device, tmp_path, order):
    genome, first, second = tmp_path / "genome.fa", tmp_path / "1.fq", tmp_path / "2.fq"
    ours, theirs = tmp_path / "ours.bam", tmp_path / "theirs.bam"
    warpseq("simulate", "genome", "--length", "50k", "-o", genome)
    warpseq("simulate", "reads", genome, "-n", "5k", "-o", first, "-O", second)
    warpseq("align-score", "map", "--device", device, genome, first, second, "-o", ours, *order)
    peer("samtools", "view", "--no-PG", "-b", "-o", theirs, ours)
    assert gzip.decompress(ours.read_bytes()) == gzip.decompress(theirs.read_bytes())
    assert ours.stat().st_size <= 1.10 * theirs.stat().st_size
