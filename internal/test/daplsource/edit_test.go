package daplsource

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEditsKeepLineNumbers(t *testing.T) {
	const text = "one\ntwo\nthree\n"
	tree := &Tree{dir: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(tree.dir, "a.c"), []byte(text), 0o644))
	for spec, want := range map[string]string{
		"a.c:2 2;":    "one\n2; \nthree\n",
		"a.c:1-2":     " \n\nthree\n",
		"a.c:3< if 0": "one\ntwo\nif 0 three\n",
	} {
		edit, err := tree.ParseEdit(spec)
		require.NoError(t, err)
		edited, err := Apply([]byte(text), []Edit{edit})
		require.NoError(t, err)
		assert.Equal(t, want, string(edited))
	}
	for spec, want := range map[string]string{
		"a.c two": "expected FILE:LINE", "a.c:4 x": "lines 1 to 3", "a.c:2-1": "lines 1 to 3", "b.c:1": "no such file",
	} {
		_, err := tree.ParseEdit(spec)
		assert.ErrorContains(t, err, want)
	}
	_, err := Apply([]byte(text), []Edit{{File: "a.c", To: 5}, {File: "a.c", From: 4, To: 8}})
	assert.ErrorContains(t, err, "overlap")
}

func TestAnotherTarballIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), tarballName)
	assert.ErrorContains(t, verify(path), "another version")
	require.NoError(t, os.WriteFile(path, []byte("other"), 0o644))
	assert.ErrorContains(t, verify(path), "SHA-256")
}
