package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/doctor"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "say why a provider does or does not work here",
		Description: `Reads dat.conf, lists the RDMA devices, and opens each entry in a process of its own.
Every problem comes with its fix. It changes nothing, and exits 1 if no entry is usable.

Examples:
   dtestx doctor
   DAT_OVERRIDE=my-dat.conf dtestx doctor
   dtestx doctor --json -
   dtestx doctor --hosts node1,node2,node3`,
		Flags: slices.Concat(reportFlags("json"), []cli.Flag{
			span("timeout", doctor.DefaultTimeout, "give up on an entry after `DURATION`"),
			file("dat-lib", "use the libdat2 at `PATH`"),
			text("hosts", "examine the hosts `A,B,...`, fold identical ones and name the odd ones"+hostForms),
		}, launcherFlags()),
		Action: action(runDoctor),
	}
}

func runDoctor(c *call) error {
	request := doctor.Request{Options: doctor.Options{DATLibrary: c.String("dat-lib"), Timeout: c.positive("timeout")}}
	request.Hosts, request.Launcher = c.hosts()
	request.Files = c.reports()
	return c.then(request.Run)
}
