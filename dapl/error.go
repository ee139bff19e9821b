package dapl

// #include "api.h"
// static DAT_RETURN describe(DAT_RETURN code, const char **major, const char **minor)
// { return DAT.strerror(code, major, minor); }
import "C"

import "errors"

// ErrClosed is returned for a call that involves a closed object. The provider was not called.
var ErrClosed = errors.New("dapl: use of a closed object")

// Return is a DAT return code (DAT_RETURN).
type Return uint32

// ClassError is the bit that marks a return code as an error. Providers often leave it out, so
// every code but zero counts as a failure here.
const ClassError Return = C.DAT_CLASS_ERROR

// Type is the major part of the code.
func (r Return) Type() ErrorType { return ErrorType(r & C.DAT_TYPE_MASK) }

// Subtype is the minor part of the code.
func (r Return) Subtype() ErrorSubtype { return ErrorSubtype(r & C.DAT_SUBTYPE_MASK) }

func (r Return) String() string {
	switch {
	case r == 0:
		return "DAT_SUCCESS"
	case r.Subtype() == SubNone:
		return r.Type().Error()
	}
	return r.Type().Error() + " (" + r.Subtype().Error() + ")"
}

// Error is a failed DAT call.
type Error struct {
	// Function is the C function, such as "dat_ep_create".
	Function string
	Code     Return
}

func (e *Error) Error() string { return e.Function + ": " + e.Code.String() }

// Is matches the code's ErrorType and its ErrorSubtype.
func (e *Error) Is(target error) bool {
	return target == error(e.Code.Type()) || target == error(e.Code.Subtype())
}

// Code returns the DAT return code within err, or 0 if it holds none.
func Code(err error) Return {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

func check(function string, code C.DAT_RETURN) error {
	if code == C.DAT_SUCCESS {
		return nil
	}
	return &Error{Function: function, Code: Return(code)}
}

// Strerror returns libdat2's own names for the two parts of a code (dat_strerror).
func Strerror(code Return) (major, minor string, err error) {
	if err := Load(); err != nil {
		return "", "", err
	}
	var cMajor, cMinor *C.char
	err = check("dat_strerror", C.describe(C.DAT_RETURN(code), &cMajor, &cMinor))
	return C.GoString(cMajor), C.GoString(cMinor), err
}
