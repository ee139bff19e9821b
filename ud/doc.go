// Package ud tests unreliable datagram endpoints: resolving address handles, sending through them,
// and freeing them and their connection manager (CM) objects.
//
// Run is the test between two sides. Resolver and Table, from which it is built, serve any number
// of peers.
package ud
