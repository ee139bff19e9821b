// Package solib finds and inspects shared objects without loading them.
package solib

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

// DAT is the soname of libdat2.
const DAT = "libdat2.so.2"

// Find returns the file that dlopen would choose for name, searching as ld.so(8) does: in
// LD_LIBRARY_PATH, the loader's cache and the default folders. A name with a slash is a path.
func Find(name string) (path string, found bool) {
	if strings.Contains(name, "/") {
		info, err := os.Stat(name)
		return name, err == nil && info.Mode().IsRegular()
	}
	var candidates []string
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		candidates = append(candidates, filepath.Join(dir, name))
	}
	candidates = append(candidates, cache()[name]...)
	// The default folders vary with the distribution, but hold the C library.
	for _, libc := range cache()["libc.so.6"] {
		candidates = append(candidates, filepath.Join(filepath.Dir(libc), name))
	}
	for _, pattern := range []string{"/usr/lib/*-linux-gnu", "/usr/lib64", "/lib64", "/usr/lib", "/lib"} {
		dirs, _ := filepath.Glob(pattern)
		for _, dir := range dirs {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	for _, candidate := range candidates {
		if machine := machineOf(candidate); machine != elf.EM_NONE && machine == ownMachine() {
			return candidate, true
		}
	}
	return "", false
}

// Strings returns the string constants of the shared object at path, or nil if it is none.
func Strings(path string) []string {
	object, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = object.Close() }()
	section := object.Section(".rodata")
	if section == nil {
		return nil
	}
	data, _ := section.Data()
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// Soname returns the name that the shared object at path was linked with, or "".
func Soname(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	object, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = object.Close() }()
	if names, _ := object.DynString(elf.DT_SONAME); len(names) > 0 {
		return names[0]
	}
	return ""
}

var ownMachine = sync.OnceValue(func() elf.Machine { return machineOf("/proc/self/exe") })

func machineOf(path string) elf.Machine {
	object, err := elf.Open(path)
	if err != nil {
		return elf.EM_NONE
	}
	defer func() { _ = object.Close() }()
	return object.Machine
}

var cacheLine = lazy.Regexp(`(?m)^\s+(\S+) \(.*\) => (.+)$`)

// cache maps the names in the loader's cache to their files. It is empty without ldconfig.
var cache = sync.OnceValue(func() map[string][]string {
	ldconfig := exec.Command("/sbin/ldconfig", "-p")
	ldconfig.Env = []string{"LC_ALL=C"}
	listing, _ := ldconfig.Output()
	files := map[string][]string{}
	for _, match := range cacheLine().FindAllStringSubmatch(string(listing), -1) {
		files[match[1]] = append(files[match[1]], match[2])
	}
	return files
})
