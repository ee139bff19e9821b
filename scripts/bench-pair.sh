#!/bin/bash
# Times a connected pair, start-up included, against the C tool's on the same provider and fabric.
# Fails if ours takes more than 1/50 as long. Usage: bench-pair.sh [PROVIDER]...
set -euo pipefail
cd "$(dirname "$0")/.."

dtestx=${DTESTX:-bin/dtestx}
c_tool=/usr/bin/dtestx
runs=${RUNS:-21}
c_runs=${C_RUNS:-3}
target=50
stock=internal/test/testenv/testdata

# Prints the median wall time of COUNT runs of a command, in microseconds.
median() {
	local count=$1 output start i
	shift
	for ((i = 0; i < count; i++)); do
		start=${EPOCHREALTIME/[.,]/}
		if output=$("$@" 2>&1); then
			echo $((${EPOCHREALTIME/[.,]/} - start))
		else
			printf '%s failed:\n%s\n' "$*" "$output" >&2
			return 1
		fi
	done | sort -n | sed -n "$(((count + 1) / 2))p"
}

[ $# -gt 0 ] || set -- soft-ucm soft-scm
"$stock/listen-first.sh" true # The first run compiles.
status=0
for provider; do
	ours=$(median "$runs" "$dtestx" pair -P "$provider")
	theirs=$(median "$c_runs" scripts/own-network.sh "$dtestx" sim -- \
		"$stock/listen-first.sh" "$stock/two-sides.sh" "$c_tool" "$c_tool" -P "$provider")
	echo "$provider: pair $((ours / 1000)) ms (median of $runs), C pair $((theirs / 1000)) ms (median of $c_runs): 1/$((theirs / ours))"
	if ((ours * target > theirs)); then
		echo "$provider: that is more than 1/$target" >&2
		status=1
	fi
done
exit "$status"
