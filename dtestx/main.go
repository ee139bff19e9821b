// Command dtestx tests uDAPL providers, on RDMA hardware or on its own software fabric.
package main

import "github.com/daplharness/dtestx/internal/cli"

func main() { cli.Main() }
