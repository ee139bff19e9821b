package cases

import (
	"errors"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	module   = "github.com/daplharness/dtestx/"
	bindings = module + "dapl"
)

// callGraph tells which declarations of this module refer to which. It is type-checked from source
// with all other imports left unresolved, and follows no interface but dapl.Object, so it errs
// towards too few references.
type callGraph struct {
	t        *testing.T
	files    *token.FileSet
	packages map[string]*types.Package
	nodes    map[types.Object]*node
	// inits are the init functions of each package, which register the cases.
	inits map[string][]*node
}

type node struct {
	uses []types.Object
	// functions are the DAT functions that a binding names when it reports their errors.
	functions []string
	// invalid marks the methods of dapl.Misuse, and code that forges handles with dapl.As. Their calls
	// show nothing of a function's effect.
	invalid bool
}

var datFunction = regexp.MustCompile(`^"(dat_[a-z_]+)"$`)

func loadCallGraph(t *testing.T) *callGraph {
	g := &callGraph{
		t: t, files: token.NewFileSet(),
		packages: map[string]*types.Package{}, nodes: map[types.Object]*node{}, inits: map[string][]*node{},
	}
	_, err := g.Import(module + "internal/cases")
	require.NoError(t, err)
	return g
}

// Import implements types.Importer.
func (g *callGraph) Import(importPath string) (*types.Package, error) {
	dir, ours := strings.CutPrefix(importPath, module)
	if !ours {
		return nil, errors.New("outside the module")
	}
	if loaded := g.packages[importPath]; loaded != nil {
		return loaded, nil
	}
	found, err := build.ImportDir(filepath.Join("..", "..", dir), 0)
	require.NoError(g.t, err)
	var files []*ast.File
	for _, name := range append(found.GoFiles, found.CgoFiles...) {
		file, err := parser.ParseFile(g.files, filepath.Join(found.Dir, name), nil, parser.SkipObjectResolution)
		require.NoError(g.t, err)
		files = append(files, file)
	}
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Importer: g, FakeImportC: true, Error: func(error) {}}
	g.packages[importPath], _ = config.Check(importPath, g.files, files, info)
	for _, file := range files {
		for _, declaration := range file.Decls {
			g.add(importPath, declaration, info)
		}
	}
	return g.packages[importPath], nil
}

func (g *callGraph) add(importPath string, declaration ast.Decl, info *types.Info) {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		n := scan(d, importPath, info)
		g.nodes[info.Defs[d.Name]] = n
		if d.Name.Name == "init" && d.Recv == nil {
			g.inits[importPath] = append(g.inits[importPath], n)
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			// The bindings' variables are tables of names, not calls.
			if value, ok := spec.(*ast.ValueSpec); ok && importPath != bindings {
				for _, name := range value.Names {
					g.nodes[info.Defs[name]] = scan(value, importPath, info)
				}
			}
		}
	}
}

func scan(root ast.Node, importPath string, info *types.Info) *node {
	n := &node{}
	for syntax := range ast.Preorder(root) {
		switch s := syntax.(type) {
		case *ast.BasicLit:
			if name := datFunction.FindStringSubmatch(s.Value); name != nil && importPath == bindings {
				n.functions = append(n.functions, name[1])
			}
		case *ast.Ident:
			used := info.Uses[s]
			if function, ok := used.(*types.Func); ok {
				used = function.Origin()
			}
			if used != nil && used.Pkg() != nil {
				n.uses = append(n.uses, used)
				isMisuseMethod := s.Name == "Misuse" && importPath == bindings
				n.invalid = n.invalid || used.Pkg().Path() == bindings && (s.Name == "As" || isMisuseMethod)
			}
		}
	}
	// Cases may be written inside init, where one invalid call must not discount its neighbours.
	if function, ok := root.(*ast.FuncDecl); ok && function.Name.Name == "init" {
		n.invalid = false
	}
	return n
}

// implementation resolves a method of dapl.Object, which has only one.
func (g *callGraph) implementation(used types.Object) types.Object {
	pkg := g.packages[bindings]
	declared, _, _ := types.LookupFieldOrMethod(pkg.Scope().Lookup("Object").Type(), true, pkg, used.Name())
	if declared != used {
		return used
	}
	implemented, _, _ := types.LookupFieldOrMethod(pkg.Scope().Lookup("object").Type(), true, pkg, used.Name())
	return implemented
}

func (g *callGraph) boundFunctions() map[string]bool {
	bound := map[string]bool{}
	for _, n := range g.nodes {
		for _, function := range n.functions {
			bound[function] = true
		}
	}
	return bound
}

func (g *callGraph) reachedFrom(areas []string) map[string]bool {
	reached, seen := map[string]bool{}, map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if n == nil || n.invalid || seen[n] {
			return
		}
		seen[n] = true
		for _, function := range n.functions {
			reached[function] = true
		}
		for _, used := range n.uses {
			visit(g.nodes[g.implementation(used)])
		}
	}
	for _, area := range areas {
		for _, n := range g.inits[path.Join(module, "internal/cases", area)] {
			visit(n)
		}
	}
	return reached
}
