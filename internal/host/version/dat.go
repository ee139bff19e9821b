package version

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/daplharness/dtestx/internal/host/solib"
)

// packageQueryTimeout bounds the package manager, whose database may be locked.
const packageQueryTimeout = 10 * time.Second

// Library identifies a shared object.
type Library struct {
	// Path is the file itself, with links resolved, or "" if there is none.
	Path string `json:"path"`
	// Package is the name and version of the package that owns the file. libdat2 has no version
	// string of its own, and every 2.x release has the same soname.
	Package string `json:"package,omitempty"`
}

func (l Library) String() string {
	switch {
	case l.Path == "":
		return "not found"
	case l.Package == "":
		return l.Path + " (from no package)"
	}
	return fmt.Sprintf("%s (%s)", l.Path, l.Package)
}

// DAT identifies the libdat2 at path, or the installed one if path is "".
func DAT(path string) Library { return Of(cmp.Or(path, solib.DAT)) }

// Glibc is the C library's name and version, or "" if it does not say.
func Glibc() string { return query("getconf", "GNU_LIBC_VERSION") }

// Of identifies the library that dlopen would choose for name.
func Of(name string) Library {
	path, found := solib.Find(name)
	if !found {
		return Library{}
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return Library{Path: path, Package: owner(path)}
}

func owner(path string) string {
	if name, _, found := strings.Cut(query("dpkg-query", "--search", path), ": "); found {
		return query("dpkg-query", "--show", "--showformat=${Package} ${Version}", name)
	}
	return query("rpm", "--query", "--queryformat=%{NAME} %{VERSION}-%{RELEASE}", "--file", path)
}

// query returns a command's output, or "" if it fails.
func query(name string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), packageQueryTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, name, args...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}
