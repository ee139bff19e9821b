package daplsource

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Edits name lines, so they hold for one tarball only.
const (
	tarballName   = "dapl_2.1.10.1.f1e05b7a.orig.tar.xz"
	tarballSHA256 = "5274026086602338003e7db8c46e50a643d9967c29e21e16ca8183ab8130c924"
)

// download fetches the upstream tarball into dir, and returns its path. apt keeps its lists there
// too, so it needs no root and leaves the system's alone.
func download(ctx context.Context, dir string) (string, error) {
	tarball := filepath.Join(dir, tarballName)
	return tarball, once(dir, func() error {
		entries, err := sourceEntries(ctx)
		if err != nil {
			return err
		}
		if err := errors.Join(
			os.WriteFile(filepath.Join(dir, "sources.list"), []byte(entries), 0o644),
			os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755),
			os.Mkdir(filepath.Join(dir, "parts"), 0o755),
		); err != nil {
			return err
		}
		apt := func(args ...string) error {
			_, err := run(ctx, dir, "apt-get", append(args, "-o", "Dir::Cache="+dir,
				"-o", "Dir::Etc::SourceList="+dir+"/sources.list", "-o", "Dir::Etc::SourceParts="+dir+"/parts",
				"-o", "Dir::State::Lists="+dir+"/lists")...)
			return err
		}
		unlisted := apt("update") // One entry that works is enough.
		if err := apt("source", "--download-only", "--tar-only", "dapl"); err != nil {
			return errors.Join(unlisted, err)
		}
		return verify(tarball)
	})
}

// sourceEntries returns a deb-src line for each of the system's entries for its own Debian release.
func sourceEntries(ctx context.Context) (string, error) {
	const script = `. /etc/os-release && apt-get indextargets --no-release-info --format "$0" \
		'Created-By: Packages' "Release: $VERSION_CODENAME" 'Component: main' | sort -u`
	const entry = "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(REPO_URI) $(RELEASE) main"
	entries, err := run(ctx, "", "sh", "-c", script, entry)
	if err == nil && strings.TrimSpace(entries) == "" {
		err = errors.New("apt has no entry for the main component of this Debian release")
	}
	return entries, err
}

func verify(tarball string) error {
	content, err := os.ReadFile(tarball)
	if err != nil {
		return fmt.Errorf("this Debian release has another version of dapl: %w", err)
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(content)); sum != tarballSHA256 {
		return fmt.Errorf("%s has the SHA-256 sum %s, not %s", tarball, sum, tarballSHA256)
	}
	return nil
}
