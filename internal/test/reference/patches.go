package reference

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result/known"
)

// WritePatches fills dir with a patch for each repair, and the file "series" that lists them.
func (s *Series) WritePatches(ctx context.Context, dir string, findings []*known.Finding) error {
	written, before := map[string][]byte{}, map[string][]byte{}
	var series []byte
	for i, r := range s.repairs {
		if len(r.Edits) == 0 {
			continue
		}
		after, err := s.files(s.repairs[:i+1])
		if err != nil {
			return err
		}
		patch := s.message(r, findings)
		for _, file := range slices.Sorted(maps.Keys(r.Expects)) {
			if before[file] == nil {
				before[file] = s.original(file)
			}
			if after[file] == nil {
				continue
			}
			changes, err := diff(ctx, file, before[file], after[file])
			if err != nil {
				return err
			}
			patch += changes
		}
		name := fmt.Sprintf("%04d-%s.patch", len(written)+1, r.ID)
		written[name], series, before = []byte(patch), append(series, name+"\n"...), after
	}
	written["series"] = series
	dest, err := claim(dir, ".dtestx-patches")
	if err != nil {
		return err
	}
	return dest.write(written, func(string) []byte { return nil })
}

// message is the head of a patch, as a mail that git am takes.
func (s *Series) message(r *Repair, findings []*known.Finding) string {
	subject, body, _ := strings.Cut(r.What, "\n")
	text := "From: dtestx <dtestx@localhost>\nSubject: [PATCH] " + subject +
		"\nContent-Type: text/plain; charset=UTF-8\n\n"
	if body = strings.TrimSpace(body); body != "" {
		text += body + "\n\n"
	}
	for _, finding := range findings {
		mended := func(other *Repair) bool { return other.ID == finding.ID && (other == r || other.SameAs == r.ID) }
		if !slices.ContainsFunc(s.repairs, mended) {
			continue
		}
		text += fmt.Sprintf("Finding: %s (%s)\n", finding.ID, finding.Title)
		for _, name := range casesOf(finding) {
			text += "Case: " + name + "\n"
		}
	}
	for _, id := range r.Needs {
		text += "Needs: " + id + "\n"
	}
	return text + "---\n"
}

// casesOf lists the patterns of the cases that show a finding, each with its providers.
func casesOf(finding *known.Finding) []string {
	providers := map[string][]string{}
	for _, match := range finding.Matches {
		name := string(match.Case)
		if match.Everywhere() {
			name = "any"
		}
		providers[name] = append(providers[name], match.Providers...)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		slices.Sort(providers[name])
		lines = append(lines, name+" on "+strings.Join(slices.Compact(providers[name]), ", "))
	}
	return lines
}

func diff(ctx context.Context, file string, before, after []byte) (string, error) {
	dir, err := os.MkdirTemp("", "dtestx-patch")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	old := filepath.Join(dir, "old")
	if err := os.WriteFile(old, before, 0o644); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "diff", "-up", "--label", "a/"+file, "--label", "b/"+file, old, "-")
	cmd.Stdin = bytes.NewReader(after)
	changes, err := cmd.Output()
	if err != nil && cmd.ProcessState.ExitCode() != 1 { // 1 says that the files differ.
		return "", fmt.Errorf("diff %s: %w", file, err)
	}
	return string(changes), nil
}
