// Package native turns the C sources embedded in the binary into shared
// objects that a child process can preload.
package native

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/host/scratch"
)

// Folders of Library.Files.
const (
	SourceDir   = "c"
	PrebuiltDir = "prebuilt"
)

// commonFlags are given to the compiler for every library.
var commonFlags = []string{
	"-std=gnu11", "-O2", "-g", "-fPIC", "-shared", "-pthread", "-D_GNU_SOURCE", "-Wall", "-Wextra",
}

// Library is one preloadable C library.
type Library struct {
	// Name is the file name without "lib" and ".so".
	Name string
	// Files holds the sources below SourceDir, and below PrebuiltDir any shared object that make built.
	Files fs.FS
	// Flags are further compiler and linker flags. The compiler runs inside SourceDir.
	Flags []string
	// Arch is the GOARCH that the compiler builds for, if that is not this program's.
	Arch string

	once sync.Once
	path string
	err  error
}

// FileName is the shared object's name. It holds a hash of the sources, the flags and the
// architecture, so a stale build is never picked up.
func (l *Library) FileName() (string, error) {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, cmp.Or(l.Arch, runtime.GOARCH), commonFlags, l.Flags)
	err := l.walkSources(func(name string, text []byte) error {
		_, _ = fmt.Fprintln(hash, name, len(text))
		_, err := hash.Write(text)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("read the sources of lib%s: %w", l.Name, err)
	}
	return fmt.Sprintf("lib%s-%s.so", l.Name, hex.EncodeToString(hash.Sum(nil)[:8])), nil
}

// Path returns a usable copy of the library in the user's cache. It unpacks the prebuilt
// object if the binary has one, and compiles the sources otherwise.
func (l *Library) Path() (string, error) {
	l.once.Do(func() { l.path, l.err = l.install() })
	return l.path, l.err
}

func (l *Library) install() (string, error) {
	name, err := l.FileName()
	if err != nil {
		return "", err
	}
	dir, err := cacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// Workers of one job start together: the lock lets one of them do the work. Where the file system
	// has no locks, that work is only repeated, since files appear by rename.
	if lock, err := scratch.Lock(dir, unix.LOCK_EX); err == nil {
		defer func() { _ = lock.Close() }()
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	partial := fmt.Sprintf("%s.%d.part", path, os.Getpid())
	defer func() { _ = os.Remove(partial) }()
	if object, readErr := fs.ReadFile(l.Files, PrebuiltDir+"/"+name); readErr == nil {
		err = os.WriteFile(partial, object, 0o600)
	} else {
		err = l.Build(partial)
	}
	if err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

// Build compiles the library to out, with extra flags such as -Werror or a sanitizer.
func (l *Library) Build(out string, extra ...string) error {
	out, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "dtestx-build-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	args := append([]string{"-o", out, "-I.", "-ffile-prefix-map=" + work + "=" + l.Name}, commonFlags...)
	err = l.walkSources(func(name string, text []byte) error {
		if strings.HasSuffix(name, ".c") {
			args = append(args, name)
		}
		path := filepath.Join(work, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return os.WriteFile(path, text, 0o600)
	})
	if err != nil {
		return fmt.Errorf("unpack the sources of lib%s: %w", l.Name, err)
	}
	compiler := Compiler()
	cmd := exec.Command(compiler[0], slices.Concat(compiler[1:], args, l.Flags, extra, []string{"-ldl", "-lrt"})...)
	cmd.Dir = work
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("compile lib%s (this needs a C compiler and the packages libdapl-dev, libibverbs-dev and "+
			"librdmacm-dev; a binary from `make build` needs neither): %w\n%s", l.Name, err, bytes.TrimSpace(output))
	}
	return nil
}

// Compiler is the C compiler's command: $CC, or cc.
func Compiler() []string {
	if words := strings.Fields(os.Getenv("CC")); len(words) > 0 {
		return words
	}
	return []string{"cc"}
}

// walkSources visits each source file in a fixed order, named relative to SourceDir.
func (l *Library) walkSources(visit func(name string, text []byte) error) error {
	return fs.WalkDir(l.Files, SourceDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(l.Files, path)
		if err != nil {
			return err
		}
		return visit(strings.TrimPrefix(path, SourceDir+"/"), text)
	})
}
