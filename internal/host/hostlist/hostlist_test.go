package hostlist

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLists(t *testing.T) {
	t.Setenv("SLURM_JOB_NODELIST", "gpu[9-10]")
	for list, want := range map[string]string{
		"me@n1.lab, fe80::1":    "me@n1.lab fe80::1",
		"node[08-10, 20],login": "node08 node09 node10 node20 login",
		"r[1-2]n[1,3]-ib":       "r1n1-ib r1n3-ib r2n1-ib r2n3-ib",
		"a,a":                   "a a",
		Allocation:              "gpu9 gpu10",
	} {
		hosts, err := Parse(list)
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(want), hosts)
	}
}

func TestBadListsAreRefusedAtOnce(t *testing.T) {
	t.Setenv("SLURM_JOB_NODELIST", "")
	t.Setenv("SLURM_NODELIST", "")
	for cause, lists := range map[string][]string{
		"not a host name": {"", "a,", "-oProxyCommand=x,b", "me@-x", "a;b", "$(id)", "a b", "n[1-2", "n1]", "-[1]"},
		"rising range":    {"n[]", "n[2-1]", "n[a-b]", "n[1-]", "n[[1]]", "n[1-99999999999]"},
		"more than 1024":  {"n[0-1024]", "n[1-4000000000][1-4000000000]"},
		"too long":        {strings.Repeat("n[1]", 100000)},
		"no Slurm":        {Allocation},
		"absent":          {"@absent"},
	} {
		for _, list := range lists {
			_, err := Parse(list)
			assert.ErrorContains(t, err, cause, "%.40s", list)
		}
	}
}

func TestHostFiles(t *testing.T) {
	parse := func(text string) ([]string, error) {
		path := filepath.Join(t.TempDir(), "hosts")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return Parse("@" + path)
	}
	hosts, err := parse("\ufeff# rack 1\r\nn1 slots=4\r\n\r\nn1\r\n n2:8 # spare\r\nm[1-2], fe80::1")
	require.NoError(t, err)
	assert.Equal(t, []string{"n1", "n2", "m1", "m2", "fe80::1"}, hosts)
	_, err = parse("n1\nn;2\n")
	assert.ErrorContains(t, err, `hosts:2: "n;2" is not a host name`)
	_, err = parse("# none\n")
	assert.ErrorContains(t, err, "names no host")
}
