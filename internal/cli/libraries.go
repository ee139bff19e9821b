package cli

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/host/daplbuild"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

func buildFlag() cli.Flag {
	return file("build", "use the libdat2 and the providers of the dapl tree or prefix in `DIR`")
}

func libraryFlags() []cli.Flag {
	return []cli.Flag{
		buildFlag(),
		file("provider-lib", "test the provider build at `PATH` in place of -P's library"),
		file("dat-lib", "use the libdat2 at `PATH`"),
	}
}

func (c *call) path(flag string) string {
	path, err := filepath.Abs(c.String(flag))
	c.check(err)
	return path
}

// buildFolder is that of --build, or of an outer sim or audit. It may be on another host.
func (c *call) buildFolder() string {
	if !c.IsSet("build") {
		return os.Getenv(launch.BuildVariable)
	}
	return c.path("build")
}

// build finds buildFolder's build on this machine. It is nil if there is none.
func (c *call) build() *daplbuild.Build {
	if c.buildFolder() == "" {
		return nil
	}
	build, err := daplbuild.Find(c.buildFolder())
	c.refuse(err != nil, "--build: %w", err)
	return build
}

// libraries reads libraryFlags.
func (c *call) libraries() launch.Libraries {
	return c.replaced(launch.Libraries{ProviderBuild: c.buildFolder(), DATBuild: c.buildFolder()}, "")
}

// replaced lays the flags for single libraries that have a prefix over libraries.
func (c *call) replaced(libraries launch.Libraries, prefix string) launch.Libraries {
	read := func(flag string) string {
		if c.String(flag) == "installed" && prefix != "" {
			return ""
		}
		return c.path(flag)
	}
	if flag := prefix + "provider-lib"; c.IsSet(flag) {
		libraries.Provider, libraries.ProviderBuild = read(flag), ""
	}
	if flag := prefix + "dat-lib"; c.IsSet(flag) {
		libraries.DAT, libraries.DATBuild = read(flag), ""
	}
	return libraries
}
