package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
)

func TestBandwidthArithmetic(t *testing.T) {
	plan := measure.DefaultPlan(measure.WriteBW)
	plan.Endpoints = 2
	client := measure.Sample{Iterations: 4000, Elapsed: 2 * time.Second, CPU: 1024 * time.Millisecond, Peak: 3000}
	assert.Equal(t,
		Figures{Iterations: 2000, Seconds: 2, PeakMiB: 1500, AvgMiB: 1000, Mpps: 0.002, CPU: 500, ServerCPU: 250},
		figuresOf(plan, 512<<10, [2]measure.Sample{{CPU: client.CPU / 2}, client}))

	bothWays := figuresOf(plan, 512<<10, [2]measure.Sample{client, client})
	assert.Equal(t, Figures{Iterations: 2000, Seconds: 2, PeakMiB: 3000, AvgMiB: 2000, Mpps: 0.004, CPU: 250,
		ServerCPU: 250}, bothWays)
	assert.Equal(t, []string{"524288", "2000", "25.17", "16.78", "0.00400", "250.00", "250.00"},
		tableOf(plan.Test, true).cells(512<<10, &bothWays))
}

func TestGates(t *testing.T) {
	bandwidth, latency := stored(measure.WriteBW, 900, 1000, 2000).Results, stored(measure.SendLat, 1, 2, 9).Results
	assert.NoError(t, Gates{MinBandwidth: 1000}.check(bandwidth, false))
	assert.EqualError(t, Gates{MinBandwidth: 1001}.check(bandwidth, false),
		"write-bw RC 8 B: 1000.00 MiB/s is below --min-bw 1001")
	assert.EqualError(t, Gates{MinBandwidth: 9}.check(bandwidth, true), "write-bw RC 8 B: 8.39 Gb/s is below --min-bw 9")
	assert.NoError(t, Gates{MaxLatency: 2}.check(latency, false))
	assert.EqualError(t, Gates{MaxLatency: 1.9}.check(latency, false), "send-lat RC 8 B: 2.00 us is above --max-lat 1.9")
}
