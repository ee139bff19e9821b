package reference

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/test/daplsource"
)

// Series is repairs that fit one source, and each other.
type Series struct {
	tree    *daplsource.Tree
	repairs Repairs
	edits   map[*Repair][]daplsource.Edit
}

func checksum(text []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(text)) }

// On checks the repairs against a source.
func (rs Repairs) On(tree *daplsource.Tree) (*Series, error) {
	s := &Series{tree: tree, repairs: rs, edits: map[*Repair][]daplsource.Edit{}}
	var problems []error
	for _, r := range rs {
		if err := s.add(r); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", r.Path, err))
		}
	}
	return s, errors.Join(problems...)
}

func (s *Series) add(r *Repair) error {
	for _, spec := range r.Edits {
		edit, err := s.tree.ParseLines(spec)
		if err != nil {
			return err
		}
		text, err := s.tree.Read(edit.File)
		switch want := r.Expects[edit.File]; {
		case err != nil:
			return err
		case want == "":
			return fmt.Errorf("[expects] has no checksum of %s; `make reference-checksums` adds it", edit.File)
		case want != checksum(text):
			return fmt.Errorf("it expects another %s: the checksum is %s, not %s", edit.File, checksum(text), want)
		}
		for _, other := range s.repairs {
			if slices.ContainsFunc(s.edits[other], edit.Overlaps) {
				return fmt.Errorf("its edit of %s overlaps one of %s", strings.Fields(spec)[0], other.Path)
			}
		}
		s.edits[r] = append(s.edits[r], edit)
	}
	return nil
}

// files returns the text of each file that some of the repairs change, with their edits made.
func (s *Series) files(repairs Repairs) (map[string][]byte, error) {
	byFile := map[string][]daplsource.Edit{}
	for _, r := range repairs {
		for _, edit := range s.edits[r] {
			byFile[edit.File] = append(byFile[edit.File], edit)
		}
	}
	texts := map[string][]byte{}
	for file, edits := range byFile {
		text, err := s.tree.Read(file)
		if err == nil {
			texts[file], err = daplsource.Apply(text, edits)
		}
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// AddChecksums appends the checksums that a repair lacks to its file, whose only table is [expects].
func (r *Repair) AddChecksums(tree *daplsource.Tree) error {
	missing := map[string]string{}
	for _, spec := range r.Edits {
		file, _, _ := strings.Cut(spec, ":")
		text, err := tree.Read(file)
		if err != nil {
			return fmt.Errorf("%s: %w", r.Path, err)
		}
		if _, has := r.Expects[file]; !has {
			missing[file] = checksum(text)
		}
	}
	old, err := os.ReadFile(r.Path)
	if err != nil || len(missing) == 0 {
		return err
	}
	text := strings.TrimSpace(string(old)) + "\n"
	if r.Expects == nil {
		text += "\n[expects]\n"
	} else if !strings.Contains(text, "[expects]") {
		return fmt.Errorf(`%s: checksums can be added only if "expects" is written as a table, [expects]`, r.Path)
	}
	for _, file := range slices.Sorted(maps.Keys(missing)) {
		text += fmt.Sprintf("%q = %q\n", file, missing[file])
	}
	return os.WriteFile(r.Path, []byte(text), 0o644)
}
