// Package reference makes the reference providers: dapl's source with a repair for each known finding.
// docs/reference.md has the format of a repair.
//
// The tests that build them need the build tag reference: run `make test-reference`.
package reference

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// Version is the version of the file format.
const Version = 1

// Repair is one file of the folder of repairs. It has exactly one of Edits, SameAs and None.
type Repair struct {
	Version int
	// What is the patch's message: a subject, and after an empty line the body.
	What string
	// Edits are as daplsource.Tree.ParseLines reads them.
	Edits []string
	// Needs are the repairs without which this one does not build or work.
	Needs []string
	// HiddenBy are repairs that leave this one's cause, but keep its finding's cases from showing it.
	HiddenBy []string `toml:"hidden_by"`
	// Expects has the checksum of each file that the edits name.
	Expects map[string]string
	// SameAs is the finding whose repair removes this one's cause too.
	SameAs string `toml:"same_as"`
	// None is the reason that no small repair exists.
	None string

	// ID is the finding's id.
	ID string `toml:"-"`
	// Path is the repair's own file.
	Path string `toml:"-"`
}

// Repairs are in an order in which each follows those that it needs.
type Repairs []*Repair

// Load reads a folder of repairs. It needs no source.
func Load(dir string) (Repairs, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	byID := map[string]*Repair{}
	for _, entry := range entries {
		id, isRepair := strings.CutSuffix(entry.Name(), ".toml")
		if !isRepair || strings.HasPrefix(id, ".") {
			continue
		}
		r := &Repair{ID: id, Path: filepath.Join(dir, entry.Name())}
		if err := r.decode(); err != nil {
			return nil, fmt.Errorf("%s: %w", r.Path, err)
		}
		byID[id] = r
	}
	return inOrder(byID)
}

func (r *Repair) decode() error {
	keys, err := toml.DecodeFile(r.Path, r)
	if err != nil {
		return err
	}
	r.What, r.None = strings.TrimSpace(strings.ReplaceAll(r.What, "\r\n", "\n")), strings.TrimSpace(r.None)
	for i, edit := range r.Edits {
		r.Edits[i] = strings.ReplaceAll(edit, "\r\n", "\n")
	}
	kinds := slices.DeleteFunc([]int{len(r.Edits), len(r.SameAs), len(r.None)}, func(n int) bool { return n == 0 })
	switch {
	case r.Version != Version:
		return fmt.Errorf("it needs version = %d, and has %d", Version, r.Version)
	case len(keys.Undecoded()) > 0:
		return fmt.Errorf("unknown key %q", keys.Undecoded()[0])
	case len(kinds) != 1:
		return errors.New(`it needs exactly one of "edits", "same_as" and "none"`)
	case len(r.Edits) > 0 && r.What == "":
		return errors.New(`it needs "what", the message of its patch`)
	}
	return nil
}

// bases are the repairs that a build must have for this one to hold.
func (r *Repair) bases() []string {
	if r.SameAs != "" {
		return append(slices.Clone(r.Needs), r.SameAs)
	}
	return r.Needs
}

func inOrder(byID map[string]*Repair) (Repairs, error) {
	var ordered Repairs
	var add func(r *Repair, path []string) error
	add = func(r *Repair, path []string) error {
		if slices.Contains(path, r.ID) {
			return fmt.Errorf("%s: repairs need each other: %s", r.Path, strings.Join(append(path, r.ID), ", "))
		}
		if slices.Contains(ordered, r) {
			return nil
		}
		for _, id := range slices.Concat(r.bases(), r.HiddenBy) {
			if byID[id] == nil || len(byID[id].Edits) == 0 {
				return fmt.Errorf("%s: there is no repair %q with edits of its own", r.Path, id)
			}
		}
		for _, id := range r.bases() {
			if err := add(byID[id], append(path, r.ID)); err != nil {
				return err
			}
		}
		ordered = append(ordered, r)
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		if err := add(byID[id], nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

// Without leaves out some repairs, and those that need them. Leaving out a finding that shares its cause
// leaves out the repair of that cause.
func (rs Repairs) Without(ids ...string) (Repairs, error) {
	gone := map[string]bool{}
	for _, id := range ids {
		at := slices.IndexFunc(rs, func(r *Repair) bool { return r.ID == id })
		if at < 0 {
			return nil, fmt.Errorf("there is no repair %q", id)
		}
		gone[id], gone[rs[at].SameAs] = true, true
	}
	var left Repairs
	for _, r := range rs {
		if gone[r.ID] = gone[r.ID] || slices.ContainsFunc(r.bases(), func(id string) bool { return gone[id] }); !gone[r.ID] {
			left = append(left, r)
		}
	}
	return left, nil
}
