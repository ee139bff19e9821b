package known

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/daplharness/dtestx/internal/base/lazy"
	"github.com/daplharness/dtestx/internal/base/textfile"
	"github.com/daplharness/dtestx/internal/result"
)

const draftHead = "# Drafted by dtestx. Keep a finding only if the provider is at fault, and say why.\n"

// draftReason marks a finding that nobody has looked into yet.
const draftReason = "TODO: give the evidence that the provider is at fault."

// fixedReason marks a withdrawal that nobody has edited.
const fixedReason = "A run of its cases no longer showed it."

// draft is the new failures of one case on one library, over all rounds.
type draft struct {
	name, title string
	providers   []string
	rounds      int
	signatures  map[string]sighting
}

type sighting struct {
	rounds int
	amount float64
}

// IsUsersFile reports whether path holds findings or offers that someone wrote. A draft does not, until it is edited.
func IsUsersFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, err := textfile.Read(path, MaxFileSize)
	if err != nil || !tableHead().Match(text) {
		return false
	}
	parsed, err := parse(path, text)
	return err != nil || len(parsed.Offer) > 0 || !bytes.HasPrefix(text, []byte(draftHead)) ||
		slices.ContainsFunc(parsed.Finding, func(e entry) bool { return e.Reason != draftReason && e.Reason != fixedReason })
}

// tableHead finds a table of this format, even in a file that does not parse.
var tableHead = lazy.Regexp(
	`\A(\s*(#.*|version\s*=.*)\n)*\s*(\[\[\s*(finding|offer)\s*\]\]|(finding|offer)\s*=)`)

// WriteDraft writes a file that, laid over the set, accounts for the run's new failures. Given
// each round of a repeated run, it marks a failure that some rounds lack as intermittent, with its rate.
// It also withdraws the fixed findings.
func (s *Set) WriteDraft(w io.Writer, run *result.Run[result.Case], fixed ...Withdrawal) error {
	var out bytes.Buffer
	fmt.Fprint(&out, draftHead)
	if run.Partial {
		fmt.Fprintf(&out, "# The run is partial: %s\n", quote(oneLine(run.Stopped)))
	}
	fmt.Fprintf(&out, "version = %d\n", Version)
	for _, withdrawal := range fixed {
		fmt.Fprintf(&out, "\n%sreason = %s\n", withdrawal, quote(fixedReason))
	}
	used := map[string]bool{}
	for _, d := range collectDrafts(run) {
		base := slugOf(strings.Join(d.providers, "-") + "-" + d.name)
		id := base
		for n := 2; used[id] || s.find(id) != nil; n++ {
			id = fmt.Sprintf("%s-%d", base, n)
		}
		used[id] = true
		d.write(&out, id)
	}
	_, err := w.Write(out.Bytes())
	return err
}

// collectDrafts returns the drafts by case, with libraries that fail alike in one.
func collectDrafts(run *result.Run[result.Case]) []*draft {
	byKey := map[[2]string]*draft{}
	for _, c := range run.Results {
		provider, described := run.Environment.Provider(c.Provider)
		if !described || c.Verdict == result.Skip {
			continue
		}
		key := [2]string{c.Case, keyOf(provider.Provider)}
		if byKey[key] == nil {
			byKey[key] = &draft{name: c.Case, providers: []string{key[1]}, signatures: map[string]sighting{}}
		}
		byKey[key].add(c)
	}
	var drafts []*draft
	inOrder := func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }
	for _, key := range slices.SortedFunc(maps.Keys(byKey), inOrder) {
		d := byKey[key]
		if len(d.signatures) == 0 {
			continue
		}
		alike := slices.IndexFunc(drafts, func(other *draft) bool {
			return other.name == d.name && other.rounds == d.rounds && maps.Equal(other.signatures, d.signatures)
		})
		if alike < 0 {
			drafts = append(drafts, d)
			continue
		}
		drafts[alike].providers = append(drafts[alike].providers, d.providers...)
	}
	return drafts
}

func (d *draft) add(c result.Case) {
	rounds, fired := 1, 1
	if len(c.Rounds) > 0 {
		rounds, fired = 0, c.Rounds[c.Verdict]
		for _, n := range c.Rounds {
			rounds += n
		}
	}
	d.rounds += rounds
	counted := map[string]bool{}
	for _, failure := range c.Failures {
		signature := oneLine(failure.Sized())
		if failure.Finding != "" || signature == "" || !excusable(failure) {
			continue
		}
		d.title = cmp.Or(d.title, failure.String())
		seen := d.signatures[signature]
		seen.amount = max(seen.amount, failure.Amount)
		if !counted[signature] {
			seen.rounds += fired
		}
		d.signatures[signature], counted[signature] = seen, true
	}
}

func (d *draft) write(w io.Writer, id string) {
	providers := make([]string, len(d.providers))
	for i, key := range d.providers {
		if libraries[key] == "" {
			key += ".so"
		}
		providers[i] = quote(key)
	}
	fmt.Fprintf(w, "\n[[finding]]\nid = %s\ntitle = %s\nreason = %s\nproviders = [%s]\ncase = %s\nmatch = [\n",
		quote(id), quote(d.title), quote(draftReason), strings.Join(providers, ", "), quote(string(exactly(d.name))))
	for _, signature := range slices.Sorted(maps.Keys(d.signatures)) {
		seen := d.signatures[signature]
		fmt.Fprintf(w, "  { signature = %s", quote(pointer().ReplaceAllString(string(exactly(signature)), "0x*")))
		if seen.amount > 0 {
			fmt.Fprintf(w, ", ceiling = %v", seen.amount)
		}
		if seen.rounds == d.rounds {
			fmt.Fprint(w, " },\n")
			continue
		}
		fmt.Fprintf(w, ", intermittent = true, rate = %s }, # %d of %d rounds\n",
			rateOf(seen.rounds, d.rounds), seen.rounds, d.rounds)
	}
	fmt.Fprint(w, "]\n")
}

// rateOf gives a share that is above 0 and below 1 with few digits, but enough to keep it so.
func rateOf(fired, rounds int) string {
	return strconv.FormatFloat(float64(fired)/float64(rounds), 'g', len(strconv.Itoa(rounds))+1, 64)
}

var notSlug = lazy.Regexp(`[^a-z0-9]+`)

func slugOf(text string) string {
	return strings.Trim(notSlug().ReplaceAllString(strings.ToLower(text), "-"), "-")
}

// quote makes a TOML string.
func quote(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	// Encoding a valid string cannot fail.
	line, _ := toml.Marshal(map[string]string{"k": text})
	return strings.TrimSpace(strings.TrimPrefix(string(line), "k = "))
}
