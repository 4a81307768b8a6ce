# All four stages. The context is the unpacked release tarball:
#   docker build --tag warpseq --file containers/Dockerfile warpseq-VERSION
FROM debian:bookworm-slim
# Nextflow measures its tasks with ps.
RUN apt-get update && apt-get install -y --no-install-recommends procps && rm -rf /var/lib/apt/lists/*
COPY . /usr/local/
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
