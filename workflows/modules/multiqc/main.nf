process MULTIQC {
    input:
    path reports, stageAs: 'reports/*'
    path config

    output:
    path 'multiqc_report.html', emit: report
    path 'multiqc_data', emit: data

    script:
    def args = task.ext.args ?: ''
    """
    report_tables.py tables reports/*
    multiqc --config ${config} ${args} reports tables
    """

    stub:
    """
    mkdir multiqc_data && touch multiqc_report.html
    """
}
