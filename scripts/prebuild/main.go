// Command prebuild compiles the preloaded C libraries into the folders that the binary embeds,
// so that it needs no compiler where it runs. Run it from the root of the repository.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/native"
	"github.com/daplharness/dtestx/internal/preload/softib"
)

func main() {
	fresh := flag.Bool("fresh", false, "compile, even if the user's cache has the library; operands are compiler flags")
	arch := flag.String("arch", "", "the GOARCH that $CC compiles for, if it is another; it needs -fresh")
	flag.Parse()
	var builds errgroup.Group
	for dir, library := range map[string]*native.Library{
		"internal/preload/softib": softib.Library, "internal/preload/ledger": ledger.Library,
	} {
		library.Arch = *arch
		builds.Go(func() error { return prebuild(library, filepath.Join(dir, native.PrebuiltDir), *fresh, flag.Args()) })
	}
	if err := builds.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, "prebuild:", err)
		os.Exit(1)
	}
}

func prebuild(library *native.Library, dir string, fresh bool, flags []string) error {
	name, err := library.FileName()
	if err != nil {
		return err
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil && !fresh {
		return nil
	}
	stale, err := filepath.Glob(filepath.Join(dir, "*.so"))
	if err != nil {
		return err
	}
	for _, old := range stale {
		if err := os.Remove(old); err != nil {
			return err
		}
	}
	partial := filepath.Join(dir, "partial.so")
	if fresh {
		err = library.Build(partial, flags...)
	} else {
		err = copyFromCache(library, partial)
	}
	if err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func copyFromCache(library *native.Library, to string) error {
	cached, err := library.Path()
	if err != nil {
		return err
	}
	object, err := os.ReadFile(cached)
	if err != nil {
		return err
	}
	return os.WriteFile(to, object, 0o644)
}
