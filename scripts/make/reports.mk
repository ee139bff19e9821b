TEST_PACKAGES += libxml2-utils

.PHONY: docs
docs: ## Rewrite docs/findings.md from the built-in known findings
	go run ./internal/result/known/gendocs docs/findings.md
