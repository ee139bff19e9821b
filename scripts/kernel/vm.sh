#!/usr/bin/env bash
# Runs a command as root in a virtual machine with Debian's kernel and Soft-RoCE, and returns its status.
# It needs no KVM, and the machine has no network device. See docs/kernel-lane.md.
set -euo pipefail

usage() {
	echo "usage: $0 [--out FOLDER] [--timeout SECONDS] [--] COMMAND [ARGUMENT...]" >&2
	exit 2
}

out='' seconds=900
while (($#)); do
	case $1 in
	--out) out=${2:?--out needs a folder} && shift 2 ;;
	--timeout) seconds=${2:?--timeout needs a number of seconds} && shift 2 ;;
	--) shift && break ;;
	-*) usage ;;
	*) break ;;
	esac
done
if (($# == 0)) || [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then usage; fi
if [[ $(uname -m) != x86_64 ]]; then
	echo "The virtual machine runs this host's own programs, and is built for x86_64 only." >&2
	exit 2
fi

here=$(dirname "$(readlink -f "$0")")
"$here/../install-packages.sh" qemu-system-x86 busybox-static kmod iproute2 ibverbs-providers
image=$("$here/image.sh")

job=$(mktemp -d)
machine=''
trap '[[ $machine ]] && kill "$machine" 2>/dev/null; rm -rf "$job"' EXIT
out=${out:-$job/out}
mkdir -p -- "$out"
out=$(readlink -f -- "$out")
cp "$here/guest.sh" "$job/"
{
	printf 'cd %q || exit 2\n' "$PWD"
	printf '%q ' exec -- "$@"
} >"$job/command"

# With fixed addresses (norandmaps) QEMU translates each library once, not in every process.
# On a busy host the kernel's check of its timer fails, and it panics.
# In QEMU's options a comma is written twice.
share=local,security_model=none,multidevs=remap
timeout --foreground "$seconds" qemu-system-x86_64 \
	-accel tcg -cpu Nehalem -smp 2 -m 3G -nodefaults -nic none -display none -no-reboot \
	-kernel "$image/vmlinuz" -initrd "$image/initramfs" \
	-append 'console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0 norandmaps no_timer_check' \
	-serial "file:$job/console" \
	-chardev file,id=output,path=/dev/stdout -device virtio-serial-pci -device virtserialport,chardev=output \
	-virtfs "$share,mount_tag=host,readonly=on,path=/" \
	-virtfs "$share,mount_tag=job,path=${job//,/,,}" \
	-virtfs "$share,mount_tag=out,path=${out//,/,,}" </dev/null > >(cat) &
machine=$!
ended=0
wait "$machine" || ended=$?
machine=''
wait

if [[ ! -s $job/status ]]; then
	if ((ended == 124)); then
		echo "The command did not end within $seconds s. The machine's console:" >&2
	else
		echo "The virtual machine stopped before the command ended. Its console:" >&2
	fi
	tail -n 40 "$job/console" >&2
	exit 2
fi
exit "$(cat "$job/status")"
