.PHONY: bench-pair soak-pair fuzz-exchange

bench-pair: test-packages build ## Time a connected pair against the C tool's
	scripts/bench-pair.sh

soak-pair: test-packages build ## Run 1,000 UD pairs with every core busy, and look for leftovers
	scripts/own-network.sh scripts/soak-pair.sh

fuzz-exchange: ## Fuzz the parser of the address exchange for a minute
	$(GO) test -run '^$$' -fuzz FuzzDecode -fuzztime 1m ./ucm
