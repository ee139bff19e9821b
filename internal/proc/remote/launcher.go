package remote

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
)

// hostPlaceholder stands for the host in a launcher's words.
const hostPlaceholder = "{host}"

// Launcher is how to start an agent on a host.
type Launcher struct {
	// Prefix is a command that runs the words after it on a host, and connects their standard
	// streams to its own. It is split as a shell would, but no shell runs it.
	Prefix string
	// Binary, if set, is the path of a dtestx on the hosts. Otherwise this one is copied over.
	Binary string
	// Timeout is how long a host may take to answer.
	Timeout time.Duration
}

// command returns the command line that starts a shell on host. The shell reads its script from
// stdin, so no launcher's quoting rules matter, nor which login shell the user has.
func (l Launcher) command(host string) ([]string, error) {
	words, err := shellquote.Split(l.Prefix)
	if err == nil && len(words) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("--launcher %q: %w", l.Prefix, err)
	}
	switch {
	case strings.Contains(l.Prefix, hostPlaceholder):
		for i, word := range words {
			words[i] = strings.ReplaceAll(word, hostPlaceholder, host)
		}
	case filepath.Base(words[0]) == "ssh":
		words = append(words, "-T", "-o", "BatchMode=yes", "--", host)
	case filepath.Base(words[0]) == "srun":
		words = append(words, "--nodes=1", "--ntasks=1", "--nodelist="+host)
	default:
		words = append(words, host)
	}
	return append(words, "sh"), nil
}
