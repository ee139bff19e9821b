.PHONY: test-source-mutants test-source-mutants-sample coverage source-packages

MUTANTS_COUNT ?= 100
MUTANTS_IN ?= ucm,scm,cma,dat
# Written and Behind plant the bugs of testdata/bugs.
MUTANTS_TESTS ?= Drawn|Written|Behind
source_mutants = $(GO) test -tags mutants -count 1 -timeout 0 -v ./internal/test/sourcemutants -seed $(MUTANTS_SEED)

source-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES) autoconf automake libtool dpkg-dev xz-utils

test-source-mutants: source-packages ## Plant seeded and written bugs in dapl's source, and require check to catch them
	$(source_mutants) -run '$(MUTANTS_TESTS)' -providers $(MUTANTS_IN) -draws $(MUTANTS_COUNT) -bugs '$(MUTANTS)' \
		$(if $(MUTANTS_SURVIVORS),-survivors)

test-source-mutants-sample: source-packages ## The same for 6 seeded bugs in ucm
	$(source_mutants) -run Drawn -providers ucm -draws 6

coverage: source-packages ## Report which lines of the providers check --thorough reaches, and which nothing can
	$(source_mutants) -run Coverage -providers $(MUTANTS_IN)
