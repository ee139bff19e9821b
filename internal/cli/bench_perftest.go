package cli

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/result/report"
)

// perftestsFile is where --out_json writes, as in perftest.
const perftestsFile = "perftest_out.json"

// foreignFlags are those of perftest that bench has no use for, and that its help leaves out. Each is a long name,
// with ",SHORT" if it has one and "=" if it takes a value.
var foreignFlags = []struct {
	names string
	// refusal is empty for flags that ask for what bench always does.
	refusal string
}{
	{"CPU-freq,F noPeak,N perform_warm_up cpu_util dont_xchg_versions use_old_post_send disable_pcie_relaxed", ""},
	{"h", "is not the help here; use --help"},
	{"version,V", "belongs to the program and not to bench; use it with no command, as --version"},
	{"margin,f=", "is not needed: all of -D is timed, after --warmup iterations that are not"},
	{"limit_bw,w=", "has another name here: use --min-bw, in the table's unit"},
	{"limit_msgrate,y=", "has no gate of its own: use --min-bw, with the rate times the size"},
	{"com_rdma_cm,z comm_rdma_cm", "is not offered: the sides always meet over TCP; -R connects the endpoints by rdmacm"},
	{"reversed", "is not offered: start the server on the other host, or use -b"},
	{"report-both", "is not offered: -b adds the two directions up; run each alone to see it"},
	{"dualport,O report-per-port", "is not offered: a run has one port; start one for each, with -i and -p"},
	{"report-cycles,C", "is not offered: times come from the monotonic clock, in microseconds"},
	{"report-histogram,H report-histogrm report-unsorted,U",
		"is not offered: single times are not kept; the table and --json have the percentiles"},
	{"report-counters,W=", "is not offered: read the counters below /sys/class/infiniband before and after"},
	{"vector,X=", "is not offered: events come on vector 0; use --cpu to place the process"},
	{"source_ip=", "is not offered: use --bind on the server, and -d, -i and -x to choose the port"},
	{"ipv6", "is not needed: choose an IPv6 GID with -x"},
	{"dlid= force-link=", "is not offered: each side asks its own port; choose that with -d, -i and -x"},
	{"flow_label=", "is not offered: a GRH has the flow label 0; --tclass and -L set its other fields"},
	{"wait_destroy=", "is not needed: nothing is freed until both sides are idle"},
	{"mcg,g MGID,M=", "is for multicast, which bench does not measure; use -c UD for unicast, or perftest"},
	{"burst_size= typical_pkt_size= rate_limit= rate_units= rate_limit_type= latency_gap=",
		"paces the sender, and bench always runs at full speed; lower -t, or use perftest"},
	{"mmap= mmap-offset= mr_per_qp odp use_hugepages use_cuda= use_cuda_bus_id= use_rocm= inline_recv=",
		"changes the buffers, and bench has one registered region of plain memory each way; use perftest for that"},
	{"log_dci_streams= log_active_dci_streams= aes_xts encrypt_on_tx sig_before aes_block_size= data_enc_keys_number= " +
		"kek_path= credentials_path= data_enc_key_app_path=", "needs a vendor's own calls; use perftest for it"},
}

func namesOf(spelling string) (names []string, takesValue bool) {
	spelling, takesValue = strings.CutSuffix(spelling, "=")
	return strings.Split(spelling, ","), takesValue
}

// perftestFlags are perftest's flags for its output, and foreignFlags.
func perftestFlags() []cli.Flag {
	flags := []cli.Flag{
		toggle("out_json", "as --json "+perftestsFile),
		file("out_json_file", "as --json `FILE`"),
		text("output", "print only the average `FIGURE`: bandwidth, message_rate or latency"),
	}
	for _, group := range foreignFlags {
		for spelling := range strings.FieldsSeq(group.names) {
			if names, takesValue := namesOf(spelling); takesValue {
				flags = append(flags, &cli.StringFlag{Name: names[0], Aliases: names[1:], Hidden: true})
			} else {
				flags = append(flags, &cli.BoolFlag{Name: names[0], Aliases: names[1:], Hidden: true})
			}
		}
	}
	return flags
}

func (c *call) refusePerftestFlags() {
	c.refuseFlags(c.IsSet("json"), "is another name for --json; give one of them", "out_json", "out_json_file")
	for _, group := range foreignFlags {
		for spelling := range strings.FieldsSeq(group.names) {
			names, _ := namesOf(spelling)
			flag := spelled(names[0])
			if len(names) > 1 {
				flag = spelled(names[1]) + " (" + flag + ")"
			}
			c.refuse(group.refusal != "" && c.IsSet(names[0]), "%s %s", flag, group.refusal)
		}
	}
}

// perftestReport is the path that perftest's flags give a report, or "".
func (l commandLine) perftestReport(format report.Format) string {
	if format != report.JSON || l.lenient.Value("out_json") != "true" && l.lenient.Value("out_json_file") == "" {
		return ""
	}
	return cmp.Or(l.lenient.Value("out_json_file"), perftestsFile)
}
