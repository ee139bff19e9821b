#!/usr/bin/env bash
# Runs dist/amd64/dtestx in a Debian 11 root that has no compiler. Arguments go to `check`.
set -euo pipefail

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
scripts/roots/root.sh "$root" extract bullseye amd64 base-files libc-bin dash libdapl2
install -m 755 dist/amd64/dtestx "$root/usr/bin/"
scripts/roots/enter.sh "$root" -- /bin/dash -ec \
	'ldconfig && getconf GNU_LIBC_VERSION && dtestx pair -u && dtestx check "$@"' dash "$@"
