package ucm_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/daplharness/dtestx/ucm"
)

func ExampleDecode() {
	raw := make([]byte, ucm.MessageSize)
	copy(raw, "0100:12000000:00000004:00000000:ofa-v2-mlx4_0-1u")

	message, err := ucm.Decode(raw, ucm.Server)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(message.Address, "on", message.Provider)
	// Output: LID 0x1 QPN 0x12 on ofa-v2-mlx4_0-1u
}

// A server and a client swap their adapters' addresses over TCP, as the C tool does.
func ExampleDialer() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	listener, err := ucm.Listen(ctx, "127.0.0.1", 0)
	if err != nil {
		log.Fatal(err)
	}
	served := make(chan *ucm.Peer)
	go func() {
		client, err := listener.Accept(ctx, ucm.Message{Address: ucm.Address{LID: 1, QPN: 0x12}}, time.Minute)
		if err != nil {
			log.Fatal(err)
		}
		served <- client
	}()

	dialer := ucm.Dialer{Host: "127.0.0.1", Port: listener.Addr().Port, Patience: time.Minute, Timeout: time.Minute}
	server, err := dialer.Dial(ctx, ucm.Message{Address: ucm.Address{LID: 2, QPN: 0x34}})
	if err != nil {
		log.Fatal(err)
	}
	for _, peer := range []*ucm.Peer{server, <-served} {
		fmt.Println(peer.Address, "is the C tool:", peer.IsC())
		_ = peer.Conn.Close()
	}
	// Output:
	// LID 0x1 QPN 0x12 is the C tool: false
	// LID 0x2 QPN 0x34 is the C tool: false
}

func ExampleAddress_Sockaddr() {
	sockaddr := ucm.Address{LID: 1, QPN: 0x12}.Sockaddr() // what dat_ep_connect takes
	fmt.Println(ucm.ParseSockaddr(sockaddr))
	// Output: LID 0x1 QPN 0x12 <nil>
}
