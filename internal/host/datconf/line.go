package datconf

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

const (
	wordThreadSafe    = "threadsafe"
	wordNonThreadSafe = "nonthreadsafe"
	wordDefault       = "default"
	wordNonDefault    = "nondefault"
)

// The fields of a line, in order.
const (
	fieldName = iota
	fieldAPI
	fieldSafety
	fieldDefault
	fieldLibrary
	fieldVersion
	fieldParams
	fieldPlatform
	fieldCount
)

var fieldNames = [fieldCount]string{
	"name", "API version", "thread safety", "default flag", "library", "provider version",
	"device parameters", "platform parameters",
}

// fieldRule is what libdat2 demands of one field. Keywords match by prefix.
type fieldRule struct {
	field int
	valid func() *regexp.Regexp
	// overrun matches a value whose end libdat2 reads past.
	overrun func() *regexp.Regexp
	want    string
}

var fieldRules = []fieldRule{
	{fieldAPI, lazy.Regexp(`^[uk]\d*\.\d*$`), lazy.Regexp(`^[uk]\d*$`), "a version such as u2.0"},
	{fieldSafety, lazy.Regexp(`^(non)?threadsafe`), nil, "nonthreadsafe or threadsafe"},
	{fieldDefault, lazy.Regexp(`^(non)?default`), nil, "default or nondefault"},
	{fieldVersion, lazy.Regexp(`^[^.]+\.\d+\.\d+$`), lazy.Regexp(`^[^.]+(\.\d+)?$`),
		"a version such as dapl.2.0"},
}

// reading is what libdat2 makes of one line: nothing, an entry, or a fault.
type reading struct {
	tokens
	entry  *Entry
	cause  string
	effect Effect
}

func readLine(line string) reading {
	r := reading{tokens: tokenize(line)}
	if len(r.fields) == 0 && r.open == "" {
		return r
	}
	r.cause, r.effect = r.fault()
	if r.cause == "" {
		r.entry = entryOf(r.fields)
	}
	return r
}

func (t tokens) fault() (string, Effect) {
	if t.open == `"` {
		return "a lone quote ends the line", Corrupts
	}
	// After an error libdat2 skips to the end of the line, and gives up if that fails too.
	afterError := Skips
	if t.open != "" {
		afterError = Stops
	}
	for _, rule := range fieldRules {
		if rule.field >= len(t.fields) || rule.valid().MatchString(t.fields[rule.field]) {
			continue
		}
		value := t.fields[rule.field]
		cause := fmt.Sprintf("field %d, the %s, is %.60q; it must be %s",
			rule.field+1, fieldNames[rule.field], value, rule.want)
		if rule.overrun != nil && rule.overrun().MatchString(value) {
			return cause, Overruns
		}
		return cause, afterError
	}
	switch count := len(t.fields); {
	case count > fieldCount:
		return fmt.Sprintf("it has %d fields, not %d; the device and its port go in one pair of quotes",
			count, fieldCount), afterError
	case t.open != "":
		return fmt.Sprintf("the quote that opens field %d is never closed", count+1), Skips
	case count < fieldCount:
		missing := strings.Join(fieldNames[count:], ", ")
		return fmt.Sprintf("it has only %d of the %d fields; missing: %s", count, fieldCount, missing), Skips
	}
	return "", ""
}

func entryOf(fields []string) *Entry {
	major, minor, _ := strings.Cut(fields[fieldAPI][1:], ".")
	return &Entry{
		Name:            fields[fieldName],
		API:             API{Kernel: fields[fieldAPI][0] == 'k', Major: versionNumber(major), Minor: versionNumber(minor)},
		ThreadSafe:      strings.HasPrefix(fields[fieldSafety], wordThreadSafe),
		Default:         strings.HasPrefix(fields[fieldDefault], wordDefault),
		Library:         fields[fieldLibrary],
		ProviderVersion: fields[fieldVersion],
		Params:          fields[fieldParams],
		Platform:        fields[fieldPlatform],
	}
}

// versionNumber is strtol cut to 32 bits: no digits give 0, and too many give the largest long.
func versionNumber(digits string) uint32 {
	number, _ := strconv.ParseInt(digits, 10, 64)
	return uint32(number)
}
