# shellcheck shell=sh disable=SC2154,SC3067
# Runs on a remote host, read by sh from stdin, after assignments to these variables:
#   binary  the path of a dtestx there, or empty to use a copy of the launcher's
#   build   the build id of the launcher's binary, and size its length
# The braces make sh read all of it first, since the binary follows on the same stream.
{
	umask 077
	usable() {
		# A file on a noexec mount does not test as executable, whatever its mode.
		mkdir -p "$1" && [ -O "$1" ] && [ ! -L "$1" ] && chmod 700 "$1" && : >"$1/try.$$" && chmod 700 "$1/try.$$" &&
			[ -x "$1/try.$$" ]
	}
	if [ -z "$binary" ]; then
		for dir in "${XDG_CACHE_HOME:-$HOME/.cache}/dtestx" "${TMPDIR:-/tmp}/dtestx-cache-$(id -u)"; do
			if (usable "$dir") 2>/dev/null; then binary=$dir/dtestx-$build; fi
			rm -f "$dir/try.$$"
			[ -z "$binary" ] || break
		done
		if [ -z "$binary" ]; then
			echo "no folder can hold an executable; set XDG_CACHE_HOME there, or use --remote-binary" >&2
			exit 2
		fi
		if [ ! -x "$binary" ]; then
			printf '\ndtestx-needs-binary %s\n' "$(uname -m)"
			head -c "$size" >"$binary.$$"
			if [ "$(wc -c <"$binary.$$")" -ne "$size" ] || ! chmod 700 "$binary.$$" || ! mv -f "$binary.$$" "$binary"; then
				rm -f "$binary.$$"
				echo "the binary did not arrive whole in $dir" >&2
				exit 2
			fi
		fi
	fi
	printf '\ndtestx-starting\n'
	exec "$binary" __agent
}
