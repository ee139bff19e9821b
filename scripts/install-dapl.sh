#!/usr/bin/env bash
# For a Debian release without DAPL, such as 13: builds and installs the packages from Debian 12's source. Run as root.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive

echo "This release has no DAPL packages. Building them from the source package of Debian 12." >&2
mirror=$("$(dirname "$0")/mirror.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
mkdir -p lists/partial parts
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >sources.list
own_lists=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/parts"
	-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User=root)

apt-get install -y -qq --no-install-recommends dpkg-dev >/dev/null
apt-get "${own_lists[@]}" update
apt-get "${own_lists[@]}" source dapl >/dev/null
apt-get build-dep -y -qq --no-install-recommends ./dapl-*/ >/dev/null
# From gcc 14 on, these are errors.
lenient='-std=gnu17 -Wno-error=implicit-function-declaration -Wno-error=incompatible-pointer-types -Wno-error=int-conversion'
if ! (cd dapl-*/ && DEB_CFLAGS_APPEND=$lenient dpkg-buildpackage -b --no-sign) >log 2>&1; then
	tail -n 30 log >&2
	exit 2
fi
apt-get install -y -qq --no-install-recommends ./{libdapl2,libdapl-dev,dapl2-utils}_*.deb >/dev/null
