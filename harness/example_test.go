package harness_test

import (
	"fmt"
	"testing"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.MainOnFabric(m) }

func ExampleGroup() {
	testenv.Ranks(3, "soft-ucm", func(group harness.Group, _ *dapl.IA) error {
		all, err := group.Exchange(group.Context(), "greetings", fmt.Append(nil, "from ", group.Rank()))
		if group.Rank() == 0 {
			fmt.Printf("%q\n", all)
		}
		return err
	})
	// Output: ["from 0" "from 1" "from 2"]
}

// Two snapshots show what a call took from the device.
func ExampleSnapshotter() {
	var take harness.Snapshotter = ledger.Snapshot // Whatever runs a test gives it one.
	testenv.Ranks(1, "soft-ucm", func(_ harness.Group, ia *dapl.IA) error {
		before, err := take()
		if err != nil {
			return err
		}
		if _, err := ia.CreatePZ(); err != nil {
			return err
		}
		after, err := take()
		fmt.Println("protection domains:", after.Since(before)[harness.PD])
		return err
	})
	// Output: protection domains: 1
}
