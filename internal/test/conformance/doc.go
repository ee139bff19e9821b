// Package conformance holds the software fabric to things that this project did not write: the
// kernel's Soft-RoCE, the verbs' state machine, and Debian's own test programs. It has only tests.
// Those with the build tag kernel boot a virtual machine; see docs/kernel-lane.md.
package conformance
