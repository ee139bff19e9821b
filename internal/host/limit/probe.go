package limit

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// plenty is a limit that only a leak reaches.
	plenty = 1 << 14
	// headroom is how many descriptors a call that failed for want of one may have given back.
	headroom = 4
)

// Exhausted says which of descriptors and, if it needs them, ports this process has run out of, or is nil.
// It is for explaining a failure that no ledger saw.
func Exhausted(needsPorts bool) error {
	if Descriptors.Limit() < plenty && noDescriptors(headroom) {
		return Descriptors.RanOut()
	}
	if needsPorts && noPorts() {
		return Ports.RanOut()
	}
	return nil
}

func noDescriptors(count int) bool {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE)
	}
	defer func() { _ = unix.Close(fd) }()
	return count > 1 && noDescriptors(count-1)
}

// noPorts connects to itself, as ucm and scm do when they open.
func noPorts() bool {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return errors.Is(err, syscall.EADDRINUSE)
	}
	defer func() { _ = listener.Close() }()
	conn, err := net.Dial("tcp4", listener.Addr().String())
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.EADDRNOTAVAIL)
}
