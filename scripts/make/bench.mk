.PHONY: bench bench-c-tools test-bench-diff test-bench-events

bench: ## Compare dtestx bench with dtest, dtestcm and perftest, and the fabric with libfabric
	@$(MAKE) --no-print-directory -k -j1 bench-c-tools bench-fabric

bench-c-tools: test-packages build ## Compare dtestx bench with dtest, dtestcm and perftest
	scripts/bench-c-tools.sh

test-bench-diff: test-packages build ## Check that diff flags a planted 20% slowdown, and seldom unchanged code
	scripts/bench-diff.sh

test-bench-events: build ## Run the event-driven latency sweep with one receive 20 times, on RC, UD and SRD
	for type in RC UD SRD; do bin/dtestx bench send-lat -e -r 1 -a --pair --verify -c $$type --count 20 $(BENCH_FLAGS) || exit; done
