# All four stages. `scripts/package docker` builds it, with the unpacked release tarball as the context.
FROM docker.io/library/debian:bookworm-slim
# Nextflow measures its tasks with ps.
RUN apt-get update && apt-get install -y --no-install-recommends procps && rm -rf /var/lib/apt/lists/*
COPY . /usr/local/
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
