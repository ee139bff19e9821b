# The software fabric at full size, under sanitizers, and against libfabric.

.PHONY: test-fabric-scale test-asan test-ubsan test-tsan bench-fabric

test-fabric-scale: test-packages ## Run the fabric with 160 processes, 10,000 QPs and 500 kills and stops
	$(GO) test ./internal/preload/softib -count=1 -v -run '^TestScale' -full

test-asan: test-packages ## Test the fabric's C under AddressSanitizer
	$(GO) test ./internal/preload/softib -count=1 -sanitize=address

test-ubsan: test-packages ## Test the fabric's C under UndefinedBehaviorSanitizer
	$(GO) test ./internal/preload/softib -count=1 -sanitize=undefined

test-tsan: test-packages ## Test the fabric's C under ThreadSanitizer
	$(GO) test ./internal/preload/softib -count=1 -sanitize=thread

bench-fabric: build ## Compare the fabric's latency and bandwidth with libfabric's shm provider
	@scripts/install-packages.sh perftest libfabric-bin iproute2
	scripts/bench-fabric.sh
