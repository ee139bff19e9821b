// Package cases links the regression cases into a program. Each area is a package below it, and
// registers its cases with internal/suite; a file here imports it.
package cases
