# The small jobs around the stages.

for split_sample in SPLIT_PROTEINS:

    rule:
        name:
            f"split_proteins_{SPLIT_PROTEINS.index(split_sample) + 1}"
        input:
            lambda wildcards, name=split_sample: SAMPLES[name]["proteins"],
        output:
            temp(
                [
                    f"{OUT}/parts/{split_sample}.proteins.part{part + 1}.faa"
                    for part in range(SAMPLES[split_sample]["protein_parts"])
                ]
            ),
        log:
            f"{OUT}/logs/hmmscan/{split_sample}.split.log",
        params:
            parts=SAMPLES[split_sample]["protein_parts"],
            stem=lambda wildcards, output: output[0].removesuffix("1.faa"),
        resources:
            **CPU_JOB,
        container:
            CONTAINER
        shell:
            "split_proteins.sh {params.parts} {params.stem:q} {input:q} 2> {log:q}"


rule join_hits:
    input:
        part_hits,
    output:
        [f"{OUT}/hmmscan/{{name}}.proteins.{kind}" for kind in HIT_KINDS],
    log:
        f"{OUT}/logs/hmmscan/{{name}}.join.log",
    wildcard_constraints:
        name=one_of(SPLIT_PROTEINS),
    params:
        stem=lambda wildcards, output: output[0].removesuffix(".tblout"),
        parts=part_stems,
    resources:
        **CPU_JOB,
    conda:
        "../assets/multiqc_environment.yml"
    container:
        PLAN["multiqc_container"]
    shell:
        "join_hits.py {params.stem:q} {params.parts:q} 2> {log:q}"


rule versions:
    localrule: True
    output:
        f"{OUT}/logs/warpseq_mqc_versions.yml",
    log:
        f"{OUT}/logs/versions.log",
    params:
        programs=PROGRAMS,
    container:
        CONTAINER
    shell:
        """
        for program in {params.programs}; do
            "$program" --version | awk -v program="$program" '{{ print program ": " $NF }}'
        done > {output:q} 2> {log:q}
        """


rule multiqc:
    input:
        reports=REPORTS,
        config=str(BIN.parent / "assets" / "multiqc_config.yml"),
    output:
        report=f"{OUT}/multiqc/multiqc_report.html",
        data=directory(f"{OUT}/multiqc/multiqc_data"),
    log:
        f"{OUT}/logs/multiqc.log",
    resources:
        **CPU_JOB,
        mem_mb=memory(4096),
        runtime=240,
    conda:
        "../assets/multiqc_environment.yml"
    container:
        PLAN["multiqc_container"]
    shell:
        """
        exec &> {log:q}
        tables=$(mktemp -d)
        trap 'rm -r "$tables"' EXIT
        report_tables.py "$tables" {input.reports:q}
        multiqc --force --config {input.config:q} --outdir "$(dirname {output.report:q})" {input.reports:q} "$tables"
        """
