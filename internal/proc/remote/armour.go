package remote

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	// armourMark starts the data in a line.
	armourMark = "~dtestx~"
	// armourChunk keeps a line within the 1 KiB that Slurm forwards in one piece.
	armourChunk = 720
)

// armour carries a byte stream as lines of text, because srun holds back an unfinished line, and
// a login script may print lines of its own.
type armour struct {
	lines   *bufio.Scanner
	pending []byte
	out     io.WriteCloser
	// pipe lets Close end a Read, which closing a standard stream would not.
	pipe *io.PipeReader
	once sync.Once
}

func newArmour(in io.Reader, out io.WriteCloser) *armour {
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return &armour{lines: bufio.NewScanner(reader), out: out, pipe: reader}
}

func (a *armour) Read(into []byte) (int, error) {
	for len(a.pending) == 0 {
		if !a.lines.Scan() {
			if err := a.lines.Err(); err != nil {
				return 0, err
			}
			return 0, io.EOF
		}
		_, data, marked := bytes.Cut(a.lines.Bytes(), []byte(armourMark))
		if !marked {
			continue
		}
		var err error
		if a.pending, err = base64.StdEncoding.AppendDecode(nil, data); err != nil {
			return 0, fmt.Errorf("the launcher garbled the control stream: %w", err)
		}
	}
	n := copy(into, a.pending)
	a.pending = a.pending[n:]
	return n, nil
}

func (a *armour) Write(data []byte) (int, error) {
	var text []byte
	for chunk := range slices.Chunk(data, armourChunk) {
		text = append(base64.StdEncoding.AppendEncode(append(text, armourMark...), chunk), '\n')
	}
	if _, err := a.out.Write(text); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (a *armour) Close() (err error) {
	a.once.Do(func() {
		_ = a.pipe.Close()
		err = a.out.Close()
	})
	return err
}
