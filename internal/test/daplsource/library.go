package daplsource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// DAT is the soname of the library that loads the providers.
const DAT = "libdat2.so.2"

// The ways in which edits can fail to make a new library.
var (
	ErrBroken    = errors.New("the edited source does not build")
	ErrUnchanged = errors.New("the edits leave the object code as it was")
)

// Library is one of the source's shared libraries.
type Library struct {
	// Path is the unchanged build.
	Path string

	tree              *Tree
	soname            string
	units             []string // the files that are compiled
	compiler, linking []string
	usedBy            map[string][]string // the units in which each file has code
	digest            string
}

// Library returns the library with that soname. The first call builds it.
func (t *Tree) Library(ctx context.Context, soname string) (*Library, error) {
	dir := filepath.Join(t.builds, soname)
	l := &Library{Path: filepath.Join(dir, soname), tree: t, soname: soname}
	if err := l.askMake(ctx); err != nil {
		return nil, err
	}
	err := once(dir, func() error { return l.build(ctx, t.dir, dir, l.units, nil) })
	if err != nil {
		return nil, err
	}
	l.usedBy, l.digest, err = inspect(l.Path)
	return l, err
}

// askMake takes the files and flags from the Makefile. Going through make and libtool for each
// edit would cost more than the compiler does.
func (l *Library) askMake(ctx context.Context) error {
	prefix := "dapl_udapl_" + strings.TrimSuffix(l.soname, ".so.2") + "_la_"
	if l.soname == DAT {
		prefix = "dat_udat_libdat2_la_"
	}
	var err error
	words := func(variables string) []string {
		rule := `print: ; @printf '%s\n' ` + strings.ReplaceAll(variables, "@", prefix)
		output, failure := run(ctx, l.tree.dir, "make", "--silent", "--old-file=Makefile", "--eval", rule, "print")
		err = errors.Join(err, failure)
		return strings.Split(strings.TrimSpace(output), "\n")
	}
	l.units = slices.DeleteFunc(words("$(@SOURCES)"), func(file string) bool { return filepath.Ext(file) != ".c" })
	// Line tables are all that is needed of the debugging information. A function that falls off its end
	// does whatever the compiler likes, which makes no repeatable bug.
	l.compiler = words("$(CC) $(DEFS) $(DEFAULT_INCLUDES) $(CPPFLAGS) $(@CFLAGS) $(CFLAGS) " +
		"-fPIC -DPIC -g1 -Werror=return-type")
	l.linking = words("-shared -Wl,-soname," + l.soname + " $(filter -W% -l%,$(@LDFLAGS)) $(LDFLAGS)")
	if err == nil && len(l.units) == 0 {
		err = fmt.Errorf("dapl has no library %s", l.soname)
	}
	return err
}

// Build makes an edited library in the empty folder dir, and returns its path. It compiles only what
// the edits touch. The extra arguments, such as more C files, go to the linking compiler.
func (l *Library) Build(ctx context.Context, dir string, edits []Edit, extra ...string) (string, error) {
	byFile := map[string][]Edit{}
	var units []string
	for _, edit := range edits {
		byFile[edit.File] = append(byFile[edit.File], edit)
		if edit.Renumbers && filepath.Ext(edit.File) == ".h" { // It may change a type or a macro.
			units = append(units, l.including(edit.File)...)
		}
	}
	for file := range byFile {
		units = append(units, l.usedBy[file]...)
	}
	slices.Sort(units)
	source, path := filepath.Join(dir, "source"), filepath.Join(dir, l.soname)
	defer func() { _ = os.RemoveAll(source) }()
	if err := l.tree.copyEdited(source, byFile); err != nil {
		return "", err
	}
	if err := l.build(ctx, source, dir, slices.Compact(units), extra); err != nil {
		return "", errors.Join(ErrBroken, err)
	}
	_, digest, err := inspect(path)
	if err == nil && digest == l.digest {
		err = ErrUnchanged
	}
	return path, err
}

// including returns the units that include a header, by the lists that the compiler left beside their objects.
func (l *Library) including(header string) []string {
	return slices.DeleteFunc(slices.Clone(l.units), func(unit string) bool {
		list, err := os.ReadFile(filepath.Join(filepath.Dir(l.Path), strings.ReplaceAll(unit, "/", "-")+".d"))
		return err == nil && !strings.Contains(string(list), header)
	})
}

// build compiles some units into dir, and links them there with the unchanged objects of the rest.
func (l *Library) build(ctx context.Context, source, dir string, units, extra []string) error {
	compile := func(args ...string) error {
		_, err := run(ctx, source, l.compiler[0], slices.Concat(l.compiler[1:], args)...)
		return err
	}
	var compilers errgroup.Group
	compilers.SetLimit(runtime.NumCPU())
	var objects []string
	for _, unit := range l.units {
		name := strings.ReplaceAll(unit, "/", "-") + ".o"
		if !slices.Contains(units, unit) {
			objects = append(objects, filepath.Join(filepath.Dir(l.Path), name))
			continue
		}
		objects = append(objects, filepath.Join(dir, name))
		compilers.Go(func() error {
			return compile("-fdebug-prefix-map="+source+"=.", "-MMD", "-c", unit, "-o", filepath.Join(dir, name))
		})
	}
	if err := compilers.Wait(); err != nil {
		return err
	}
	return compile(slices.Concat(objects, extra, l.linking, []string{"-o", filepath.Join(dir, l.soname)})...)
}
