# On a version tag: attaches the tarball to a release, and pushes the images to the registry that the repository's
# variable REGISTRY names (HOST/PATH), with the secrets REGISTRY_USER and REGISTRY_TOKEN.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm
      options: --privileged
    defaults:
      run:
        shell: bash
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates curl gh git python3-pip
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: scripts/setup build cluster
      - run: scripts/package --out dist ${REGISTRY:+--push "oras://$REGISTRY"}
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          APPTAINER_DOCKER_USERNAME: ${{ secrets.REGISTRY_USER }}
          APPTAINER_DOCKER_PASSWORD: ${{ secrets.REGISTRY_TOKEN }}
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
