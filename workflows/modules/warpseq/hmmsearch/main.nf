// Searches the sequences with each of the profiles.
process WARPSEQ_HMMSEARCH {
    tag "${meta.id}"
    label 'process_gpu'

    input:
    tuple val(meta), path(profiles, stageAs: 'profiles/*'), path(sequences, stageAs: 'input?/*')

    output:
    tuple val(meta), path('*.tblout'), emit: tblout
    tuple val(meta), path('*.domtblout'), emit: domtblout
    tuple val(meta), path('*.txt'), emit: text
    tuple val(meta), path('extra/*'), emit: extra, optional: true
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id
    def device = task.accelerator ? "--device gpu --gpus ${task.accelerator.request}" : '--device cpu'
    """
    warpseq-hmmsearch ${device} --threads ${task.cpus} ${args} -o '${prefix}.txt' \\
        --tblout '${prefix}.tblout' --domtblout '${prefix}.domtblout' ${profiles} ${sequences}
    printf '"%s":\\n    warpseq-hmmsearch: %s\\n' '${task.process}' "\$(warpseq-hmmsearch --version | awk '{ print \$NF }')" > versions.yml
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id
    """
    touch '${prefix}'.{tblout,domtblout,txt}
    printf '"%s":\\n    warpseq-hmmsearch: %s\\n' '${task.process}' "\$(warpseq-hmmsearch --version | awk '{ print \$NF }')" > versions.yml
    """
}
