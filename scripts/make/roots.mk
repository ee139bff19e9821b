# Other systems and architectures. These need root's rights.

.PHONY: test-old-glibc test-emulated test-bare

SUITE ?= bookworm
TARGETS ?= run test
EMULATED_CASES ?= ^(dtestx|send|ud)/[a-d]

test-old-glibc: build-packages ## Run the packaged binary's pair -u and check (CHECK_FLAGS) in a Debian 11 root
	@$(MAKE) --no-print-directory portable ARCH=amd64
	scripts/roots/old-glibc.sh $(CHECK_FLAGS)

test-emulated: build-packages ## Run pair -u and a sample of check on arm64 and ppc64le, in QEMU
	for arch in arm64 ppc64le; do $(MAKE) --no-print-directory portable ARCH=$$arch && \
		scripts/roots/emulate.sh $$arch -P soft-ucm --run '$(value EMULATED_CASES)' || exit; done

test-bare: ## Run make TARGETS in a bare root of Debian's SUITE: bullseye, bookworm, trixie or sid
	scripts/roots/bare.sh $(SUITE) $(TARGETS)
