#!/usr/bin/env bash
# Says which development package is missing, before the compiler says it less clearly.
set -euo pipefail

read -ra compiler <<<"${CC:-cc}"
if ! command -v "${compiler[0]}" >/dev/null; then
	echo "There is no C compiler. 'make run' installs one." >&2
	exit 2
fi
for need in dat2/udat.h:libdapl-dev infiniband/verbs.h:libibverbs-dev rdma/rdma_cma.h:librdmacm-dev; do
	if ! "${compiler[@]}" -E -x c - <<<"#include <${need%:*}>" >/dev/null 2>&1; then
		echo "<${need%:*}> is missing. Install ${need#*:}; 'make run' does so." >&2
		exit 2
	fi
done
