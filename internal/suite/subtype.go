package suite

import "github.com/daplharness/dtestx/dapl"

// subtypes holds the first and the last subtype that dat_error.h gives each type of error. The other types have none.
var subtypes = map[dapl.ErrorType][2]dapl.ErrorSubtype{
	dapl.ErrAbort:                 {dapl.SubInterrupted, dapl.SubInterrupted},
	dapl.ErrInsufficientResources: {dapl.SubResourceMemory, dapl.SubResourceSRQ},
	dapl.ErrInvalidHandle:         {dapl.SubInvalidHandleIA, dapl.SubInvalidHandle10},
	dapl.ErrInvalidParameter:      {dapl.SubInvalidArg1, dapl.SubInvalidArg10},
	dapl.ErrInvalidState:          {dapl.SubInvalidStateEPUnconnected, dapl.SubInvalidStateSRQShutdown},
	dapl.ErrPrivilegesViolation:   {dapl.SubPrivilegesRead, dapl.SubPrivilegesRDMAWrite},
	dapl.ErrProtectionViolation:   {dapl.SubProtectionRead, dapl.SubProtectionRDMAWrite},
	dapl.ErrInvalidAddress:        {dapl.SubInvalidAddressUnsupported, dapl.SubInvalidAddressMalformed},
	dapl.ErrProviderNotFound:      {dapl.SubNameNotRegistered, dapl.SubThreadSafetyNotFound},
}

// checkSubtype fails the case for a DAT error whose subtype belongs to another type.
func (t *T) checkSubtype(what string, err error) {
	code := dapl.Code(err)
	own, subtype := subtypes[code.Type()], code.Subtype()
	if subtype != dapl.SubNone && (subtype < own[0] || subtype > own[1]) {
		Equal(t, what+" has a subtype of its type", "such a subtype, or none", code.String())
	}
}
