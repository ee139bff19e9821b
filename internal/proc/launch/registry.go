package launch

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/host/daplbuild"
	"github.com/daplharness/dtestx/internal/host/datconf"
)

// Inside a sim, these name the private dat.conf and the user's file from which it was made.
const (
	privateRegistryVariable = "DTESTX_PRIVATE_DAT_CONF"
	userRegistryVariable    = "DTESTX_USER_DAT_CONF"
)

// Registry reads the user's dat.conf. Inside a sim that is the file behind the sim's cleaned copy,
// so that a diagnosis names the line which the user can correct.
func Registry(datLibrary string) (*datconf.File, error) {
	if inSimRegistry() {
		return datconf.Read(os.Getenv(userRegistryVariable))
	}
	return datconf.LoadFor(datLibrary)
}

// inSimRegistry reports whether our dat.conf is a sim's copy of the user's.
func inSimRegistry() bool {
	return os.Getenv(userRegistryVariable) != "" &&
		os.Getenv(privateRegistryVariable) == os.Getenv(datconf.OverrideVariable)
}

// useRegistry makes text the dat.conf of the processes that get env.
func useRegistry(env environment, dir string, text []byte) error {
	path := filepath.Join(dir, "dat.conf")
	env[datconf.OverrideVariable] = path
	return os.WriteFile(path, text, 0o600)
}

// useSimRegistry gives the processes that get env some soft entries and the user's own, with the
// providers of a build if there is one.
func useSimRegistry(env environment, dir string, soft []datconf.Entry, build *daplbuild.Build) error {
	file, err := Registry("")
	if err != nil {
		return err
	}
	for _, problem := range file.Problems {
		logrus.Warn(problem.String())
	}
	own := slices.DeleteFunc(slices.Clone(file.Entries), func(entry datconf.Entry) bool {
		taken := slices.ContainsFunc(soft, func(e datconf.Entry) bool { return e.Name == entry.Name })
		return taken || !entry.Registered() || !entry.Writable()
	})
	text, err := datconf.Render(onBuild(build, slices.Concat(soft, own)))
	if err != nil {
		return err
	}
	if err := useRegistry(env, dir, text); err != nil || file.Missing {
		return err
	}
	env[privateRegistryVariable] = env[datconf.OverrideVariable]
	env[userRegistryVariable], err = filepath.Abs(file.Path)
	return err
}
