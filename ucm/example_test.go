package ucm_test

import (
	"fmt"
	"log"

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
