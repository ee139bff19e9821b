package launch

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path/filepath"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/daplbuild"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/preload/softib"
)

// Libraries are builds to test in place of the installed ones. Empty means the installed one.
type Libraries struct {
	Provider string `json:"provider,omitempty"`
	DAT      string `json:"dat,omitempty"`
	// ProviderBuild and DATBuild are folders in which the host finds those two.
	ProviderBuild string `json:"provider_build,omitempty"`
	DATBuild      string `json:"dat_build,omitempty"`
}

// Target is a provider, as one host finds it.
type Target struct {
	harness.Provider
	// Entry is its line of dat.conf.
	Entry string `json:"entry"`
	// Libraries are those that replace the installed ones, by absolute path.
	Libraries Libraries `json:"libraries"`
	// Warnings are for the user: repairs that the entry needed, and duplicates passed over.
	Warnings []string `json:"warnings,omitempty"`
	// Host is where its workers start.
	Host Host `json:"-"`
}

// SoftEntries are the built-in providers: the installed libraries, on the software fabric.
func SoftEntries() []datconf.Entry {
	return []datconf.Entry{
		datconf.New("soft-ucm", datconf.LibraryOf(harness.UCM), softib.Device+" 1"),
		datconf.New("soft-scm", datconf.LibraryOf(harness.SCM), softib.Device+" 1"),
		datconf.New("soft-cma", datconf.LibraryOf(harness.CMA), "lo 0"),
	}
}

func softEntry(name string) (datconf.Entry, bool) {
	for _, entry := range SoftEntries() {
		if entry.Name == name {
			return entry, true
		}
	}
	return datconf.Entry{}, false
}

// Resolve finds a provider on this machine. Only a soft name, or any name inside `dtestx sim`,
// runs on the software fabric.
func Resolve(name string, libraries Libraries) (*Target, error) {
	err := libraries.datOfBuild()
	if err != nil {
		return nil, err
	}
	if libraries.Provider, err = checkLibrary("--provider-lib", libraries.Provider); err != nil {
		return nil, err
	}
	if libraries.DAT, err = checkLibrary("--dat-lib", libraries.DAT); err != nil {
		return nil, err
	}
	target := &Target{Host: Local{}}
	entry, soft := softEntry(name)
	if !soft {
		if entry, target.Warnings, err = registered(name, libraries); err != nil {
			return nil, err
		}
	}
	if err := libraries.providerOfBuild(entry); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if soft && libraries.Provider == "" && diagnose.Library(&datconf.File{}, entry) != nil {
		return nil, exit.CannotRunf("%s needs %s, which is not installed (Debian: libdapl2)", name, entry.Library)
	}
	target.Provider, target.Libraries = entry.Provider(), libraries
	if libraries.Provider != "" {
		entry.Library, target.Library = libraries.Provider, libraries.Provider
		built := datconf.KindOf(entry.Library)
		if built != harness.Unknown && target.Kind != harness.Unknown && built != target.Kind {
			return nil, exit.CannotRunf("--provider-lib %s is a %s provider, but %s is %s", entry.Library, built, name,
				target.Kind)
		}
		if target.Kind == harness.Unknown {
			target.Kind = built
		}
	}
	target.Traits = daplbuild.TraitsOf(entry.Library, cmp.Or(libraries.DAT, solib.DAT))
	_, inSim := softib.Inherited()
	target.Software = soft || inSim
	// Alone in its file, the entry has no duplicate to which libdat2 could fall back.
	text, err := datconf.Render([]datconf.Entry{entry})
	target.Entry = string(text)
	return target, err
}

// Compatible says why two targets cannot be the sides of one test, or is nil.
func Compatible(a, b *Target) error {
	switch {
	case a.Software != b.Software:
		return fmt.Errorf("%s and %s cannot reach each other: only one is on the software fabric", a.Name, b.Name)
	case a.Kind != b.Kind && a.Kind != harness.Unknown && b.Kind != harness.Unknown:
		return fmt.Errorf("%s and %s cannot reach each other: one is %s and the other %s", a.Name, b.Name, a.Kind, b.Kind)
	}
	return nil
}

func registered(name string, libraries Libraries) (datconf.Entry, []string, error) {
	file, err := Registry(libraries.DAT)
	if err != nil {
		return datconf.Entry{}, nil, err
	}
	choose := diagnose.Select
	if libraries.Provider != "" || libraries.ProviderBuild != "" {
		choose = diagnose.SelectAnyLibrary
	}
	entry, err := choose(file, name)
	if err != nil {
		return entry, nil, err
	}
	var warnings []string
	if !inSimRegistry() { // The sim has warned of every repair.
		warnings = diagnose.Warnings(file, entry)
	}
	if first := file.Named(name)[0]; first.Line != entry.Line && first.Openable() {
		warnings = append(warnings, diagnose.Printable(fmt.Sprintf(
			"%s:%d: %s is not installed, so %s is the duplicate on line %d, with %s",
			file.Path, first.Line, first.Library, name, entry.Line, entry.Library)))
	}
	return entry, warnings, nil
}

// checkLibrary returns the absolute path of a shared object, or "" for "".
func checkLibrary(flag, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return "", fmt.Errorf("%s %s: cannot be read as a shared object: %w", flag, path, err)
	}
	defer func() { _ = file.Close() }()
	if file.Type != elf.ET_DYN {
		return "", fmt.Errorf("%s %s: not a shared object", flag, path)
	}
	return filepath.Abs(path)
}
