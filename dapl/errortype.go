package dapl

// #include "api.h"
import "C"

// ErrorType is the major part of a DAT return code. Its values are targets for errors.Is.
type ErrorType uint32

// The values of ErrorType.
const (
	ErrAbort                     ErrorType = C.DAT_ABORT
	ErrConnQualInUse             ErrorType = C.DAT_CONN_QUAL_IN_USE
	ErrInsufficientResources     ErrorType = C.DAT_INSUFFICIENT_RESOURCES
	ErrInternalError             ErrorType = C.DAT_INTERNAL_ERROR
	ErrInvalidHandle             ErrorType = C.DAT_INVALID_HANDLE
	ErrInvalidParameter          ErrorType = C.DAT_INVALID_PARAMETER
	ErrInvalidState              ErrorType = C.DAT_INVALID_STATE
	ErrLengthError               ErrorType = C.DAT_LENGTH_ERROR
	ErrModelNotSupported         ErrorType = C.DAT_MODEL_NOT_SUPPORTED
	ErrProviderNotFound          ErrorType = C.DAT_PROVIDER_NOT_FOUND
	ErrPrivilegesViolation       ErrorType = C.DAT_PRIVILEGES_VIOLATION
	ErrProtectionViolation       ErrorType = C.DAT_PROTECTION_VIOLATION
	ErrQueueEmpty                ErrorType = C.DAT_QUEUE_EMPTY
	ErrQueueFull                 ErrorType = C.DAT_QUEUE_FULL
	ErrTimeoutExpired            ErrorType = C.DAT_TIMEOUT_EXPIRED
	ErrProviderAlreadyRegistered ErrorType = C.DAT_PROVIDER_ALREADY_REGISTERED
	ErrProviderInUse             ErrorType = C.DAT_PROVIDER_IN_USE
	ErrInvalidAddress            ErrorType = C.DAT_INVALID_ADDRESS
	ErrInterruptedCall           ErrorType = C.DAT_INTERRUPTED_CALL
	ErrConnQualUnavailable       ErrorType = C.DAT_CONN_QUAL_UNAVAILABLE
	ErrReservedLMR               ErrorType = C.DAT_RESERVED_LMR
	ErrPortInUse                 ErrorType = C.DAT_PORT_IN_USE
	ErrCommNotSupported          ErrorType = C.DAT_COMM_NOT_SUPPORTED
	ErrNotImplemented            ErrorType = C.DAT_NOT_IMPLEMENTED
)

func (e ErrorType) Error() string { return nameOf(e, C.dapl_go_error_type_name(C.uint32_t(e))) }
