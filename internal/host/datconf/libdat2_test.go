package datconf

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/daplharness/dtestx/internal/preload/native"
)

// registry is what a libdat2 made of a file.
type registry struct {
	// Parsed holds the name, library and parameters of each well-formed line.
	Parsed [][3]string
	// Listed is the result of dat_registry_list_providers.
	Listed []string
}

var (
	parsedEntry = regexp.MustCompile(
		`(?m)^DAT Registry: entry \n ia_name (.*)\n(?:.*\n){5} lib_path (.*)\n(?:.*\n){3} ia_params (.*)$`)
	listedEntry = regexp.MustCompile(`(?m)^listed (.*)$`)
)

// realLibdat2 returns a function that has a new process load libdat2 on the given content.
func realLibdat2(t *testing.T) func(t require.TestingT, content string) registry {
	dir := t.TempDir()
	lister, conf := filepath.Join(dir, "list"), filepath.Join(dir, "dat.conf")
	compiler := append(native.Compiler(), "-Wall", "-Wextra", "-Werror", "-o", lister, "testdata/list.c", "-ldat2")
	output, err := exec.Command(compiler[0], compiler[1:]...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return func(t require.TestingT, content string) registry {
		require.NoError(t, os.WriteFile(conf, []byte(content), 0o600))
		child := exec.Command(lister)
		// The registry's debug log is the only place where it shows libraries and parameters.
		child.Env = []string{OverrideVariable + "=" + conf, "DAT_DBG_TYPE=4"}
		output, err := child.Output()
		require.NoError(t, err, "libdat2 on %q", content)
		var got registry
		for _, match := range parsedEntry.FindAllStringSubmatch(string(output), -1) {
			got.Parsed = append(got.Parsed, [3]string(match[1:]))
		}
		for _, match := range listedEntry.FindAllStringSubmatch(string(output), -1) {
			got.Listed = append(got.Listed, match[1])
		}
		return got
	}
}

func registryOf(entries []Entry) registry {
	var want registry
	for _, e := range entries {
		want.Parsed = append(want.Parsed, [3]string{e.Name, e.Library, e.Params})
		if key := fmt.Sprint(e.API, " ", e.ThreadSafe, " ", e.Name); e.Registered() && !slices.Contains(want.Listed, key) {
			want.Listed = append(want.Listed, key)
		}
	}
	return want
}

var fieldSamples = [fieldCount][]string{
	{"ib-a", "ib-b", `"ib a"`, "IB-A", "a#b", `""`, "\ufeffib-a",
		strings.Repeat("n", MaxName), strings.Repeat("n", MaxName+1)},
	{"u2.0", "u2.1", "u1.2", "k2.0", `"u2.0"`, "u02.00", "u.", "u2.", "U2.0", "u2.0.1", "u2",
		"u4294967298.0", "u99999999999999999999.0"},
	{"nonthreadsafe", "threadsafe", "threadsafely", "Threadsafe", "nonthread"},
	{"default", "nondefault", "defaultZ", `"default"`, "defaul"},
	{"libdaploucm.so.2", "/opt/x/libp.so", `"/opt/my dapl/libp.so"`, `lib\"p`},
	{"dapl.2.0", "x.10.22", ".2.0", "dapl..0", "dapl.2.", "dapl.2.x", "dapl.2.0.0", "dapl.2"},
	{`"hca0 1"`, "hca0", `"a\"b\\c\n"`, `"#"`, "“hca0 1”", `'hca0 1'`, `"hca0 1`, "\"a\tb\""},
	{`""`, "x", `"x y"`, `"x\"`, `"x`, `"`, "“”", `"""`},
}

// anyLine draws a sound line and damages it a little, since random text is never accepted.
var anyLine = rapid.Custom(func(t *rapid.T) string {
	fields := make([]string, fieldCount)
	for i, samples := range fieldSamples {
		fields[i] = samples[0]
		if rapid.IntRange(0, 4).Draw(t, "vary") == 4 || i == fieldName {
			fields[i] = rapid.SampledFrom(samples).Draw(t, fieldNames[i])
		}
	}
	line := strings.Join(fields, rapid.SampledFrom([]string{" ", "\t", "  "}).Draw(t, "blank"))
	line += rapid.SampledFrom([]string{"", "", " ", "\r", "# c", ` # "`, " x", ` x "y`}).Draw(t, "end")
	for range rapid.SampledFrom([]int{0, 0, 1, 2}).Draw(t, "edits") {
		at := rapid.IntRange(0, len(line)).Draw(t, "at")
		end := min(len(line), at+rapid.IntRange(0, 3).Draw(t, "cut"))
		insert := rapid.SampledFrom([]string{"", " ", `"`, `\`, "#", ".", "7", "\r", "\xe9"}).Draw(t, "insert")
		line = line[:at] + insert + line[end:]
	}
	return line
})

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "400")
	os.Exit(m.Run())
}

func TestAgreesWithLibdat2(t *testing.T) {
	load := realLibdat2(t)
	var accepted, rejected int
	rapid.Check(t, func(t *rapid.T) {
		// What libdat2 does with these lines depends on the state of its heap.
		lines := slices.DeleteFunc(rapid.SliceOfN(anyLine, 1, 8).Draw(t, "lines"), func(line string) bool {
			return readLine(line).effect == Corrupts || readLine(line).effect == Overruns
		})
		var want []Entry
		for _, line := range lines {
			r := readLine(line)
			if r.entry != nil {
				want = append(want, *r.entry)
				accepted++
			} else if rejected++; r.effect == Stops {
				break
			}
		}
		content := strings.Join(lines, "\n") + rapid.SampledFrom([]string{"\n", ""}).Draw(t, "last")
		got := load(t, content)
		require.Equal(t, registryOf(want), got)

		file, err := Parse("dat.conf", []byte(content))
		require.NoError(t, err)
		if len(file.Problems) == 0 {
			require.Equal(t, registryOf(file.Entries), got, "no problem was reported, so libdat2 must read the same")
		}
	})
	require.Greater(t, accepted, 100)
	require.Greater(t, rejected, 100)
}

func TestLibdat2ReadsTheCleanedCopyOfAnyFile(t *testing.T) {
	load := realLibdat2(t)
	rapid.Check(t, func(t *rapid.T) {
		file, err := Parse("dat.conf", []byte(strings.Join(rapid.SliceOfN(anyLine, 1, 8).Draw(t, "lines"), "\n")))
		require.NoError(t, err)
		cleaned, err := Render(file.Entries)
		require.NoError(t, err)
		require.Equal(t, registryOf(file.Entries), load(t, string(cleaned)))
	})
}

func TestTheInstalledFileIsSound(t *testing.T) {
	t.Setenv(OverrideVariable, "")
	require.NoError(t, os.Unsetenv(OverrideVariable))
	file, err := Load()
	require.NoError(t, err)
	content, err := os.ReadFile(file.Path)
	require.NoError(t, err)
	require.NotEmpty(t, file.Entries)
	require.Equal(t, registryOf(file.Entries), realLibdat2(t)(t, string(content)))
}
