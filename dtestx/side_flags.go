package main

import (
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/pair"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/link"
)

// The C tool's defaults.
const (
	defaultEndpoints = 4
	defaultBytes     = 256
	defaultTimeout   = 5 * time.Second
)

// testFlags are those that one-side mode and pair share.
func testFlags(provider string) []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "provider", Aliases: []string{"P"}, Value: provider, Usage: "test the provider `NAME`"},
		&cli.BoolFlag{Name: "u", Usage: "run the UD test, with 4 endpoints"},
		&cli.IntFlag{Name: "U", Base: 10, DefaultText: "the connected test", Usage: "run the UD test, with `N` endpoints (up to 1000)"},
		&cli.BoolFlag{Name: "m", Usage: "in the UD test, give each datagram a destination endpoint of its own"},
		&cli.IntFlag{Name: "b", Value: defaultBytes, Base: 10, Usage: "use buffers of `BYTES`"},
		&cli.BoolFlag{Name: "p", Usage: "print the provider's counters"},
		&cli.BoolFlag{Name: "v", Usage: "log each step, and leave the provider's logging on"},
		&cli.DurationFlag{Name: "timeout", Value: defaultTimeout, Usage: "give up on any one wait after `TIME`"},
		&cli.BoolFlag{Name: "no-audit", Usage: "run without the ledger"},
	}, libraryFlags(), reportFlags("json", "junit"))
}

// testRequest reads testFlags, but for the provider.
func testRequest(c *cli.Context) (pair.Request, error) {
	files := reportFiles(c)
	request := pair.Request{
		Params: pair.Params{Test: pair.Test{Multi: c.Bool("m"), Bytes: c.Int("b")}, Cycles: 1, Counters: c.Bool("p"), Verbose: c.Bool("v")},
		Launch: launch.Spec{Audit: !c.Bool("no-audit")},
		Out:    textOutput(files), Files: files,
	}
	var err error
	test := &request.Params.Test
	switch typed.Last("u", "U") {
	case "u":
		test.Endpoints = defaultEndpoints
	case "U":
		if test.Endpoints, err = intWithin(c, "U", 1, link.MaxEndpoints); err != nil {
			return request, err
		}
	}
	if err := test.Validate(); err != nil {
		return request, exit.CannotRunf("-b %d: %w", test.Bytes, err)
	}
	if request.Params.Timeout, err = positiveDuration(c, "timeout"); err != nil {
		return request, err
	}
	return request, files.Check()
}

func positiveDuration(c *cli.Context, name string) (time.Duration, error) {
	value := c.Duration(name)
	if value <= 0 {
		return 0, exit.CannotRunf("%s %v: it must be more than zero", spelled(name), value)
	}
	return value, nil
}
