#!/bin/bash
# Runs UD pairs back to back, on each provider and mode in turn, with every core busy. Fails if one
# fails, or if a process, a port or a file is left. Run it in a network of its own, so that every
# socket in sight is ours:  own-network.sh soak-pair.sh [COUNT]
# LOAD=0 adds no load, for a machine that is busy already.
set -euo pipefail
cd "$(dirname "$0")/.."

dtestx=${DTESTX:-bin/dtestx}
count=${1:-1000}
variants=("-P soft-ucm -u" "-P soft-scm -u" "-P soft-ucm -u -m" "-P soft-scm -u -m")

folder=$(mktemp -d)
spinners=()
trap '[ ${#spinners[@]} -eq 0 ] || kill "${spinners[@]}"; rm -rf "$folder"' EXIT
for ((i = 0; i < ${LOAD:-$(nproc)}; i++)); do
	while :; do :; done &
	spinners+=($!)
done

failed=0
for ((i = 0; i < count; i++)); do
	read -ra flags <<<"${variants[i % ${#variants[@]}]}"
	if ! output=$(DTESTX_TMPDIR=$folder "$dtestx" pair "${flags[@]}" 2>&1); then
		printf 'run %d (%s) failed:\n%s\n' "$i" "${flags[*]}" "$output" >&2
		failed=$((failed + 1))
	fi
done

# Only the runs' processes have the folder in their environment. A socket in time-wait is nobody's.
processes=$(grep -lsxzF "DTESTX_TMPDIR=$folder" /proc/[0-9]*/environ || true)
ports=$(ss --no-header --numeric --tcp state all exclude time-wait)
files=$(find "$folder" -mindepth 2)
echo "$count pairs in $SECONDS s: $failed failed"
echo "processes left: ${processes:-none}"
echo "ports left: ${ports:-none}"
echo "files left: ${files:-none}"
[ "$failed" -eq 0 ] && [ -z "$processes$ports$files" ]
