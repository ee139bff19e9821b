package datconf

import (
	"slices"

	"github.com/daplharness/dtestx/internal/base/lazy"
	"github.com/daplharness/dtestx/internal/host/solib"
)

// fallbackPath is what every libdat2 tries after the path that it was built with.
const fallbackPath = "/etc/dat.conf"

var builtInPath = lazy.Regexp(`^/.*/dat\.conf$`)

// searchPaths returns the files that a libdat2 tries, in order, from the paths compiled into it.
func searchPaths(datLibrary string) []string {
	if datLibrary == "" {
		datLibrary, _ = solib.Find(solib.DAT)
	}
	paths := slices.DeleteFunc(solib.Strings(datLibrary), func(s string) bool { return !builtInPath().MatchString(s) })
	if len(paths) == 0 {
		return SystemPaths
	}
	return append(slices.DeleteFunc(paths, func(s string) bool { return s == fallbackPath }), fallbackPath)
}
