package daplbuild

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/solib"
)

// sanitizer is a runtime that instrumented code calls.
type sanitizer struct {
	trait harness.Traits
	// stem is that of its library, and prefix begins the symbols that it defines.
	stem, prefix string
}

var sanitizers = []sanitizer{{harness.ASan, "asan", "__asan_"}, {harness.UBSan, "ubsan", "__ubsan_"}}

// telltales are texts that only a build with that trait holds.
var telltales = map[harness.Traits]string{
	harness.Counters: "DCNT_IA_PZ_CREATE", harness.Debug: "DTO CQE", harness.Coverage: "GCOV_PREFIX",
}

// inspection is what a library shows of how it was built, even if it is stripped.
type inspection struct {
	traits          harness.Traits
	needed, imports []string
}

var inspections sync.Map

// inspect takes a path, or a name for the loader.
func inspect(library string) (found inspection) {
	if cached, known := inspections.Load(library); known {
		return cached.(inspection)
	}
	defer func() { inspections.Store(library, found) }()
	path, _ := solib.Find(library)
	file, err := elf.Open(path)
	if err != nil {
		return found
	}
	defer func() { _ = file.Close() }()
	found.needed, _ = file.ImportedLibraries()
	symbols, _ := file.ImportedSymbols()
	for _, symbol := range symbols {
		found.imports = append(found.imports, symbol.Name)
	}
	for _, s := range sanitizers {
		if found.calls(s.prefix) {
			found.traits |= s.trait
		}
	}
	constants := strings.Join(solib.Strings(path), "\x00")
	for trait, text := range telltales {
		if strings.Contains(constants, text) {
			found.traits |= trait
		}
	}
	return found
}

func (i inspection) calls(prefix string) bool {
	return slices.ContainsFunc(i.imports, func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// TraitsOf returns those that any of the libraries has. Each is a path, or a name for the loader.
func TraitsOf(libraries ...string) (traits harness.Traits) {
	for _, library := range libraries {
		traits |= inspect(library).traits
	}
	return traits
}

// Runtimes returns the sanitizers' libraries that a program must preload in order to open these.
func Runtimes(compiler []string, libraries ...string) (paths []string, err error) {
	for _, library := range libraries {
		if inspect(library).calls("__tsan_") || inspect(library).calls("__msan_") {
			return nil, fmt.Errorf("%s is built with ThreadSanitizer or MemorySanitizer, which work only if the whole "+
				"program is; use -fsanitize=address,undefined", library)
		}
	}
	for _, s := range sanitizers {
		at := slices.IndexFunc(libraries, func(library string) bool { return inspect(library).traits&s.trait != 0 })
		if at < 0 {
			continue
		}
		path := s.find(inspect(libraries[at]).needed, compiler)
		if path == "" {
			return nil, fmt.Errorf("%s needs the runtime lib%s, which is neither installed nor known to %s",
				libraries[at], s.stem, compiler[0])
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// find prefers the runtime that the library names. Clang, and libtool at times, link none.
func (s sanitizer) find(needed, compiler []string) string {
	name := "lib" + s.stem + ".so"
	if at := slices.IndexFunc(needed, func(library string) bool { return strings.Contains(library, s.stem) }); at >= 0 {
		name = needed[at]
		if path, found := solib.Find(name); found {
			return path
		}
	}
	printed, _ := exec.Command(compiler[0], append(slices.Clone(compiler[1:]), "-print-file-name="+name)...).Output()
	if path := strings.TrimSpace(string(printed)); filepath.IsAbs(path) && solib.Soname(path) != "" {
		return path
	}
	return ""
}
