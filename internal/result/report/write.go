package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

const (
	// probeSize is how much room Writable asks of a disk.
	probeSize = 256 << 10
	maxLinks  = 40
)

// destination is what a report's path leads to.
type destination struct {
	// descriptor is one of our own, or negative.
	descriptor int
	// path has no symbolic link in it.
	path string
	// info is nil if there is no such file yet.
	info fs.FileInfo
}

// WriteFile writes a report. It replaces a regular file atomically and keeps its permissions, so
// any error leaves the earlier file as it was. It follows symbolic links. It writes straight to
// a pipe or a device, and to stdout for "-".
func WriteFile(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return cannotWrite(path, err)
	}
	to, err := resolve(path)
	if err != nil {
		return cannotWrite(path, err)
	}
	if to.stream() {
		return cannotWrite(path, to.send(content.Bytes()))
	}
	return cannotWrite(path, to.stage(content.Bytes(), (*renameio.PendingFile).CloseAtomicallyReplace))
}

// Writable finds out, without changing the file, whether WriteFile is likely to succeed.
func Writable(path string) error {
	to, err := resolve(path)
	switch {
	case err != nil:
	case !to.stream():
		err = to.stage(make([]byte, probeSize), (*renameio.PendingFile).Sync)
	case to.descriptor >= 0:
		_, err = unix.Write(to.descriptor, nil)
	case to.info.Mode()&fs.ModeNamedPipe == 0:
		// Opening a pipe would wait for its reader, and closing it would end that reader's input.
		err = to.send(nil)
	}
	return cannotWrite(path, err)
}

// IsStdout reports whether path is our standard output, where nothing else should then be printed.
func IsStdout(path string) bool {
	to, err := resolve(path)
	return err == nil && to.descriptor == unix.Stdout
}

var ownDescriptor = lazy.Regexp(fmt.Sprintf(`^/(?:dev|proc/%d)/fd/(\d+)$`, os.Getpid()))

func resolve(path string) (destination, error) {
	switch path {
	case "":
		return destination{}, errors.New("the path is empty")
	case "-":
		return destination{descriptor: unix.Stdout}, nil
	}
	for range maxLinks {
		folder, name := filepath.Split(path)
		folder, err := realFolder(folder)
		if err != nil {
			return destination{}, err
		}
		path = filepath.Join(folder, name)
		// Opening /dev/stdout again would lose its position in a file that it is redirected to.
		if number := ownDescriptor().FindStringSubmatch(path); number != nil {
			descriptor, err := strconv.Atoi(number[1])
			return destination{descriptor: descriptor}, err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return inspect(path)
		}
		if path = target; !filepath.IsAbs(target) {
			path = folder + "/" + target
		}
	}
	return destination{}, unix.ELOOP
}

func realFolder(folder string) (string, error) {
	if !filepath.IsAbs(folder) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		folder = here + "/" + folder
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the folder %s does not exist", filepath.Clean(folder))
	}
	return resolved, err
}

func inspect(path string) (destination, error) {
	to := destination{descriptor: -1, path: path}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return to, nil
	case err != nil:
		return to, err
	case info.IsDir():
		return to, unix.EISDIR
	}
	to.info = info
	// A rename would replace a file that its owner has made read-only.
	return to, unix.Access(path, unix.W_OK)
}

func (d destination) stream() bool {
	return d.descriptor >= 0 || d.info != nil && !d.info.Mode().IsRegular()
}

func (d destination) send(content []byte) error {
	file, err := d.open()
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if closed := file.Close(); err == nil {
		err = closed
	}
	return err
}

func (d destination) open() (*os.File, error) {
	if d.descriptor < 0 {
		return os.OpenFile(d.path, os.O_WRONLY|unix.O_NOCTTY, 0)
	}
	duplicate, err := unix.FcntlInt(uintptr(d.descriptor), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), "report"), nil
}

// stage writes content to a new file beside the destination, and removes it unless finish moves it.
func (d destination) stage(content []byte, finish func(*renameio.PendingFile) error) error {
	pending, err := renameio.NewPendingFile(d.path, renameio.WithTempDir(filepath.Dir(d.path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return fmt.Errorf("no file can be made in %s: %w", filepath.Dir(d.path), bare(err))
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err := pending.Write(content); err != nil {
		return err
	}
	return finish(pending)
}

func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", Line(path), bare(err))
}

// bare drops the name of a temporary file from an error.
func bare(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	if linkError, ok := errors.AsType[*os.LinkError](err); ok {
		return linkError.Err
	}
	return err
}
