package setting

import (
	"math"

	"github.com/daplharness/dtestx/harness"
)

// The variables that other code names.
const (
	MTU       = "DAPL_IB_MTU"
	PKey      = "DAPL_IB_PKEY"
	Netdev    = "DAPL_SCM_NETDEV"
	Inline    = "DAPL_MAX_INLINE"
	Depth     = "DAPL_WR_MAX"
	Resend    = "DAPL_UCM_REP_TIME"
	QPSize    = "DAPL_UCM_QP_SIZE"
	CQSize    = "DAPL_UCM_CQ_SIZE"
	Burst     = "DAPL_UCM_TX_BURST"
	ArrayBits = "DAPL_UCM_ARRAY_BITS"

	nodes     = "DAPL_NETWORK_NODES"
	perNode   = "DAPL_NETWORK_PPN"
	processes = "DAPL_NETWORK_PROCESS_NUM"
	threshold = "DAPL_NETWORK_TRESHOLD"
)

// Readers of variables that are no harness.Kind.
const (
	libdat2 harness.Kind = "libdat2"
	mcm     harness.Kind = "mcm"
)

var (
	ucm = []harness.Kind{harness.UCM}
	scm = []harness.Kind{harness.SCM}
	cma = []harness.Kind{harness.CMA}
	// cma leaves the attributes of its queue pairs to the RDMA connection manager.
	ownQPs   = []harness.Kind{harness.UCM, harness.SCM}
	stock    = []harness.Kind{harness.UCM, harness.SCM, harness.CMA}
	registry = []harness.Kind{libdat2}
	xeonPhi  = []harness.Kind{mcm}
)

// The ranges are those of the fields that take the values, in the provider or on the wire.
var (
	threeBits = Range{0, 7}
	fourBits  = Range{0, 15}
	fiveBits  = Range{0, 31}
	oneByte   = Range{0, math.MaxUint8}
	twoBytes  = Range{0, math.MaxUint16}
	fromZero  = Range{0, math.MaxInt32}
	fromOne   = Range{1, math.MaxInt32}
	mask      = Range{math.MinInt32, math.MaxUint32}
	portBits  = Range{2, 24}
	text      = Range{}
)

