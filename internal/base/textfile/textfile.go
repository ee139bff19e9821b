// Package textfile reads small text files as editors on any system save them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is wrapped by the error for a file that is over its limit.
var ErrTooLarge = errors.New("file too large")

// Read returns the file's text as Decode does. It refuses a file of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	raw, err := ReadRaw(path, limit)
	if err != nil {
		return nil, err
	}
	text, err := Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadRaw returns the file's bytes unchanged. It refuses a file of more than limit bytes, and
// reads no further than that from a pipe or a device.
func ReadRaw(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer func() { _ = file.Close() }()
	tooLarge := fmt.Errorf("%s: %w: the limit is %s", path, ErrTooLarge, size(limit))
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > limit {
		return nil, tooLarge
	}
	raw, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, cannotRead(path, err)
	}
	if int64(len(raw)) > limit {
		return nil, tooLarge
	}
	return raw, nil
}

// Decode turns UTF-8, or UTF-16 with a byte order mark, into UTF-8 with no mark and with LF line ends.
// Bytes that are not valid UTF-8 are left for the format's parser to judge.
func Decode(raw []byte) ([]byte, error) {
	raw, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	raw = bytes.TrimLeft(raw, "\ufeff") // Some editors add a mark to a file that has one.
	if at := bytes.IndexByte(raw, 0); at >= 0 {
		return nil, fmt.Errorf("line %d holds a NUL byte: if this is a text file, save it as UTF-8", Line(raw, at))
	}
	// CR CR LF comes of converting a file twice.
	for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
		raw = bytes.ReplaceAll(raw, []byte(end), []byte("\n"))
	}
	return raw, nil
}

// Line returns the number, from 1, of the line of text that holds the byte at offset.
func Line(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}

func cannotRead(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func size(n int64) string {
	switch {
	case n >= 1<<20 && n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n >= 1<<10 && n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}
