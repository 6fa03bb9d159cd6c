# One image with both programs, for linux/amd64 or linux/arm64. Run bare, it is a broker on port 9324.
ARG RUST_IMAGE=docker.io/library/rust:1.100-bookworm
# It must have glibc, and the public CA certificates for backups to S3.
ARG BASE_IMAGE=gcr.io/distroless/cc-debian12:nonroot

# The compiler runs on the builder's own architecture, because it is many times slower under emulation.
FROM --platform=$BUILDPLATFORM $RUST_IMAGE AS build
ARG BUILDARCH
ARG TARGETARCH
RUN set -eu; \
    case "$TARGETARCH" in \
        amd64) cpu=x86_64 ;; \
        arm64) cpu=aarch64 ;; \
        *) echo "the architecture must be amd64 or arm64, not '$TARGETARCH'" >&2; exit 1 ;; \
    esac; \
    target=$cpu-unknown-linux-gnu; \
    mkdir -p /.cargo; \
    printf '[build]\ntarget = "%s"\n[target.%s]\nlinker = "%s-linux-gnu-gcc"\n' "$target" "$target" "$cpu" \
        >/.cargo/config.toml; \
    if [ "$TARGETARCH" != "$BUILDARCH" ]; then \
        apt-get update; \
        apt-get install -y --no-install-recommends "crossbuild-essential-$TARGETARCH"; \
        rustup target add "$target"; \
    fi
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,id=queuewright-$TARGETARCH,target=/source/target \
    cargo build --release --locked -p queuewright -p queuewright-operator && \
    mkdir -p /out/bin /out/data && \
    cp target/*/release/queuewright target/*/release/queuewright-operator /out/bin/

# For a release, which exports the same two files that the image holds.
FROM scratch AS binaries
COPY --from=build /out/bin/ /

FROM $BASE_IMAGE
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /data
ENV PATH=/usr/local/bin:/usr/bin:/bin \
    QUEUEWRIGHT_LISTEN=0.0.0.0:9324 \
    QUEUEWRIGHT_DATA_DIR=/data/queuewright
USER 65532:65532
VOLUME /data
EXPOSE 9324
ENTRYPOINT ["queuewright"]
CMD ["serve"]
