package gather

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"time"
)

const (
	format       = 1
	manifestName = "manifest.json"
	// stem is the layout of the time in the name of the folder, and by default of the file.
	stem = "dtestx-20060102-150405"

	notice = `The file includes what is listed here. Host names, network addresses, GUIDs and paths are among that.
Of the environment it has only the variables DAPL_*, DAT_* and I_MPI_*. Look through it before you pass it on.`
)

// bundle is the archive, and as JSON its manifest.
type bundle struct {
	Format  int       `json:"format"`
	Notice  string    `json:"notice"`
	Started time.Time `json:"started"`
	// Stopped says why the run was cut short, if it was.
	Stopped string `json:"stopped,omitempty"`
	Files   []item `json:"files"`
}

// item is one file of the archive.
type item struct {
	Name  string `json:"name"`
	Holds string `json:"holds"`
	// Command is the dtestx command that made it, and Ended how that ended.
	Command []string `json:"command,omitempty"`
	Ended   string   `json:"ended,omitempty"`
	// Error says why it is empty or incomplete.
	Error string `json:"error,omitempty"`

	content []byte
}

func (i item) String() string {
	line := fmt.Sprintf("%-36s %s", i.Name, i.Holds)
	if remark := cmp.Or(i.Error, i.Ended); remark != "" {
		line += " (" + remark + ")"
	}
	return line
}

func newBundle() bundle {
	return bundle{Format: format, Notice: notice, Started: time.Now().Truncate(time.Second)}
}

func (b *bundle) add(file item, content []byte) {
	file.content = content
	b.Files = append(b.Files, file)
}

// write puts everything in one folder, the manifest first.
func (b *bundle) write(w io.Writer) error {
	manifest, err := indented(b)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, file := range slices.Concat([]item{{Name: manifestName, content: manifest}}, b.Files) {
		err := archive.WriteHeader(&tar.Header{
			Name: path.Join(b.Started.Format(stem), file.Name),
			Mode: 0o644, Size: int64(len(file.content)), ModTime: b.Started,
		})
		if err == nil {
			_, err = archive.Write(file.content)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(archive.Close(), compressed.Close())
}

func indented(value any) ([]byte, error) {
	text, err := json.MarshalIndent(value, "", "  ")
	return append(text, '\n'), err
}
