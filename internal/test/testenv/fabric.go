package testenv

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

// onFabricVariable marks the run of a test binary that is on its fabric.
const onFabricVariable = "DTESTX_TEST_ON_FABRIC"

// MainOnFabric is a TestMain that runs the package's tests as `dtestx audit --sim` would: on a
// private software fabric, with the soft provider names, and with the ledger loaded.
func MainOnFabric(m *testing.M) {
	worker.MainIfWorker()
	if os.Getenv(onFabricVariable) != "" {
		os.Exit(m.Run())
	}
	status, err := rerunOnFabric()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot run the tests on the software fabric:", err)
		status = 1
	}
	os.Exit(status)
}

func rerunOnFabric() (status int, err error) {
	fabric, err := softib.Create(softib.Options{})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, fabric.Close()) }()
	records, err := scratch.New("test")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, records.Close()) }()
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	if err := os.Setenv(onFabricVariable, "1"); err != nil {
		return 0, err
	}
	args := append([]string{self}, os.Args[1:]...)
	return launch.Foreign{Args: args, Fabric: fabric, Ledger: &ledger.Options{Dir: records.Path}}.Run()
}
