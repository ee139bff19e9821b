package getopt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

var flags = []cli.Flag{
	&cli.BoolFlag{Name: "u"},
	&cli.BoolFlag{Name: "m"},
	&cli.IntFlag{Name: "U"},
	&cli.StringFlag{Name: "provider", Aliases: []string{"P"}},
	&cli.StringFlag{Name: "json"},
}

func TestSpellings(t *testing.T) {
	for typed, want := range map[string]string{
		"-um":                   "--u=true --m=true",
		"-mU8":                  "--m=true --U=8",
		"-Pa --provider b -P c": "--provider=a --provider=b --provider=c",
		"host --json=f -u":      "--json=f --u=true -- host",
		"-U -1":                 "--U=-1",
		"--json - -- -u":        "--json=- -- -u",
	} {
		line, err := Parse(flags, strings.Fields(typed), false)
		require.NoError(t, err, typed)
		assert.Equal(t, want, strings.Join(line.Arguments(), " "), typed)
	}
}

func TestAWrappedCommandKeepsItsFlags(t *testing.T) {
	line, err := Parse(flags, strings.Fields("-u ls -m -- x"), true)
	require.NoError(t, err)
	assert.Equal(t, strings.Fields("ls -m -- x"), line.Operands)
}

func TestLast(t *testing.T) {
	line, err := Parse(flags, strings.Fields("-U8 -u -m"), false)
	require.NoError(t, err)
	assert.Equal(t, "u", line.Last("U", "u"))
	assert.Empty(t, line.Last("json"))
}

func TestMistakes(t *testing.T) {
	for typed, want := range map[string]string{
		"-ux":                 `unknown flag "-x"`,
		"--jsno f":            `unknown flag "--jsno"; did you mean --json?`,
		"-U":                  "-U needs a value",
		"-json f":             `"-json" needs two dashes: --json`,
		"--json --provider a": "--json needs a value, but the flag --provider follows it",
	} {
		_, err := Parse(flags, strings.Fields(typed), false)
		assert.EqualError(t, err, want, typed)
	}
}
