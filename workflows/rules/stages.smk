# One rule for each command. Import them one at a time, and give each your own files:
#
#     module warpseq:
#         snakefile: "path/to/workflows/rules/stages.smk"
#         config: config
#
#     use rule trim from warpseq as trim with:
#         input: ...


include: "common.smk"


rule qc:
    """Quality reports of FASTQ or BAM files. All outputs share a folder, and those of one file a stem."""
    input:
        reads="reads/{name}.fastq.gz",
    output:
        html="qc/{name}_fastqc.html",
        zip="qc/{name}_fastqc.zip",
        json="qc/{name}.qc.json",
    log:
        "logs/qc/{name}.log",
    params:
        extra="",
        device=DEVICE,
    threads: THREADS
    resources:
        **STAGE_JOB,
        mem_mb=memory(4096),
        runtime=minutes(hours=4),
    container:
        CONTAINER
    shell:
        # The reports are named after the input, so it is read through a link with the outputs' stem.
        """
        exec 2> {log:q}
        folder=$(mktemp -d) reports=({output.json:q}) links=()
        trap 'rm -r "$folder"' EXIT
        for reads in {input.reads:q}; do
            link=$folder/$(basename "${{reports[${{#links[@]}}]}}" .qc.json)
            if [[ $reads == *.bam ]]; then link+=.bam; else link+=.fastq.gz; fi
            ln -s "$(realpath "$reads")" "$link"
            links+=("$link")
        done
        warpseq-qc {params.device} --threads {threads} {params.extra} -o "$(dirname "$reports")" "${{links[@]}}"
        """


rule trim:
    """Trims one or two files into one or two. One into two reads interleaved pairs, as in a BAM."""
    input:
        reads=["reads/{name}_1.fastq.gz", "reads/{name}_2.fastq.gz"],
    output:
        reads=["trim/{name}_1.trimmed.fastq.gz", "trim/{name}_2.trimmed.fastq.gz"],
        json="trim/{name}.trim.json",
        html="trim/{name}.trim.html",
    log:
        "logs/trim/{name}.log",
    params:
        extra="",
        device=DEVICE,
        files=trim_files,
    threads: THREADS
    resources:
        **STAGE_JOB,
        mem_mb=memory(4096),
        runtime=minutes(hours=4),
    container:
        CONTAINER
    shell:
        "warpseq-trim {params.device} --threads {threads} {params.extra} {params.files:q}"
        " --json {output.json:q} --html {output.html:q} 2> {log:q}"


rule index:
    input:
        fasta="reference.fa",
    output:
        index_file="align/reference.wsi",
    log:
        "logs/index.log",
    params:
        extra="",
    threads: int(config.get("cpus") or 16)
    resources:
        **CPU_JOB,
        mem_mb=memory(6144, 8, of="fasta"),
        runtime=minutes(hours=4),
    container:
        CONTAINER
    shell:
        "warpseq-align-score index --device cpu --threads {threads} {params.extra} {input.fasta:q}"
        " -o {output.index_file:q} 2> {log:q}"


rule map:
    """Maps a sample's lanes into one sorted, duplicate-marked BAM, with its .bai or .csi beside it.

    An output `unmapped` of PREFIX.fq.gz, or of PREFIX_1.fq.gz and PREFIX_2.fq.gz, gets the reads that do not map.
    """
    input:
        index_file="align/reference.wsi",
        reads1=["trim/{name}_1.trimmed.fastq.gz"],
        reads2=["trim/{name}_2.trimmed.fastq.gz"],
    output:
        bam="align/{name}.bam",
        json="align/{name}.align.json",
        flagstat="align/{name}.flagstat",
    log:
        "logs/map/{name}.log",
    params:
        extra="",
        device=DEVICE,
        files=map_files,
    threads: THREADS
    resources:
        **STAGE_JOB,
        mem_mb=memory(8192, 1, of="index_file"),
        runtime=minutes(hours=12),
    container:
        CONTAINER
    shell:
        "warpseq-align-score map {params.device} --threads {threads} {params.extra} {input.index_file:q} {params.files:q}"
        " --sort --mark-duplicates -o {output.bam:q} --json {output.json:q} --flagstat {output.flagstat:q} 2> {log:q}"


rule hmmscan:
    """Searches proteins, or with --translate in `extra` reads, as one set. Each of the outputs may be left out."""
    input:
        profiles="profiles.hmm",
        sequences=["proteins/{name}.faa"],
    output:
        tblout="hmmscan/{name}.tblout",
        domtblout="hmmscan/{name}.domtblout",
        text="hmmscan/{name}.txt",
        counts="hmmscan/{name}.counts.tsv",
        json="hmmscan/{name}.hmmscan.json",
    log:
        "logs/hmmscan/{name}.log",
    params:
        extra="",
        device=DEVICE,
        files=hmmscan_files,
    threads: THREADS
    resources:
        **STAGE_JOB,
        mem_mb=memory(8192),
        runtime=minutes(hours=12),
    container:
        CONTAINER
    shell:
        "warpseq-hmmscan {params.device} --threads {threads} {params.extra} {params.files:q}"
        " {input.profiles:q} {input.sequences:q} > /dev/null 2> {log:q}"


rule hmmsearch:
    """Searches the sequences with each profile. Its outputs are those of hmmscan."""
    input:
        profiles="profiles.hmm",
        sequences=["proteins/{name}.faa"],
    output:
        tblout="hmmsearch/{name}.tblout",
        domtblout="hmmsearch/{name}.domtblout",
        text="hmmsearch/{name}.txt",
    log:
        "logs/hmmsearch/{name}.log",
    params:
        extra="",
        device=DEVICE,
        files=hmmscan_files,
    threads: THREADS
    resources:
        **STAGE_JOB,
        mem_mb=memory(8192),
        runtime=minutes(hours=12),
    container:
        CONTAINER
    shell:
        "warpseq-hmmsearch {params.device} --threads {threads} {params.extra} {params.files:q}"
        " {input.profiles:q} {input.sequences:q} > /dev/null 2> {log:q}"


rule pairs:
    """Aligns each record of the queries with the same record of the targets."""
    input:
        queries="queries/{name}.fa",
        targets="targets/{name}.fa",
    output:
        tsv="pairs/{name}.tsv",
    log:
        "logs/pairs/{name}.log",
    params:
        extra="",
        device=DEVICE,
    threads: THREADS
    resources:
        **STAGE_JOB,
        mem_mb=memory(8192),
        runtime=minutes(hours=12),
    container:
        CONTAINER
    shell:
        "warpseq-align-score pairs {params.device} --threads {threads} {params.extra}"
        " {input.queries:q} {input.targets:q} -o {output.tsv:q} 2> {log:q}"


rule search:
    """Searches a FASTA file of proteins, and writes BLAST's table."""
    input:
        queries="proteins/{name}.faa",
        database="database.faa",
    output:
        tsv="search/{name}.tsv",
    log:
        "logs/search/{name}.log",
    params:
        extra="",
        device=DEVICE,
    threads: THREADS
    resources:
        **STAGE_JOB,
        mem_mb=memory(8192),
        runtime=minutes(hours=12),
    container:
        CONTAINER
    shell:
        "warpseq-align-score search {params.device} --threads {threads} {params.extra}"
        " {input.queries:q} {input.database:q} -o {output.tsv:q} 2> {log:q}"
