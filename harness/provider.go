package harness

// Kind is a family of providers. Registry names are free-form, so it comes from the library.
type Kind string

// The provider families.
const (
	UCM     Kind = "ucm"     // libdaploucm: connections are managed over UD datagrams
	SCM     Kind = "scm"     // libdaploscm: over TCP sockets
	CMA     Kind = "cma"     // libdaplofa: by the RDMA connection manager
	Unknown Kind = "unknown" // any other library
)

// Provider is the provider under test.
type Provider struct {
	// Name is the registry name to open.
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Library is the provider's shared object: a path, or a name for the loader.
	Library string `json:"library"`
	// Device is the registry entry's instance data, such as "mlx4_0 1".
	Device string `json:"device"`
	// Software is true on the software fabric.
	Software bool `json:"software"`
	// Traits are those of the library and of the libdat2 in use.
	Traits Traits `json:"traits,omitempty"`
}
