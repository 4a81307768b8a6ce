no_version_check: true
no_ai: true
run_modules: [fastqc, fastp, samtools, custom_content]
module_order:
  - fastqc:
      name: warpseq-qc
      info: Quality of the reads as they came, in FastQC's modules.
  - fastp:
      name: warpseq-trim
      info: Adapter trimming and filtering, in fastp's terms.
  - samtools:
      name: warpseq-align-score
      info: Mapping, in the terms of samtools flagstat.
  - custom_content
use_filename_as_sample_name: [fastp]
# The pipeline names the files after the samples, so only its own endings come off.
fn_clean_exts:
  - {type: regex, pattern: '(\.trim\.json|\.fastq\.gz|\.bam|\.flagstat)$'}
fn_clean_trim: []
disable_version_detection: true
