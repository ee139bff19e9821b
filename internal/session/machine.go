package session

import (
	"context"
	"fmt"
	"net"
)

// requireThisMachine refuses a server that the software fabric could not reach.
func requireThisMachine(ctx context.Context, host string) error {
	found, _ := net.DefaultResolver.LookupIP(ctx, "ip", host) // The dialer reports a name that is unknown.
	own, err := net.InterfaceAddrs()
	if err != nil || len(found) == 0 || anyLocal(found, own) {
		return nil
	}
	return fmt.Errorf("%s is another machine, and the software fabric joins only processes on this one; "+
		"name a hardware provider with -P", host)
}

func anyLocal(addresses []net.IP, own []net.Addr) bool {
	for _, address := range addresses {
		if address.IsLoopback() || address.IsUnspecified() {
			return true
		}
		for _, candidate := range own {
			if network, ok := candidate.(*net.IPNet); ok && network.IP.Equal(address) {
				return true
			}
		}
	}
	return false
}
