package dapl

// #include "api.h"
import "C"

// EPField selects fields of an EPParam (DAT_EP_PARAM_MASK).
type EPField uint64

// The values of EPField.
const (
	EPFieldIA                     EPField = C.DAT_EP_FIELD_IA_HANDLE
	EPFieldEPState                EPField = C.DAT_EP_FIELD_EP_STATE
	EPFieldComm                   EPField = C.DAT_EP_FIELD_COMM
	EPFieldLocalIAAddress         EPField = C.DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR
	EPFieldLocalPortQual          EPField = C.DAT_EP_FIELD_LOCAL_PORT_QUAL
	EPFieldRemoteIAAddress        EPField = C.DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR
	EPFieldRemotePortQual         EPField = C.DAT_EP_FIELD_REMOTE_PORT_QUAL
	EPFieldPZ                     EPField = C.DAT_EP_FIELD_PZ_HANDLE
	EPFieldRecvEVD                EPField = C.DAT_EP_FIELD_RECV_EVD_HANDLE
	EPFieldRequestEVD             EPField = C.DAT_EP_FIELD_REQUEST_EVD_HANDLE
	EPFieldConnectEVD             EPField = C.DAT_EP_FIELD_CONNECT_EVD_HANDLE
	EPFieldSRQ                    EPField = C.DAT_EP_FIELD_SRQ_HANDLE
	EPFieldServiceType            EPField = C.DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE
	EPFieldMaxMessageSize         EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE
	EPFieldMaxRDMASize            EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE
	EPFieldQoS                    EPField = C.DAT_EP_FIELD_EP_ATTR_QOS
	EPFieldRecvCompletionFlags    EPField = C.DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS
	EPFieldRequestCompletionFlags EPField = C.DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS
	EPFieldMaxRecvDTOs            EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS
	EPFieldMaxRequestDTOs         EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS
	EPFieldMaxRecvIOV             EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV
	EPFieldMaxRequestIOV          EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV
	EPFieldMaxRDMAReadIn          EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN
	EPFieldMaxRDMAReadOut         EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT
	EPFieldSRQSoftHW              EPField = C.DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW
	EPFieldMaxRDMAReadIOV         EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IOV
	EPFieldMaxRDMAWriteIOV        EPField = C.DAT_EP_FIELD_EP_ATTR_MAX_RDMA_WRITE_IOV
	EPFieldNumTransportAttr       EPField = C.DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR
	EPFieldTransportSpecificAttr  EPField = C.DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR
	EPFieldNumProviderAttr        EPField = C.DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR
	EPFieldProviderSpecificAttr   EPField = C.DAT_EP_FIELD_EP_ATTR_PROVIDER_SPECIFIC_ATTR
	EPFieldAllAttributes          EPField = C.DAT_EP_FIELD_EP_ATTR_ALL
	EPFieldAll                    EPField = C.DAT_EP_FIELD_ALL
)
