// Package version says which dtestx and which libdat2 this is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// release is set by the linker in a build that make runs.
var release string

// String is our version: the release, or the module version that Go recorded.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return "devel"
}

// Commit is the commit that the binary was built from, or "unknown".
func Commit() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return unknown
	}
	return commitOf(info)
}

const (
	unknown      = "unknown"
	commitDigits = 12
)

func commitOf(info *debug.BuildInfo) string {
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if commit := settings["vcs.revision"]; commit != "" {
		commit = commit[:min(len(commit), commitDigits)]
		if settings["vcs.modified"] == "true" {
			commit += " (modified)"
		}
		return commit
	}
	// A module that was downloaded has no repository, but a pseudo-version ends in its commit.
	if parts := strings.Split(info.Main.Version, "-"); len(parts) >= 3 && len(parts[len(parts)-1]) == commitDigits {
		return parts[len(parts)-1]
	}
	return unknown
}

// Full is the text of --version. It does not load libdat2.
func Full() string {
	return fmt.Sprintf("dtestx %s\ncommit %s, %s %s/%s\nlibdat2 %s\n",
		String(), Commit(), runtime.Version(), runtime.GOOS, runtime.GOARCH, DAT(""))
}
