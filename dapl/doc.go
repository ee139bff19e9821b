// Package dapl binds libdat2, the uDAPL (DAT 2.0) consumer library, and its InfiniBand extensions.
//
// Start with [Open]. The adapter creates protection zones, event dispatchers and service points; a
// zone creates endpoints and registers memory. Each method names the C function that it wraps.
//
// # Errors
//
// A failed call returns an [*Error], which errors.Is matches against an [ErrorType] such as
// [ErrInvalidState] and an [ErrorSubtype] such as [SubInvalidStatePZInUse].
//
// # Lifetimes
//
// Close is idempotent. If the provider refuses it, the object stays usable. Any other call on a
// closed object, or on one whose adapter is closed, returns [ErrClosed]. Close may run while another
// goroutine is in Wait, which then returns ErrClosed; it must not overlap other calls on the object.
//
// Providers take no lock when posting: serialise the requests of each endpoint, and its receives.
//
// # Invalid calls
//
// Arguments reach the provider unchecked, and a nil object is passed as DAT_HANDLE_NULL. [As] wraps
// any handle as any type of object, and [Misuse] makes the calls that Go's types cannot express. A
// provider may crash on these, so make them in a process that can be lost.
//
// No number wraps around on its way to C. An int that does not fit a DAT_COUNT becomes the nearest
// that does; see [LMR.Segment] for lengths and [Forever] for timeouts. A string with a NUL is an error,
// as is a nil [Memory], [Event] or [Object] interface. Receivers and contexts must not be nil.
//
// # Loading
//
// libdat2 is loaded on first use and reads dat.conf (or $DAT_OVERRIDE) at that moment.
// $DTESTX_DAT_LIB names another libdat2 than the system's.
package dapl
