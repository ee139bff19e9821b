package dapl

// #include "api.h"
import "C"

// ErrorSubtype is the minor part of a DAT return code. Its values are targets for errors.Is.
type ErrorSubtype uint32

// The values of ErrorSubtype.
const (
	SubNone                           ErrorSubtype = C.DAT_NO_SUBTYPE
	SubInterrupted                    ErrorSubtype = C.DAT_SUB_INTERRUPTED
	SubResourceMemory                 ErrorSubtype = C.DAT_RESOURCE_MEMORY
	SubResourceDevice                 ErrorSubtype = C.DAT_RESOURCE_DEVICE
	SubResourceTEP                    ErrorSubtype = C.DAT_RESOURCE_TEP
	SubResourceTEVD                   ErrorSubtype = C.DAT_RESOURCE_TEVD
	SubResourceProtectionDomain       ErrorSubtype = C.DAT_RESOURCE_PROTECTION_DOMAIN
	SubResourceMemoryRegion           ErrorSubtype = C.DAT_RESOURCE_MEMORY_REGION
	SubResourceErrorHandler           ErrorSubtype = C.DAT_RESOURCE_ERROR_HANDLER
	SubResourceCredits                ErrorSubtype = C.DAT_RESOURCE_CREDITS
	SubResourceSRQ                    ErrorSubtype = C.DAT_RESOURCE_SRQ
	SubInvalidHandleIA                ErrorSubtype = C.DAT_INVALID_HANDLE_IA
	SubInvalidHandleEP                ErrorSubtype = C.DAT_INVALID_HANDLE_EP
	SubInvalidHandleLMR               ErrorSubtype = C.DAT_INVALID_HANDLE_LMR
	SubInvalidHandleRMR               ErrorSubtype = C.DAT_INVALID_HANDLE_RMR
	SubInvalidHandlePZ                ErrorSubtype = C.DAT_INVALID_HANDLE_PZ
	SubInvalidHandlePSP               ErrorSubtype = C.DAT_INVALID_HANDLE_PSP
	SubInvalidHandleRSP               ErrorSubtype = C.DAT_INVALID_HANDLE_RSP
	SubInvalidHandleCR                ErrorSubtype = C.DAT_INVALID_HANDLE_CR
	SubInvalidHandleCNO               ErrorSubtype = C.DAT_INVALID_HANDLE_CNO
	SubInvalidHandleEVDCR             ErrorSubtype = C.DAT_INVALID_HANDLE_EVD_CR
	SubInvalidHandleEVDRequest        ErrorSubtype = C.DAT_INVALID_HANDLE_EVD_REQUEST
	SubInvalidHandleEVDRecv           ErrorSubtype = C.DAT_INVALID_HANDLE_EVD_RECV
	SubInvalidHandleEVDConn           ErrorSubtype = C.DAT_INVALID_HANDLE_EVD_CONN
	SubInvalidHandleEVDAsync          ErrorSubtype = C.DAT_INVALID_HANDLE_EVD_ASYNC
	SubInvalidHandleSRQ               ErrorSubtype = C.DAT_INVALID_HANDLE_SRQ
	SubInvalidHandleCSP               ErrorSubtype = C.DAT_INVALID_HANDLE_CSP
	SubInvalidHandle1                 ErrorSubtype = C.DAT_INVALID_HANDLE1
	SubInvalidHandle2                 ErrorSubtype = C.DAT_INVALID_HANDLE2
	SubInvalidHandle3                 ErrorSubtype = C.DAT_INVALID_HANDLE3
	SubInvalidHandle4                 ErrorSubtype = C.DAT_INVALID_HANDLE4
	SubInvalidHandle5                 ErrorSubtype = C.DAT_INVALID_HANDLE5
	SubInvalidHandle6                 ErrorSubtype = C.DAT_INVALID_HANDLE6
	SubInvalidHandle7                 ErrorSubtype = C.DAT_INVALID_HANDLE7
	SubInvalidHandle8                 ErrorSubtype = C.DAT_INVALID_HANDLE8
	SubInvalidHandle9                 ErrorSubtype = C.DAT_INVALID_HANDLE9
	SubInvalidHandle10                ErrorSubtype = C.DAT_INVALID_HANDLE10
	SubInvalidArg1                    ErrorSubtype = C.DAT_INVALID_ARG1
	SubInvalidArg2                    ErrorSubtype = C.DAT_INVALID_ARG2
	SubInvalidArg3                    ErrorSubtype = C.DAT_INVALID_ARG3
	SubInvalidArg4                    ErrorSubtype = C.DAT_INVALID_ARG4
	SubInvalidArg5                    ErrorSubtype = C.DAT_INVALID_ARG5
	SubInvalidArg6                    ErrorSubtype = C.DAT_INVALID_ARG6
	SubInvalidArg7                    ErrorSubtype = C.DAT_INVALID_ARG7
	SubInvalidArg8                    ErrorSubtype = C.DAT_INVALID_ARG8
	SubInvalidArg9                    ErrorSubtype = C.DAT_INVALID_ARG9
	SubInvalidArg10                   ErrorSubtype = C.DAT_INVALID_ARG10
	SubInvalidStateEPUnconnected      ErrorSubtype = C.DAT_INVALID_STATE_EP_UNCONNECTED
	SubInvalidStateEPActconnpending   ErrorSubtype = C.DAT_INVALID_STATE_EP_ACTCONNPENDING
	SubInvalidStateEPPassconnpending  ErrorSubtype = C.DAT_INVALID_STATE_EP_PASSCONNPENDING
	SubInvalidStateEPTentconnpending  ErrorSubtype = C.DAT_INVALID_STATE_EP_TENTCONNPENDING
	SubInvalidStateEPConnected        ErrorSubtype = C.DAT_INVALID_STATE_EP_CONNECTED
	SubInvalidStateEPDisconnected     ErrorSubtype = C.DAT_INVALID_STATE_EP_DISCONNECTED
	SubInvalidStateEPReserved         ErrorSubtype = C.DAT_INVALID_STATE_EP_RESERVED
	SubInvalidStateEPComplpending     ErrorSubtype = C.DAT_INVALID_STATE_EP_COMPLPENDING
	SubInvalidStateEPDiscpending      ErrorSubtype = C.DAT_INVALID_STATE_EP_DISCPENDING
	SubInvalidStateEPProvidercontrol  ErrorSubtype = C.DAT_INVALID_STATE_EP_PROVIDERCONTROL
	SubInvalidStateEPNotready         ErrorSubtype = C.DAT_INVALID_STATE_EP_NOTREADY
	SubInvalidStateEPRecvWatermark    ErrorSubtype = C.DAT_INVALID_STATE_EP_RECV_WATERMARK
	SubInvalidStateEPPZ               ErrorSubtype = C.DAT_INVALID_STATE_EP_PZ
	SubInvalidStateEPEVDRequest       ErrorSubtype = C.DAT_INVALID_STATE_EP_EVD_REQUEST
	SubInvalidStateEPEVDRecv          ErrorSubtype = C.DAT_INVALID_STATE_EP_EVD_RECV
	SubInvalidStateEPEVDConnect       ErrorSubtype = C.DAT_INVALID_STATE_EP_EVD_CONNECT
	SubInvalidStateEPUnconfigured     ErrorSubtype = C.DAT_INVALID_STATE_EP_UNCONFIGURED
	SubInvalidStateEPUnconfreserved   ErrorSubtype = C.DAT_INVALID_STATE_EP_UNCONFRESERVED
	SubInvalidStateEPUnconfpassive    ErrorSubtype = C.DAT_INVALID_STATE_EP_UNCONFPASSIVE
	SubInvalidStateEPUnconftentative  ErrorSubtype = C.DAT_INVALID_STATE_EP_UNCONFTENTATIVE
	SubInvalidStateCNOInUse           ErrorSubtype = C.DAT_INVALID_STATE_CNO_IN_USE
	SubInvalidStateCNODead            ErrorSubtype = C.DAT_INVALID_STATE_CNO_DEAD
	SubInvalidStateEVDOpen            ErrorSubtype = C.DAT_INVALID_STATE_EVD_OPEN
	SubInvalidStateEVDEnabled         ErrorSubtype = C.DAT_INVALID_STATE_EVD_ENABLED
	SubInvalidStateEVDDisabled        ErrorSubtype = C.DAT_INVALID_STATE_EVD_DISABLED
	SubInvalidStateEVDWaitable        ErrorSubtype = C.DAT_INVALID_STATE_EVD_WAITABLE
	SubInvalidStateEVDUnwaitable      ErrorSubtype = C.DAT_INVALID_STATE_EVD_UNWAITABLE
	SubInvalidStateEVDInUse           ErrorSubtype = C.DAT_INVALID_STATE_EVD_IN_USE
	SubInvalidStateEVDConfigNotify    ErrorSubtype = C.DAT_INVALID_STATE_EVD_CONFIG_NOTIFY
	SubInvalidStateEVDConfigSolicited ErrorSubtype = C.DAT_INVALID_STATE_EVD_CONFIG_SOLICITED
	SubInvalidStateEVDConfigThreshold ErrorSubtype = C.DAT_INVALID_STATE_EVD_CONFIG_THRESHOLD
	SubInvalidStateEVDWaiter          ErrorSubtype = C.DAT_INVALID_STATE_EVD_WAITER
	SubInvalidStateEVDAsync           ErrorSubtype = C.DAT_INVALID_STATE_EVD_ASYNC
	SubInvalidStateIAInUse            ErrorSubtype = C.DAT_INVALID_STATE_IA_IN_USE
	SubInvalidStateLMRInUse           ErrorSubtype = C.DAT_INVALID_STATE_LMR_IN_USE
	SubInvalidStateLMRFree            ErrorSubtype = C.DAT_INVALID_STATE_LMR_FREE
	SubInvalidStatePZInUse            ErrorSubtype = C.DAT_INVALID_STATE_PZ_IN_USE
	SubInvalidStatePZFree             ErrorSubtype = C.DAT_INVALID_STATE_PZ_FREE
	SubInvalidStateSRQOperational     ErrorSubtype = C.DAT_INVALID_STATE_SRQ_OPERATIONAL
	SubInvalidStateSRQError           ErrorSubtype = C.DAT_INVALID_STATE_SRQ_ERROR
	SubInvalidStateSRQInUse           ErrorSubtype = C.DAT_INVALID_STATE_SRQ_IN_USE
	SubInvalidStateSRQShutdown        ErrorSubtype = C.DAT_INVALID_STATE_SRQ_SHUTDOWN
	SubPrivilegesRead                 ErrorSubtype = C.DAT_PRIVILEGES_READ
	SubPrivilegesWrite                ErrorSubtype = C.DAT_PRIVILEGES_WRITE
	SubPrivilegesRDMARead             ErrorSubtype = C.DAT_PRIVILEGES_RDMA_READ
	SubPrivilegesRDMAWrite            ErrorSubtype = C.DAT_PRIVILEGES_RDMA_WRITE
	SubProtectionRead                 ErrorSubtype = C.DAT_PROTECTION_READ
	SubProtectionWrite                ErrorSubtype = C.DAT_PROTECTION_WRITE
	SubProtectionRDMARead             ErrorSubtype = C.DAT_PROTECTION_RDMA_READ
	SubProtectionRDMAWrite            ErrorSubtype = C.DAT_PROTECTION_RDMA_WRITE
	SubInvalidAddressUnsupported      ErrorSubtype = C.DAT_INVALID_ADDRESS_UNSUPPORTED
	SubInvalidAddressUnreachable      ErrorSubtype = C.DAT_INVALID_ADDRESS_UNREACHABLE
	SubInvalidAddressMalformed        ErrorSubtype = C.DAT_INVALID_ADDRESS_MALFORMED
	SubNameNotRegistered              ErrorSubtype = C.DAT_NAME_NOT_REGISTERED
	SubMajorNotFound                  ErrorSubtype = C.DAT_MAJOR_NOT_FOUND
	SubMinorNotFound                  ErrorSubtype = C.DAT_MINOR_NOT_FOUND
	SubThreadSafetyNotFound           ErrorSubtype = C.DAT_THREAD_SAFETY_NOT_FOUND
)

func (e ErrorSubtype) Error() string { return nameOf(e, C.dapl_go_error_subtype_name(C.uint32_t(e))) }
