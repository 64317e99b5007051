name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  RUSTUP_TOOLCHAIN: "1.95"
jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: The tag names the crate's and the chart's version
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" manifests/chart/Chart.yaml

  binary:
    needs: version
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, name: linux-amd64, flags: -C target-feature=+crt-static}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, name: linux-arm64, flags: -C target-feature=+crt-static}
          - {runner: macos-15, target: x86_64-apple-darwin, name: darwin-amd64, flags: ""}
          - {runner: macos-15, target: aarch64-apple-darwin, name: darwin-arm64, flags: ""}
    runs-on: ${{ matrix.runner }}
    env:
      NAME: ${{ matrix.name }}
      RUSTFLAGS: ${{ matrix.flags }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --release --locked --bin capi-guard --target "$TARGET"
      - run: tar -czf "capi-guard-${GITHUB_REF_NAME#v}-$NAME.tar.gz" LICENSE -C "target/$TARGET/release" capi-guard
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: "*.tar.gz"

  image:
    needs: version
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - run: docker build --push --tag "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH" .

  publish:
    needs: [binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          pattern: "{linux,darwin}-*"
          path: dist
          merge-multiple: true
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - name: Join the images, and package the chart for them
        run: |
          repository=ghcr.io/${GITHUB_REPOSITORY,,}
          image=$repository:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          echo "$image@$(docker buildx imagetools inspect "$image" --format '{{.Manifest.Digest}}')" >dist/image.txt
          sed -i "/# No image is published/d; s|^  repository: .*|  repository: $repository|" manifests/chart/values.yaml
          helm package manifests/chart --destination dist
          cp manifests/policy.schema.json dist
      - name: Publish with checksums
        working-directory: dist
        run: |
          sums=$(sha256sum -- *)
          echo "$sums" >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *
