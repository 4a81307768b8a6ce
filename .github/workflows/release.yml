# On a version tag: attaches the tarball and the image files to a release, and pushes the images to the registry that
# the repository's variable REGISTRY names (HOST/PATH), with the secrets REGISTRY_USER and REGISTRY_TOKEN.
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
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      # buildah itself runs in a container here.
      BUILDAH_ISOLATION: chroot
    defaults:
      run:
        shell: bash
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends buildah bzip2 ca-certificates curl gh git python3-pip
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Check that the tag is the project's version
        run: grep "^project(warpseq VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - run: scripts/setup build cluster
      - name: Give buildah a store that works on the container's overlay file system
        run: |
          printf '[storage]\ndriver = "vfs"\nrunroot = "/run/containers"\ngraphroot = "/var/lib/containers/storage"\n' \
            > /etc/containers/storage.conf
      - name: Log in to the registry
        if: vars.REGISTRY != ''
        run: buildah login --username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_TOKEN"
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
      - run: scripts/package --out dist ${REGISTRY:+--push "oras://$REGISTRY"} image multiqc docker
        env:
          DOCKER: buildah
          APPTAINER_DOCKER_USERNAME: ${{ secrets.REGISTRY_USER }}
          APPTAINER_DOCKER_PASSWORD: ${{ secrets.REGISTRY_TOKEN }}
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
