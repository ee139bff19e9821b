package harness

// Device holds the answers to the latest ibv_query_device and ibv_query_port. Sizes are in bytes.
type Device struct {
	// Queried is false until both calls have been made.
	Queried bool `json:"queried"`

	Atomics   bool   `json:"atomics"`
	MaxQP     int    `json:"max_qp"`
	MaxQPWR   int    `json:"max_qp_wr"`
	MaxSGE    int    `json:"max_sge"`
	MaxCQ     int    `json:"max_cq"`
	MaxCQE    int    `json:"max_cqe"`
	MaxMR     int    `json:"max_mr"`
	MaxMRSize uint64 `json:"max_mr_size"`
	MaxPD     int    `json:"max_pd"`
	MaxAH     int    `json:"max_ah"`
	MaxSRQ    int    `json:"max_srq"`
	MaxSRQWR  int    `json:"max_srq_wr"`
	SRQResize bool   `json:"srq_resize"`
	// MaxReadsIn and MaxReadsOut are max_qp_rd_atom and max_qp_init_rd_atom.
	MaxReadsIn  int `json:"max_reads_in"`
	MaxReadsOut int `json:"max_reads_out"`

	PortActive bool `json:"port_active"`
	// Ethernet is true on RoCE and iWARP.
	Ethernet   bool `json:"ethernet"`
	LID        int  `json:"lid"`
	MTU        int  `json:"mtu"`
	MaxMessage int  `json:"max_message"`
}

// Requested holds the latest value of each attribute that reached verbs, on whichever object.
type Requested struct {
	// RC and UD describe the queue pairs of each type. On ucm, UD includes the CM's own.
	RC QPAttributes `json:"rc"`
	UD QPAttributes `json:"ud"`
	// AH is the path of the latest address handle.
	AH Path `json:"ah"`
	// MRAccess and MRLength describe the latest memory region.
	MRAccess Access `json:"mr_access"`
	MRLength uint64 `json:"mr_length"`
	// SendFlags are those of the latest send, RDMA or atomic request on a connected queue pair.
	SendFlags SendFlags `json:"send_flags"`
	// SolicitedDatagrams counts the UD sends with IBV_SEND_SOLICITED. The flags of the latest one
	// would not do, since it may be a message of ucm's own.
	SolicitedDatagrams uint64 `json:"solicited_datagrams"`
}

// QPAttributes come from ibv_create_qp and ibv_modify_qp. Through rdmacm, the read depths and
// retry counts come from rdma_connect and rdma_accept, and the connection manager sets the rest.
type QPAttributes struct {
	SendDepth int `json:"send_depth"`
	RecvDepth int `json:"recv_depth"`
	SendSGE   int `json:"send_sge"`
	RecvSGE   int `json:"recv_sge"`
	Inline    int `json:"inline"`

	Access    Access `json:"access"`
	PKeyIndex int    `json:"pkey_index"`
	QKey      uint32 `json:"qkey"`
	// MTU is in bytes.
	MTU  int  `json:"mtu"`
	Path Path `json:"path"`
	// AckTimer and RNRTimer are InfiniBand's codes, not times.
	AckTimer int `json:"ack_timer"`
	AckRetry int `json:"ack_retry"`
	RNRTimer int `json:"rnr_timer"`
	RNRRetry int `json:"rnr_retry"`
	// ReadsIn and ReadsOut are max_dest_rd_atomic and max_rd_atomic.
	ReadsIn  int `json:"reads_in"`
	ReadsOut int `json:"reads_out"`
}

// Path is a struct ibv_ah_attr.
type Path struct {
	LID  int `json:"lid"`
	SL   int `json:"sl"`
	Port int `json:"port"`
	// Global is true if packets carry a GRH, which the fields below fill.
	Global       bool     `json:"global"`
	GID          [16]byte `json:"gid"`
	HopLimit     int      `json:"hop_limit"`
	TrafficClass int      `json:"traffic_class"`
}

// Access is a set of ibv_access_flags.
type Access uint32

// The access flags.
const (
	LocalWrite Access = 1 << iota
	RemoteWrite
	RemoteRead
	RemoteAtomic
	WindowBind
)

// SendFlags is a set of ibv_send_flags.
type SendFlags uint32

// The send flags.
const (
	SendFence SendFlags = 1 << iota
	SendSignaled
	SendSolicited
	SendInline
)
