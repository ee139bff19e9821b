package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/ledger"
)

// stagePrefix begins the names of the stages inside an archive.
const stagePrefix = "running-"

// Stage is the folder of one audit inside an archive, a folder that many audits may share. It
// keeps that audit's records apart until it has judged them.
type Stage struct {
	// Dir is absolute.
	Dir string
}

// NewStage creates the archive if need be, and a stage in it.
func NewStage(archive string) (Stage, error) {
	archive, err := filepath.Abs(archive)
	if err == nil {
		err = os.MkdirAll(archive, 0o755)
	}
	if err != nil {
		return Stage{}, err
	}
	dir, err := os.MkdirTemp(archive, stagePrefix)
	return Stage{Dir: dir}, err
}

// Close moves the stage's files into the archive.
func (s Stage) Close() error {
	entries, err := os.ReadDir(s.Dir)
	if err != nil {
		return err
	}
	id := strings.TrimPrefix(filepath.Base(s.Dir), stagePrefix)
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		name := strings.TrimSuffix(entry.Name(), extension) + "-" + id + extension
		err = errors.Join(err, os.Rename(filepath.Join(s.Dir, entry.Name()), filepath.Join(filepath.Dir(s.Dir), name)))
	}
	if err != nil {
		return err
	}
	return os.Remove(s.Dir)
}

// Evidence is what some folders hold.
type Evidence struct {
	Records []ledger.Record
	// Started counts the processes that loaded the ledger, with or without a record.
	Started int
}

// Collect reads stages or archives. It includes the stages of audits that were killed or still run,
// and reads no folder twice.
func Collect(dirs ...string) (Evidence, error) {
	var evidence Evidence
	seen := map[string]bool{}
	for _, dir := range dirs {
		if err := evidence.add(dir, seen); err != nil {
			return Evidence{}, err
		}
	}
	return evidence, nil
}

func (e *Evidence) add(dir string, seen map[string]bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("not a folder of records: %w", err)
	}
	identity, err := filepath.EvalSymlinks(dir)
	if err == nil {
		identity, err = filepath.Abs(identity)
	}
	if err != nil || seen[identity] {
		return err
	}
	seen[identity] = true
	records, err := ledger.ReadDir(dir)
	if err != nil {
		return err
	}
	started, err := ledger.Started(dir)
	if err != nil {
		return err
	}
	e.Records, e.Started = append(e.Records, records...), e.Started+max(started, len(records))
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), stagePrefix) {
			if err := e.add(filepath.Join(dir, entry.Name()), seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func recordFolder(out string) (dir string, closeDir func() error, err error) {
	if out != "" {
		stage, err := NewStage(out)
		if err != nil {
			return "", nil, exit.CannotRunf("--out: %w", err)
		}
		return stage.Dir, stage.Close, nil
	}
	private, err := scratch.New("ledger")
	if err != nil {
		return "", nil, err
	}
	return private.Path, private.Close, nil
}
