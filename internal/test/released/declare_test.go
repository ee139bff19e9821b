package released

import (
	"fmt"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// declarer writes a package's API as bare Go declarations. Unlike the compiler's export
// data, those can be reviewed, and every later Go reads them.
type declarer struct {
	pkg     *types.Package
	imports map[string]bool
	// sealing are the unexported methods that the package's interfaces demand.
	sealing map[string]bool
}

var unexportedWord = regexp.MustCompile(`\b[a-z]\w*`)

func declare(pkg *types.Package) []string {
	d := declarer{pkg, map[string]bool{}, map[string]bool{}}
	var due []types.Object
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			due = append(due, object)
			if methods, ok := object.Type().Underlying().(*types.Interface); ok {
				for method := range methods.Methods() {
					d.sealing[method.Name()] = true
				}
			}
		}
	}
	var lines []string
	for i := 0; i < len(due); i++ { // The list grows by the unexported types that the API mentions.
		declared := d.object(due[i])
		lines = append(lines, declared...)
		for _, word := range unexportedWord.FindAllString(strings.Join(declared, " "), -1) {
			if hidden, ok := pkg.Scope().Lookup(word).(*types.TypeName); ok && !slices.Contains(due, types.Object(hidden)) {
				due = append(due, hidden)
			}
		}
	}
	return slices.Concat([]string{"package " + pkg.Name()}, slices.Sorted(maps.Keys(d.imports)), lines)
}

func (d declarer) qualify(pkg *types.Package) string {
	if pkg == d.pkg {
		return ""
	}
	d.imports[fmt.Sprintf("import %q", pkg.Path())] = true
	return pkg.Name()
}

func (d declarer) spell(t types.Type) string { return types.TypeString(t, d.qualify) }

func (d declarer) object(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		kind := " " + d.spell(object.Type())
		if strings.HasPrefix(kind, " untyped ") {
			kind = ""
		}
		return []string{fmt.Sprintf("const %s%s = %s", object.Name(), kind, object.Val().ExactString())}
	case *types.Func:
		return []string{types.ObjectString(object, d.qualify) + " {}"} // A generic function needs a body.
	case *types.TypeName:
		if named, ok := object.Type().(*types.Named); ok {
			return d.named(named)
		}
	}
	return []string{types.ObjectString(object, d.qualify)}
}

func (d declarer) named(named *types.Named) []string {
	var lines []string
	if fields, ok := named.Underlying().(*types.Struct); ok {
		lines = slices.Concat([]string{"type " + d.spell(named) + " struct {"}, d.fields(fields), []string{"}"})
	} else {
		lines = []string{types.ObjectString(named.Obj(), d.qualify)}
	}
	for method := range named.Methods() {
		if method.Exported() || d.sealing[method.Name()] {
			signature := method.Signature()
			receiver, rest := d.spell(signature.Recv().Type()), strings.TrimPrefix(d.spell(signature), "func")
			lines = append(lines, fmt.Sprintf("func (%s) %s%s", receiver, method.Name(), rest))
		}
	}
	return lines
}

// fields keeps of the unexported fields only what a user sees: promotion and comparability.
func (d declarer) fields(fields *types.Struct) (lines []string) {
	for field := range fields.Fields() {
		switch {
		case field.Embedded():
			lines = append(lines, "\t"+d.spell(field.Type()))
		case field.Exported():
			lines = append(lines, "\t"+field.Name()+" "+d.spell(field.Type()))
		case !types.Comparable(field.Type()):
			lines = append(lines, "\t_ func()")
		}
	}
	return slices.Compact(lines)
}
