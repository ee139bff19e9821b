// Command reference builds the reference providers, or writes their repairs as patches. Run it from the top of
// the repository, through the targets of scripts/make/reference.mk.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/test/daplsource"
	"github.com/daplharness/dtestx/internal/test/reference"
)

var (
	dest    = flag.String("dest", "", "the folder to fill")
	without = flag.String("without", "", "the ids of repairs to leave out, with commas or spaces between")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(context.Background(), flag.Arg(0)); err != nil {
		log.Fatal("reference: ", err)
	}
}

func run(ctx context.Context, job string) error {
	top, err := os.Getwd()
	if err != nil {
		return err
	}
	if *dest == "" && job != "checksums" {
		return errors.New("name a folder with DEST=DIR")
	}
	repairs, err := reference.Load("reference/repairs")
	if err != nil {
		return err
	}
	if repairs, err = repairs.Without(strings.Fields(strings.ReplaceAll(*without, ",", " "))...); err != nil {
		return err
	}
	tree, err := daplsource.Open(ctx, filepath.Join(top, ".cache", "dapl"))
	if err != nil {
		return err
	}
	if job == "checksums" {
		for _, repair := range repairs {
			err = errors.Join(err, repair.AddChecksums(tree))
		}
		return err
	}
	series, err := repairs.On(tree)
	if err != nil {
		return err
	}
	dir, err := outside(top, *dest)
	if err != nil {
		return err
	}
	switch job {
	case "build":
		return series.Build(ctx, dir)
	case "patches":
		findings, err := known.Load()
		if err != nil {
			return err
		}
		return series.WritePatches(ctx, dir, findings.Findings())
	}
	return fmt.Errorf("%q is none of build, patches and checksums", job)
}

// outside refuses a folder from which dapl's source could be committed.
func outside(top, dir string) (string, error) {
	if rest, atHome := strings.CutPrefix(dir, "~/"); atHome { // sh leaves DEST=~/x as it is.
		dir = filepath.Join(os.Getenv("HOME"), rest)
	}
	dir, err := filepath.Abs(dir)
	if inside, _ := filepath.Rel(top, dir); filepath.IsLocal(inside) && !strings.HasPrefix(inside, ".cache/") {
		return "", fmt.Errorf("%s would hold dapl's source: name a folder outside the repository, or below .cache", dir)
	}
	return dir, err
}
