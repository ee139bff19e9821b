.PHONY: test-stability bench-mesh

test-stability: build ## Run the suite 20 times idle and 20 times with every core busy, and compare the verdicts
	scripts/check-stability.sh
	LOAD=$$(nproc) scripts/check-stability.sh

bench-mesh: build ## Measure a mesh of 16, 64 and 160 ranks
	for ranks in 16 64 160; do bin/dtestx mesh --ranks $$ranks || exit; done
