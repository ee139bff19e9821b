PREFIX ?= /usr/local
# dapl2-utils has a dtestx of its own.
COMMAND ?= dtestx-go
MAINTAINER ?= The dtestx authors
NFPM ?= $(GO) run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2

# GOFLAGS may say otherwise, but --version and the package need the commit. Go fails outright where
# Git refuses the checkout, as it does one that belongs to another user.
BUILD_FLAGS += -buildvcs=$(shell git rev-parse HEAD >/dev/null 2>&1 && echo auto || echo false)

# Without VERSION, the version is the one that Go derives from the Git tag or commit.
ifdef VERSION
BUILD_FLAGS += -ldflags=-X=github.com/daplharness/dtestx/internal/host/version.release=$(VERSION)
endif

TEST_PACKAGES += groff-base zsh

.PHONY: install uninstall package portable test-install

# Under sudo there is often no go on the PATH; what `make` built before is then installed.
install: $(if $(shell command -v $(GO)),build) ## Install dtestx-go, its man page and completions (PREFIX, DESTDIR)
	scripts/install.sh install '$(DESTDIR)$(PREFIX)' '$(COMMAND)'

uninstall: ## Remove what install installed
	scripts/install.sh uninstall '$(DESTDIR)$(PREFIX)' '$(COMMAND)'

ARCH ?= $(shell $(GO) env GOARCH)

package: build-packages ## Write a .deb, an .rpm and a tarball for glibc 2.17 to dist/; ARCH may be amd64, arm64 or ppc64le
	@$(MAKE) --no-print-directory portable
	MAINTAINER='$(MAINTAINER)' scripts/package/pack.sh $(ARCH) $(NFPM)

portable: build ## Only the binary of those packages, as dist/ARCH/dtestx
	GO='$(GO)' scripts/package/build.sh $(ARCH) $(BUILD_FLAGS)

test-install: build-packages ## Try the .deb, make install and go install as an ordinary user (CHECK_FLAGS); needs root or sudo
	@scripts/install-packages.sh git binutils man-db
	@$(MAKE) --no-print-directory package
	scripts/test-install.sh
