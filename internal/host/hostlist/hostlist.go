// Package hostlist reads lists of hosts as administrators write them.
package hostlist

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/daplharness/dtestx/internal/base/textfile"
)

const (
	// MaxHosts is the most hosts that one list may name.
	MaxHosts = 1024
	// Allocation stands for the nodes of the Slurm job in which the command runs.
	Allocation  = "@slurm"
	maxFileSize = 1 << 20
	// maxName is the longest name, with room for a user before that of DNS.
	maxName = 512
)

var errTooMany = fmt.Errorf("it names more than %d hosts", MaxHosts)

// Parse reads a list such as "node[01-16,20],login", or "@FILE", or Allocation. It refuses a name that
// a launcher could take for an option, or that would be shell text in an ssh ProxyCommand.
func Parse(list string) ([]string, error) {
	switch path, isFile := strings.CutPrefix(list, "@"); {
	case list == Allocation:
		if list = cmp.Or(os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_NODELIST")); list == "" {
			return nil, errors.New("this is no Slurm allocation: SLURM_JOB_NODELIST is not set")
		}
	case isFile:
		return readFile(path)
	}
	return expand(list)
}

// readFile takes each host once, since MPI's host files list it once for each of its slots. Of a line
// it ignores a comment, settings such as "slots=4", and the count in "node1:4".
func readFile(path string) (hosts []string, err error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	seen, counted, spaced := map[string]bool{}, regexp.MustCompile(`^([^:]+):\d+$`), regexp.MustCompile(`,\s+`)
	for i, line := range strings.Split(string(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for _, word := range strings.Fields(spaced.ReplaceAllString(line, ",")) {
			if strings.Contains(word, "=") {
				continue
			}
			names, err := expand(counted.ReplaceAllString(strings.TrimSuffix(word, ","), "$1"))
			for _, name := range names {
				if !seen[name] {
					hosts, seen[name] = append(hosts, name), true
				}
			}
			if len(hosts) > MaxHosts {
				err = errTooMany
			}
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
			}
		}
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%s names no host", path)
	}
	return hosts, nil
}

func expand(list string) (hosts []string, err error) {
	for start, end, inBrackets := 0, 0, false; end <= len(list); end++ {
		if end < len(list) && (list[end] != ',' || inBrackets) {
			inBrackets = list[end] == '[' || inBrackets && list[end] != ']'
			continue
		}
		if hosts, err = appendPattern(hosts, "", strings.TrimSpace(list[start:end])); err != nil {
			return nil, err
		}
		start = end + 1
	}
	return hosts, nil
}

// appendPattern adds each name that begins with done and goes on as rest describes.
func appendPattern(hosts []string, done, rest string) (_ []string, err error) {
	before, inside, opened := strings.Cut(rest, "[")
	ranges, after, closed := strings.Cut(inside, "]")
	switch name := done + rest; {
	case len(done)+len(before) > maxName:
		return nil, fmt.Errorf("%.40q... is too long for a host name", name)
	case opened && closed:
	case name == "" || name[0] == '-' || strings.Contains(name, "@-") || strings.ContainsFunc(name, notInHostNames):
		return nil, fmt.Errorf("%.80q is not a host name: use letters, digits and . _ - : @, and no leading dash", name)
	case len(hosts) == MaxHosts:
		return nil, errTooMany
	default:
		return append(hosts, name), nil
	}
	for span := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(span), "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.ParseUint(from, 10, 32)
		last, badLast := strconv.ParseUint(to, 10, 32)
		if badFirst != nil || badLast != nil || first > last {
			return nil, fmt.Errorf("%.40q in brackets is neither a number nor a rising range, such as 01-16", span)
		}
		for n := first; n <= last; n++ {
			if hosts, err = appendPattern(hosts, fmt.Sprintf("%s%s%0*d", done, before, len(from), n), after); err != nil {
				return nil, err
			}
		}
	}
	return hosts, nil
}

func notInHostNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-:@", r)
}
