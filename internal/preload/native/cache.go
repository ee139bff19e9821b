package native

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/host/scratch"
)

// cacheDir returns a private folder from which the loader can preload. Cluster nodes often have
// a read-only or noexec home, so the temporary folder is the second choice.
func cacheDir() (string, error) {
	var candidates []string
	if home, err := os.UserCacheDir(); err == nil {
		candidates = append(candidates, filepath.Join(home, "dtestx"))
	}
	candidates = append(candidates, filepath.Join(os.TempDir(), fmt.Sprintf("dtestx-cache-%d", os.Getuid())))

	var problems []error
	for _, dir := range candidates {
		err := prepareCache(dir)
		if err == nil {
			return dir, nil
		}
		problems = append(problems, err)
	}
	return "", fmt.Errorf("no folder can hold the preloaded libraries; set XDG_CACHE_HOME: %w", errors.Join(problems...))
}

func prepareCache(dir string) error {
	if strings.ContainsAny(dir, " :") {
		return fmt.Errorf("%s: LD_PRELOAD cannot carry a blank or a colon", dir)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if err := scratch.MakePrivate(dir); err != nil {
		return err
	}
	var mount unix.Statfs_t
	if err := unix.Statfs(dir, &mount); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if mount.Flags&(unix.ST_NOEXEC|unix.ST_RDONLY) != 0 {
		return fmt.Errorf("%s: mounted noexec or read-only", dir)
	}
	return nil
}
