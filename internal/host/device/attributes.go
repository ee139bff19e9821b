package device

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
)

// Attributes are all that a device and its ports say of themselves, under the names that verbs gives the fields.
// The values are text, since some have 64 bits.
type Attributes struct {
	Name   string              `json:"name"`
	Device map[string]string   `json:"device"`
	Ports  []map[string]string `json:"ports"`
	Error  string              `json:"error,omitempty"`
}

// fieldsOf returns the numbers in a C structure.
func fieldsOf(structure any) map[string]string {
	fields := map[string]string{}
	for field, value := range reflect.ValueOf(structure).Fields() {
		switch {
		case field.Name == "_":
		case strings.HasSuffix(field.Name, "_guid"): // These are in network byte order.
			fields[field.Name] = fmt.Sprintf("%x", binary.NativeEndian.AppendUint64(nil, value.Uint()))
		case value.CanInt():
			fields[field.Name] = fmt.Sprint(value.Int())
		case value.CanUint():
			fields[field.Name] = fmt.Sprint(value.Uint())
		}
	}
	return fields
}
