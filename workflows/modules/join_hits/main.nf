// Joins hmmscan's outputs for the parts of a sample's proteins. `stems` names the parts, in order.
process JOIN_HITS {
    tag "${meta.id}"

    input:
    tuple val(meta), val(stems), path(outputs)

    output:
    tuple val(meta), path("${meta.id}.{tblout,domtblout,txt,counts.tsv}"), emit: hits
    tuple val(meta), path("${meta.id}.hmmscan.json"), emit: json

    script:
    """
    join_hits.py '${meta.id}' '${stems.join("' '")}'
    """

    stub:
    """
    touch '${meta.id}'.{tblout,domtblout,txt,counts.tsv,hmmscan.json}
    """
}
