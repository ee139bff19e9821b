package released

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

const module = "github.com/daplharness/dtestx/"

var publicPackages = []string{"atomics", "dapl", "harness", "link", "ucm", "ud"}

// compile imports the public packages of the tree at root, as the present toolchain compiles them.
func compile(t *testing.T, root string) types.Importer {
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}
	for _, name := range publicPackages {
		args = append(args, module+name)
	}
	list := testenv.Command(t, "go", args...)
	list.Dir = root
	ran := testenv.Run(t, list)
	require.Zero(t, ran.Status, ran.Stderr)
	archives := map[string]string{}
	for line := range strings.Lines(ran.Stdout) {
		path, archive, _ := strings.Cut(strings.TrimSpace(line), "=")
		archives[path] = archive
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(archives[path])
	})
}

func load(t *testing.T, from types.Importer, name string) *types.Package {
	pkg, err := from.Import(module + name)
	require.NoError(t, err)
	return pkg
}

// breaks lists what the present package breaks of the one that declarations describes.
func breaks(t *testing.T, present types.Importer, name, declarations string) (broken []string) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, declarations, 0)
	require.NoError(t, err)
	config := types.Config{Importer: present, IgnoreFuncBodies: true}
	old, err := config.Check(module+name, files, []*ast.File{file}, nil)
	require.NoError(t, err, "the released API needs something that is gone")
	for _, change := range apidiff.Changes(old, load(t, present, name)).Changes {
		if !change.Compatible {
			broken = append(broken, change.Message)
		}
	}
	return broken
}

func TestTheGoAPIStaysCompatible(t *testing.T) {
	testenv.Binary(t) // With this, a change in any source drops the cached result.
	present := compile(t, testenv.Root(t))
	for _, name := range publicPackages {
		t.Run(name, func(t *testing.T) {
			declarations := recorded(t, "api/"+name+".txt", func(checkout string) []string {
				return declare(load(t, compile(t, checkout), name))
			})
			assert.Empty(t, breaks(t, present, name, declarations))
		})
	}
}

func TestABreakOfTheGoAPIIsSeen(t *testing.T) {
	const other = "package link\nconst MaxEndpoints = 999\nfunc Gone()\nfunc IndexData(int) []byte\n"
	assert.Len(t, breaks(t, compile(t, testenv.Root(t)), "link", other), 3)
}