// Table has every variable that libdat2 and the providers of dapl 2.1.10 read.
var Table = []Variable{
	{PKey, Path, ownQPs, twoBytes, 0, "The partition's key, with its membership bit; 0 is the port's first"},
	{"DAPL_IB_SL", Path, ownQPs, fourBits, 0, "The service level"},
	{MTU, Path, stock, Range{256, 4096}, 4096, "The largest path MTU: 256, 512, 1024, 2048 or 4096"},
	{"DAPL_GLOBAL_ROUTING", Path, ownQPs, oneByte, 0, "Unless 0, connections use a routing header"},
	{"DAPL_HOP_LIMIT", Path, ownQPs, oneByte, 255, "The hop limit in that header"},
	{"DAPL_TCLASS", Path, ownQPs, oneByte, 0, "The traffic class in that header"},
	{"DAPL_CM_TOS", Path, cma, oneByte, 0, "The type of service"},

	{"DAPL_ACK_TIMER", Patience, ownQPs, fiveBits, 20, "Resend a packet after 4.096 µs × 2^N; 0 is never"},
	{"DAPL_ACK_RETRY", Patience, ownQPs, threeBits, 7, "How often to do so"},
	{"DAPL_RNR_TIMER", Tuning, ownQPs, fiveBits, 12, "The code of the wait when no receive is posted"},
	{"DAPL_RNR_RETRY", Patience, ownQPs, threeBits, 7, "How often to try again then; 7 is for ever"},
	{Inline, Tuning, stock, twoBytes, 64, "Bytes of inline data, up to the device's limit"},
	{Depth, Room, stock, fromOne, math.MaxInt32, "Lowers the announced depth of queues"},

	{Resend, Patience, ucm, fromOne, 800, "Milliseconds until a request is first resent"},
	{"DAPL_UCM_RTU_TIME", Patience, ucm, fromOne, 800, "The same for a reply"},
	{"DAPL_UCM_RETRY", Patience, ucm, fromOne, 10, "How often either is sent"},
	{"DAPL_UCM_DREP_TIME", Tuning, ucm, fromZero, 200, "Milliseconds until a disconnect is first resent"},
	{"DAPL_UCM_DREQ_RETRY", Tuning, ucm, fromZero, 1, "How often it is resent"},
	{"DAPL_UCM_WAIT_TIME", Patience, ucm, fromZero, 60000, "Milliseconds for which an ended connection still answers"},
	{"DAPL_UCM_TIMER", Tuning, ucm, fromZero, 200, "Milliseconds between looks at those timers"},
	{QPSize, Tuning, ucm, Range{2, math.MaxInt32}, 500, "The depth of the manager's queues, up to the device's limit"},
	{CQSize, Room, ucm, fromOne, 500, "That of its completion queues, likewise; at least QP_SIZE, or else 500"},
	{Burst, Tuning, ucm, fromOne, 50, "One send in N is signalled; it must be below QP_SIZE"},
	{"DAPL_UCM_ENTRY_BITS", Tuning, ucm, portBits, 11, "The table of connections grows by 2^N entries"},
	{ArrayBits, Tuning, ucm, portBits, 18, "It has 2^N entries at most"},
	{nodes, Tuning, ucm, fromZero, 32, "The nodes of the job"},
	{perNode, Tuning, ucm, fromZero, 32, "Its processes on each"},
	{processes, Tuning, ucm, fromZero, 1024, "Its processes, if not the product of those two"},
	{threshold, Tuning, ucm, fromZero, 1024, "With more, the default timers are longer and the queues ten times as deep"},

	{"DAPL_CM_ARP_TIMEOUT_MS", Tuning, cma, fromOne, 4000, "Milliseconds for resolving an address"},
	{"DAPL_CM_ARP_RETRY_COUNT", Tuning, cma, fromOne, 15, "How often to try"},
	{"DAPL_CM_ROUTE_TIMEOUT_MS", Tuning, cma, fromOne, 4000, "Milliseconds for resolving a route"},
	{"DAPL_CM_ROUTE_RETRY_COUNT", Tuning, cma, fromOne, 15, "How often to try"},

	{Netdev, Local, scm, text, 0, "The interface whose address it listens on"},
	{"DAPL_DBG_TYPE", Local, stock, mask, 3, "What to log; 1 is errors, 2 warnings"},
	{"DAPL_DBG_LEVEL", Local, stock, mask, 0, "What to log besides"},
	{"DAPL_DBG_DEST", Local, stock, mask, 1, "Where to; 1 is stdout, 2 syslog"},
	{"DAPL_DBG_SYS_MEM", Local, stock, Range{0, 100}, 5, "Log it when less than N% of memory is free"},
	{"DAPL_LOOPBACK", Local, stock, text, 0, "Read, and never used"},
	{"DAPL_MAX_CM_RESPONSE_TIME", Local, cma, fiveBits, 23, "Read, and never used"},
	{"DAPL_MAX_CM_RETRIES", Local, cma, fourBits, 15, "Read, and never used"},

	{"DAT_OVERRIDE", Local, registry, text, 0, "The registry file, in place of dat.conf"},
	{"DAT_DBG_TYPE", Local, registry, mask, 1, "What to log; 1 is errors"},
	{"DAT_DBG_DEST", Local, registry, mask, 1, "Where to; 1 is stdout, 2 syslog"},

	{"DAPL_MCM_WR_MAX", Local, xeonPhi, text, 0, "Not checked"},
	{"DAPL_MCM_MSG_MAX", Local, xeonPhi, text, 0, "Not checked"},
	{"DAPL_MCM_MFO", Local, xeonPhi, text, 0, "Not checked"},
	{"DAPL_MCM_ALWAYS_PROXY", Local, xeonPhi, text, 0, "Not checked"},
	{"DAPL_MCM_PORT_ID", Local, xeonPhi, text, 0, "Not checked"},
}
