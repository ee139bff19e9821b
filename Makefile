# `make help` lists the targets. Those of single topics are in scripts/make/.

GO ?= go
BUILD_PACKAGES := gcc libc6-dev libdapl-dev libibverbs-dev librdmacm-dev
TEST_PACKAGES := dapl2-utils perftest ibverbs-utils rdmacm-utils iproute2 libxml2-utils libfabric-bin ucx-utils
# The tag drops a Markdown library, whose start-up every worker would pay for.
BUILD_FLAGS := -tags urfave_cli_no_docs

.DEFAULT_GOAL := build
.PHONY: build run test build-packages test-packages help clean

build: ## Build bin/dtestx; installs nothing
	@scripts/check-headers.sh
	$(GO) run ./scripts/prebuild
	$(GO) build $(BUILD_FLAGS) -o bin/dtestx ./dtestx

run: build-packages ## Install what is missing, build, and run two pairs and the suite
	@$(MAKE) --no-print-directory build
	bin/dtestx pair
	bin/dtestx pair -u
	bin/dtestx check

# The race detector otherwise sleeps for a second as each process exits.
test: test-packages ## Install what is missing, and run the tests under the race detector
	@$(MAKE) --no-print-directory build
	GORACE=atexit_sleep_ms=0 $(GO) test -race -timeout 20m ./...

build-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES)

test-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-20s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

clean: ## Remove what was built or downloaded
	rm -rf bin dist .cache internal/preload/*/prebuilt/*.so

include $(sort $(wildcard scripts/make/*.mk))
