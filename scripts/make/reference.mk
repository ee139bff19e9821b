.PHONY: reference reference-patches reference-checksums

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
