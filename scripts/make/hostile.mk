.PHONY: test-hostile test-hostile-sample

HOSTILE_SEED ?= 1
# Much of a run is spent suspended, or waiting for a deadline.
hostile = $(GO) test -tags hostile -count 1 -timeout 0 -parallel 10 -v ./internal/test/hostile -seed $(HOSTILE_SEED)

test-hostile: test-packages build ## Run the commands 2,000 times under low limits, signals and odd settings; needs root
	$(hostile) $(if $(HOSTILE),-run '/$(HOSTILE)')

test-hostile-sample: test-packages build ## The same for 100 runs, drawn by HOSTILE_SEED
	$(hostile) -sample 100
