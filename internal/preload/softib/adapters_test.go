package softib_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/preload/softib"
)

func TestAdapters(t *testing.T) {
	for profile, own := range map[string]string{
		"mlx4": "mlx4_takes_early_posts", "mlx5": "mlx5_refuses_early_posts", "iwarp": "iwarp_refuses",
	} {
		t.Run(profile, func(t *testing.T) {
			playAll(t, profile, []step{
				{own, 0}, {"regions_are_pinned", 0}, {"completions_come_later", 0},
				{"posted_before_closing", 0}, {"state_is_what_was_last_told", 0},
			})
		})
	}
}

func TestAdaptersDiffer(t *testing.T) {
	for _, c := range []struct{ scenario, profile, want string }{
		// A send with 4 SGEs and 64 inline bytes takes 128 bytes on mlx4, which keeps 17 spare, and 320 on mlx5.
		{"queue_depths", "default", "sends 100, receives 100, cq 4000, srq 100, resize 0"},
		{"queue_depths", "mlx4", "sends 111, receives 128, cq 4095, srq 127, resize 22"},
		{"queue_depths", "mlx5", "sends 102, receives 128, cq 4095, srq 127, resize 22"},
		// The receives take 256 KiB, and the sends 256 KiB on mlx4 and 1 MiB on mlx5.
		{"queues_are_pinned", "mlx4", "7"},
		{"queues_are_pinned", "mlx5", "2"},
		{"odd_segments", "default", "too many 22/22, success"},
		{"odd_segments", "mlx4", "too many 12/12, local protection error"},
		{"odd_segments", "mlx5", "too many 12/22, success"},
		{"server_sends_first", "mlx5", "arrives"},
		{"server_sends_first", "iwarp", "waits"},
	} {
		t.Run(c.scenario+"/"+c.profile, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, c.want, play(t, newFabric(t, softib.Options{Profile: c.profile}).Env(), c.scenario, 0))
		})
	}
}
