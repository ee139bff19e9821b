package native

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func libraryOf(source string) (*Library, fstest.MapFS) {
	files := fstest.MapFS{"c/answer.c": {Data: []byte(source)}}
	return &Library{Name: "answer", Files: files}, files
}

func TestAPrebuiltObjectServesOnlyItsOwnSources(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	library, files := libraryOf("int answer = 1;")
	name, err := library.FileName()
	require.NoError(t, err)
	files["prebuilt/"+name] = &fstest.MapFile{Data: []byte("prebuilt")}
	assert.Equal(t, "prebuilt", contents(t, library))

	changed, changedFiles := libraryOf("int answer = 2;")
	changedFiles["prebuilt/"+name] = files["prebuilt/"+name]
	assert.Equal(t, "\x7fELF", contents(t, changed)[:4])
}

func contents(t *testing.T, library *Library) string {
	path, err := library.Path()
	require.NoError(t, err)
	object, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(object)
}

func TestAMissingCompilerIsNamed(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("CC", "no-such-compiler")
	library, _ := libraryOf("int answer;")
	_, err := library.Path()
	assert.ErrorContains(t, err, "this needs a C compiler")
}
