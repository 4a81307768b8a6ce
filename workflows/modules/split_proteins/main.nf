process SPLIT_PROTEINS {
    tag "${meta.id}"

    input:
    tuple val(meta), path(proteins, stageAs: 'input?/*'), val(parts)

    output:
    tuple val(meta), path('part*.faa', arity: '1..*')

    script:
    """
    split_proteins.sh ${parts} part ${proteins}
    """
}
