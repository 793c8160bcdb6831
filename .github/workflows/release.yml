# A tag vX.Y.Z publishes an archive for each platform, their checksums and the krew manifest. It also pushes the image and
# the monitor's chart to the repository's own container registry.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup default stable && rustup update stable
      - name: The tag is the crate's version
        run: |
          id=$(cargo pkgid)
          test "$GITHUB_REF_NAME" = "v${id##*[#@]}"
      - run: cargo test --locked

  build:
    needs: check
    strategy:
      matrix:
        include:
          - {target: x86_64-unknown-linux-musl, runner: ubuntu-24.04}
          - {target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15}
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - run: rustup default stable && rustup update --no-self-update stable && rustup target add "$TARGET"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - run: krew/package --target "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/krew/*.tar.gz
          if-no-files-found: error

  image:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install github.com/google/go-containerregistry/cmd/crane@v0.21.6
      - uses: actions/download-artifact@v5
        with:
          pattern: "*-linux-musl"
          path: target/krew
          merge-multiple: true
      - name: Log in to the registry
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
        env:
          TOKEN: ${{ github.token }}
      - name: Push the image, and the chart that names it
        run: |
          repository=ghcr.io/${GITHUB_REPOSITORY,,}
          version=${GITHUB_REF_NAME#v}
          krew/image "$repository:$version" target/krew/*-linux-{amd64,arm64}.tar.gz
          sed -i "s|^  repository: .*|  repository: $repository|" docs/monitor/chart/values.yaml
          helm package docs/monitor/chart --version "$version" --app-version "$version" --destination target/chart
          helm push target/chart/*.tgz "oci://$repository/charts"

  publish:
    needs: [build, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - run: rustup default stable && rustup update stable
      - uses: actions/download-artifact@v5
        with:
          path: target/krew
          merge-multiple: true
      - name: Write the manifest and the checksums
        run: |
          home=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          krew/package --manifest-only --homepage "$home" --downloads "$home/releases/download/$GITHUB_REF_NAME"
          cd target/krew && sha256sum -- *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/krew/*
        env:
          GH_TOKEN: ${{ github.token }}
