// Package ucm holds the fabric addresses of uDAPL providers, and the TCP exchange by which the two
// sides of a dtestx run learn each other's. It is pure Go, and byte-compatible with the C dtestx.
//
// A server calls Listen and Accept, and a client calls Dial. Each gets a Peer, which tells the
// other side's address, and whether that side is the C tool or uses this package too.
package ucm
