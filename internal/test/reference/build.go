package reference

import (
	"context"

	"github.com/daplharness/dtestx/internal/test/daplsource"
)

// Build makes dir a built tree of the repaired source. A later call compiles only what has changed.
// The targets are those of dapl's Makefile; the default is all.
func (s *Series) Build(ctx context.Context, dir string, targets ...string) error {
	texts, err := s.files(s.repairs)
	if err != nil {
		return err
	}
	dest, err := claim(dir, ".dtestx-reference")
	if err != nil {
		return err
	}
	if !dest.Filled {
		if err := s.tree.Copy(ctx, dir); err != nil {
			return err
		}
		dest.Filled = true
	}
	if err := dest.write(texts, s.original); err != nil {
		return err
	}
	return daplsource.Make(ctx, dir, targets...)
}

// original is a file of the source, or nil.
func (s *Series) original(file string) []byte {
	text, _ := s.tree.Read(file)
	return text
}
