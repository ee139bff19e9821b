package report

import (
	"os"
	"sync/atomic"
)

// Stdout is standard output. It keeps its first error, so that code that prints need not check each write.
var Stdout = &Output{file: os.Stdout}

// Output is a file that remembers a failed write.
type Output struct {
	file   *os.File
	failed atomic.Pointer[error]
}

// Write implements io.Writer.
func (o *Output) Write(text []byte) (int, error) {
	n, err := o.file.Write(text)
	if err != nil {
		o.failed.CompareAndSwap(nil, &err)
	}
	return n, err
}

// Fd is the file's descriptor.
func (o *Output) Fd() uintptr { return o.file.Fd() }

// Err is the error of the first write that failed.
func (o *Output) Err() error {
	if err := o.failed.Load(); err != nil {
		return *err
	}
	return nil
}
