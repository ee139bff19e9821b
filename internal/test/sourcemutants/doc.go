// Package sourcemutants measures the regression suite with bugs in dapl's real source: one-line
// changes that a seed draws, and the bugs of testdata/bugs. `dtestx check` must fail for each, unless
// testdata/invisible gives the reason that no program can see it.
//
// The tests that plant bugs need the build tag mutants: run `make test-source-mutants`.
package sourcemutants
