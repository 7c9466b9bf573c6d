# Every target builds with the same flags, so that Kubernetes is compiled once.
export CGO_ENABLED := 0
# .ci/run installs programs here.
export PATH := $(PATH):$(CURDIR)/.tools/bin
# Cached findings name their files by path, so those of another checkout would escape the exclusions.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/cache/golangci-lint

VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v*' --dirty 2>/dev/null)),0.0.0-dev)
LDFLAGS := -s -w -X github.com/signalbox-dev/signalbox/internal/platform/version.release=$(VERSION)
BUILD := -buildvcs=false -ldflags '$(LDFLAGS)'
# `make lint` runs vet.
TEST := SIGNALBOX_BINARY='$(CURDIR)/bin/signalbox' go test -buildvcs=false -vet=off -count=1 -timeout 45m

# Property tests give the same cases on every run. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
PACKAGES ?= ./...
BENCH ?= .
FUZZTIME ?= 20s
SCALE ?= 1
SHARED ?= ../shared
PLATFORMS ?= $(shell go env GOOS)/$(shell go env GOARCH)

.PHONY: build install example test lint docs bench conformance scenarios fuzz faults simulate load dist clean help

build: ## Build bin/signalbox; the first build takes several minutes
	go build $(BUILD) -o bin/signalbox ./cmd/signalbox

install: ## Install signalbox into GOBIN, by default ~/go/bin
	go install $(BUILD) ./cmd/signalbox

example: build ## Check the example repository, which has a denial and a warning
	bin/signalbox check examples/gitops-shop --all --policies examples/gitops-prod-1/30-policy || test $$? -eq 1

test: build ## Run the tests, and name those skipped for want of a service
	@: > bin/skipped.txt
	SIGNALBOX_TEST_SKIPPED='$(CURDIR)/bin/skipped.txt' $(TEST) $(PACKAGES)
	@sort -u bin/skipped.txt

lint: ## Run go vet, golangci-lint and actionlint
	go vet $(PACKAGES)
	golangci-lint run $(PACKAGES)
	actionlint .github/workflows/*.yml examples/tracks/promote.yml examples/release/publish.yml

docs: ## Write docs/configuration.md from the settings' declarations
	$(TEST) ./config -run TestTheManualIsCurrent -update

simulate: ## Run the release train through 1,000 seeded schedules of crashes and lost events
	go test -vet=off -timeout 30m ./internal/release/train -run '^TestSimulation$$' -schedules 1000

bench: build ## Run the benchmarks that match BENCH
	$(TEST) -p 1 -run '^$$' -bench '$(BENCH)' -benchmem $(PACKAGES)

conformance: build ## Compare eval with a real cluster's recorded verdicts in SHARED
	python3 $(SHARED)/conformance/score.py bin/signalbox $(SHARED)/conformance/cases/*.jsonl $(SCORE_FLAGS)

scenarios: build ## Replay the changes recorded against Argo CD and Flux, and the scenarios in SHARED
	SIGNALBOX_TEST_SHARED='$(abspath $(SHARED))' $(TEST) ./internal/dev/scenarios -shared

fuzz: ## Run every fuzz target for FUZZTIME
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' $(patsubst %/...,%,$(PACKAGES)) | while IFS=': ' read -r file _ name; do \
		echo "$$file: $$name"; \
		$(TEST) -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")" || exit; \
	done

faults: build ## Run the fault scenarios
	$(TEST) -v -run '^TestFault' $$(grep -rl --include='*_test.go' '^func TestFault' . | sed 's|/[^/]*$$||' | sort -u)

load: build ## Send SCALE times 10,000 deliveries to replicas that are being killed
	$(TEST) -v ./internal/dev/load -scale $(SCALE)

dist: ## Write archives for PLATFORMS, an OCI image and checksums to dist/
	GOOS= GOARCH= go run ./internal/dev/dist -version '$(VERSION)' -platforms '$(PLATFORMS)' -push '$(IMAGE)' -- $(BUILD) $(DIST_FLAGS)

clean: ## Remove what was built
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
