package datconf

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
)

const (
	head  = "rack-u u2.0 nonthreadsafe default libdaploucm.so.2 dapl.2.0 "
	sound = head + `"hca3 2" ""`
)

func utf16LE(ascii string) string {
	return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00"
}

func TestPlainMeaningsAreRepaired(t *testing.T) {
	for name, test := range map[string]struct{ content, cause string }{
		"CRLF":            {"# rack\r\n\r\n" + sound + "\r\n", "carriage return"},
		"CRLF twice":      {sound + " \r\r\n", "carriage return"},
		"CR alone":        {"# rack\r" + sound + "\r", "carriage returns alone"},
		"byte order mark": {"\ufeff" + sound, "byte order mark"},
		"curly quotes":    {head + "“hca3 2” “”\n", "curly quotes"},
		"no-break spaces": {strings.ReplaceAll(sound, " ", "\u00a0"), "no-break"},
		"no-break inside": {head + "\"hca3\u00a02\" \"\"", "no-break"},
		"UTF-16":          {utf16LE("# rack\r\n" + sound + "\r\n"), "UTF-16"},
		"all at once": {"\ufeff" + head + "“hca3 2” “”\r\n",
			"byte order mark and a carriage return (Windows line ends) and curly quotes"},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := Parse("dat.conf", []byte(test.content))
			require.NoError(t, err)
			require.Len(t, file.Entries, 1)
			assert.Equal(t, sound, file.Entries[0].String())
			require.Len(t, file.Problems, 1)
			assert.True(t, file.Problems[0].Repaired)
			assert.Contains(t, file.Problems[0].String(), test.cause)
			assert.Contains(t, file.Problems[0].String(), "other DAT programs")
		})
	}
}

func TestFaultyLinesAreNamedAndLeftOut(t *testing.T) {
	for _, test := range []struct {
		line, cause string
		effect      Effect
	}{
		{head + `"hca3 2"`, "only 7 of the 8 fields; missing: platform parameters", Skips},
		{head + `"hca3 2" "`, "lone quote", Corrupts},
		{head + `"hca3 2`, "quote that opens field 7 is never closed", Skips},
		{head + `hca3 2 ""`, "9 fields", Skips},
		{head + `'hca3 2' "" "x`, "9 fields", Stops},
		{head + "“hca3 2”", "only 7", Skips},
		{strings.Replace(sound, " default", "", 1), `default flag, is "libdaploucm.so.2"`, Skips},
		{strings.Replace(sound, "u2.0", "2.0", 1), `API version, is "2.0"`, Skips},
		{strings.Replace(sound, "u2.0", "u2", 1), `API version, is "u2"`, Overruns},
		{strings.Replace(sound, "default", "Default", 1), `default flag, is "Default"`, Skips},
	} {
		t.Run(test.cause, func(t *testing.T) {
			file, err := Parse("my.conf", []byte("#\n"+test.line+"\n"+New("next", "libp.so", "a 1").String()))
			require.NoError(t, err)
			require.Len(t, file.Entries, 1)
			assert.Equal(t, "next", file.Entries[0].Name)
			require.Len(t, file.Problems, 1)
			problem := file.Problems[0]
			assert.Contains(t, problem.Cause, test.cause)
			assert.Equal(t, "write the line as: "+sound, problem.Fix())
			problem.Corrected = nil
			assert.Equal(t,
				Problem{Path: "my.conf", Line: 2, Name: "rack-u", Cause: problem.Cause, Effect: test.effect}, problem)
		})
	}
}

func TestAnEntryThatIsWrappedAnywhereIsJoined(t *testing.T) {
	// If the break is in the name, the second line is an entry of its own.
	for at := len("rack-u"); at < len(sound)-len(` ""`); at++ {
		for _, end := range []string{"\n", "\r\n", "\n    ", "\\\n"} {
			text := strings.TrimRight(sound[:at], " ") + end + strings.TrimLeft(sound[at:], " ")
			file, err := Parse("my.conf", []byte(text+"\n"+sound))
			require.NoError(t, err)
			require.Len(t, file.Problems, 1, text)
			assert.Contains(t, file.Problems[0].String(), "my.conf:1: the entry goes on in the next line", text)
			assert.Equal(t, "join the lines, and write the line as: "+sound, file.Problems[0].Fix(), text)
			require.Len(t, file.Entries, 1, text)
			assert.Equal(t, 3, file.Entries[0].Line)
		}
	}
}

func TestSoundOdditiesAreLeftAlone(t *testing.T) {
	file, err := Parse("dat.conf", []byte("\ufeff# mark\n\t"+head+`"“x” 1" bare`+"\r\n"+sound+"# note\r\n"))
	require.NoError(t, err)
	assert.Empty(t, file.Problems)
	require.Len(t, file.Entries, 2)
	assert.Equal(t, "“x” 1", file.Entries[0].Params)
}

func TestRenderRefusesWhatWouldBecomeAnotherLine(t *testing.T) {
	_, err := Render([]Entry{New("a", "/tmp/x\nb u2.0", "hca 1")})
	assert.ErrorContains(t, err, "line end")
}

func TestKindComesFromTheLibrary(t *testing.T) {
	assert.Equal(t, harness.SCM, KindOf("/build/.libs/libdaploscm.so.2.0.0"))
	assert.Equal(t, harness.CMA, KindOf(LibraryOf(harness.CMA)))
	assert.Equal(t, harness.Unknown, KindOf("/libdaploucm/libother.so"))
}

// FuzzParse holds that any file's cleaned copy, and any corrected line, has no problem left.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		sound, sound + "\r\n#\r\n", "\ufeff" + head + "“a 1” “”", head + `"a\\\" 1" "`, utf16LE(sound),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Parse("dat.conf", content)
		if err != nil {
			return
		}
		cleaned, err := Render(file.Entries)
		require.NoError(t, err)
		lines := strings.Split(string(cleaned), "\n")
		for i, entry := range file.Entries {
			entry.Line = 0
			require.Equal(t, &entry, readLine(lines[i]).entry)
		}
		for _, problem := range file.Problems {
			if problem.Corrected != nil {
				require.Empty(t, readLine(problem.Corrected.String()).cause)
			}
		}
	})
}
