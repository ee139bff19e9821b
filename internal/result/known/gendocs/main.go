// Command gendocs writes the page of built-in known findings to the path that it is given.
package main

import (
	"log"
	"os"

	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/result/report"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: gendocs FILE")
	}
	set, err := known.Load()
	if err != nil {
		log.Fatal(err)
	}
	if err := report.WriteFile(os.Args[1], set.WriteMarkdown); err != nil {
		log.Fatal(err)
	}
}
