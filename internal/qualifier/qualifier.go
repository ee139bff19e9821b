// Package qualifier hands out connection qualifiers that clash with nothing else on the host.
package qualifier

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// scmPortOffset is what the scm provider adds to a qualifier to get its TCP port.
const scmPortOffset = 1000

// Reservation keeps a qualifier free for this process.
//
// Only scm's qualifiers live in a space that other programs use, that of TCP ports. The
// reservation is a socket that is bound to the port and never listens. The kernel then gives the
// port to nobody else, while scm, which sets SO_REUSEADDR, can still listen on it.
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

func bindAnyPort(socket int) (int, error) {
	if err := unix.Bind(socket, &unix.SockaddrInet4{}); err != nil {
		return 0, err
	}
	// Set after the bind, so that the kernel cannot have chosen a port that is shared already.
	if err := unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	name, err := unix.Getsockname(socket)
	if err != nil {
		return 0, err
	}
	address, ok := name.(*unix.SockaddrInet4)
	if !ok || address.Port <= scmPortOffset {
		return 0, fmt.Errorf("the kernel chose an unusable address, %v", name)
	}
	return address.Port, nil
}

// Release gives the qualifier back. It is idempotent.
func (r *Reservation) Release() {
	if r.socket >= 0 {
		_ = unix.Close(r.socket)
		r.socket = -1
	}
}
