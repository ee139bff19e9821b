#!/usr/bin/env bash
# Prints the address from which apt gets this Debian release.
set -euo pipefail

apt-get indextargets --no-release-info --format $'\x24(REPO_URI)' 'Created-By: Packages' \
	"Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" | sed -n 1p
