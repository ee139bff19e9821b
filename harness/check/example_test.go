package check_test

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/harness/check"
)

// This is the whole main of a vendor's module. Run it as: go run . check --run ^acme/
func ExampleMain() {
	check.Main(check.Case{
		Name: "acme/one-domain-a-zone", Basis: "Acme's programming guide",
		Rule: "A protection zone takes exactly one protection domain from the device.",
		Run: func(t check.T) {
			ia, err := dapl.Open(t.Provider().Name)
			t.Must(err)
			t.Cleanup(func() { t.Must(ia.Close()) })
			before, err := t.Snapshot()
			t.Must(err)
			_, err = ia.CreatePZ()
			t.Must(err)
			after, err := t.Snapshot()
			t.Must(err)
			check.Equal(t, "protection domains", 1, after.Since(before)[harness.PD])
		},
	})
}
