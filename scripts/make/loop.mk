.PHONY: test-loop test-loop-sample

TEST_PACKAGES += gdb valgrind strace binutils bsdutils

loop = $(GO) test -tags mutants -count 1 -timeout 0 -v ./internal/test/loop

test-loop: test-packages source-packages ## Judge builds of dapl with each option and sanitizer; LOOP_RUN=. runs every case
	$(loop) $(if $(LOOP_RUN),-cases '$(LOOP_RUN)')

test-loop-sample: test-packages source-packages ## Only the walk of docs/provider-ci.md, and bugs planted in its build
	$(loop) -run Walk
