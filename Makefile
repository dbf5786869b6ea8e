export CGO_ENABLED := 0

GOLANGCI_LINT_VERSION := v2.16.0
GOLANGCI_LINT ?= .cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
ACTIONLINT := .cache/actionlint-v1.7.12/actionlint
CLIS := scripts/clis/node_modules/.package-lock.json
POWERSHELL_DIR := .cache/powershell
LLAMA_CPP_DIR := .cache/llama.cpp

.PHONY: build generate clis powershell llama-server system-packages demo test test-local-model test-sandbox test-unit test-race soak fuzz lint bench

build:
	go build -ldflags='-s -w' -o bin/ ./cmd/...

# A unit test fails for each generated file that is out of date.
generate:
	go generate ./internal/provider ./internal/acp/wire

clis: $(CLIS)

$(CLIS): scripts/clis/package-lock.json
	cd scripts/clis && npm ci --no-audit --no-fund
	@touch $@

# The tests run the Windows hook gates and command wrapper under pwsh.
powershell:
	@command -v pwsh >/dev/null || test -x $(POWERSHELL_DIR)/bin/pwsh || { \
		command -v micromamba >/dev/null || { echo 'The tests need pwsh. Install PowerShell 7, or install micromamba and run make again.' >&2; exit 1; }; \
		micromamba create --yes --quiet --prefix "$(CURDIR)/$(POWERSHELL_DIR)" --channel conda-forge 'powershell=7'; }

# conda-forge also has CUDA and Vulkan builds. On Apple silicon any build will do.
LLAMA_CPP_BUILD := $(if $(filter Darwin-arm64,$(shell uname -s)-$(shell uname -m)),*,cpu*)
llama-server:
	@command -v llama-server >/dev/null || test -x $(LLAMA_CPP_DIR)/bin/llama-server || { \
		command -v micromamba >/dev/null || { echo 'This test needs llama-server. Install llama.cpp, or install micromamba and run make again.' >&2; exit 1; }; \
		micromamba create --yes --quiet --prefix "$(CURDIR)/$(LLAMA_CPP_DIR)" --override-channels --channel conda-forge 'llama.cpp>=9222[build=$(LLAMA_CPP_BUILD)]'; }

# The sandbox's tests run these programs. Each entry is PROGRAM:DEBIAN-PACKAGE.
TEST_PROGRAMS := git:git python3:python3 ssh:openssh-client gpg:gnupg zsh:zsh $(if $(filter Linux,$(shell uname)),bwrap:bubblewrap)
system-packages:
	@for entry in $(TEST_PROGRAMS); do command -v $${entry%:*} >/dev/null || missing="$$missing $${entry#*:}"; done; \
	test -z "$$missing" || { \
		command -v apt-get >/dev/null || { echo "The tests need these packages:$$missing. Install them, and run make again." >&2; exit 1; }; \
		sudo=$$(test "$$(id -u)" = 0 || echo sudo); \
		$$sudo apt-get update && $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing; }

demo: build clis
	go run ./scripts/demo

test: clis powershell system-packages
	go test -timeout 60m -parallel 4 ./...

# Runs the broker against a real llama-server, on a model that the test generates.
test-local-model: clis llama-server
	PATH="$$PATH:$(CURDIR)/$(LLAMA_CPP_DIR)/bin" go test -tags localmodel -count 1 -run '^TestLlamaServer' ./internal/e2e

test-sandbox: build
	bash scripts/check-sandbox

# Needs no vendor CLI, browser or pwsh. -short gives property and scale tests smaller inputs.
test-unit: system-packages
	go test -short $(TEST_FLAGS) $$(go list ./... | grep -v /internal/e2e)

# Needs a C compiler. The end-to-end tests build the broker with -race as well.
RACE_PACKAGES ?= ./...
test-race: clis powershell system-packages
	CGO_ENABLED=1 go test -race -timeout 120m -parallel 4 $(RACE_PACKAGES)

# make test runs a short version. SEED seeds every random choice, and ONLY selects one phase.
SEED ?= 1
soak: clis
	go test ./internal/e2e -count 1 -v -timeout 90m -run '^TestSoak$$' -soak.full -soak.seed $(SEED) -soak.phase '$(ONLY)'

# FUZZ_TIME is per target. ONLY is a regular expression for "DIRECTORY NAME".
FUZZ_TIME ?= 10s
fuzz:
	bash scripts/fuzz '$(FUZZ_TIME)' '$(value ONLY)'

lint: $(GOLANGCI_LINT) $(ACTIONLINT)
	$(ACTIONLINT) .github/workflows/*.yml
	$(GOLANGCI_LINT) run --build-tags localmodel ./...
	GOOS=windows go vet ./...
	GOOS=darwin go vet ./...

.cache/golangci-lint-%/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

.cache/actionlint-%/actionlint:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/rhysd/actionlint/cmd/actionlint@$*

# make bench ONLY=hook measures one subject. Some need rg and jq as their peers.
bench: build clis plugin
	go run ./scripts/bench $(ONLY)

include scripts/windows.mk

include plugin/plugin.mk
include scripts/install.mk
