package datconf

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/daplharness/dtestx/internal/base/textfile"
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
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return nil, fmt.Errorf("%s is not a regular file, and libdat2 can read no other kind", path)
	}
	content, err := textfile.ReadRaw(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, content)
}

// decode returns content as libdat2 sees it, unless that is nothing at all. Then it converts the
// text, and says what was wrong with it.
func decode(content []byte) (text, encoding string, err error) {
	converted, err := textfile.Decode(content)
	if err != nil {
		return "", "", err
	}
	switch body := bytes.TrimRight(content, "\r\n"); {
	case bytes.Contains(content, []byte{0}):
		return string(converted), "is saved as UTF-16", nil
	case bytes.Contains(body, []byte("\r")) && !bytes.Contains(body, []byte("\n")):
		return string(converted), "ends its lines with carriage returns alone", nil
	}
	return string(content), "", nil
}
