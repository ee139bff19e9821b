#!/usr/bin/env bash
# Runs the whole suite again and again, and fails unless every run passes with the verdicts of the first.
# RUNS is their number (20), and LOAD that of the busy loops beside them (0). Arguments go to `check`.
set -euo pipefail

dtestx=${DTESTX:-bin/dtestx}
work=${KEEP:-$(mktemp -d)}
loops=()
trap '((${#loops[@]} == 0)) || kill "${loops[@]}"; [[ -n ${KEEP:-} ]] || rm -rf "$work"' EXIT
for ((i = 0; i < ${LOAD:-0}; i++)); do
	while :; do :; done &
	loops+=($!)
done

verdicts() { grep -E '^      "(provider|case|verdict)":' "$1" | paste - - -; }

unstable=0
for ((run = 1; run <= ${RUNS:-20}; run++)); do
	if "$dtestx" check --json "$work/$run.json" "$@" >"$work/$run.txt" && diff <(verdicts "$work/1.json") <(verdicts "$work/$run.json"); then
		echo "run $run: $(tail -n 1 "$work/$run.txt")"
	else
		echo "run $run differs or failed:"
		cat "$work/$run.txt"
		unstable=$((unstable + 1))
	fi
done
[[ -n $(verdicts "$work/1.json") ]] || { echo "no verdicts found in the report" >&2 && exit 2; }
echo "$unstable of ${RUNS:-20} runs differed or failed"
((unstable == 0))
