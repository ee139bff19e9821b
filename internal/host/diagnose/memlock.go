package diagnose

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Unlimited is the MemlockLimit of a process that may lock any amount.
const Unlimited = ^uint64(0)

// MemlockFix says how to raise the limit.
const MemlockFix = "run `ulimit -l unlimited`; if that is refused, " +
	"add `* - memlock unlimited` to /etc/security/limits.conf " +
	"and log in again (under systemd, as for slurmd: LimitMEMLOCK=infinity)"

// MemlockLimit is this process's RLIMIT_MEMLOCK in bytes, which registered memory counts against.
func MemlockLimit() uint64 {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil {
		return Unlimited
	}
	return limit.Cur
}

// Memlock explains a failed registration, given the bytes that this process needs registered in
// all. It is nil if the limit leaves room for them and for the provider's own queues.
func Memlock(needed uint64) error { return memlock(needed, MemlockLimit()) }

// providerOverhead allows for the queues and buffers that a provider and its driver lock.
const providerOverhead = 1 << 20

func memlock(needed, limit uint64) error {
	if limit == Unlimited || limit > providerOverhead && needed <= limit-providerOverhead {
		return nil
	}
	return &Finding{
		Cause: fmt.Sprintf("%d bytes must be locked in memory, beside the provider's own queues, "+
			"and the memlock limit is %d bytes", needed, limit),
		Fix: MemlockFix,
	}
}
