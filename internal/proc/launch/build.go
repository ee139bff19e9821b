package launch

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/daplharness/dtestx/internal/host/daplbuild"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/solib"
)

// BuildVariable hands the --build of a sim or an audit to a dtestx inside it.
const BuildVariable = "DTESTX_BUILD"

const libraryPathVariable = "LD_LIBRARY_PATH"

// datOfBuild and providerOfBuild replace the folder of a build by its library.
func (l *Libraries) datOfBuild() error {
	if l.DATBuild == "" {
		return nil
	}
	build, err := daplbuild.Find(l.DATBuild)
	if err == nil {
		l.DAT, l.DATBuild = build.DAT, ""
	}
	return err
}

func (l *Libraries) providerOfBuild(entry datconf.Entry) error {
	if l.ProviderBuild == "" {
		return nil
	}
	build, err := daplbuild.Find(l.ProviderBuild)
	if err != nil {
		return err
	}
	path, err := build.Provider(entry.Library)
	if err == nil {
		l.ProviderBuild = ""
		l.Provider, err = checkLibrary("--build", path)
	}
	return err
}

// onBuild gives the entries a build's providers. It drops those that the build lacks, so that no
// installed provider is tested in the build's name.
func onBuild(build *daplbuild.Build, entries []datconf.Entry) (kept []datconf.Entry) {
	if build == nil {
		return entries
	}
	for _, entry := range entries {
		var err error
		if entry.Library, err = build.Provider(entry.Library); err == nil {
			kept = append(kept, entry)
		}
	}
	return kept
}

// SoftNamesOf returns the soft providers that a build has.
func SoftNamesOf(build *daplbuild.Build) (names []string) {
	for _, entry := range onBuild(build, SoftEntries()) {
		names = append(names, entry.Name)
	}
	return names
}

// useBuild makes the loader find a build's libdat2 first. It gets a folder of its own, since the
// build's may hold other libraries.
func useBuild(env environment, dir string, build *daplbuild.Build) error {
	if _, err := checkLibrary("--build", build.DAT); err != nil {
		return err
	}
	if strings.ContainsAny(dir, ":;") {
		return errors.New(libraryPathVariable + " cannot hold the working folder " + dir)
	}
	env[BuildVariable], env[datLibraryVariable] = build.Dir, build.DAT
	env[libraryPathVariable] = strings.TrimSuffix(dir+":"+env[libraryPathVariable], ":")
	if soname := cmp.Or(solib.Soname(build.DAT), solib.DAT); soname != solib.DAT {
		return errors.New(build.DAT + " has the soname " + soname + ", but programs ask for " + solib.DAT)
	}
	return os.Symlink(build.DAT, filepath.Join(dir, solib.DAT))
}
