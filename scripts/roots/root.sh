#!/usr/bin/env bash
# Usage: root.sh FOLDER VARIANT SUITE DEBIAN_ARCH PACKAGE...
# Makes a Debian root with mmdebstrap. The variant extract only unpacks, so it suits any architecture.
set -euo pipefail

folder=$1 variant=$2 suite=$3 arch=$4
shift 4
scripts/install-packages.sh mmdebstrap
mmdebstrap --quiet --skip=check/qemu --variant="$variant" --architectures="$arch" --include="$*" \
	--keyring=/usr/share/keyrings/debian-archive-keyring.gpg "$suite" "$folder" "$(scripts/mirror.sh)"
