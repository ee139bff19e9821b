// Package split runs a case that was written for one process with the ends of its connections in two.
//
// The case's text runs in the near process. Each object that it creates is a stand-in for a pair of real ones, one in
// each process, and the [Relay] sends each call to the right one:
//
//   - Service points exist only in the far process, so that is the passive side of every connection.
//   - An endpoint gets its calls in both processes until it connects or accepts. That decides where it lives, and its
//     twin lies unused from then on.
//   - A dispatcher gives the events of the endpoints and service points that use it, wherever those live.
//   - Registered memory has a copy in the far process. Each message between the two carries what has changed.
//
// Handles, keys and addresses of memory are translated on the way. Each process keeps its own book of events and its
// own ledger. If a case does something that cannot be split, the relay says why, and the case ends there.
package split
