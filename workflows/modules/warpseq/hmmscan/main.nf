// Searches proteins, or with --translate among the options reads, as one set against the profiles.
process WARPSEQ_HMMSCAN {
    tag "${meta.id}"
    label 'process_gpu'
    ext meta: { meta }

    input:
    tuple val(meta), path(sequences, stageAs: 'input?/*')
    path profiles, stageAs: 'profiles/*'
    val options

    output:
    tuple val(meta), path('*.tblout'), emit: tblout
    tuple val(meta), path('*.domtblout'), emit: domtblout
    tuple val(meta), path('*.counts.tsv'), emit: counts
    tuple val(meta), path('*.hmmscan.json'), emit: json
    tuple val(meta), path('*.txt'), emit: text, optional: true
    tuple val(meta), path('extra/*'), emit: extra, optional: true
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id
    def device = task.accelerator ? "--device gpu --gpus ${task.accelerator.request}" : '--device cpu'
    def text = options.contains('--translate') ? '' : "-o '${prefix}.txt'"
    """
    warpseq-hmmscan ${device} --threads ${task.cpus} ${options} ${args} ${text} \\
        --tblout '${prefix}.tblout' --domtblout '${prefix}.domtblout' \\
        --counts '${prefix}.counts.tsv' --json '${prefix}.hmmscan.json' ${profiles} ${sequences}
    printf '"%s":\\n    warpseq-hmmscan: %s\\n' '${task.process}' "\$(warpseq-hmmscan --version | awk '{ print \$NF }')" > versions.yml
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id
    """
    touch '${prefix}'.{tblout,domtblout,counts.tsv,hmmscan.json} ${options.contains('--translate') ? '' : "'${prefix}.txt'"}
    printf '"%s":\\n    warpseq-hmmscan: %s\\n' '${task.process}' "\$(warpseq-hmmscan --version | awk '{ print \$NF }')" > versions.yml
    """
}
