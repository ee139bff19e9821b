#!/bin/bash
# Compares the software fabric with libfabric's shm provider, in turns, and fails if a ratio of medians misses its
# target. Each round also times a cache line between the two cores, which a virtual machine's host may move.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

dtestx=${DTESTX:-bin/dtestx}
runs=${RUNS:-11}
read -r server_cpu client_cpu <<<"${CPUS:-0 1}"

# Runs a server and its client in this network namespace, and prints the client's output.
if [ "${1:-}" = --sides ]; then
	shift
	[ -z "${UNPINNED:-}" ] || server_cpu=$server_cpu,$client_cpu client_cpu=$server_cpu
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

ours() { measure fabric 4 1048576 ib_write_bw -F -N -s 1048576 -n 2000; }
theirs() { measure libfabric 6 1m "${shm[@]}" -S 1048576 -I 1000 | awk '{ print $1 * 1e6 / 1048576 }'; }

mkdir -p .cache
cc -O2 -pthread -o .cache/core-latency scripts/testdata/core_latency.c
shm=(fi_pingpong -p shm -e rdm)
rounds=$(mktemp)
trap 'rm "$rounds"' EXIT
echo "ns between the cores; then ours and theirs of: us at 8 B, MiB/s at 1 MiB, the same unpinned"
for ((i = 0; i < runs; i++)); do
	round=("$(.cache/core-latency "$server_cpu" "$client_cpu")")
	round+=("$(measure fabric 6 8 ib_send_lat -F -s 8 -n 200000)")
	round+=("$(measure libfabric 7 8 "${shm[@]}" -S 8 -I 200000)")
	round+=("$(ours)") && round+=("$(theirs)")
	round+=("$(UNPINNED=1 ours)") && round+=("$(UNPINNED=1 theirs)")
	echo "${round[*]}" | tee -a "$rounds"
done

median() { cut -d ' ' -f "$1" "$rounds" | sort -g | sed -n "$(((runs + 1) / 2))p"; }

# verdict NAME OUR_COLUMN TARGET, where TARGET is an awk condition on ratio.
verdict() {
	awk -v name="$1" -v c="$2" -v target="$3" -v a="$(median "$2")" -v b="$(median $(($2 + 1)))" "
		{ r = \$c / \$(c + 1); if (NR == 1 || r < low) low = r; if (r > high) high = r }
		END { ratio = a / b; met = $3
			printf \"%s: %.2f against %.2f, ratio %.2f, in single rounds %.2f to %.2f (%s: %s)\\n\",
				name, a, b, ratio, low, high, target, met ? \"met\" : \"MISSED\"
			exit !met }" "$rounds"
}

status=0
verdict '8 B send latency' 2 'ratio <= 0.6' || status=1
verdict '1 MiB bandwidth' 4 'ratio >= 1.5' || status=1
verdict '1 MiB bandwidth, unpinned' 6 'ratio >= 1.5' || status=1
exit "$status"
