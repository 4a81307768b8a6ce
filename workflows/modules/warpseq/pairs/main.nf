// Aligns each record of the queries with the same record of the targets.
process WARPSEQ_PAIRS {
    tag "${meta.id}"
    label 'process_gpu'

    input:
    tuple val(meta), path(queries, stageAs: 'queries/*'), path(targets, stageAs: 'targets/*')

    output:
    tuple val(meta), path('*.pairs.tsv'), emit: tsv
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id
    def device = task.accelerator ? "--device gpu --gpus ${task.accelerator.request}" : '--device cpu'
    """
    warpseq-align-score pairs ${device} --threads ${task.cpus} ${args} ${queries} ${targets} -o '${prefix}.pairs.tsv'
    printf '"%s":\\n    warpseq-align-score: %s\\n' '${task.process}' "\$(warpseq-align-score --version | awk '{ print \$NF }')" > versions.yml
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id
    """
    touch '${prefix}.pairs.tsv'
    printf '"%s":\\n    warpseq-align-score: %s\\n' '${task.process}' "\$(warpseq-align-score --version | awk '{ print \$NF }')" > versions.yml
    """
}
