package launch

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/preload/native"
)

const (
	preloadVariable    = "LD_PRELOAD"
	asanVariable       = "ASAN_OPTIONS"
	datLibraryVariable = "DTESTX_DAT_LIB"
)

// environment is a child's variables.
type environment map[string]string

func callersEnvironment() environment {
	env := environment{}
	env.add(os.Environ())
	return env
}

// add sets variables given as NAME=VALUE.
func (e environment) add(assignments []string) {
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		e[name] = value
	}
}

func (e environment) byDefault(name, value string) {
	if _, set := e[name]; !set {
		e[name] = value
	}
}

// keep drops those of the caller's settings that must not reach the provider.
func (e environment) keep(which setting.Keep, provider harness.Provider) {
	callers := setting.Of(e.list())
	for name := range callers {
		if !which.Keeps(callers, name, provider) {
			delete(e, name)
		}
	}
}

// stayOnLoopback keeps scm off the host's real network interface.
func (e environment) stayOnLoopback() { e.byDefault(setting.Netdev, "lo") }

// silenceProviders avoids a race in ucm's logging, which can crash a UD test.
func (e environment) silenceProviders() { e.byDefault("DAPL_DBG_TYPE", "0") }

// useOneHeap spares a worker the heap that malloc makes for each thread, which grows a system call at a time.
func (e environment) useOneHeap() { e.byDefault("MALLOC_ARENA_MAX", "1") }

// preload adds one of our libraries to LD_PRELOAD, and returns its path. A copy that is there
// already stays in its stead. Otherwise it goes first, but for those named in behind.
func (e environment) preload(library *native.Library, behind ...*native.Library) (string, error) {
	path, err := library.Path()
	if err != nil {
		return "", err
	}
	loaded := e.preloads()
	if at := indexOf(loaded, library); at >= 0 {
		return loaded[at], nil
	}
	at := 0
	for _, earlier := range behind {
		at = max(at, indexOf(loaded, earlier)+1)
	}
	e[preloadVariable] = strings.Join(slices.Insert(loaded, at, path), ":")
	return path, nil
}

func (e environment) preloads() []string {
	return strings.FieldsFunc(e[preloadVariable], func(r rune) bool { return r == ':' || r == ' ' })
}

func indexOf(paths []string, library *native.Library) int {
	return slices.IndexFunc(paths, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), "lib"+library.Name+"-")
	})
}

func (e environment) list() []string {
	var assignments []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		assignments = append(assignments, name+"="+e[name])
	}
	return assignments
}

// commandLine spells a command for a shell, after those of its variables that choose libraries.
func commandLine(assignments, args []string) string {
	var words []string
	for _, assignment := range assignments {
		switch name, value, _ := strings.Cut(assignment, "="); name {
		case preloadVariable, datLibraryVariable, libraryPathVariable:
			words = append(words, name+"="+shellescape.Quote(value))
		}
	}
	return strings.Join(append(words, shellescape.QuoteCommand(args)), " ")
}
