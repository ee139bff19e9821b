// Package qualifier hands out connection qualifiers that clash with nothing else on the host.
package qualifier

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"golang.org/x/sys/unix"
)

// scmPortOffset is what the scm provider adds to a qualifier to get its TCP port.
const scmPortOffset = 1000

// Reservation keeps a qualifier free for this process.
//
// Only scm's qualifiers live in a space that other programs use, that of TCP ports. The
// reservation is a socket that is bound to the port and never listens. No other reservation can
// then have the port, while scm, which sets SO_REUSEADDR, can still listen on it.
type Reservation struct {
	// Qualifier is below 65536, so every provider takes it as it is.
	Qualifier uint64

	socket int
}

// Reserve finds a free qualifier.
func Reserve() (*Reservation, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("reserve a qualifier: %w", err)
	}
	port, err := bindAnyPort(socket)
	if err != nil {
		_ = unix.Close(socket)
		return nil, fmt.Errorf("reserve a qualifier: %w", err)
	}
	return &Reservation{Qualifier: uint64(port - scmPortOffset), socket: socket}, nil
}

// Ports come from below the kernel's ephemeral ones, 32768 and up: cma binds each endpoint to one of
// those in rdmacm's own port space, where no socket can reserve it.
// They stay clear of the C tool's, and of those on which a mesh meets.
const (
	firstPort = 7000
	ports     = 8000
	tries     = 1000
)

func bindAnyPort(socket int) (port int, err error) {
	for range tries {
		port = firstPort + rand.IntN(ports)
		if err = unix.Bind(socket, &unix.SockaddrInet4{Port: port}); !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	if errors.Is(err, unix.EADDRINUSE) {
		return 0, fmt.Errorf("the host ran out of TCP ports from %d to %d: %w", firstPort, firstPort+ports-1, err)
	} else if err != nil {
		return 0, err
	}
	// Set after the bind, so that the port cannot be one that is shared already.
	return port, unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
}

// Release gives the qualifier back. It is idempotent.
func (r *Reservation) Release() {
	if r.socket >= 0 {
		_ = unix.Close(r.socket)
		r.socket = -1
	}
}
