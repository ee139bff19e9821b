package datconf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf16"
)

// OverrideVariable names a file that libdat2 reads in place of the system's.
const OverrideVariable = "DAT_OVERRIDE"

// SystemPaths are where distributions and builds from source keep the registry.
var SystemPaths = []string{"/etc/dat.conf", "/etc/rdma/dat.conf", "/usr/local/etc/dat.conf"}

// Load reads the file that the installed libdat2 would read. A system without one gives a File
// that is Missing; a DAT_OVERRIDE that cannot be read is an error.
func Load() (*File, error) { return LoadFor("") }

// LoadFor is Load for the libdat2 at datLibrary, or the installed one if that is "".
func LoadFor(datLibrary string) (*File, error) {
	if path, set := os.LookupEnv(OverrideVariable); set {
		if path == "" {
			return nil, errors.New(OverrideVariable + " is set but empty, so libdat2 reads no registry; unset it or name a file")
		}
		file, err := Read(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", OverrideVariable, err)
		}
		file.Override = true
		return file, nil
	}
	paths := searchPaths(datLibrary)
	for _, path := range paths {
		if file, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	return &File{Path: paths[0], Missing: true}, nil
}

// Read parses the file at path.
func Read(path string) (*File, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	source, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() && path != os.DevNull {
		return nil, fmt.Errorf("%s is not a regular file, and libdat2 can read no other kind", path)
	}
	content, err := io.ReadAll(io.LimitReader(source, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, MaxBytes>>20)
	}
	return Parse(path, content)
}

// decode returns content as UTF-8 with line feeds, and says what it was if libdat2 cannot read it.
func decode(content []byte) (text, encoding string, err error) {
	text = string(content)
	if little := strings.HasPrefix(text, "\xff\xfe"); little || strings.HasPrefix(text, "\xfe\xff") {
		var units []uint16
		for i := 2; i+1 < len(content); i += 2 {
			high, low := content[i], content[i+1]
			if little {
				high, low = low, high
			}
			units = append(units, uint16(high)<<8|uint16(low))
		}
		text, encoding = strings.ReplaceAll(string(utf16.Decode(units)), "\r\n", "\n"), "is saved as UTF-16"
	}
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", "", fmt.Errorf("line %d holds a NUL byte, so this is not a text file", strings.Count(before, "\n")+1)
	}
	if !strings.Contains(strings.TrimSuffix(text, "\n"), "\n") && strings.Contains(strings.TrimRight(text, "\r\n"), "\r") {
		text, encoding = strings.ReplaceAll(text, "\r", "\n"), "ends its lines with carriage returns alone"
	}
	return text, encoding, nil
}
