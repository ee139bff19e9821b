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
dat_loop=.cache/dat-pingpong

# Runs a server and its client, which gets the flag $2 before the server's address.
if [ "${1:-}" = --sides ]; then
	host_flag=$2
	shift 2
	[ -z "${UNPINNED:-}" ] || server_cpu=$server_cpu,$client_cpu client_cpu=$server_cpu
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
	output=$(scripts/own-network.sh "$dtestx" sim --profile "${PROFILE:-default}" -- \
		internal/test/testenv/testdata/listen-first.sh scripts/bench-c-tools.sh --sides "$@" 2>&1) && echo "$output" && return
	echo "$output" >&2
	return 1
}

# Each of these prints one figure. dtest's MB are decimal.
ours() {
	local pin=(--cpu "$server_cpu,$client_cpu") cores=$server_cpu,$client_cpu
	[ -z "${UNPINNED:-}" ] || pin=()
	taskset -c "$cores" "$dtestx" bench "${@:2}" --pair -P "$provider" "${pin[@]}" --json - 2>/dev/null |
		awk -F '[:,]' -v key="\"$1\"" '$1 ~ key && !seen++ { print $2 + 0 }'
}
perftest() { sides '' "${@:2}" -F | awk -v column="$1" '$1 ~ /^[0-9]+$/ && NF > 4 { print $column }'; }
c_dtest() { sides -h dtest -P "$provider" -w -u -p "$@" | awk '/RDMA write \(/ { print $(NF - 1) * 1e6 / 1048576 }'; }
c_dtestcm() { sides -h dtestcm -P "$provider" "$@" | awk '/Connections:/ { print $5 }'; }
c_dat_loop() {
	mkdir -p .cache
	[ "$dat_loop" -nt scripts/testdata/dat_pingpong.c ] || cc -O2 -o "$dat_loop" scripts/testdata/dat_pingpong.c -ldat2
	scripts/own-network.sh "$dtestx" sim -- timeout 20 "$dat_loop" "$provider" "$server_cpu" "$client_cpu" "$@"
}

# These change how the command after them runs.
unpinned() { UNPINNED=1 "$@"; }
on_efa() { PROFILE=efa "$@"; }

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
compare 'write-bw 64 KiB unpinned, ib_write_bw' MiB/s 'ratio >= 1' \
	'unpinned ours avg_mib_per_s write-bw -s 64K -n 10000' 'unpinned perftest 4 ib_write_bw -N -s 65536 -n 10000'
compare 'send-lat 8 B, a C loop of DAT calls' us 'excess <= 0.03' \
	'ours median_us send-lat -s 8 -n 100000' 'c_dat_loop 100000'
compare 'connect, dtestcm' /s 'ratio >= 1.1' \
	'ours per_second connect -n 1000 -t 100' 'c_dtestcm -c 1000 -b 100 -w'
for way in '-c RC' '-c XRC' -R; do
	for load in '-s 8 -n 1000000' '-s 65536 -n 10000' '-s 1048576 -n 1000'; do
		compare "verbs write-bw $way ${load% -n*}, ib_write_bw" MiB/s 'ratio >= 1' \
			"ours avg_mib_per_s write-bw --verbs $way $load" "perftest 4 ib_write_bw -N $way $load"
	done
done
for type in RC UD SRD; do
	device=
	[ $type != SRD ] || device=on_efa
	compare "verbs send-lat -c $type -s 8, ib_send_lat" us 'excess <= 0.03' \
		"ours median_us send-lat --verbs -c $type -s 8 -n 100000" "$device perftest 5 ib_send_lat -c $type -s 8 -n 100000"
done
exit "$status"
