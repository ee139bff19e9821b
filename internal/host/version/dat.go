package version

import (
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

// Library identifies a libdat2.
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
func DAT(path string) Library {
	if path == "" {
		path = solib.DAT
	}
	path, found := solib.Find(path)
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
