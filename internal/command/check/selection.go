package check

import (
	"fmt"
	"regexp"

	"github.com/daplharness/dtestx/internal/base/getopt"
	"github.com/daplharness/dtestx/internal/suite"
)

// Select returns the cases whose names match pattern and not skip; either may be empty. A case
// that is only for thorough runs is also selected by its exact name. No case at all is an error.
func Select(pattern, skip string, thorough bool) ([]suite.Case, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	unwanted, err := regexp.Compile(skip)
	if err != nil {
		return nil, fmt.Errorf("--skip: %w", err)
	}
	var selected []suite.Case
	var names []string
	held, skipped := 0, 0
	for _, c := range suite.All() {
		names = append(names, c.Name)
		switch {
		case !wanted.MatchString(c.Name):
		case skip != "" && unwanted.MatchString(c.Name):
			skipped++
		case c.Thorough && !thorough && pattern != c.Name && pattern != Exactly(c.Name):
			held++
		default:
			selected = append(selected, c)
		}
	}
	switch {
	case len(selected) > 0:
		return selected, nil
	case held > 0:
		return nil, fmt.Errorf("--run %q matches only cases that need --thorough", pattern)
	case skipped > 0:
		return nil, fmt.Errorf("--skip %q leaves no case", skip)
	}
	return nil, fmt.Errorf("--run %q matches no case (--list names them)%s", pattern, getopt.Suggest(pattern, names, ""))
}

// Exactly is the pattern that selects one case. Names hold nothing that needs quoting.
func Exactly(name string) string { return "^" + name + "$" }
