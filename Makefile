SHELL := bash

# Programs that are not on PATH are installed here, by cmd/tools.
export PATH := $(PATH):$(CURDIR)/.tools/bin
TOOLS := go run ./cmd/tools -dir .tools

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PACKAGES ?= ./...
TESTFLAGS ?=

.PHONY: build demo test lint

build:
	go build -ldflags '-X main.version=$(VERSION)' -o bin/tfbot ./cmd/bot

demo: build
	@command -v terraform >/dev/null || $(TOOLS) tofu
	@bin/tfbot demo

# Outside CI, what the machine lacks is announced and left out. In CI it fails the tests.
test:
	@$(TOOLS) terraform tofu
	@race=-race; \
	if [[ -z $$CI && -z $$TFBOT_TEST_DATABASE_URL ]] && ! command -v initdb >/dev/null && ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then \
		echo 'PostgreSQL is not installed: testing with SQLite alone.'; \
		export TFBOT_TEST_DATABASES=sqlite; \
	fi; \
	if [[ -z $$CI && $$(go env CGO_ENABLED) == 0 && $$(go env GOOS) != darwin ]]; then \
		echo 'The race detector needs cgo and a C compiler: testing without it.'; \
		race=; \
	fi; \
	set -x; go test $$race $(TESTFLAGS) $(PACKAGES)

lint:
	@$(TOOLS) golangci-lint actionlint
	go mod tidy -diff
	actionlint
	go vet $(PACKAGES)
	golangci-lint run $(PACKAGES)
