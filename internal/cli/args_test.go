package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestAMistakenCommandLineIsExit2AndNamesTheMistake(t *testing.T) {
	for typed, cause := range map[string]string{
		"chekc":                                      `unknown command "chekc"; did you mean check?`,
		"--version check":                            "flags go after the command",
		"check stray":                                `unexpected word "stray"`,
		"check --fial-fast":                          "did you mean --fail-fast?",
		"check --run":                                "--run needs a value",
		"check -j x":                                 `invalid value "x" for --jobs: give a number`,
		"check -j0":                                  "--jobs 0: it must be from 1 to 256",
		"check --timeout-scale NaN":                  "--timeout-scale NaN",
		"check --run no-such-case":                   "matches no case",
		"check -P soft-ucn":                          "soft-ucm",
		"check --provider-lib x.so":                  "exactly one -P",
		"check --json /no/such/dir/f":                "/no/such/dir",
		"check --fault drop:rtx":                     "rtx",
		"check --profile tiny":                       "tiny",
		"check --run a --run b":                      `--run takes one value, but has both "a" and "b"`,
		"check --list --json /dev/null":              "--list runs nothing",
		"pair -P soft-scm -P soft-ucm":               "--provider takes one value",
		"pair --fault=":                              "--fault has an empty value",
		"pair --provider-lib=":                       "--provider-lib has an empty value",
		"mesh --provider=":                           "--provider has an empty value",
		"mesh --root a":                              "no launcher",
		"sim":                                        "sim needs a command",
		"check -P soft-ucm --provider-lib /dev/null": "cannot be read as a shared object",
	} {
		ran := testenv.Dtestx(t, strings.Fields(typed)...)
		assert.Equal(t, 2, ran.Status, typed)
		assert.Contains(t, ran.Stderr, cause, typed)
		assert.Empty(t, ran.Stdout, typed)
	}
}

func TestEveryCommandsHelp(t *testing.T) {
	root := regexp.MustCompile(`VERSION:\n.*`).ReplaceAllString(testenv.Dtestx(t, "--help").Stdout, "VERSION:")
	testenv.Golden(t, "help/dtestx.txt", root)
	for _, command := range newApp().Commands {
		ran := testenv.Dtestx(t, command.Name, "--help")
		assert.Zero(t, ran.Status, command.Name)
		assert.Contains(t, ran.Stdout, "Examples:", command.Name)
		assert.Equal(t, ran, testenv.Dtestx(t, "help", command.Name))
		testenv.Golden(t, "help/"+command.Name+".txt", ran.Stdout)
	}
}
