//go:build mutants

package sourcemutants

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/daplsource"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

var (
	providers     = flag.String("providers", "ucm,scm,cma,dat", "the libraries in which to plant bugs")
	survivorsOnly = flag.Bool("survivors", false, "keep the catches of an older build of dtestx, and try the rest again")
	atOnce        = flag.Int("jobs", 4, "how many mutants to try at once")
)

// fate is what became of a mutant.
type fate string

const (
	caught    fate = "caught"
	survived  fate = "survived"
	unreached fate = "unreached"
	void      fate = "void" // It does not build, or its object code is the original's.
)

// trial is a line of the journal, from which a run that was cut short goes on.
type trial struct {
	// Mutant identifies the library and the edits, and Suite the build of dtestx.
	Mutant, Suite string
	Fate          fate
	Detail        string
}

// lane is what the tests share.
type lane struct {
	tree       *daplsource.Tree
	dir, suite string

	mu      sync.Mutex
	journal *os.File
	trials  map[string]trial
}

func cacheDir(t *testing.T) string { return filepath.Join(testenv.Root(t), ".cache", "source-mutants") }

// scratch returns an empty folder on the file system of the source, to which it can hold hard links.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp(cacheDir(t), "build")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// digest is a short hash of a file and some text.
func digest(t *testing.T, path, text string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return fmt.Sprintf("%.6x", sha256.Sum256(append(content, text...)))
}

func openLane(t *testing.T) *lane {
	tree, err := daplsource.Open(t.Context(), filepath.Join(testenv.Root(t), ".cache", "dapl"))
	require.NoError(t, err)
	l := &lane{tree: tree, dir: cacheDir(t), trials: map[string]trial{}}
	// The numbers of the sites depend on the test's own code, too.
	l.suite = digest(t, testenv.Binary(t), digest(t, "../cmutate/site.go", logCalls.String()+emptyMacros.String()))
	require.NoError(t, os.MkdirAll(l.dir, 0o755))
	l.journal, err = os.OpenFile(filepath.Join(l.dir, "journal"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.journal.Close() })
	text, err := os.ReadFile(l.journal.Name())
	require.NoError(t, err)
	for line := range bytes.Lines(text) {
		var past trial
		if json.Unmarshal(line, &past) == nil &&
			(past.Suite == l.suite || past.Fate == void || past.Fate == caught && *survivorsOnly) {
			l.trials[past.Mutant] = past
		}
	}
	return l
}

func chosen(name string) bool { return slices.Contains(strings.Split(*providers, ","), name) }

// plant builds a mutant. Unless it is void, the function returned tries it on the suspects.
func (l *lane) plant(t *testing.T, s *subject, edits []daplsource.Edit, suspects func() []string) (func() trial,
	error) {
	key := fmt.Sprintf("%s %x", s.name, sha256.Sum256(fmt.Append(nil, edits)))
	l.mu.Lock()
	past, found := l.trials[key]
	l.mu.Unlock()
	if found && past.Fate == void {
		return nil, errors.New(past.Detail)
	} else if found {
		return func() trial { return past }, nil
	}
	dir := scratch(t)
	path, err := s.library.Build(t.Context(), dir, edits)
	if errors.Is(err, daplsource.ErrBroken) || errors.Is(err, daplsource.ErrUnchanged) {
		require.NoError(t, os.RemoveAll(dir))
		l.note(t, trial{Mutant: key, Fate: void, Detail: err.Error()})
		return nil, err
	}
	require.NoError(t, err)
	return func() trial {
		defer func() { _ = os.RemoveAll(dir) }()
		names, started := suspects(), time.Now()
		if len(names) == 0 {
			return l.note(t, trial{Mutant: key, Fate: unreached})
		}
		outcome := trial{Mutant: key, Fate: caught, Detail: s.hunt(t, path, names)}
		if outcome.Detail == "" {
			outcome.Fate, outcome.Detail = survived, fmt.Sprintf("%d cases", len(names))
		}
		outcome.Detail += fmt.Sprintf(" (%.0f s)", time.Since(started).Seconds())
		return l.note(t, outcome)
	}, nil
}

func (l *lane) note(t *testing.T, outcome trial) trial {
	l.mu.Lock()
	defer l.mu.Unlock()
	outcome.Suite = l.suite
	if err := json.NewEncoder(l.journal).Encode(outcome); err != nil {
		t.Error(err)
	}
	return outcome
}
