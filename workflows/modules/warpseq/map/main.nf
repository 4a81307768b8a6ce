// Maps all lanes of a sample into one sorted, duplicate-marked BAM. `reads` holds each lane's one or two files in turn.
process WARPSEQ_MAP {
    tag "${meta.id}"
    label 'process_gpu'
    ext meta: { meta }
    memory { (8.GB + 1.MB * index.size().intdiv(1048576)) * task.attempt }

    input:
    tuple val(meta), path(reads, stageAs: 'input?/*', arity: '1..*'), val(read_groups)
    tuple val(meta2), path(index, stageAs: 'index/*')
    val keep_unmapped

    output:
    tuple val(meta), path('*.bam'), emit: bam
    tuple val(meta), path('*.{bai,csi}'), emit: index
    tuple val(meta), path('*.align.json'), emit: json
    tuple val(meta), path('*.flagstat'), emit: flagstat
    tuple val(meta), path('*.unmapped{,_1,_2}.fq.gz'), emit: unmapped, optional: true
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id
    def device = task.accelerator ? "--device gpu --gpus ${task.accelerator.request}" : '--device cpu'
    def mates = reads.collect { file -> file.toStringEscape() }.collate(meta.single_end ? 1 : 2).transpose()
    def groups = read_groups.collect { group -> "-R '" + group.replace("'", "'\\''") + "'" }
    def unmapped = keep_unmapped ? "--unmapped '${prefix}.unmapped'" : ''
    """
    warpseq-align-score map ${device} --threads ${task.cpus} ${args} ${index} \\
        ${mates.collect { lanes -> lanes.join(',') }.join(' ')} ${groups.join(' ')} \\
        --sort --mark-duplicates --tmp-dir . ${unmapped} \\
        -o '${prefix}.bam' --json '${prefix}.align.json' --flagstat '${prefix}.flagstat'
    printf '"%s":\\n    warpseq-align-score: %s\\n' '${task.process}' "\$(warpseq-align-score --version | awk '{ print \$NF }')" > versions.yml
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id
    """
    touch '${prefix}'.{bam,bam.bai,align.json,flagstat} ${keep_unmapped ? "'${prefix}'.unmapped${meta.single_end ? '' : '_{1,2}'}.fq.gz" : ''}
    printf '"%s":\\n    warpseq-align-score: %s\\n' '${task.process}' "\$(warpseq-align-score --version | awk '{ print \$NF }')" > versions.yml
    """
}
