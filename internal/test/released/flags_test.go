package released

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

var (
	commandLine = regexp.MustCompile(`(?m)^   ([a-z]+)  `)
	// flagLine matches "   --provider NAME, -P NAME", up to the description or a repetition.
	flagLine = regexp.MustCompile(`(?m)^   (-.*?)(?:  | \[ |$)`)
)

// flagsOf has a line for each spelling of each flag in the help of every command, such as
// "dtestx check -P VALUE is --provider".
func flagsOf(t *testing.T, dtestx string) (lines []string) {
	help := func(command ...string) string {
		ran := testenv.Run(t, testenv.Command(t, dtestx, append(command, "--help")...))
		require.Zero(t, ran.Status, "%s", ran)
		return ran.Stdout
	}
	add := func(command, text string) {
		_, options, _ := strings.Cut(text, "OPTIONS:\n")
		for _, flag := range flagLine.FindAllStringSubmatch(options, -1) {
			first := strings.TrimSuffix(strings.Fields(flag[1])[0], ",")
			for spelling := range strings.SplitSeq(flag[1], ", ") {
				name, _, takesValue := strings.Cut(spelling, " ")
				line := command + " " + name
				if takesValue {
					line += " VALUE"
				}
				if name != first {
					line += " is " + first
				}
				lines = append(lines, line)
			}
		}
	}
	top := help()
	add("dtestx", top)
	_, commands, _ := strings.Cut(top, "COMMANDS:\n")
	for _, command := range commandLine.FindAllStringSubmatch(commands, -1) {
		add("dtestx "+command[1], help(command[1]))
	}
	return lines
}

func TestEveryFlagStays(t *testing.T) {
	promised := recorded(t, "flags.txt", func(checkout string) []string {
		return flagsOf(t, filepath.Join(checkout, "bin", "dtestx"))
	})
	assert.Empty(t, missing(strings.Split(strings.TrimSpace(promised), "\n"), flagsOf(t, testenv.Binary(t))))
}
