ARG BUILDER=docker.io/library/rust:1.95-bookworm

FROM ${BUILDER} AS build
WORKDIR /build
COPY . .
# Linked statically, so that the image needs nothing else. Naming the target keeps the flag from build scripts.
RUN target="$(rustc --print host-tuple)" \
    && RUSTFLAGS="-C target-feature=+crt-static" cargo build --release --locked --bin capi-guard --target "$target" \
    && cp "target/$target/release/capi-guard" /capi-guard

FROM scratch
COPY --from=build /capi-guard /capi-guard
USER 65532:65532
EXPOSE 9443 8080
ENTRYPOINT ["/capi-guard"]
CMD ["--help"]
