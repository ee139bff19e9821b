package reference

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// folder is a destination of which we change only what we wrote.
type folder struct {
	dir, mark string
	// Filled means that the source has been copied and configured.
	Filled bool
	// Written has the checksum of each file that we put there.
	Written map[string]string
}

// claim opens a folder that is missing, empty, or holds the file mark.
func claim(dir, mark string) (*folder, error) {
	f := &folder{dir: dir, mark: filepath.Join(dir, mark), Written: map[string]string{}}
	text, err := os.ReadFile(f.mark)
	if err == nil {
		if err := json.Unmarshal(text, f); err != nil {
			return nil, fmt.Errorf("%s: %w", f.mark, err)
		}
		return f, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return nil, errors.Join(err, fmt.Errorf("%s is not empty, and has no %s: name a new folder", dir, mark))
	}
	return f, f.save()
}

func (f *folder) save() error {
	text, err := json.MarshalIndent(f, "", "\t")
	if err != nil {
		return err
	}
	return renameio.WriteFile(f.mark, text, 0o644)
}

// write brings the files up to date, and leaves alone those that are. One that is no longer wanted goes back
// to its original, or goes if that is nil. Nothing is written if that would lose another's change.
func (f *folder) write(wanted map[string][]byte, original func(file string) []byte) error {
	texts, written := maps.Clone(wanted), map[string]string{}
	for file := range f.Written {
		if _, kept := wanted[file]; !kept && filepath.IsLocal(file) {
			texts[file] = original(file)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		path := filepath.Join(f.dir, file)
		found, err := os.ReadFile(path)
		switch sum := checksum(found); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case sum == checksum(texts[file]):
			delete(texts, file)
		case sum != f.Written[file] && sum != checksum(original(file)):
			return fmt.Errorf("%s has changes that would be lost: move it away, or name a new folder", path)
		}
	}
	for file, text := range texts {
		path := filepath.Join(f.dir, file)
		err := os.RemoveAll(path)
		if err == nil && text != nil {
			err = os.WriteFile(path, text, 0o644)
		}
		if err != nil {
			return err
		}
	}
	for file, text := range wanted {
		written[file] = checksum(text)
	}
	f.Written = written
	return f.save()
}
