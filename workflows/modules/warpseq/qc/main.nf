// Quality reports of one lane: one or two FASTQ files, or a BAM. They are named after the prefix.
process WARPSEQ_QC {
    tag "${meta.id}"
    label 'process_gpu'
    ext meta: { meta }

    input:
    tuple val(meta), path(reads, stageAs: 'input?/*')

    output:
    tuple val(meta), path('*_fastqc.html'), emit: html
    tuple val(meta), path('*_fastqc.zip'), emit: zip
    tuple val(meta), path('*.qc.json'), emit: json
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id
    def device = task.accelerator ? "--device gpu --gpus ${task.accelerator.request}" : '--device cpu'
    def files = [reads].flatten()
    def names = files.size() == 2 ? ["${prefix}_1.fastq.gz", "${prefix}_2.fastq.gz"] : ["${prefix}.${files[0].extension == 'bam' ? 'bam' : 'fastq.gz'}"]
    def links = [files, names].transpose().collect { file, name -> "ln -s ${file.toStringEscape()} '${name}'" }
    """
    ${links.join(' && ')}
    warpseq-qc ${device} --threads ${task.cpus} ${args} -o . '${names.join("' '")}'
    printf '"%s":\\n    warpseq-qc: %s\\n' '${task.process}' "\$(warpseq-qc --version | awk '{ print \$NF }')" > versions.yml
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id
    def mates = [reads].flatten().size() == 2 ? '_{1,2}' : ''
    """
    touch '${prefix}'${mates}{_fastqc.html,_fastqc.zip,.qc.json}
    printf '"%s":\\n    warpseq-qc: %s\\n' '${task.process}' "\$(warpseq-qc --version | awk '{ print \$NF }')" > versions.yml
    """
}
