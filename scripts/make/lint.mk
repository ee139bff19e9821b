GOLANGCI_VERSION := v2.12.2
GOLANGCI ?= .cache/golangci-$(GOLANGCI_VERSION)/golangci-lint
C_FILES = $(shell git ls-files '*.c' '*.h')

.PHONY: lint lint-packages

lint: lint-packages $(GOLANGCI) ## Run golangci-lint, go vet, shellcheck and clang-format, and build the C with -Werror
	$(GO) vet -tags cluster,hostile,kernel,mutants ./...
	$(GOLANGCI) run ./...
	shellcheck -x .ci/run $(shell git ls-files '*.sh')
	clang-format --dry-run --Werror $(C_FILES)
	$(GO) run ./scripts/prebuild -fresh -- -Werror

lint-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES) shellcheck clang-format

.cache/golangci-%/golangci-lint:
	GOBIN=$(abspath $(@D)) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
