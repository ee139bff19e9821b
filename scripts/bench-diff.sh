#!/bin/bash
# Judges `dtestx diff` on real runs: it must flag a provider that was made 20% slower, and at most 1
# of 20 comparisons of unchanged code. It needs two idle cores.
set -euo pipefail
cd "$(dirname "$0")/.."

dtestx=${DTESTX:-bin/dtestx}
comparisons=20
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${CC:-cc}" -O2 -D_GNU_SOURCE -DDAT_EXTENSIONS -shared -fPIC -o "$work/planted.so" internal/command/bench/testdata/planted.c -ldl

# sample NAME [BUG]
sample() {
	LD_PRELOAD=$work/planted.so PLANTED_BUG=${2:-} "$dtestx" bench send-lat --pair --cpu "${CPUS:-0,1}" -s 8 -n 5000 \
		--count "${COUNT:-20}" --json "$work/$1.json" >/dev/null
}

# Succeeds if diff finds a regression from one sample to another.
flags() {
	local status=0
	"$dtestx" diff "$work/$1.json" "$work/$2.json" >"$work/said" || status=$?
	if ((status > 1)); then exit "$status"; fi
	((status == 1))
}

sample 0
alarms=0
for ((i = 1; i <= comparisons; i++)); do
	sample "$i"
	if flags $((i - 1)) "$i"; then
		cat "$work/said"
		alarms=$((alarms + 1))
	fi
done
echo "unchanged code: $alarms of $comparisons comparisons flagged (target: at most 1)"

sample slow slow
caught=yes
flags "$comparisons" slow || caught=no
cat "$work/said"
echo "planted 20% slowdown flagged: $caught"
((alarms <= 1)) && [ "$caught" = yes ]
