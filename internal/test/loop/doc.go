// Package loop tests what a provider's maintainer does, on builds of Debian's dapl source. Its tests need the
// tag mutants; see `make test-loop`.
package loop
