# A tag vX.Y.Z publishes an archive for each platform, their checksums and the krew manifest.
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

  publish:
    needs: build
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
