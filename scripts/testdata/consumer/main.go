// Command consumer stands for a user's own module: it registers memory with the provider that its
// argument names.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/daplharness/dtestx/dapl"
)

func main() {
	if err := register(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func register(provider string) error {
	ia, err := dapl.Open(provider)
	if err != nil {
		return err
	}
	pz, err := ia.CreatePZ()
	if err != nil {
		return err
	}
	lmr, err := ia.AllocLMR(pz, 4096, dapl.PrivAll)
	if err != nil {
		return err
	}
	fmt.Printf("registered %d bytes with %s\n", len(lmr.Bytes()), provider)
	return errors.Join(lmr.Close(), pz.Close(), ia.CloseWith(dapl.Graceful))
}
