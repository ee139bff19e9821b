package atomics_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/daplharness/dtestx/atomics"
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/test/testenv"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

func TestMain(m *testing.M) { testenv.MainOnFabric(m) }

// Each rank of a group of two plays one side. Any harness.Group will do in place of testenv's.
func ExampleRun() {
	testenv.Ranks(2, "soft-ucm", func(group harness.Group, ia *dapl.IA) (err error) {
		l, err := link.New(ia, ucm.Role(group.Rank()), time.Minute, link.Observer{})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, l.Close()) }()
		if l.Role == ucm.Server {
			if err := l.Listen(link.ServerQualifier); err != nil {
				return err
			}
		}
		if err := l.Join(group.Context(), group); err != nil {
			return err
		}
		outcomes, err := atomics.Run(group.Context(), l, atomics.Options{Bytes: 4096})
		if l.Role == ucm.Client {
			for _, outcome := range outcomes {
				fmt.Println(outcome.Test, "ran:", outcome.Skipped == "")
			}
		}
		return err
	})
	// Output:
	// RDMA_WRITE_WITH_IMMEDIATE_DATA ran: true
	// CMP_SWAP ran: true
	// FETCH_ADD ran: true
}

func ExampleOptions_Validate() {
	fmt.Println(atomics.Options{Bytes: 8}.Validate())
	// Output: a buffer of 8 bytes is too small: the connected test needs at least 16
}
