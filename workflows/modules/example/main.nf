// The input of the test profile.
process EXAMPLE {
    output:
    path 'example'

    script:
    """
    warpseq-simulate example --threads ${task.cpus} -o example
    """
}
