//go:build hostile

package hostile

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

// usersAtOnce bounds the trials that run side by side.
const usersAtOnce = 16

// site has the programs, where any user can reach them, and the users who are free.
type site struct {
	binary, planter string
	users           chan user
}

// user is an id without an account. The limit on processes does not bind root, and counts all of a user's.
type user struct {
	id   int
	home string
}

func newSite(t *testing.T) *site {
	require.Zero(t, os.Getuid(), "this lane needs root, to run as other users")
	dir, err := os.MkdirTemp("", "dtestx-hostile")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	share := func(from, name string) string {
		content, err := os.ReadFile(from)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o755))
		return filepath.Join(dir, name)
	}
	s := &site{binary: share(testenv.Binary(t), "dtestx"), users: make(chan user, usersAtOnce)}
	s.planter = share(testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-ldl"), "planted.so")
	const firstID = 1 << 30
	for i := range usersAtOnce {
		u := user{firstID + os.Getpid()*usersAtOnce + i, filepath.Join(dir, fmt.Sprint("home", i))}
		require.Empty(t, u.processes(), "user %d is taken", u.id)
		require.NoError(t, os.Mkdir(u.home, 0o700))
		require.NoError(t, os.Chown(u.home, u.id, u.id))
		s.users <- u
	}
	return s
}

// processes returns the parent of each of the user's, by its id.
func (u user) processes() map[int]int {
	parents := map[int]int{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		var info syscall.Stat_t
		if syscall.Stat(folder, &info) != nil || int(info.Uid) != u.id {
			continue
		}
		stat, _ := os.ReadFile(folder + "/stat")
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			parents[pid], _ = strconv.Atoi(fields[1])
		}
	}
	return parents
}
