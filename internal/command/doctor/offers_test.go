package doctor_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/doctor"
	"github.com/daplharness/dtestx/internal/host/datconf"
)

const cmaLine = `rack-c u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "lo 0" ""`

func cmaOn(name, params string) string {
	return variant(name, "daploucm", "daplofa", "soft0 1", params)
}

func TestTheWrongKindOfDevice(t *testing.T) {
	t.Setenv("I_MPI_DAPL_UD_PROVIDER", "rack-c")
	report, ran := examine(t, "default", []string{
		cmaLine, ucmLine, variant("on-lo", "daploucm", "daploscm", "soft0", "lo"), cmaOn("on-device", "soft0 1"),
		cmaOn("empty", " 0"), cmaOn("gone", "fabric_a 0"), variant("wrapped", "soft0 1", "soft0\n1"),
	})
	assert.Equal(t, []string{
		"rack-c usable", "rack-u usable", "on-lo unusable", "on-device unusable", "empty unusable", "gone absent",
	}, verdicts(report.Entries))
	for _, want := range []string{
		"scm needs an RDMA device, and lo is a network interface", variant("on-lo", "daploucm", "daploscm"),
		"cma needs an interface or an address, and soft0 is an RDMA device", cmaOn("on-device", "lo 0"),
		"write the line as: " + cmaOn("empty", "lo 0"), "gone: this host has no fabric_a",
		"my.conf:7: the entry goes on in the next line", "join the lines, and write the line as: " + variant("wrapped"),
		"it names rack-c, and cma has no UD", "name an entry that has UD: rack-u\n",
	} {
		assert.Contains(t, ran.Stderr, want)
	}
}

// slips are what people do to a line, as pairs of a pattern and what takes its place.
var slips = [][2]string{
	{`u2\.0`, "u1.2"}, {`u2\.0`, "2.0"}, {`u2\.0 `, ""}, {`nonthreadsafe`, "threadsafe"},
	{`nonthreadsafe`, "non-threadsafe"},
	{` default`, " nondefault"}, {` default`, ""}, {` default`, " Default"}, {` dapl\.2\.0`, ""}, {`dapl\.2\.0`, "dapl2"},
	{`libdaplo`, "libdapl"}, {`libdapl`, "/opt/gone/libdapl"}, {`libdapl\w+\.so\.2`, "libdaplscm.so.1"},
	{`libdapl\w+`, "libvendor"}, {`libdapl\w+\.so\.2`, "libm.so.6"}, {`libdaplo\w+`, "libdaplofa"},
	{`daplofa`, "daploscm"},
	{`"(\w+) \d"`, `"$1"`}, {`"(\w+) (\d)"`, `$1 $2`}, {`"(\w+) (\d)"`, `'$1 $2'`}, {`"(\w+) (\d)"`, `"$1:$2"`},
	{`"(\w+) (\d)"`, `"$1,$2"`}, {`"(\w+) (\d)"`, `" $1 $2"`}, {`"(\w+) (\d)"`, "\"$1\t$2\""}, {`"\w+ (\d)"`, `" $1"`},
	{`"\w+ \d"`, `""`}, {`"(\w+) (\d)"`, `"$1" "$2"`}, {`"(\w+) (\d)"`, `"$1 $2`}, {`"(\w+) (\d)"`, `$1 $2"`},
	{`"(\w+) (\d)"`, "“$1 $2”"}, {`soft0 1`, "soft0 0"}, {`soft0 1`, "127.0.0.1 1"}, {`soft0 1`, "soft01"},
	{` ""$`, ""}, {` ""$`, ` "`}, {`$`, ` ""`}, {`$`, "\r"}, {`^`, "\ufeff"}, {` u2`, "\u00a0u2"},
	{` lib`, "\nlib"}, {` "(\w)`, " \\\n  \"$1"}, {`(\w) (\d")`, "$1\n$2"}, {`thread`, "thr\nead"},
}

var offered = regexp.MustCompile(`(?m)(\S+)( [uk]\d\.\d \S*threadsafe .*")$`)

func TestEveryLineThatIsOfferedPasses(t *testing.T) {
	for seed, profile := range []string{"default", "ethernet", "iwarp"} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var damaged []string
		for i := range 3 * len(slips) {
			line := fmt.Sprintf("n%d%s", i, []string{ucmLine, scmLine, cmaLine}[i%3][len("rack-u"):])
			for _, n := range append([]int{i / 3}, random.Perm(len(slips))[:random.IntN(3)]...) {
				line = regexp.MustCompile(slips[n][0]).ReplaceAllString(line, slips[n][1])
			}
			damaged = append(damaged, line)
		}
		_, ran := examine(t, profile, damaged)

		var lines, seen []string
		offers := offered.FindAllStringSubmatch(ran.Stderr, -1)
		require.Greater(t, len(offers), len(damaged)/2, "most slips have a plain meaning")
		for i, offer := range offers {
			if !slices.Contains(seen, offer[2]) {
				lines, seen = append(lines, fmt.Sprint("offer", i, offer[2])), append(seen, offer[2])
			}
		}
		report, again := examine(t, profile, lines)
		assert.Empty(t, report.Problems, "%s: %s", profile, again.Stderr)
		require.Len(t, report.Entries, len(lines))
		for _, entry := range report.Entries {
			assert.Equal(t, doctor.Usable, entry.Verdict, "%s: %s", profile, lines[entry.Line-1])
		}
	}
}

func TestNoOfferMakesADuplicate(t *testing.T) {
	const stockName = "ofa-v2-soft0-1u"
	_, ran := examine(t, "default", []string{variant(stockName, "soft0", "mlx5_3"), variant(stockName, ` ""`, "")})
	offers := offered.FindAllString(ran.Stderr, -1)
	require.Len(t, offers, 1)
	file, err := datconf.Parse("", []byte(offers[0]))
	require.NoError(t, err)
	assert.Equal(t, stockName+"-2", file.Entries[0].Name)
}
