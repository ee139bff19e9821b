.PHONY: test-ledger bench-ledger

test-ledger: build ## Check that 200 clean runs give the ledger no finding
	scripts/ledger-clean-runs.sh bin/dtestx 200

bench-ledger: build ## Measure what auditing adds to `pair -U 1000 -m`
	$(GO) test -run '^$$' -bench AuditOverhead -benchtime 21x ./internal/cli
