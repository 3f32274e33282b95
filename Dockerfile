FROM golang:1.26-trixie AS engine
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/tools cmd/tools
# tofu, terraform, or both with a space between. cmd/tools pins the versions and verifies the checksums.
ARG ENGINES=tofu
RUN go run ./cmd/tools -dir /out ${ENGINES}

FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY app.yml manifest.go ./
COPY cmd cmd
COPY internal internal
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -tags disable_grpc_modules -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/tfbot ./cmd/bot

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bash ca-certificates curl git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 tfbot \
    && useradd --uid 10001 --gid 10001 --create-home tfbot \
    && install -d -o tfbot -g tfbot -m 0700 /var/lib/tfbot
COPY --from=engine /out/bin/ /usr/local/bin/
COPY --from=build /out/tfbot /usr/local/bin/tfbot

USER 10001:10001
ENV TFBOT_DATA_DIR=/var/lib/tfbot TFBOT_LISTEN=:8080
VOLUME /var/lib/tfbot
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD curl --fail --silent --noproxy '*' "http://127.0.0.1:${TFBOT_LISTEN##*:}/readyz" || exit 1

# tini reaps what tasks leave behind, and passes SIGTERM to the server alone.
ENTRYPOINT ["tini", "--", "tfbot"]
CMD ["serve"]
