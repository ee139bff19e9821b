package dapl

// #include "api.h"
import "C"

import (
	"fmt"
	"slices"
	"strings"
)

// EPAttr are the sizes and options of an endpoint (DAT_EP_ATTR).
type EPAttr struct {
	Service                ServiceType
	MaxMessageSize         uint32
	MaxRDMASize            uint32
	QoS                    QoS
	RecvCompletionFlags    CompletionFlags
	RequestCompletionFlags CompletionFlags
	MaxRecvDTOs            int
	MaxRequestDTOs         int
	MaxRecvIOV             int
	MaxRequestIOV          int
	MaxRDMAReadIn          int
	MaxRDMAReadOut         int
	SRQSoftHighWatermark   int
	MaxRDMAReadIOV         int
	MaxRDMAWriteIOV        int
	Transport              NamedAttrs
	Provider               NamedAttrs
}

func convertEPAttr(raw *C.DAT_EP_ATTR) EPAttr {
	return EPAttr{
		Service:                ServiceType(raw.service_type),
		MaxMessageSize:         uint32(raw.max_message_size),
		MaxRDMASize:            uint32(raw.max_rdma_size),
		QoS:                    QoS(raw.qos),
		RecvCompletionFlags:    CompletionFlags(raw.recv_completion_flags),
		RequestCompletionFlags: CompletionFlags(raw.request_completion_flags),
		MaxRecvDTOs:            int(raw.max_recv_dtos),
		MaxRequestDTOs:         int(raw.max_request_dtos),
		MaxRecvIOV:             int(raw.max_recv_iov),
		MaxRequestIOV:          int(raw.max_request_iov),
		MaxRDMAReadIn:          int(raw.max_rdma_read_in),
		MaxRDMAReadOut:         int(raw.max_rdma_read_out),
		SRQSoftHighWatermark:   int(raw.srq_soft_hw),
		MaxRDMAReadIOV:         int(raw.max_rdma_read_iov),
		MaxRDMAWriteIOV:        int(raw.max_rdma_write_iov),
		Transport:              copyNamedAttrs(raw.ep_transport_specific, raw.ep_transport_specific_count),
		Provider:               copyNamedAttrs(raw.ep_provider_specific, raw.ep_provider_specific_count),
	}
}

// checkNames refuses a named attribute that C would cut short.
func (a *EPAttr) checkNames(function string) error {
	for _, attr := range slices.Concat(a.Transport, a.Provider) {
		if strings.ContainsRune(attr.Name+attr.Value, 0) {
			return fmt.Errorf("%s: the attribute %q contains a NUL", function, attr.Name)
		}
	}
	return nil
}

// store fills raw. The provider keeps the pointers to the named attributes, so they go into kept.
func (a *EPAttr) store(raw *C.DAT_EP_ATTR, kept *allocations) {
	raw.service_type = C.DAT_SERVICE_TYPE(a.Service)
	raw.max_message_size = C.DAT_SEG_LENGTH(a.MaxMessageSize)
	raw.max_rdma_size = C.DAT_SEG_LENGTH(a.MaxRDMASize)
	raw.qos = C.DAT_QOS(a.QoS)
	raw.recv_completion_flags = C.DAT_COMPLETION_FLAGS(a.RecvCompletionFlags)
	raw.request_completion_flags = C.DAT_COMPLETION_FLAGS(a.RequestCompletionFlags)
	raw.max_recv_dtos = count(a.MaxRecvDTOs)
	raw.max_request_dtos = count(a.MaxRequestDTOs)
	raw.max_recv_iov = count(a.MaxRecvIOV)
	raw.max_request_iov = count(a.MaxRequestIOV)
	raw.max_rdma_read_in = count(a.MaxRDMAReadIn)
	raw.max_rdma_read_out = count(a.MaxRDMAReadOut)
	raw.srq_soft_hw = count(a.SRQSoftHighWatermark)
	raw.max_rdma_read_iov = count(a.MaxRDMAReadIOV)
	raw.max_rdma_write_iov = count(a.MaxRDMAWriteIOV)
	raw.ep_transport_specific, raw.ep_transport_specific_count = a.Transport.toC(kept), count(len(a.Transport))
	raw.ep_provider_specific, raw.ep_provider_specific_count = a.Provider.toC(kept), count(len(a.Provider))
}
