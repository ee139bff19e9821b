.PHONY: reference reference-patches reference-checksums test-reference test-reference-sample

# The shell reads both from the environment, so that a name needs no quoting.
reference reference-patches: export REFERENCE_DEST = $(DEST)
reference reference-patches: export REFERENCE_WITHOUT = $(WITHOUT)
reference_tool = $(GO) run ./scripts/reference -dest "$$REFERENCE_DEST" -without "$$REFERENCE_WITHOUT"

reference: source-packages ## Build dapl with our repairs in DEST, ready for --build; WITHOUT=ID,... leaves some out
	@$(reference_tool) build

reference-patches: source-packages ## Write the repairs to DEST as a patch series
	@$(reference_tool) patches

reference-checksums: source-packages ## Add the checksums that a new repair lacks
	@$(reference_tool) checksums

REFERENCE_TESTS ?= .
REFERENCE_EXPLORE ?= 30s
reference_lane = $(GO) test -tags reference -count 1 -timeout 0 -v ./internal/test/reference

test-reference: source-packages test-packages ## Require the repaired providers to pass, and each repair to be needed
	$(reference_lane) -run '$(REFERENCE_TESTS)' -repairs '$(value REPAIRS)' -explore $(REFERENCE_EXPLORE)

test-reference-sample: source-packages test-packages ## The same for a few cases and repairs
	$(reference_lane) -skip 'Explore|StockTools|Patches' -repairs '^ucm-(dup-after-query|send-ring-stalls)$$' \
		-cases '^(lifecycle/ud-passive-|disconnect/abort|connect/(dup-after-query|small-message-ring))'
