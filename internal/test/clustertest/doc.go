// Package clustertest holds the tests that need real cluster software: sshd, Slurm and Open MPI.
// They have the build tag "cluster". `make test-cluster` installs that software and runs them, and
// each test starts and stops its own daemons, in a network namespace of its own.
package clustertest
