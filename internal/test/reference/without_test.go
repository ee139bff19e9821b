//go:build reference

package reference

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/test/daplsource"
)

var repairsFlag = flag.String("repairs", "", "leave out only the repairs whose ids match")

// TestEachRepairIsNeeded leaves out a repair and those that need it, on the first provider that has its finding.
// TestTheSuitePasses shows that the same cases pass with it.
func TestEachRepairIsNeeded(t *testing.T) {
	l := openLane(t)
	repaired, err := l.files(l.repairs)
	require.NoError(t, err)
	builds := filepath.Join(cacheDir(t, "reference-builds"), checksum(fmt.Append(nil, repaired)))
	older, _ := filepath.Glob(filepath.Join(filepath.Dir(builds), "*"))
	for _, dir := range slices.DeleteFunc(older, func(dir string) bool { return dir == builds }) {
		require.NoError(t, os.RemoveAll(dir))
	}
	libraries := map[string]func() (*daplsource.Library, error){}
	for _, soname := range []string{daplsource.DAT, datconf.LibraryOf(harness.UCM), datconf.LibraryOf(harness.SCM),
		datconf.LibraryOf(harness.CMA)} {
		libraries[soname] = sync.OnceValues(func() (*daplsource.Library, error) {
			return daplsource.At(l.dir, builds).Library(t.Context(), soname)
		})
	}
	for _, finding := range findings(t) {
		at := slices.IndexFunc(l.repairs, func(r *Repair) bool { return r.ID == finding.ID })
		if at < 0 || l.repairs[at].None != "" || !regexp.MustCompile(*repairsFlag).MatchString(finding.ID) {
			continue
		}
		t.Run(finding.ID, func(t *testing.T) {
			t.Parallel()
			usual := slices.IndexFunc(finding.Matches, func(m known.Match) bool { return m.Build == 0 })
			if usual < 0 {
				t.Skip("it shows only with other options of configure or the compiler")
			}
			left, err := l.repairs.Without(append([]string{finding.ID}, l.repairs[at].HiddenBy...)...)
			require.NoError(t, err)
			kind := finding.Matches[usual].Providers[0]
			ask := []string{"check", "--finding", finding.ID, "-P", "soft-" + kind}
			undo := l.undo(t, repaired, left)
			dat := filepath.Join(l.dir, "dat/udat/.libs", daplsource.DAT)
			if slices.ContainsFunc(undo, func(e daplsource.Edit) bool { return strings.HasPrefix(e.File, "dat/") }) {
				dat = buildEdited(t, libraries[daplsource.DAT], undo)
			}
			provider := buildEdited(t, libraries[datconf.LibraryOf(harness.Kind(kind))], undo)
			without := dtestx(t, append(ask, "--provider-lib", provider, "--dat-lib", dat, "--fail-fast")...)
			require.Equal(t, 1, without.Status, "%s", without)
			if !strings.Contains(without.Stdout, "is still there") {
				t.Log("its cases fail without it, but not with the signatures of Debian's build")
			}
		})
	}
}

// undo returns the edits that turn the repaired source into one that has only some of the repairs.
func (l *lane) undo(t *testing.T, repaired map[string][]byte, left Repairs) (edits []daplsource.Edit) {
	wanted, err := l.files(left)
	require.NoError(t, err)
	for file, text := range repaired {
		if wanted[file] == nil {
			wanted[file] = l.original(file)
		}
		if !bytes.Equal(text, wanted[file]) {
			edits = append(edits, daplsource.Edit{File: file, To: len(text), Text: string(wanted[file]), Renumbers: true})
		}
	}
	return edits
}

func buildEdited(t *testing.T, base func() (*daplsource.Library, error), edits []daplsource.Edit) string {
	library, err := base()
	require.NoError(t, err)
	dir, err := os.MkdirTemp(filepath.Dir(library.Path), "without") // It gets hard links to the source.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path, err := library.Build(t.Context(), dir, edits)
	if !errors.Is(err, daplsource.ErrUnchanged) {
		require.NoError(t, err)
	}
	return path
}
