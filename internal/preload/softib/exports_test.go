package softib_test

import (
	"debug/elf"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/softib"
)

func definedFunctions(t *testing.T, path string) (names []string) {
	t.Helper()
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Section != elf.SHN_UNDEF &&
			!strings.Contains(symbol.Version, "PRIVATE") {
			names = append(names, symbol.Name)
		}
	}
	return names
}

// takesNoHandle matches the functions that are safe in the real libraries.
var takesNoHandle = regexp.MustCompile(`^(` + strings.Join([]string{
	`(ibv_(event_type|node_type|port_state|wc_status|wr_opcode)|rdma_event)_str`,
	`ibv_rate_to_(mbps|mult)`, `(mbps|mult)_to_ibv_rate`,
	`ibv_copy_\w+_kern`, `ibv_do(nt)?fork_range`, `ibv_get_sysfs_path`, `ibv_read_sysfs_file`, `ibv_register_driver`,
	// These take descriptors, and the fabric's rsocket gives none.
	`r(accept|bind|close|connect|fcntl|getpeername|getsockname|[gs]etsockopt|listen|poll|select|shutdown)`,
	`r(readv?|writev?|recv(from|msg)?|send(to|msg)?|io(map|unmap|write)|epoll_(create|ctl|wait))`,
}, "|") + `)$`)

// A function that the library left out would reach the real one with a handle that is not its own.
func TestEveryExportThatTakesAHandleIsReplaced(t *testing.T) {
	library, err := softib.Library.Path()
	require.NoError(t, err)
	ours := map[string]bool{}
	for _, name := range definedFunctions(t, library) {
		ours[name] = true
	}
	for file, sample := range map[string]string{
		"libibverbs.so": "ibv_create_qp", "librdmacm.so": "rdma_migrate_id", "libefa.so": "efadv_create_qp_ex",
	} {
		system, err := compile("-print-file-name=" + file)
		require.NoError(t, err)
		theirs := definedFunctions(t, system)
		require.Contains(t, theirs, sample)
		for _, name := range theirs {
			assert.True(t, ours[name] || takesNoHandle.MatchString(name),
				"%s has %s: define it in c/newer.c, or list it as taking no handle", file, name)
		}
	}
	assert.False(t, softib.Loaded())
}

func TestCallsOfOtherReleasesAndDriversFailCleanly(t *testing.T) {
	playAll(t, "default", []step{{"newer_calls", 0}, {"foreign_driver", 0}})
}
