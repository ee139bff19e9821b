package diagnose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/datconf"
)

const soundLine = `rack-u u2.0 nonthreadsafe default libdaploucm.so.2 dapl.2.0 "hca3 1" ""`

func parse(t *testing.T, lines ...string) *datconf.File {
	file, err := datconf.Parse("my.conf", []byte("# rack\n"+strings.Join(lines, "\n")))
	require.NoError(t, err)
	return file
}

func with(replacements ...string) string {
	return strings.NewReplacer(replacements...).Replace(soundLine)
}

func TestEachMistakeGetsItsOwnCauseAndTheCorrectedLine(t *testing.T) {
	for cause, line := range map[string]string{
		"declared for DAT u1.2":         with("u2.0", "u1.2"),
		"declared for DAT k2.0":         with("u2.0", "k2.0"),
		"marked nondefault":             with("default", "nondefault"),
		"marked threadsafe":             with("nonthreadsafe", "threadsafe"),
		"did you mean libdaploucm.so.2": with("libdaploucm", "libdaploumc"),
		"/gone/libdaploucm.so.2, is no": with("libdaploucm", "/gone/libdaploucm"),
		`are "hca3", but`:               with("hca3 1", "hca3"),
		`are "hca3\t1", but`:            with("hca3 1", "hca3\t1"),
		`are "hca3 one", but`:           with("hca3 1", "hca3 one"),
		"only 7 of the 8 fields":        with(` ""`, ""),
		"lone quote":                    with(` ""`, ` "`),
	} {
		err := Name(parse(t, line), "rack-u")
		assert.ErrorContains(t, err, "my.conf:2: ")
		assert.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, "write the line as: "+soundLine)
		assert.ErrorContains(t, err, "soft-ucm")
	}
}

func TestAnOldLibraryIsReplacedByItsSuccessor(t *testing.T) {
	err := Name(parse(t, `old u1.2 nonthreadsafe default libdaplcma.so.1 dapl.1.2 "ib1 0" ""`), "old")
	assert.ErrorContains(t, err, `old u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "ib1 0" ""`)
}

func TestSelectFallsBackAsLibdat2Does(t *testing.T) {
	file := parse(t, with("u2.0", "u1.2"), with("libdaploucm", "libabsent"), soundLine)
	entry, err := Select(file, "rack-u")
	require.NoError(t, err)
	assert.Equal(t, 4, entry.Line)
	entry, err = SelectAnyLibrary(file, "rack-u")
	require.NoError(t, err)
	assert.Equal(t, 3, entry.Line)

	assert.ErrorContains(t, Name(parse(t, with("hca3 1", "hca3"), soundLine), "rack-u"), "my.conf:2",
		"only a library that does not load makes libdat2 try the next entry")
}

func TestUnknownNames(t *testing.T) {
	defer func(real string) { sysClass = real }(sysClass)
	sysClass = t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(sysClass, "infiniband", "hca3"), 0o700))
	file := parse(t, soundLine, with("rack-u", "other", "hca3", "hca4"))

	assert.ErrorContains(t, Name(file, "RACK_U"), "did you mean rack-u?")
	assert.ErrorContains(t, Name(file, "soft-umc"), "did you mean soft-ucm?")
	err := Name(file, "\x1b[2Jnothing like it")
	assert.ErrorContains(t, err, "entries for this host's devices: rack-u\n")
	assert.NotContains(t, err.Error(), "did you mean")
	assert.NotContains(t, err.Error(), "\x1b")
}

func TestRepairedEntriesWorkWithAWarning(t *testing.T) {
	file := parse(t, soundLine+"\r", with("rack-u", "other")+"\r")
	entry, err := Select(file, "rack-u")
	require.NoError(t, err)
	warnings := Warnings(file, entry)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "my.conf:2: it has a carriage return")
	assert.Contains(t, warnings[0], "other DAT programs reject this line")
}
