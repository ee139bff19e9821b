// Package abi holds a packager's cases: a build exports what the release does. They load no library, so they
// run even if the provider does not open.
package abi

import (
	"cmp"
	"debug/elf"
	_ "embed"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/suite"
)

// Area is that of these cases.
const Area = "abi"

const basis suite.Basis = "the libraries of dapl 2.1.10"

func init() {
	suite.Register(
		suite.Case{Name: Area + "/libdat", Basis: basis, Run: libdat,
			Rule: "libdat2 has the soname of the release, and exports each of its functions under the same version."},
		suite.Case{Name: Area + "/provider", Basis: basis, Run: provider,
			Only: suite.Only{Kinds: slices.Sorted(maps.Keys(providerVersions)), Because: "the release has no such library"},
			Rule: "The provider has the soname of the release, and exports each of its functions under the same version."},
	)
}

//go:embed libdat2.txt
var datFunctions string

var providerVersions = map[harness.Kind]string{
	harness.UCM: "DAPL_OCM_2.0", harness.SCM: "DAPL_SCM_2.0", harness.CMA: "DAPL_CMA_2.0",
}

// release is one library as it was released.
type release struct {
	soname, version string
	functions       []string
	// setting is a variable that it reads, by which a build is known whatever it is called.
	setting string
}

func libdat(t *suite.T) {
	release{solib.DAT, "DAT_2.0", strings.Fields(datFunctions), datconf.OverrideVariable}.
		compare(t, cmp.Or(os.Getenv(dapl.LibraryEnv), solib.DAT))
}

func provider(t *suite.T) {
	functions := []string{"dat_provider_init", "dat_provider_fini", "dapl_extensions"}
	release{datconf.LibraryOf(t.Provider.Kind), providerVersions[t.Provider.Kind], functions, "DAPL_DBG_TYPE"}.
		compare(t, t.Provider.Library)
}

func (r release) compare(t *suite.T, library string) {
	path, _ := solib.Find(library)
	stem, _, _ := strings.Cut(r.soname, ".so")
	soname := solib.Soname(path)
	if !strings.HasPrefix(soname, stem) && !slices.Contains(solib.Strings(path), r.setting) {
		t.Skipf("%s is no build of %s", library, stem)
	}
	suite.Equal(t, "soname", r.soname, cmp.Or(soname, "none"))
	exported, unversioned := exportsOf(t, path), 0
	for _, function := range r.functions {
		versions, found := exported[function]
		switch delete(exported, function); {
		case !found:
			t.Mismatch(function+" is lost", function+"@@"+r.version, "no such function")
		case slices.Equal(versions, []string{""}):
			unversioned++
		case !slices.Contains(versions, r.version):
			t.Mismatch(function+" has lost its version", r.version, strings.Join(versions, ", "))
		}
	}
	if unversioned > 0 {
		t.Errorf("functions have no version", "%d lack %s; was the version script used?", unversioned, r.version)
	}
	if len(exported) > 0 {
		t.Logf("new since the release: %s", strings.Join(slices.Sorted(maps.Keys(exported)), " "))
	}
}

// exportsOf returns the versions of each function that a library exports.
func exportsOf(t *suite.T, path string) map[string][]string {
	file, err := elf.Open(path)
	if err != nil {
		t.CannotRun(err)
	}
	defer func() { _ = file.Close() }()
	symbols, _ := file.DynamicSymbols()
	exported := map[string][]string{}
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && elf.ST_BIND(s.Info) != elf.STB_LOCAL && elf.ST_TYPE(s.Info) != elf.STT_OBJECT {
			exported[s.Name] = append(exported[s.Name], s.Version)
		}
	}
	return exported
}
