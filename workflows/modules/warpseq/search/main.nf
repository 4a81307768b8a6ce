// Searches a FASTA file of proteins, and writes BLAST's table.
process WARPSEQ_SEARCH {
    tag "${meta.id}"
    label 'process_gpu'

    input:
    tuple val(meta), path(queries, stageAs: 'queries/*')
    tuple val(meta2), path(database, stageAs: 'database/*')

    output:
    tuple val(meta), path('*.search.tsv'), emit: tsv
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id
    def device = task.accelerator ? "--device gpu --gpus ${task.accelerator.request}" : '--device cpu'
    """
    warpseq-align-score search ${device} --threads ${task.cpus} ${args} ${queries} ${database} -o '${prefix}.search.tsv'
    printf '"%s":\\n    warpseq-align-score: %s\\n' '${task.process}' "\$(warpseq-align-score --version | awk '{ print \$NF }')" > versions.yml
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id
    """
    touch '${prefix}.search.tsv'
    printf '"%s":\\n    warpseq-align-score: %s\\n' '${task.process}' "\$(warpseq-align-score --version | awk '{ print \$NF }')" > versions.yml
    """
}
