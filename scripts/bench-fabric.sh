#!/bin/bash
# Compares the software fabric with libfabric's shm provider, in turns, each side on a core of its own.
# Fails if the fabric's mean 8 B send latency is above 1.25 times libfabric's, or its 1 MiB bandwidth is lower.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

dtestx=${DTESTX:-bin/dtestx}
runs=${RUNS:-11}
read -r server_cpu client_cpu <<<"${CPUS:-0 1}"

# Runs a server and its client in this network namespace, and prints the client's output.
if [ "${1:-}" = --sides ]; then
	shift
	taskset -c "$server_cpu" timeout 60 "$@" >/dev/null &
	taskset -c "$client_cpu" timeout 60 "$@" 127.0.0.1
	wait $!
	exit
fi

# Prints one column of the row for SIZE: fabric|libfabric COLUMN SIZE CMD...
measure() {
	local under=() column=$2 size=$3
	[ "$1" = libfabric ] || under=("$dtestx" sim --)
	shift 3
	scripts/own-network.sh "${under[@]}" internal/test/testenv/testdata/listen-first.sh \
		scripts/bench-fabric.sh --sides "$@" |
		awk -v size="$size" -v column="$column" '$1 == size { print $column; found = 1 } END { exit !found }'
}

median() {
	printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}

# Reads rounds of "OURS THEIRS", and prints the medians of both, and their ratio.
summarise() {
	local ours=() theirs=() a b
	while read -r a b; do
		ours+=("$a") theirs+=("$b")
	done
	awk -v a="$(median "${ours[@]}")" -v b="$(median "${theirs[@]}")" 'BEGIN { print a, b, a / b }'
}

shm=(fi_pingpong -p shm -e rdm)
latencies=() bandwidths=()
for ((i = 1; i <= runs; i++)); do
	our_us=$(measure fabric 6 8 ib_send_lat -F -s 8 -n 200000)
	their_us=$(measure libfabric 7 8 "${shm[@]}" -S 8 -I 200000)
	our_mib=$(measure fabric 4 1048576 ib_write_bw -F -N -s 1048576 -n 2000)
	their_mb=$(measure libfabric 6 1m "${shm[@]}" -S 1048576 -I 1000)
	their_mib=$(awk -v mb="$their_mb" 'BEGIN { print mb * 1e6 / 1048576 }')
	echo "round $i: $our_us against $their_us us; $our_mib against $their_mib MiB/s"
	latencies+=("$our_us $their_us") bandwidths+=("$our_mib $their_mib")
done

read -r our_us their_us slower < <(printf '%s\n' "${latencies[@]}" | summarise)
read -r our_mib their_mib faster < <(printf '%s\n' "${bandwidths[@]}" | summarise)
printf '8 B send latency: %.2f against %.2f us; ratio %.2f (target: at most 1.25)\n' "$our_us" "$their_us" "$slower"
printf '1 MiB bandwidth: %.0f against %.0f MiB/s; ratio %.2f (target: at least 1.0)\n' "$our_mib" "$their_mib" "$faster"
awk -v slower="$slower" -v faster="$faster" 'BEGIN { exit slower > 1.25 || faster < 1 }'
