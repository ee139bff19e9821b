.PHONY: test-mutants test-mutants-sample test-profiles

MUTANTS_SEED ?= 1
# Most of a mutant's time is spent waiting for something that its bug keeps from happening.
mutants = $(GO) test -tags mutants -count 1 -timeout 30m -parallel 4 -v ./internal/test/mutants

test-mutants: build-packages ## Plant each bug in a real provider, and require check to catch it; MUTANTS=AREA/NAME narrows them
	$(mutants) $(if $(MUTANTS),-run 'TestMutants/$(MUTANTS)')

test-mutants-sample: build-packages ## The same for 10 bugs, drawn by MUTANTS_SEED
	$(mutants) -sample 10 -seed $(MUTANTS_SEED)

test-profiles: build-packages build ## On mlx4, mlx5 and iwarp with 8 MiB of locked memory: check passes, and catches that sample
	ulimit -l 8192 && for profile in mlx4 mlx5 iwarp; do \
		bin/dtestx check --profile $$profile $$(test $$profile != iwarp || echo -P soft-cma) && \
		$(mutants) -sample 10 -seed $(MUTANTS_SEED) -profile $$profile || exit; done
