// Package ledger is the Go side of a preloaded C library that sits between a provider and verbs.
// The library tracks every object by handle, records crashes, and can fail chosen calls. This
// package configures it and reads what it saw; package audit does the judging.
package ledger

// #include "c/record.h"
import "C"

import (
	"embed"
	"fmt"
	"os"
	"strings"

	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/native"
)

//go:embed c prebuilt
var files embed.FS

// Library must come before any other stand-in for verbs in LD_PRELOAD.
var Library = &native.Library{
	Name:  "ledger",
	Files: files,
	// The unwinder is linked in because a crash handler cannot load one.
	Flags: []string{"-fvisibility=hidden", "-ftls-model=initial-exec", "-fno-builtin",
		"-static-libgcc", "-Wl,--wrap=_dl_find_object"},
}

// Options configure the ledger of a process and of its children.
type Options struct {
	// Dir is the absolute path of the folder that receives a record from each process that calls
	// DAT, verbs or rdmacm. If it is empty, a process keeps its record in memory.
	Dir string
	// Faults apply to each process separately. CheckFaults finds those that could never fire.
	Faults []fault.Call
}

// Env returns the variables that carry options, without LD_PRELOAD. If this process is itself
// under the ledger, that run's faults apply as well, and it sees the records too.
func Env(options Options) []string {
	var faults []string
	for _, call := range options.Faults {
		f := faultOf(call)
		if target, err := f.target(); err == nil {
			faults = append(faults, fmt.Sprintf("%d:%d:%d:%d", target, f.Nth, f.Errno, flag(f.KeepErrno)))
		}
	}
	if outer := os.Getenv(C.LEDGER_FAULTS_VARIABLE); outer != "" {
		faults = append(faults, outer)
	}
	return []string{
		C.LEDGER_DIR_VARIABLE + "=" + options.Dir,
		C.LEDGER_OUTER_VARIABLE + "=" + os.Getenv(C.LEDGER_DIR_VARIABLE),
		C.LEDGER_FAULTS_VARIABLE + "=" + strings.Join(faults, ","),
	}
}

func flag(set bool) C.uint16_t {
	if set {
		return 1
	}
	return 0
}
