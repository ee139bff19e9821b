// Package registry holds the cases for libdat2's registry of providers.
package registry

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "registry/lists-the-provider", Basis: suite.Manual("dat_registry_list_providers"),
			Run: listsTheProvider,
			Rule: "The list has the provider under test once, with the version and thread safety that open it, " +
				"whether it is open or not."},
		suite.Case{Name: "registry/count", Basis: suite.Manual("dat_registry_list_providers"), Run: count,
			Rule: "A list with no room fails and gives the number of entries; one with room to spare returns just those."},
		suite.Case{Name: "registry/null-arguments", Basis: suite.Manual("dat_registry_list_providers"), Run: nullArguments,
			Rule: "A NULL list or count is refused."},
		suite.Case{Name: "registry/name-is-exact", Basis: suite.Manual("dat_ia_open"), Run: nameIsExact,
			Rule: "A name that only resembles a registered one is not found, and the attempt leaves the real one usable."},
		suite.Case{Name: "registry/newer-version", Basis: suite.Manual("dat_registry_list_providers"), Run: newerVersion,
			Rule: "A provider is not opened for another major version, or for a later minor version than it has."},
		suite.Case{Name: "registry/thread-safety", Basis: suite.Manual("dat_registry_list_providers"), Run: threadSafety,
			Rule: "A thread-safe open is served only by an entry that is listed as thread-safe."},
		suite.Case{Name: "registry/reload-elsewhere", Basis: suite.Robustness, Run: reloadElsewhere,
			Rule: "An unloaded provider leaves nothing in the registry: " +
				"it opens again when its library has to load at another address."},
	)
}

func listsTheProvider(t *suite.T) {
	options := dapl.DefaultOpenOptions()
	want := dapl.ProviderInfo{Name: t.Provider.Name, Version: options.Version, ThreadSafe: options.ThreadSafe}
	before := fixture.Get(dapl.Providers())(t)
	suite.Equal(t, "matching entries", 1, len(slices.DeleteFunc(slices.Clone(before), func(p dapl.ProviderInfo) bool {
		return p != want
	})))
	a := fixture.Open(t)
	fixture.Same(t, "the list while open", fmt.Sprint(before), fmt.Sprint(fixture.Get(dapl.Providers())(t)))
	a.Close()
	fixture.Same(t, "the list after the close", fmt.Sprint(before), fmt.Sprint(fixture.Get(dapl.Providers())(t)))
}

func count(t *suite.T) {
	fixture.Open(t)
	_, total, err := dapl.ListProviders(0)
	t.ErrorIs("no room", err, dapl.ErrInvalidParameter)
	suite.Require(t, "the count is positive", true, total > 0)
	_, returned, err := dapl.ListProviders(total + 10)
	t.Must(err)
	fixture.Same(t, "entries returned", total, returned)
}

func nullArguments(t *suite.T) {
	fixture.Open(t)
	t.ErrorIs("NULL count", dapl.Misuse{}.ListProvidersNullCount(), dapl.ErrInvalidParameter)
	t.ErrorIs("NULL list", dapl.Misuse{}.ListProvidersNullList(), dapl.ErrInvalidParameter)
}

func nameIsExact(t *suite.T) {
	for what, name := range map[string]string{
		"a longer name": t.Provider.Name + "?", "a leading space": " " + t.Provider.Name, "no name": "",
		"the longest legal name": strings.Repeat("?", 255),
	} {
		t.ErrorIs(what, fixture.Err(dapl.Open(name)), dapl.ErrProviderNotFound)
	}
	t.ErrorIs("an overlong name", fixture.Err(dapl.Open(strings.Repeat("?", 4096))), dapl.ErrInvalidParameter,
		dapl.ErrProviderNotFound)
	fixture.Open(t)
}

func newerVersion(t *suite.T) {
	fixture.Open(t)
	for what, version := range map[string]dapl.Version{"major": {Major: 99}, "minor": {Major: 2, Minor: 99}} {
		options := dapl.DefaultOpenOptions()
		options.Version = version
		t.ErrorIs(what, fixture.Err(dapl.OpenWith(t.Provider.Name, options)), dapl.ErrProviderNotFound)
	}
}

func threadSafety(t *suite.T) {
	fixture.Open(t)
	options := dapl.DefaultOpenOptions()
	options.ThreadSafe = true
	listed := slices.Contains(fixture.Get(dapl.Providers())(t),
		dapl.ProviderInfo{Name: t.Provider.Name, Version: options.Version, ThreadSafe: true})
	if listed {
		suite.Equal(t, "is_thread_safe", true, fixture.OpenWith(t, options).Provider.ThreadSafe)
	} else {
		t.ErrorIs("open", fixture.Err(dapl.OpenWith(t.Provider.Name, options)), dapl.ErrProviderNotFound)
	}
}

// A library usually loads where it was before, which makes a stale pointer into it good again.
func reloadElsewhere(t *suite.T) {
	a := fixture.Open(t)
	vacated := codeMappings(t)
	a.Close()
	remaining := codeMappings(t)
	maps.DeleteFunc(vacated, func(start, _ uintptr) bool { return remaining[start] != 0 })
	for start, size := range vacated {
		const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_FIXED_NOREPLACE
		// EEXIST means that something else has taken the place, which serves as well.
		if _, _, errno := unix.Syscall6(unix.SYS_MMAP, start, size, unix.PROT_NONE, flags, ^uintptr(0), 0); errno != 0 &&
			errno != unix.EEXIST {
			t.CannotRun(fmt.Errorf("occupying the unloaded library's addresses: %w", errno))
		}
	}
	t.Step("open again")
	fixture.Ping(fixture.Pair(t))
}

// codeMappings gives the size of each executable mapping of this process, by its address.
func codeMappings(t *suite.T) map[uintptr]uintptr {
	text := stage.FromHost(os.ReadFile("/proc/self/maps"))(t)
	sizes := map[uintptr]uintptr{}
	for line := range strings.Lines(string(text)) {
		var start, end uintptr
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err == nil && access == "r-xp" {
			sizes[start] = end - start
		}
	}
	return sizes
}
