package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

func testApp() *cli.App {
	return &cli.App{
		Usage: "test things",
		Flags: []cli.Flag{&cli.BoolFlag{Name: "s", Usage: "serve"}},
		Commands: []*cli.Command{
			{Name: "secret", Hidden: true},
			{
				Name: "check", Usage: "run the suite's cases",
				Description: ".deb files too.\n\nExamples:\n   dtestx check --run 'a\\b'",
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "provider", Aliases: []string{"P"}, Usage: "the provider's `NAME`: [any]",
						Value: "soft-ucm"},
					&cli.BoolFlag{Name: "fail-fast", Usage: "stop early"},
				},
			},
		},
	}
}

// run runs a program on a file that holds text, and fails if it warns.
func run(t *testing.T, text, program string, args ...string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "document"), []byte(text), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "dat.conf"), []byte("# no u2.0\nrack-u u2.0 x\n$(id) u2.0\n"),
		0o600))
	var warnings strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &warnings, append(os.Environ(), "DAT_OVERRIDE=dat.conf", "LC_ALL=C")
	output, err := cmd.Output()
	require.NoError(t, err, warnings.String())
	require.Empty(t, warnings.String())
	return string(output)
}

func TestManPageRendersWithItsTextIntact(t *testing.T) {
	page := run(t, Man(testApp(), "dtestx-go", "1.2"), "groff", "-man", "-ww", "-Tascii", "-P-cbou", "document")
	for _, want := range []string{"dtestx-go - test things", ".deb files too.", `dtestx-go check --run 'a\b'`,
		"--provider, -P NAME", "soft-ucm"} {
		assert.Contains(t, page, want)
	}
	assert.NotContains(t, page, "secret")
}

func TestBashCompletes(t *testing.T) {
	for line, want := range map[string]string{
		"''":          "check",
		"-s":          "-s",
		"check --f":   "--fail-fast",
		"check -P ''": "soft-ucm soft-scm soft-cma rack-u",
	} {
		script := "source ./document; COMP_WORDS=(dtestx-go " + line +
			`); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _dtestx_go; echo "${COMPREPLY[*]}"`
		assert.Equal(t, want+"\n", run(t, Bash(testApp(), "dtestx-go"), "bash", "-c", script), line)
	}
}

func TestZshPassesEachFlagAsOneSpecification(t *testing.T) {
	script := `_arguments() { print -rl -- "$@" }; words=(dtestx-go check -); CURRENT=3; source ./document`
	specs := run(t, Zsh(testApp(), "dtestx-go"), "zsh", "-fc", script)
	assert.Contains(t, specs, "\n*-P[the provider's NAME\\: \\[any\\]]:provider:{compadd -a providers}\n")
	assert.Contains(t, specs, "\n*--fail-fast[stop early]\n")
}
