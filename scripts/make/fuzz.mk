FUZZ_TIME ?= 5m

.PHONY: fuzz
fuzz: ## Fuzz each reader of files and messages for FUZZ_TIME; `make test` runs only their seeds
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' internal ucm | while IFS=' ' read -r file target; do \
		$(GO) test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) \
			-fuzzminimizetime 2s || exit; \
	done
