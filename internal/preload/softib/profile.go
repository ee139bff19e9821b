package softib

// #include "c/control.h"
import "C"

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// DefaultProfile is the profile of a fabric that names none.
const DefaultProfile = "default"

// Profile is a kind of device that the fabric can be.
type Profile struct {
	Name        string
	Description string

	adjust func(*C.struct_sib_profile)
}

// Profiles lists the device profiles, the default first.
func Profiles() []Profile {
	type device = C.struct_sib_profile
	return []Profile{
		{DefaultProfile, "InfiniBand with atomics and a 4096-byte MTU", func(*device) {}},
		{"no-atomics", "no atomic operations", func(d *device) { d.atomics = false }},
		{"small", "small limits and a 512-byte MTU", shrink},
		{"ethernet", "Ethernet link layer, as RoCE: no LID, and an address needs a GRH", func(d *device) {
			d.ethernet, d.mtu_bytes = true, 1024
		}},
		{"mlx4", "ConnectX-3: rounded queues, memlock, late completions, no check of a QP's state", func(d *device) {
			likeMellanox(d, C.SIB_MLX4, 0x1003)
		}},
		{"mlx5", "ConnectX-5: large rounded queues, memlock, late completions", func(d *device) {
			likeMellanox(d, C.SIB_MLX5, 0x1017)
		}},
		{"iwarp", "iWARP: only RC, no RNR retry, the active side sends first", likeIWARP},
		{"says-iwarp", "calls itself iWARP, has no inline data, and serves more reads than it starts", func(d *device) {
			d.iwarp, d.max_inline = true, 0
		}},
		{"efa", "Amazon's EFA: only UD and SRD, whose messages arrive out of order", likeEFA},
		{"short-gid", "a GID that prints as short as fe80::2", func(d *device) { d.short_gid = true }},
		{"port-down", "the port is down", func(d *device) { d.port_mode = C.SIB_PORT_DOWN }},
		{"no-sm", "no subnet manager: the port stays in INIT with no LID", func(d *device) {
			d.port_mode = C.SIB_PORT_UNMANAGED
		}},
	}
}

// CheckProfile returns an error that lists the profiles if name is none of them.
func CheckProfile(name string) error {
	_, err := deviceFor(name)
	return err
}

func deviceFor(name string) (C.struct_sib_profile, error) {
	device := C.struct_sib_profile{
		max_qp: 1 << 16, max_qp_wr: 1 << 14, max_sge: 32, max_inline: 512, max_rd_atomic: 16,
		max_cq: 1 << 16, max_cqe: 1<<22 - 1, max_mr: 1 << 19, max_pd: 1 << 15, max_ah: 1 << 20,
		max_srq: 1 << 16, max_srq_wr: 1 << 14,
		max_message: 1 << 30, mtu_bytes: 4096, max_mr_size: 1 << 40, atomics: true,
	}
	var names []string
	for _, profile := range Profiles() {
		if profile.Name == cmp.Or(name, DefaultProfile) {
			profile.adjust(&device)
			return device, nil
		}
		names = append(names, profile.Name)
	}
	return device, fmt.Errorf("unknown device profile %q; use %s", name, strings.Join(names, ", "))
}

// likeAdapter sets what any adapter does. Its delay is long enough for a program's next call to come first.
func likeAdapter(d *C.struct_sib_profile, driver C.uint32_t) {
	d.driver, d.pins, d.stale_state = driver, true, true
	d.post_delay = C.uint32_t(20 * time.Microsecond)
}

func likeMellanox(d *C.struct_sib_profile, driver, part C.uint32_t) {
	likeAdapter(d, driver)
	d.vendor_id, d.part_id = 0x02c9, part
}

// likeIWARP has the limits of the kernel's siw.
func likeIWARP(d *C.struct_sib_profile) {
	likeAdapter(d, C.SIB_IWARP)
	d.iwarp, d.ethernet, d.atomics = true, true, false
	d.max_sge, d.max_inline, d.mtu_bytes = 6, 80, 1024
}

// likeEFA has the PCI ids of the first EFA, by which perftest knows to use the ibv_wr_ calls.
func likeEFA(d *C.struct_sib_profile) {
	d.driver, d.ethernet, d.atomics = C.SIB_EFA, true, false
	d.vendor_id, d.part_id = 0x1d0f, 0xefa0
	d.max_qp_wr, d.max_sge, d.max_inline, d.max_message = 4096, 2, 32, d.mtu_bytes
	d.max_rd_atomic, d.max_srq, d.max_srq_wr = 0, 0, 0
}

// shrink keeps just enough for the providers' defaults: ucm's queues of 500 and scm's 200 inline bytes.
func shrink(d *C.struct_sib_profile) {
	d.max_qp, d.max_qp_wr, d.max_sge, d.max_inline, d.max_rd_atomic = 128, 512, 4, 200, 4
	d.max_cq, d.max_cqe, d.max_mr, d.max_pd, d.max_ah = 128, 4095, 256, 32, 256
	d.max_srq, d.max_srq_wr = 16, 512
	d.no_sender_flags = true
	d.max_message, d.mtu_bytes, d.max_mr_size = 1<<24, 512, 1<<26
}
