package dapl

// #include "api.h"
// static DAT_RETURN ep_connect(handle ep, uint8_t *address, uint64_t qualifier, DAT_TIMEOUT timeout,
// 	DAT_COUNT size, void *data, DAT_QOS qos, DAT_CONNECT_FLAGS flags)
// {
// 	struct sockaddr_storage remote = {0};
// 	if (address)
// 		memcpy(&remote, address, sizeof(DAT_SOCK_ADDR6));
// 	DAT_RETURN code = DAT.ep_connect(H(ep), address ? (DAT_IA_ADDRESS_PTR)&remote : NULL, qualifier, timeout,
// 		size, data, qos, flags);
// 	if (address && memcmp(address, &remote, sizeof(DAT_SOCK_ADDR6))) /* The provider has written to it. */
// 		memcpy(address, &remote, sizeof(DAT_SOCK_ADDR6));
// 	return code;
// }
// static DAT_RETURN ep_dup_connect(handle ep, handle other, DAT_TIMEOUT wait, DAT_COUNT n, void *data, DAT_QOS qos)
// { return DAT.ep_dup_connect(H(ep), H(other), wait, n, data, qos); }
// static DAT_RETURN ep_disconnect(handle ep, DAT_CLOSE_FLAGS flags) { return DAT.ep_disconnect(H(ep), flags); }
// static DAT_RETURN ep_reset(handle ep) { return DAT.ep_reset(H(ep)); }
import "C"

import (
	"time"
	"unsafe"
)

// Connect asks the service point at remote and qualifier for a connection, or on a datagram
// endpoint for an address handle. The answer is an event on the endpoint's connection dispatcher.
// timeout may be Forever (dat_ep_connect).
func (ep *EP) Connect(remote Address, qualifier uint64, timeout time.Duration, privateData []byte) error {
	return ep.ConnectWith(remote, qualifier, timeout, privateData, QoSBestEffort, ConnectDefault)
}

// ConnectWith is Connect with every argument (dat_ep_connect).
func (ep *EP) ConnectWith(remote Address, qualifier uint64, timeout time.Duration, privateData []byte,
	qos QoS, flags ConnectFlags) error {
	if ep.standIn {
		return ep.relay("ConnectWith", remote, qualifier, timeout, privateData, qos, flags)
	}
	return ep.connect(&remote, qualifier, timeout, len(privateData), privateData, qos, flags)
}

func (ep *EP) connect(remote *Address, qualifier uint64, timeout time.Duration, size int, data []byte,
	qos QoS, flags ConnectFlags) error {
	if o := watcher(); o != nil && remote != nil {
		defer func(given Address) {
			if *remote != given {
				o.Altered("dat_ep_connect: remote_ia_address")
			}
		}(*remote)
	}
	return ep.call("dat_ep_connect", func() C.DAT_RETURN {
		return ep.connecting(timeout, data, func() C.DAT_RETURN {
			return C.ep_connect(ep.h, (*C.uint8_t)(unsafe.Pointer(remote)), C.uint64_t(qualifier), microseconds(timeout),
				count(size), dataPointer(data), C.DAT_QOS(qos), C.DAT_CONNECT_FLAGS(flags))
		})
	})
}

func (ep *EP) connecting(timeout time.Duration, data []byte, invoke func() C.DAT_RETURN) C.DAT_RETURN {
	timed := microseconds(timeout) != microseconds(Forever)
	return announced(func(o observer) ending { return o.Connecting(ep.Handle(), timed, data) }, invoke)
}

// DupConnect connects to the service point that other is connected to (dat_ep_dup_connect).
func (ep *EP) DupConnect(other *EP, timeout time.Duration, privateData []byte, qos QoS) error {
	if ep.standIn {
		return ep.relay("DupConnect", other, timeout, privateData, qos)
	}
	return ep.call("dat_ep_dup_connect", func() C.DAT_RETURN {
		return ep.connecting(timeout, privateData, func() C.DAT_RETURN {
			return C.ep_dup_connect(ep.h, handleOf(other), microseconds(timeout),
				count(len(privateData)), dataPointer(privateData), C.DAT_QOS(qos))
		})
	}, other)
}

// Disconnect ends the connection, or the attempt to make one (dat_ep_disconnect).
func (ep *EP) Disconnect(flags CloseFlags) error {
	if ep.standIn {
		return ep.relay("Disconnect", flags)
	}
	return ep.call("dat_ep_disconnect", func() C.DAT_RETURN {
		tell(nil, func(o observer) { o.Disconnecting(ep.Handle()) })
		return C.ep_disconnect(ep.h, C.DAT_CLOSE_FLAGS(flags))
	})
}

// Reset makes a disconnected endpoint unconnected, so that it can be used again (dat_ep_reset).
func (ep *EP) Reset() error {
	if ep.standIn {
		return ep.relay("Reset")
	}
	err := ep.call("dat_ep_reset", func() C.DAT_RETURN { return C.ep_reset(ep.h) })
	tell(err, func(o observer) { o.Reset(ep.Handle()) })
	return err
}
