package dapl

// #include "api.h"
import "C"

// CompletionFlags control how a transfer completes (DAT_COMPLETION_FLAGS).
type CompletionFlags uint32

// The values of CompletionFlags.
const (
	CompletionDefault            CompletionFlags = C.DAT_COMPLETION_DEFAULT_FLAG
	CompletionSuppress           CompletionFlags = C.DAT_COMPLETION_SUPPRESS_FLAG
	CompletionSolicitedWait      CompletionFlags = C.DAT_COMPLETION_SOLICITED_WAIT_FLAG
	CompletionUnsignalled        CompletionFlags = C.DAT_COMPLETION_UNSIGNALLED_FLAG
	CompletionBarrierFence       CompletionFlags = C.DAT_COMPLETION_BARRIER_FENCE_FLAG
	CompletionEVDThreshold       CompletionFlags = C.DAT_COMPLETION_EVD_THRESHOLD_FLAG
	CompletionLMRInvalidateFence CompletionFlags = C.DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG
)

// EVDFlags select the event streams that feed a dispatcher (DAT_EVD_FLAGS).
type EVDFlags uint32

// The values of EVDFlags.
const (
	StreamSoftware   EVDFlags = C.DAT_EVD_SOFTWARE_FLAG
	StreamCR         EVDFlags = C.DAT_EVD_CR_FLAG
	StreamDTO        EVDFlags = C.DAT_EVD_DTO_FLAG
	StreamConnection EVDFlags = C.DAT_EVD_CONNECTION_FLAG
	StreamRMRBind    EVDFlags = C.DAT_EVD_RMR_BIND_FLAG
	StreamAsync      EVDFlags = C.DAT_EVD_ASYNC_FLAG
	StreamDefault    EVDFlags = C.DAT_EVD_DEFAULT_FLAG
)

// Privileges are the access rights of registered memory (DAT_MEM_PRIV_FLAGS).
type Privileges uint32

// The values of Privileges.
const (
	PrivNone         Privileges = C.DAT_MEM_PRIV_NONE_FLAG
	PrivLocalRead    Privileges = C.DAT_MEM_PRIV_LOCAL_READ_FLAG
	PrivRemoteRead   Privileges = C.DAT_MEM_PRIV_REMOTE_READ_FLAG
	PrivLocalWrite   Privileges = C.DAT_MEM_PRIV_LOCAL_WRITE_FLAG
	PrivRemoteWrite  Privileges = C.DAT_MEM_PRIV_REMOTE_WRITE_FLAG
	PrivAll          Privileges = C.DAT_MEM_PRIV_ALL_FLAG
	PrivRemoteAtomic Privileges = C.DAT_IB_MEM_PRIV_REMOTE_ATOMIC
)

// CloseFlags choose how to disconnect or close (DAT_CLOSE_FLAGS).
type CloseFlags uint32

// The values of CloseFlags.
const (
	Abrupt   CloseFlags = C.DAT_CLOSE_ABRUPT_FLAG
	Graceful CloseFlags = C.DAT_CLOSE_GRACEFUL_FLAG
)

// ConnectFlags ask for multipathing (DAT_CONNECT_FLAGS).
type ConnectFlags uint32

// The values of ConnectFlags.
const (
	ConnectDefault            ConnectFlags = C.DAT_CONNECT_DEFAULT_FLAG
	ConnectMultipathRequested ConnectFlags = C.DAT_CONNECT_MULTIPATH_REQUESTED_FLAG
	ConnectMultipathRequired  ConnectFlags = C.DAT_CONNECT_MULTIPATH_REQUIRED_FLAG
)

// QoS is a quality of service (DAT_QOS).
type QoS uint32

// The values of QoS.
const (
	QoSBestEffort     QoS = C.DAT_QOS_BEST_EFFORT
	QoSHighThroughput QoS = C.DAT_QOS_HIGH_THROUGHPUT
	QoSLowLatency     QoS = C.DAT_QOS_LOW_LATENCY
	QoSEconomy        QoS = C.DAT_QOS_ECONOMY
	QoSPremium        QoS = C.DAT_QOS_PREMIUM
)

// PSPFlags tell who supplies the endpoint for a request (DAT_PSP_FLAGS).
type PSPFlags uint32

// The values of PSPFlags.
const (
	PSPConsumer PSPFlags = C.DAT_PSP_CONSUMER_FLAG
	PSPProvider PSPFlags = C.DAT_PSP_PROVIDER_FLAG
)

// ServiceType is the transport of an endpoint (DAT_SERVICE_TYPE).
type ServiceType uint32

// The values of ServiceType.
const (
	ServiceRC ServiceType = C.DAT_SERVICE_TYPE_RC
	ServiceUD ServiceType = C.DAT_IB_SERVICE_TYPE_UD
)

// MemoryType tells how a region is described (DAT_MEM_TYPE).
type MemoryType uint32

// The values of MemoryType.
const (
	MemoryVirtual       MemoryType = C.DAT_MEM_TYPE_VIRTUAL
	MemoryLMR           MemoryType = C.DAT_MEM_TYPE_LMR
	MemorySharedVirtual MemoryType = C.DAT_MEM_TYPE_SHARED_VIRTUAL
)

// VAType tells how peers address a region (DAT_VA_TYPE).
type VAType uint32

// The values of VAType.
const (
	AddressingVA VAType = C.DAT_VA_TYPE_VA
	AddressingZB VAType = C.DAT_VA_TYPE_ZB
)

// RMRScope tells through which endpoints a window is reachable (DAT_RMR_SCOPE).
type RMRScope uint32

// The values of RMRScope.
const (
	ScopeEP  RMRScope = C.DAT_RMR_SCOPE_EP
	ScopePZ  RMRScope = C.DAT_RMR_SCOPE_PZ
	ScopeAny RMRScope = C.DAT_RMR_SCOPE_ANY
)

// IOVOwnership tells who owns a segment list after a post (DAT_IOV_OWNERSHIP).
type IOVOwnership uint32

// The values of IOVOwnership.
const (
	IOVConsumer      IOVOwnership = C.DAT_IOV_CONSUMER
	IOVProviderNomod IOVOwnership = C.DAT_IOV_PROVIDER_NOMOD
	IOVProviderMod   IOVOwnership = C.DAT_IOV_PROVIDER_MOD
)

// EPCreator tells whether a service point creates endpoints (DAT_EP_CREATOR_FOR_PSP).
type EPCreator uint32

// The values of EPCreator.
const (
	CreatesEPNever   EPCreator = C.DAT_PSP_CREATES_EP_NEVER
	CreatesEPIfAsked EPCreator = C.DAT_PSP_CREATES_EP_IFASKED
	CreatesEPAlways  EPCreator = C.DAT_PSP_CREATES_EP_ALWAYS
)

// ExtensionKind is a family of extensions (DAT_EXTENSION).
type ExtensionKind uint32

// The values of ExtensionKind.
const (
	ExtensionNone ExtensionKind = C.DAT_EXTENSION_NONE
	ExtensionIB   ExtensionKind = C.DAT_EXTENSION_IB
	ExtensionIW   ExtensionKind = C.DAT_EXTENSION_IW
)

// ProxyType tells how a CNO notifies besides waking a waiter (DAT_PROXY_TYPE).
type ProxyType uint32

// The values of ProxyType.
const (
	ProxyNone  ProxyType = C.DAT_PROXY_TYPE_NONE
	ProxyAgent ProxyType = C.DAT_PROXY_TYPE_AGENT
	ProxyFD    ProxyType = C.DAT_PROXY_TYPE_FD
)
