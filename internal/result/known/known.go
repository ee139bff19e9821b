// Package known holds the findings that providers are known to have, and tells a failure that
// one of them accounts for from a new one.
package known

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/textfile"
	"github.com/daplharness/dtestx/internal/result"
)

const (
	// Version is the version of the file format.
	Version = 2
	// MaxFileSize is the size of the largest file that Load reads.
	MaxFileSize = 4 << 20
	// Off is given to Load in place of a file to leave out the built-in findings. The built-in offers stay,
	// and so do the excuses that hold everywhere, outside the cases of their own findings.
	Off = "off"
)

//go:embed builtin/*.toml
var builtin embed.FS

// Finding is one bug of one or more providers.
type Finding struct {
	ID    string
	Title string
	// Class may be empty.
	Class result.Class
	// Reason is the evidence that the provider is at fault.
	Reason string
	// Reproduce is a command that shows the bug, if running its first case is not the best way.
	Reproduce string
	// Retired is an id that is no longer a finding. It has only the matches that a later file adds.
	Retired bool
	Matches []Match

	// inherited are the providers of an added match that names none.
	inherited []string
}

// Match is one way in which a finding shows.
type Match struct {
	// Providers are kinds, or the names of other libraries up to ".so".
	Providers []string
	// Build has the traits without which a provider does not show it.
	Build harness.Traits
	// Hardware keeps the match from holding on the software fabric.
	Hardware bool
	// Case is empty if the match holds everywhere.
	Case, Signature Pattern
	// Ceiling is the largest Amount that a matching failure may have.
	Ceiling float64
	// Race is nil unless the match is intermittent. The matches of one table share it.
	Race *Race

	// valueless lets a signature go on with a value, which it may have lacked when version 1 was current.
	valueless bool
}

// Everywhere reports whether the match excuses its signature in any case.
func (m Match) Everywhere() bool { return m.Case == "" }

// holdsFor returns the test of whether a match holds for the provider.
func holdsFor(provider harness.Provider) func(*Match) bool {
	key := keyOf(provider)
	return func(m *Match) bool {
		return slices.Contains(m.Providers, key) && provider.Traits&m.Build == m.Build && (!m.Hardware || !provider.Software)
	}
}

// Set is the findings in force, and what each kind of provider offers.
type Set struct {
	findings []*Finding
	// off are the findings that were left out. Without their excuses, every case would fail for a bug that
	// is not its subject.
	off []*Finding
	// withdrawn are those that a file has removed.
	withdrawn []*Finding
	offers    []offerTable
}

// Load returns the built-in findings with each file laid over them in turn.
func Load(files ...string) (*Set, error) {
	set := &Set{}
	if err := set.addFile("offers.toml", builtinOffers); err != nil {
		return nil, err
	}
	if err := set.addFolder(builtin, "builtin"); err != nil {
		return nil, err
	}
	if slices.Contains(files, Off) {
		set.findings, set.off = nil, set.findings
	}
	for _, file := range files {
		if file == Off {
			continue
		}
		text, err := textfile.Read(file, MaxFileSize)
		if err != nil {
			return nil, err
		}
		if err := set.addFile(file, text); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// Findings returns the findings in the order of their ids, the retired ones too.
func (s *Set) Findings() []*Finding {
	return slices.SortedFunc(slices.Values(s.findings), func(a, b *Finding) int { return strings.Compare(a.ID, b.ID) })
}

// Reinstated returns the set with the findings that files have withdrawn, or the set itself if there are none. A
// withdrawal speaks of the build under test, and not of an older one that it is tested against.
func (s *Set) Reinstated() *Set {
	if s == nil || len(s.withdrawn) == 0 {
		return s
	}
	whole := &Set{findings: s.findings, off: s.off, offers: s.offers}
	if len(s.off) > 0 {
		whole.off = slices.Concat(s.off, s.withdrawn)
	} else {
		whole.findings = slices.Concat(s.findings, s.withdrawn)
	}
	return whole
}

func (s *Set) addFile(name string, text []byte) error {
	parsed, err := parse(name, text)
	if err != nil {
		return err
	}
	s.offers = append(s.offers, parsed.Offer...)
	return s.addLayer(parsed.Finding)
}

// addFolder adds all of a folder's files as one layer, so that their order does not matter.
func (s *Set) addFolder(files fs.FS, folder string) error {
	names, err := fs.Glob(files, folder+"/*.toml")
	if err != nil {
		return err
	}
	var layer []entry
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		parsed, err := parse(name, text)
		if err != nil {
			return err
		}
		layer, s.offers = append(layer, parsed.Finding...), append(s.offers, parsed.Offer...)
	}
	return s.addLayer(layer)
}

// addLayer applies withdrawals and definitions, which displace a lower layer's finding of the
// same id, and then the entries that extend a finding.
func (s *Set) addLayer(entries []entry) error {
	decidedIn := map[string]string{}
	for _, e := range entries {
		if e.extends() {
			continue
		}
		if file, twice := decidedIn[e.ID]; twice {
			return e.errorf("the id is already used in %s; to add cases to that finding, leave out title and reason", file)
		}
		decidedIn[e.ID] = e.place
		// Withdrawing what is not there is no error: a later dtestx may have dropped the finding.
		displaced := func(f *Finding) bool { return f.ID == e.ID }
		for _, lower := range [][]*Finding{s.findings, s.off} {
			if at := slices.IndexFunc(lower, displaced); at >= 0 && e.Withdrawn {
				s.withdrawn = slices.Insert(s.withdrawn, 0, lower[at])
			}
		}
		s.findings, s.off = slices.DeleteFunc(s.findings, displaced), slices.DeleteFunc(s.off, displaced)
		if e.Withdrawn {
			continue
		}
		finding, err := e.define()
		if err != nil {
			return err
		}
		s.findings = append(s.findings, finding)
	}
	for _, e := range entries {
		if !e.extends() {
			continue
		}
		finding := s.find(e.ID)
		if finding == nil {
			return e.errorf("it has no title and no reason, and there is no finding of that id to extend")
		}
		matches, err := e.matches(finding.inherited)
		if err != nil {
			return err
		}
		finding.Matches = append(finding.Matches, matches...)
		finding.Class = cmp.Or(e.Class, finding.Class)
	}
	return nil
}

func (s *Set) find(id string) *Finding {
	for _, finding := range s.findings {
		if finding.ID == id {
			return finding
		}
	}
	return nil
}

// libraries names the library of each kind of provider.
var libraries = map[string]string{
	string(harness.UCM): "libdaploucm",
	string(harness.SCM): "libdaploscm",
	string(harness.CMA): "libdaplofa",
}

// keyOf is the name by which findings know a provider. A build under test has the kind of the
// library that it stands in for, whatever its path.
func keyOf(provider harness.Provider) string {
	if libraries[string(provider.Kind)] != "" {
		return string(provider.Kind)
	}
	return libraryKey(provider.Library)
}

func libraryKey(library string) string {
	stem, _, _ := strings.Cut(path.Base(library), ".so")
	for kind, name := range libraries {
		if stem == name {
			return kind
		}
	}
	return stem
}

// parseProvider turns a kind or a library's name, as a file spells it, into a key.
func parseProvider(name string) (string, error) {
	name = strings.TrimSpace(name)
	if kind := strings.ToLower(name); libraries[kind] != "" {
		return kind, nil
	}
	if strings.HasPrefix(path.Base(name), "lib") || strings.Contains(name, ".so") {
		return libraryKey(name), nil
	}
	return "", fmt.Errorf(`the provider %q is not "ucm", "scm", "cma" or the file name of a library`, name)
}
