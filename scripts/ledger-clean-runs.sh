#!/bin/bash
# Audits sound programs over and over; any finding is a false one. Usage: ledger-clean-runs.sh DTESTX RUNS
set -euo pipefail

dtestx=$1 runs=$2
pairs=(
	"-P soft-ucm" "-P soft-scm" "-P soft-cma"
	"-P soft-ucm -u" "-P soft-scm -u" "-P soft-ucm -U 64 -m" "-P soft-scm -U 64 -m" "-P soft-ucm -u --cycles 3"
)
failed=0
for ((run = 0; run < runs; run++)); do
	read -ra flags <<<"${pairs[run % ${#pairs[@]}]}"
	if ! output=$("$dtestx" audit --sim -- "$dtestx" pair "${flags[@]}" 2>&1); then
		printf 'run %d, pair %s:\n%s\n' "$((run + 1))" "${flags[*]}" "$output"
		failed=$((failed + 1))
	fi
done
echo "$((runs - failed)) of $runs runs were clean"
((failed == 0))
