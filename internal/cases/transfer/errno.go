package transfer

// #include <errno.h>
// static void expect_einval(void) { errno = EINVAL; }
import "C"

import "runtime"

// Invalid makes a post that the device should refuse with EINVAL. Drivers return that code, and
// need not set errno, but providers report errno. That bug has a case of its own; setting errno
// beforehand keeps it from deciding other cases by chance.
func Invalid(post func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	C.expect_einval()
	return post()
}
