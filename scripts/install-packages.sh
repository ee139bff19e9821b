#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, and says so first.
# With nothing missing it does nothing, and needs no root.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
	echo "This is not a Debian system. Make sure that it has the equivalents of: $*" >&2
	exit 0
fi

missing=()
for package in "$@"; do
	status=$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null || true)
	grep -qx installed <<<"$status" || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
	if ! command -v sudo >/dev/null; then
		echo "Missing system packages. Run as root: apt-get install ${missing[*]}" >&2
		exit 2
	fi
	as_root=(sudo)
fi

echo "Installing missing system packages: ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
