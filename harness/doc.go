// Package harness defines what a test receives from whatever runs it: the provider under test, a
// group of cooperating ranks, and snapshots of the resources in use.
//
// A test written against these knows nothing of processes, flags or output, so it runs unchanged
// on one machine, across hosts and under injected faults.
package harness
