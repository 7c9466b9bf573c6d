# Every target builds with the same flags, so that Kubernetes is compiled once.
export CGO_ENABLED := 0

VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v*' --dirty 2>/dev/null)),0.0.0-dev)
LDFLAGS := -s -w -X github.com/signalbox-dev/signalbox/internal/version.release=$(VERSION)

.PHONY: build
build: ## Build bin/signalbox
	go build -buildvcs=false -ldflags '$(LDFLAGS)' -o bin/signalbox ./cmd/signalbox
