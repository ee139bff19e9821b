package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func readme(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), "README.md"))
	require.NoError(t, err)
	return string(text)
}

func TestTheReadmesCommandsPass(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bin"), 0o700))
	require.NoError(t, os.Symlink(testenv.Binary(t), filepath.Join(dir, "bin", "dtestx")))
	lines := regexp.MustCompile(`(?m)^bin/dtestx .*`).FindAllString(readme(t), -1)
	require.NotEmpty(t, lines)
	for _, line := range lines {
		cmd := testenv.Command(t, "sh", "-c", line)
		cmd.Dir = dir
		ran := testenv.Run(t, cmd)
		assert.Zero(t, ran.Status, "%s\n%s", line, ran)
	}
}

// This test runs inside `make test`, and CI runs `make run` beside it.
func TestCIRunsTheReadmesMakeTargets(t *testing.T) {
	script, err := os.ReadFile(filepath.Join(testenv.Root(t), ".ci", "run"))
	require.NoError(t, err)
	targets := regexp.MustCompile(`(?m)^make (\S+)`).FindAllStringSubmatch(readme(t), -1)
	require.Len(t, targets, 2)
	for _, target := range targets {
		assert.Regexp(t, `(?m)^step `+target[1]+`$`, string(script))
	}
}

// These need a server, or an hour, so they are only parsed.
func TestTheReadmesEquivalentsAreValidCommandLines(t *testing.T) {
	spans := regexp.MustCompile("`(dtestx [^`]+)`").FindAllStringSubmatch(readme(t), -1)
	require.NotEmpty(t, spans)
	for _, span := range spans {
		words, err := shellquote.Split(strings.ReplaceAll(span[1], `\|`, "|"))
		require.NoError(t, err)
		_, err = parse(newApp(), words[1:])
		assert.NoError(t, err, span[1])
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(testenv.Root(t), "docs", "*.md"))
	require.NoError(t, err)
	for _, page := range append(pages, filepath.Join(testenv.Root(t), "README.md"),
		filepath.Join(testenv.Root(t), "CONTRIBUTING.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[)#]`).FindAllStringSubmatch(string(text), -1) {
			assert.FileExists(t, filepath.Join(filepath.Dir(page), link[1]), "linked from %s", page)
		}
	}
}
