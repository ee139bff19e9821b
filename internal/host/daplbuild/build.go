// Package daplbuild finds the libraries of one build of dapl: in a built source tree, in the folder of an
// out-of-tree build, or below the prefix of an installation.
package daplbuild

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/lazy"
	"github.com/daplharness/dtestx/internal/host/datconf"
)

// Where libtool leaves the libraries, from the top of a tree.
const (
	datFolder      = "dat/udat/.libs"
	providerFolder = "dapl/udapl/.libs"
)

const datStem = "libdat2"

// places are where a build may be, from the folder that the user named. A group hides the later ones.
var places = [][]string{
	{"."},
	{"lib*", "lib*/*"},
	{"*", "*/*", "*/lib*/*", "*/*/lib*", "*/*/lib*/*"},
}

var sharedObject = lazy.Regexp(`^(libdat2|libdapl\w+)\.so(\.[0-9]+)*$`)

// Build is the libraries of one build, by absolute path.
type Build struct {
	Dir string
	DAT string
	// Providers are keyed by the start of their file names, such as libdaploucm.
	Providers map[string]string
}

// Find returns the one build in or below dir.
func Find(dir string) (*Build, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("a build of dapl must be a folder: %w", err)
	}
	for _, patterns := range places {
		builds, err := findAt(dir, patterns)
		switch {
		case err != nil:
			return nil, err
		case len(builds) == 1:
			return builds[0], builds[0].incomplete()
		case len(builds) > 1:
			var dirs []string
			for _, build := range builds {
				dirs = append(dirs, build.Dir)
			}
			return nil, fmt.Errorf("%s holds %d builds of dapl; name one of them: %s", dir, len(dirs), strings.Join(dirs, ", "))
		}
	}
	return nil, fmt.Errorf("%s holds no build of dapl: %s", dir, whyNone(dir))
}

// findAt returns the builds in the folders that match. One that links lead to counts once.
func findAt(top string, patterns []string) (builds []*Build, err error) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(top), pattern)
		for _, match := range matches {
			dir := filepath.Join(top, match)
			if slices.ContainsFunc(builds, func(b *Build) bool { return strings.HasPrefix(dir, b.Dir+"/") }) {
				continue
			}
			build, err := read(dir)
			if err != nil {
				return nil, err
			}
			same := func(b *Build) bool { return b.DAT == build.DAT && maps.Equal(b.Providers, build.Providers) }
			if (build.DAT != "" || len(build.Providers) > 0) && !slices.ContainsFunc(builds, same) {
				builds = append(builds, build)
			}
		}
	}
	return builds, nil
}

// read takes dir for the top of a tree, or else for a folder of libraries.
func read(dir string) (*Build, error) {
	found, err := librariesIn(filepath.Join(dir, datFolder), filepath.Join(dir, providerFolder))
	if err == nil && len(found) == 0 {
		found, err = librariesIn(dir)
	}
	build := &Build{Dir: dir, DAT: found[datStem], Providers: found}
	delete(found, datStem)
	return build, err
}

// librariesIn returns the real file of each library. The link NAME.so says which version was built last.
func librariesIn(dirs ...string) (map[string]string, error) {
	found, linked := map[string]string{}, map[string]bool{}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries { // In order of name, so NAME.so is the first of its kind.
			match := sharedObject().FindStringSubmatch(entry.Name())
			if match == nil || linked[match[1]] {
				continue
			}
			stem := match[1]
			path, err := filepath.EvalSymlinks(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, fmt.Errorf("the link %s leads nowhere: %w", filepath.Join(dir, entry.Name()), err)
			}
			if cmp.Or(found[stem], path) != path {
				return nil, fmt.Errorf("%s holds two versions of %s; remove one: %s, %s", dir, stem, found[stem], path)
			}
			found[stem], linked[stem] = path, match[2] == ""
		}
	}
	return found, nil
}

func (b *Build) incomplete() error {
	missing := "provider"
	switch {
	case b.DAT == "":
		missing = datStem
	case len(b.Providers) > 0:
		return nil
	}
	return fmt.Errorf("the build in %s has no %s: name the top of a tree in which make has finished", b.Dir, missing)
}

func whyNone(dir string) string {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	switch {
	case has(datFolder+"/libdat2.a") || has("lib/libdat2.a"):
		return "it has only static libraries; configure it without --disable-shared"
	case has("config.status"):
		return "it is configured, but not built; run make there"
	case has("dat/udat/udat.c"):
		return "it is the source; run ./autogen.sh, ./configure and make there, or name the folder in which you built it"
	}
	return "there is no libdat2.so in it, in its lib or " + datFolder + ", or in those of a folder below"
}

// Holds reports whether the file at a path without links is one of the build's.
func (b *Build) Holds(path string) bool {
	return path == b.DAT || slices.Contains(slices.Collect(maps.Values(b.Providers)), path)
}

// Provider returns the build's counterpart of a library that dat.conf names.
func (b *Build) Provider(library string) (string, error) {
	stem, _, _ := strings.Cut(filepath.Base(cmp.Or(datconf.LibraryOf(datconf.KindOf(library)), library)), ".so")
	if path, built := b.Providers[stem]; built {
		return path, nil
	}
	return "", fmt.Errorf("the build in %s has no %s, only %s", b.Dir, stem,
		strings.Join(slices.Sorted(maps.Keys(b.Providers)), " and "))
}
