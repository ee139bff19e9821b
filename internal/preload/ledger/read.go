package ledger

// #include "c/record.h"
import "C"

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// NoRoom is in the error of ReadDir if a process had no room for its record.
const NoRoom = "a process could not write its record; is the file system full?"

// errUnwritten marks the file of a process that died, or still is, in the middle of creating it.
var errUnwritten = errors.New("the record was never written")

// ReadDir reads the records in dir, ordered by host and process. A process that never called DAT,
// verbs or rdmacm has none.
func ReadDir(dir string) ([]Record, error) {
	paths, err := filesIn(dir, C.LEDGER_RECORD_SUFFIX)
	if err != nil {
		return nil, err
	}
	if lost, _ := filesIn(dir, C.LEDGER_LOST_SUFFIX); len(lost) > 0 {
		return nil, fmt.Errorf("%s: %s", lost[0], NoRoom)
	}
	var records []Record
	for _, path := range paths {
		m, err := readImage(path)
		if errors.Is(err, errUnwritten) {
			continue
		}
		if err != nil {
			return nil, err
		}
		records = append(records, m.decode())
	}
	slices.SortStableFunc(records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID))
	})
	return records, nil
}

// Started counts the processes that loaded the ledger with dir as their folder, whether or not
// they went on to make a record.
func Started(dir string) (int, error) {
	paths, err := filesIn(dir, C.LEDGER_ROLL_SUFFIX)
	if err != nil {
		return 0, err
	}
	total := 0
	for _, path := range paths {
		roll, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		pids := strings.Fields(string(roll))
		slices.Sort(pids) // a process signs again after each exec
		total += len(slices.Compact(pids))
	}
	return total, nil
}

func filesIn(dir, suffix string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("read the ledger's records: %w", err)
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}

func readImage(path string) (image, error) {
	m := newImage()
	info, err := os.Stat(path)
	if err != nil {
		return m, err
	}
	if !info.Mode().IsRegular() {
		return m, fmt.Errorf("%s: not a ledger record", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return m, err
	}
	defer func() { _ = file.Close() }()
	n, err := io.ReadFull(file, m.bytes())
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return m, err
	}
	magic := m.bytes()[:len(C.LEDGER_MAGIC)]
	unmarked := bytes.Equal(magic, make([]byte, len(magic)))
	switch {
	case n == 0 || n == C.sizeof_struct_record && unmarked && m.c.sites_used <= C.KIND_COUNT+1:
		return m, errUnwritten
	case string(magic) != C.LEDGER_MAGIC:
		return m, fmt.Errorf("%s: not a ledger record", path)
	case n < C.sizeof_struct_record && (m.c.version == C.LEDGER_VERSION || m.c.size == 0):
		return m, fmt.Errorf("%s: the record is cut short, at %d of %d bytes", path, n, C.sizeof_struct_record)
	case m.c.version != C.LEDGER_VERSION || m.c.size != C.sizeof_struct_record:
		return m, fmt.Errorf("%s: record format %d of %d bytes, but this dtestx reads format %d of %d bytes",
			path, m.c.version, m.c.size, C.LEDGER_VERSION, C.sizeof_struct_record)
	case info.Size() > C.sizeof_struct_record:
		return m, fmt.Errorf("%s: longer than a record can be", path)
	}
	return m, nil
}
