// Trims and filters one lane. Paired reads in one file, as in a BAM, come out as two files.
process WARPSEQ_TRIM {
    tag "${meta.id}"
    label 'process_gpu'
    ext meta: { meta }

    input:
    tuple val(meta), path(reads, stageAs: 'input?/*')

    output:
    tuple val(meta), path('*.trimmed.fastq.gz', arity: '1..2'), emit: reads
    tuple val(meta), path('*.trim.json'), emit: json
    tuple val(meta), path('*.trim.html'), emit: html
    tuple val(meta), path('extra/*'), emit: extra, optional: true
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id
    def device = task.accelerator ? "--device gpu --gpus ${task.accelerator.request}" : '--device cpu'
    def files = [reads].flatten().collect { file -> file.toStringEscape() }
    def inputs = "--in1 ${files[0]}" + (files.size() == 2 ? " --in2 ${files[1]}" : meta.single_end ? '' : ' --interleaved_in')
    def outputs = meta.single_end
        ? "--out1 '${prefix}.trimmed.fastq.gz'"
        : "--out1 '${prefix}_1.trimmed.fastq.gz' --out2 '${prefix}_2.trimmed.fastq.gz'"
    """
    warpseq-trim ${device} --threads ${task.cpus} ${args} ${inputs} ${outputs} \\
        --json '${prefix}.trim.json' --html '${prefix}.trim.html'
    printf '"%s":\\n    warpseq-trim: %s\\n' '${task.process}' "\$(warpseq-trim --version | awk '{ print \$NF }')" > versions.yml
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id
    """
    echo | gzip | tee '${prefix}'${meta.single_end ? '' : '_{1,2}'}.trimmed.fastq.gz > /dev/null
    touch '${prefix}'.trim.{json,html}
    printf '"%s":\\n    warpseq-trim: %s\\n' '${task.process}' "\$(warpseq-trim --version | awk '{ print \$NF }')" > versions.yml
    """
}
