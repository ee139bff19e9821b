// Package daplsource gets Debian's source package of dapl, and builds its libraries with edits.
// The source stays in a cache: none of it belongs in this repository.
package daplsource

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Tree is the unpacked and configured source.
type Tree struct {
	dir string
	// builds is the folder in which its libraries are kept.
	builds string
}

// Open returns the source in the folder cache. The first call downloads and configures it.
func Open(ctx context.Context, cache string) (*Tree, error) {
	tree := &Tree{dir: filepath.Join(cache, "source"), builds: filepath.Join(cache, "builds")}
	return tree, once(tree.dir, func() error {
		tarball, err := download(ctx, filepath.Join(cache, "apt"))
		if err != nil {
			return err
		}
		// The tarball has no configure script.
		_, err = run(ctx, tree.dir, "sh", "-c", `tar -xf "$0" --strip-components 1 && ./autogen.sh && `+configure, tarball)
		return err
	})
}

// configure has the flags of a hardened Debian build. -fcommon was the default of the compiler that made
// Debian's binaries, and the source depends on it.
const configure = `eval "$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)" &&
	./configure --prefix=/usr --sysconfdir=/etc --disable-static CFLAGS="$CFLAGS -fcommon"`

// At returns the source that is in dir already. Its libraries are kept in the folder builds.
func At(dir, builds string) *Tree { return &Tree{dir: dir, builds: builds} }

// Read returns a file of the source, named from its top folder.
func (t *Tree) Read(file string) ([]byte, error) {
	if !filepath.IsLocal(file) || filepath.Clean(file) != file {
		return nil, fmt.Errorf("%q is not a plain path from the top of the source", file)
	}
	return os.ReadFile(filepath.Join(t.dir, file))
}

// Copy fills dir with the source, and configures it there.
func (t *Tree) Copy(ctx context.Context, dir string) error {
	source, err := filepath.Abs(t.dir)
	if err == nil {
		_, err = run(ctx, dir, "sh", "-c", `cp -a "$0"/* . && `+configure, source)
	}
	return err
}

// Make runs the source's own build in a copy.
func Make(ctx context.Context, dir string, targets ...string) error {
	jobs := fmt.Sprintf("--jobs=%d", runtime.NumCPU())
	_, err := run(ctx, dir, "make", append([]string{"--silent", jobs}, targets...)...)
	return err
}

// once calls fill on an empty dir, unless an earlier call has succeeded.
func once(dir string, fill func() error) error {
	mark := filepath.Join(dir, ".complete")
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o644)
}

// run returns what a program prints. Its error holds what the program complained of.
func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var complaints bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &complaints
	cmd.Env = append(os.Environ(), "LC_ALL=C", "SOURCE_DATE_EPOCH=0", "MAKEFLAGS=")
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", program, err, strings.TrimSpace(complaints.String()))
	}
	return string(output), err
}
