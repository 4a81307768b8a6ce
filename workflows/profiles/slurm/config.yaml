# snakemake --workflow-profile workflows/profiles/slurm; needs snakemake-executor-plugin-slurm.
executor: slurm
jobs: 100
show-failed-logs: true
# Each attempt asks for more memory and time.
retries: 2
latency-wait: 60
rerun-incomplete: true
default-resources:
  mem_mb: 2048
  runtime: 240
