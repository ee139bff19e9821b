package ledger

// #include "c/record.h"
import "C"

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

// The sanitizers whose reports the ledger records.
const (
	AddressSanitizer   = "AddressSanitizer"
	UndefinedSanitizer = "UndefinedBehaviorSanitizer"
)

// Alarm is a sanitizer's report.
type Alarm struct {
	Sanitizer string `json:"sanitizer"`
	// Kind is the sanitizer's name for the fault, such as "stack-buffer-overflow".
	Kind string `json:"kind"`
	// File, without its folder, Line and Message come from UndefinedSanitizer, with or without debug information.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message,omitempty"`
	Address uint64 `json:"address,omitempty"`
	// Made is where the heap block at Address was made.
	Made *Site `json:"made,omitempty"`
	Stack
}

// String is the message and the backtrace.
func (a Alarm) String() string {
	return fmt.Sprintf("%s:%d: %s\n%s", a.File, a.Line, a.Message, a.Stack)
}

var reportingCode = lazy.Regexp(`^lib(ledger-|asan\.|ubsan\.|clang_rt\.)`)

// ofBadPointers are the reports that come just ahead of a fault at the same place.
var ofBadPointers = []string{"null-pointer-use", "misaligned-pointer-use", "invalid-null-argument", "pointer-overflow",
	"nullptr-with-nonzero-offset", "integer-divide-by-zero"}

// addAlarms makes a crash of AddressSanitizer's report, which ends the process. It leaves out those that only
// announce a crash, so that it is signed as in any other build.
func (m image) addAlarms(record *Record) {
	for i := range used(m.c.alarms[:], m.c.alarms_used) {
		c := &m.c.alarms[i]
		alarm := Alarm{
			Sanitizer: UndefinedSanitizer, Kind: text(c.kind[:]), File: text(c.file[:]), Line: int(c.line),
			Message: text(c.message[:]), Address: uint64(c.address), Made: m.site(c.made), Stack: m.stack(&c.stack),
		}
		for len(alarm.Frames) > 1 && reportingCode().MatchString(filepath.Base(alarm.Frames[0].Library)) {
			alarm.Frames = alarm.Frames[1:]
		}
		if c.sanitizer != C.SANITIZER_ADDRESS {
			record.Alarms = append(record.Alarms, alarm)
		} else if record.Crash == nil || record.Crash.Signal == "SIGABRT" {
			// Only the ledger poisons memory, and only past the end of a block.
			kind := strings.Replace(alarm.Kind, "use-after-poison", "heap-buffer-overflow", 1)
			record.Ending = Crashed
			record.Crash = &Crash{AddressSanitizer + ": " + kind, alarm.Address, alarm.Stack, alarm.Made}
		}
	}
	if crash := record.Crash; crash != nil {
		record.Alarms = slices.DeleteFunc(record.Alarms, func(a Alarm) bool {
			return a.Thread == crash.Thread && a.During == crash.During && slices.Contains(ofBadPointers, a.Kind)
		})
	}
}
