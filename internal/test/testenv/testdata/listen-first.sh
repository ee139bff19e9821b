#!/bin/sh
# Runs CMD so that no stock client in it connects before its server listens: see listen_first.c.
# Both sides must run under it, in one network namespace, and inside `dtestx sim` or `dtestx audit`.
# Usage: listen-first.sh CMD...
set -eu

here=$(cd "$(dirname "$0")" && pwd)
cache=${here%/internal/*}/.cache/test
gate=$cache/listen_first-$(cksum <"$here/listen_first.c" | cut -d ' ' -f 1).so
if [ ! -e "$gate" ]; then
	mkdir -p "$cache"
	LD_PRELOAD='' ${CC:-cc} -std=gnu11 -O2 -D_GNU_SOURCE -Wall -Wextra -Werror -shared -fPIC \
		-o "$gate.$$" "$here/listen_first.c" -ldl
	mv "$gate.$$" "$gate"
fi
LD_PRELOAD=$gate${LD_PRELOAD:+:$LD_PRELOAD} exec "$@"
