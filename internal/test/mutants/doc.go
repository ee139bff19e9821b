// Package mutants measures the regression suite: its tests plant one bug at a time in a real
// provider, and require `dtestx check` to fail for each.
//
// testdata/wrapper is a provider library that loads the real one, and testdata/bugs holds the
// bugs, one file an area. The tests need the build tag mutants: run `make test-mutants`.
package mutants
