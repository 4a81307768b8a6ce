# For one machine. Snakemake reads this by itself, unless --workflow-profile names another.
cores: all
resources:
  local_gpu: 1
show-failed-logs: true
rerun-incomplete: true
