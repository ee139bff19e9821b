#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, and says so first.
# With nothing missing it does nothing, and needs no root.
set -euo pipefail

# The packages of Fedora and RHEL that have other names.
declare -A red_hat=(
	[libc6-dev]=glibc-devel [libdapl-dev]=dapl-devel [libibverbs-dev]=rdma-core-devel [librdmacm-dev]=rdma-core-devel
	[dapl2-utils]=dapl-utils [ibverbs-utils]=libibverbs-utils [rdmacm-utils]=librdmacm-utils [iproute2]=iproute
	[libxml2-utils]=libxml2 [bsdutils]=util-linux [xz-utils]=xz
)
if ! command -v apt-get >/dev/null; then
	if command -v dnf >/dev/null || command -v yum >/dev/null; then
		names=$(for package in "$@"; do echo "${red_hat[$package]:-$package}"; done | sort -u | xargs)
		echo "Make sure that these are installed, with dnf or yum: $names" >&2
	else
		echo "This is not a Debian system. Make sure that it has the equivalents of: $*" >&2
	fi
	exit 0
fi

missing=()
for package in "$@"; do
	[[ $package == *dapl* && -e /usr/local/include/dat2/.from-debian-12 ]] && continue # install-dapl.sh has been here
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
if [[ ${missing[*]} == *dapl* && $(LC_ALL=C apt-cache policy libdapl-dev) != *'Candidate: '[0-9]* ]]; then
	"${as_root[@]}" "$(dirname "$0")/install-dapl.sh"
	exec "$0" "$@"
fi
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
