// Command prebuild compiles the preloaded C libraries into the folders that the binary embeds,
// so that it needs no compiler where it runs. Run it from the root of the repository.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/ledger"
	"github.com/daplharness/dtestx/internal/native"
	"github.com/daplharness/dtestx/internal/softib"
)

func main() {
	werror := flag.Bool("werror", false, "compile again, and fail on any warning")
	flag.Parse()
	var builds errgroup.Group
	for dir, library := range map[string]*native.Library{"internal/softib": softib.Library, "internal/ledger": ledger.Library} {
		builds.Go(func() error { return prebuild(library, filepath.Join(dir, native.PrebuiltDir), *werror) })
	}
	if err := builds.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, "prebuild:", err)
		os.Exit(1)
	}
}

func prebuild(library *native.Library, dir string, werror bool) error {
	name, err := library.FileName()
	if err != nil {
		return err
	}
	path := filepath.Join(dir, name)
	var flags []string
	if werror {
		flags = []string{"-Werror"}
	} else if _, err := os.Stat(path); err == nil {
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
	if err := library.Build(partial, flags...); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
