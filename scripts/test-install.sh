#!/usr/bin/env bash
# Installs dtestx in each documented way, outside the checkout, and runs it as an ordinary user.
# The .deb is the one in dist/; the other ways use the last commit. Nothing is left behind.
#
# CHECK_FLAGS narrows the suite, as in CHECK_FLAGS='--run ^ud/'. WAYS picks among the ways.
set -euo pipefail

module=github.com/daplharness/dtestx
read -ra check_flags <<<"${CHECK_FLAGS:-}"
read -ra ways <<<"${WAYS:-deb make_install go_install library own_cases}"
checkout=$PWD
as_root=(sudo) as_user=()
if ((EUID == 0)); then
	as_root=() as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi

work=$(mktemp -d)
home=$work/home
installed=
clean_up() {
	[[ -z $installed ]] || "${as_root[@]}" dpkg --purge dtestx-go >/dev/null
	chmod -R u+w "$work"
	rm -rf "$work"
}
trap clean_up EXIT

# user runs a command as the ordinary user, in an environment that can reach no network: the
# module comes from a local repository, and its dependencies from a local proxy folder.
user() {
	"${as_user[@]}" env -i HOME="$home" PATH="$goroot/bin:/usr/bin:/bin" TMPDIR="$home/tmp" \
		GOPROXY="file://$work/proxy" GOPRIVATE="$module" GOSUMDB=off GOTOOLCHAIN=local \
		GIT_ALLOW_PROTOCOL=file "$@"
}

prepare() {
	goroot=$(go env GOROOT)
	mkdir -p "$home/tmp" "$work/proxy"
	git init -q --bare --initial-branch=main "$home/origin.git"
	git push -q "$home/origin.git" HEAD:refs/heads/main
	git config --file "$home/.gitconfig" "url.file://$home/origin.git.insteadOf" "https://$module"

	go mod download
	local cache
	cache=$(go env GOMODCACHE)/cache/download
	go list -m -f '{{if not .Main}}{{.GoMod}}{{end}}' all | while read -r mod; do
		[[ -z $mod ]] || (cd "$cache" && mod=${mod#"$cache"/} && cp --parents "${mod%.mod}".* "$work/proxy")
	done
	(cd "$cache" && find . -name '*.mod' -exec cp --parents -t "$work/proxy" {} +)
	chmod -R a+rX "$work"
	((EUID != 0)) || chown -R nobody: "$home"
	cd "$home"
}

# passes WAY COMMAND... runs the two tests. Each way unpacks or compiles its own libraries.
passes() {
	local run=(user XDG_CACHE_HOME="$home/cache-$1" "${@:2}")
	"${run[@]}" --version
	"${run[@]}" pair -u
	"${run[@]}" check "${check_flags[@]}"
}

try_deb() {
	if dpkg-query --status dtestx-go &>/dev/null; then
		echo "dtestx-go is installed already, and this test would remove it." >&2
		exit 2
	fi
	installed=yes
	# Container images tell dpkg to leave out man pages.
	"${as_root[@]}" dpkg --path-include='/usr/share/man/*' --install "$checkout"/dist/dtestx-go_*_"$(dpkg --print-architecture)".deb
	user man --where dtestx-go
	passes deb CC=/bin/false dtestx-go
}

try_make_install() {
	user git clone -q "file://$home/origin.git" clone
	user make -C clone install PREFIX="$home/prefix"
	user rm -rf clone
	passes make CC=/bin/false "$home/prefix/bin/dtestx-go"
}

try_go_install() {
	user go install "$module/dtestx@latest"
	passes go "$home/go/bin/dtestx"
}

try_library() {
	user mkdir consumer
	user tee consumer/main.go <"$checkout/scripts/testdata/consumer/main.go" >/dev/null
	user go -C consumer mod init example.com/consumer
	user go -C consumer get "$module/dapl@latest"
	user go -C consumer build
	user go install "$module/dtestx@latest"
	user "$home/go/bin/dtestx" sim -- consumer/consumer soft-ucm
}

# A vendor's module, whose main is the example of harness/check.
try_own_cases() {
	user mkdir acme
	sed 's/^package .*/package main/; s/^func ExampleMain/func main/' "$checkout/harness/check/example_test.go" |
		user tee acme/main.go >/dev/null
	user go -C acme mod init example.com/acme
	user go -C acme get "$module/harness/check@latest"
	user go -C acme build
	user acme/acme check --run '^(acme|pz)/' --junit acme.xml
	grep -q 'one-domain-a-zone' acme.xml
}

prepare
for way in "${ways[@]}"; do
	echo "== $way"
	"try_$way"
done
echo "Passed: ${ways[*]}"
