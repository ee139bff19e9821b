package cmutate

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
)

const sample = `static int sizes[] = {8};
struct pair { int a, b; };
int count(struct pair *p) {
	MY_TYPE *q, n = MY_LOW; /* n < 3 */
	if (p->a) log("%d", 4);
	for (n = 0; n < p->b; n++)
		switch (n) { case 7: break; default: goto out; }
	do n--; while (n ==
		MY_HIGH);
out:
	return (MY_TYPE) n;
}`

func TestChangesLeaveOutCommentsTypesAndLogging(t *testing.T) {
	sites := Sites([]byte(sample), regexp.MustCompile("^log$"))
	var got []string
	for _, site := range sites {
		for _, c := range site.Changes(FindConstants(sites)) {
			got = append(got, fmt.Sprintf("%s:%d %s %s => %s", site.Function, c.Line, c.Kind, sample[c.From:c.To], c.Text))
		}
	}
	assert.ElementsMatch(t, []string{
		":1 constant 8 => 9",
		"count:4 constant MY_LOW => MY_HIGH",
		"count:6 constant 0 => 1", "count:6 negate n < p->b => !(n < p -> b)", "count:6 bound < => <=",
		"count:7 constant 7 => 8", "count:7 delete break; => ;", "count:7 delete goto out; => ;",
		"count:8 delete n--; => ;", "count:8 negate n ==\n\t\tMY_HIGH => !(n == MY_HIGH)", "count:8 negate == => !=",
		"count:9 constant MY_HIGH => MY_LOW",
		"count:11 delete return (MY_TYPE) n; => ;",
	}, got)
}

func TestProbesRunFirstAndKeepTheStatementWhole(t *testing.T) {
	const text = "void f(void) { int a = 1; if (a) return; }"
	var got []string
	for _, site := range Sites([]byte(text), regexp.MustCompile("^log$")) {
		from, to := site.Span()
		before, after := site.Probe("hit()")
		got = append(got, before+text[from:to]+after)
	}
	assert.ElementsMatch(t, []string{"hit(); int a = 1", "hit(), a", "{ hit(); return; }"}, got)
}
