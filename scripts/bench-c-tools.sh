#!/bin/bash
# Compares dtestx bench with the C tools on the same provider and software device. Each pair runs in
# turns, with each side on a core of its own. Fails if a ratio of medians misses its target.
# Usage: bench-c-tools.sh [REGEX], which picks rows by name.
# shellcheck disable=SC2317 # compare calls the measuring functions by name.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

dtestx=${DTESTX:-bin/dtestx}
provider=${PROVIDER:-soft-ucm}
runs=${RUNS:-11}
only=${1:-.}
read -r server_cpu client_cpu <<<"${CPUS:-0 1}"

# Runs a server and its client, which gets the flag $2 before the server's address.
if [ "${1:-}" = --sides ]; then
	host_flag=$2
	shift 2
	taskset -c "$server_cpu" timeout 20 "$@" >/dev/null &
	if ! taskset -c "$client_cpu" timeout 20 "$@" ${host_flag:+"$host_flag"} 127.0.0.1; then
		kill $!
		exit 1
	fi
	wait $!
	exit
fi

sides() {
	local output
	output=$(scripts/own-network.sh "$dtestx" sim -- internal/test/testenv/testdata/listen-first.sh \
		scripts/bench-c-tools.sh --sides "$@" 2>&1) && echo "$output" && return
	echo "$output" >&2
	return 1
}

# Each of these prints one figure. dtest's MB are decimal.
ours() {
	"$dtestx" bench "${@:2}" --pair -P "$provider" --cpu "$server_cpu,$client_cpu" --json - 2>/dev/null |
		awk -F '[:,]' -v key="\"$1\"" '$1 ~ key && !seen++ { print $2 + 0 }'
}
perftest() { sides '' "${@:2}" -F | awk -v column="$1" '$1 ~ /^[0-9]+$/ && NF > 4 { print $column }'; }
c_dtest() { sides -h dtest -P "$provider" -w -u -p "$@" | awk '/RDMA write \(/ { print $(NF - 1) * 1e6 / 1048576 }'; }
c_dtestcm() { sides -h dtestcm -P "$provider" "$@" | awk '/Connections:/ { print $5 }'; }

median() { printf '%s\n' "$@" | sort -g | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }

# compare NAME UNIT TARGET OURS THEIRS, where TARGET is an awk condition on ratio and excess.
status=0
compare() {
	[[ $1 =~ $only ]] || return 0
	local a=() b=() i
	for ((i = 0; i < runs; i++)); do
		a+=("$($4)") b+=("$($5)")
		if [ -z "${a[i]}" ] || [ -z "${b[i]}" ]; then
			echo "$1: a run gave no figure" >&2
			exit 2
		fi
	done
	[ -z "${VERBOSE:-}" ] || printf '  ours: %s\n  theirs: %s\n' "${a[*]}" "${b[*]}"
	awk -v name="$1" -v unit="$2" -v target="$3" -v a="$(median "${a[@]}")" -v b="$(median "${b[@]}")" "BEGIN {
		ratio = a / b; excess = a - b; met = $3
		printf \"%s: %.2f against %.2f %s, ratio %.2f (%s: %s)\\n\", name, a, b, unit, ratio, target, met ? \"met\" : \"MISSED\"
		exit !met }" || status=1
}

compare 'write-bw 64 KiB, dtest' MiB/s 'ratio >= 1' \
	'ours avg_mib_per_s write-bw -s 64K -n 10000' 'c_dtest -b 65536 -B 10000'
compare 'write-bw 1 MiB, dtest' MiB/s 'ratio >= 1' \
	'ours avg_mib_per_s write-bw -s 1M -n 1000' 'c_dtest -b 1048576 -B 1000'
compare 'write-bw 64 KiB, ib_write_bw' MiB/s 'ratio >= 0.95' \
	'ours avg_mib_per_s write-bw -s 64K -n 10000' 'perftest 4 ib_write_bw -N -s 65536 -n 10000'
compare 'send-lat 8 B, ib_send_lat' us 'excess <= 0.25' \
	'ours median_us send-lat -s 8 -n 100000' 'perftest 5 ib_send_lat -s 8 -n 100000'
compare 'connect, dtestcm' /s 'ratio >= 1' \
	'ours per_second connect -n 1000 -t 100' 'c_dtestcm -c 1000 -b 100 -w'
exit "$status"
