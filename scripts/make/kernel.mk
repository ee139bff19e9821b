.PHONY: test-kernel test-kernel-full record-kernel

kernel_lane = $(GO) test -tags kernel -count 1 -timeout 0 -v -run '^TestKernelLane$$' ./internal/test/conformance

test-kernel: test-packages ## Test on the kernel's Soft-RoCE in a virtual machine, with a sample of the suite
	@$(MAKE) --no-print-directory build
	$(kernel_lane) $(KERNEL_FLAGS)

test-kernel-full: ## The same with the whole suite
	@$(MAKE) --no-print-directory test-kernel KERNEL_FLAGS=-cases=.

record-kernel: ## Record what the verbs scenarios show on Soft-RoCE
	@$(MAKE) --no-print-directory test-kernel KERNEL_FLAGS='-record -run KernelLane/scenarios'
