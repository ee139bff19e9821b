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
# The C client can connect before its server listens, and does not retry. Such a run is not timed.
c_spare_runs=10

# Prints the median wall time of COUNT passing runs of a command, in microseconds. SPARE more may fail.
median() {
	local count=$1 spare=$2 output start passed=0
	shift 2
	while ((passed < count)); do
		start=${EPOCHREALTIME/[.,]/}
		if output=$("$@" 2>&1); then
			echo $((${EPOCHREALTIME/[.,]/} - start))
			passed=$((passed + 1))
		elif ((spare-- > 0)); then
			echo "not timed, since it failed: $*" >&2
		else
			printf '%s failed:\n%s\n' "$*" "$output" >&2
			return 1
		fi
	done | sort -n | sed -n "$(((count + 1) / 2))p"
}

[ $# -gt 0 ] || set -- soft-ucm soft-scm
status=0
for provider; do
	ours=$(median "$runs" 0 "$dtestx" pair -P "$provider")
	theirs=$(median "$c_runs" "$c_spare_runs" scripts/own-network.sh "$dtestx" sim -- \
		internal/command/pair/testdata/two-sides.sh "$c_tool" "$c_tool" -P "$provider")
	echo "$provider: pair $((ours / 1000)) ms (median of $runs), C pair $((theirs / 1000)) ms (median of $c_runs): 1/$((theirs / ours))"
	if ((ours * target > theirs)); then
		echo "$provider: that is more than 1/$target" >&2
		status=1
	fi
done
exit "$status"
