#!/usr/bin/env bash
# Usage: install.sh install|uninstall PREFIX COMMAND
# Installs bin/dtestx below PREFIX as COMMAND, with its man page and shell completions.
set -euo pipefail

action=$1 prefix=$2 command=$3
program=$prefix/bin/$command
declare -A documents=(
	[man]=$prefix/share/man/man1/$command.1
	[bash]=$prefix/share/bash-completion/completions/$command
	[zsh]=$prefix/share/zsh/site-functions/_$command
)

if [[ $action == uninstall ]]; then
	rm -f -- "$program" "${documents[@]}"
	exit
fi

if [[ ! -x bin/dtestx ]]; then
	echo "There is no bin/dtestx, and no go on the PATH to build it. Run make first." >&2
	exit 2
fi
install -D -m 755 bin/dtestx "$program"
for kind in "${!documents[@]}"; do
	text=$(bin/dtestx manual --name "$command" "$kind")
	install -D -m 644 /dev/stdin "${documents[$kind]}" <<<"$text"
done
