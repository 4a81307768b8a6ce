// Builds the index that WARPSEQ_MAP reads.
process WARPSEQ_INDEX {
    tag "${meta.id}"
    label 'process_high'
    memory { (6.GB + 8.MB * (fasta.size() * (fasta.extension == 'gz' ? 4 : 1)).intdiv(1048576)) * task.attempt }

    input:
    tuple val(meta), path(fasta, stageAs: 'input/*')

    output:
    tuple val(meta), path('*.wsi'), emit: index
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id
    def device = task.accelerator ? '--device gpu' : '--device cpu'
    """
    warpseq-align-score index ${device} --threads ${task.cpus} ${args} ${fasta} -o '${prefix}.wsi'
    printf '"%s":\\n    warpseq-align-score: %s\\n' '${task.process}' "\$(warpseq-align-score --version | awk '{ print \$NF }')" > versions.yml
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id
    """
    touch '${prefix}.wsi'
    printf '"%s":\\n    warpseq-align-score: %s\\n' '${task.process}' "\$(warpseq-align-score --version | awk '{ print \$NF }')" > versions.yml
    """
}
