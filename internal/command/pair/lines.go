package pair

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// The lines here are the C tool's, which scripts look for.

func addressLine(attributes dapl.Attributes) string {
	where := "of no known family"
	switch address, err := ucm.ParseSockaddr(attributes.IA.Address.Bytes()); {
	case err != nil:
	case address.IsIP():
		where = fmt.Sprintf("AF_INET - %v port %d", address.IP, link.ServerQualifier)
	default:
		where = fmt.Sprintf("AF_INET6 - %v flowinfo(QPN)=%#x, port(LID)=%#x",
			netip.AddrFrom16(address.GID), address.QPN, address.LID)
	}
	return fmt.Sprintf("%d Local Address %s", os.Getpid(), where)
}

func attributeLines(attributes dapl.Attributes) []string {
	var lines []string
	for i, named := range attributes.Provider.Specific {
		lines = append(lines, fmt.Sprintf("Provider Specific Attribute[%d] %s=%s", i, named.Name, named.Value))
	}
	return lines
}

func capitalised(role ucm.Role) string {
	name := role.String()
	return strings.ToUpper(name[:1]) + name[1:]
}

func (s *side) announce() {
	kind := ""
	if s.test.UD() {
		kind = "UD test"
	}
	worker.Emit(s.rank, announcement{&s.test})
	s.Printf("Running as %s - %s %s %d endpoint(s) v%d",
		capitalised(s.Role), s.Provider.Name, kind, max(s.test.Endpoints, 1), s.Link.Attributes.IA.ExtensionVersion)
}

func (s *side) printCounters() error {
	s.Step("query counters")
	if _, present := s.Link.Attributes.Provider.Specific.Lookup(dapl.AttrCounters); !present {
		s.Printf("Disable dat_query_counters: Provider not built with counters")
		return nil
	}
	numbers := map[dapl.Counter]int{}
	for _, object := range s.Link.Counted() {
		kind, all := "IA", dapl.CounterIAAll
		switch object.(type) {
		case *dapl.EP:
			kind, all = fmt.Sprintf("EP[%d]", numbers[dapl.CounterEPAll]), dapl.CounterEPAll
		case *dapl.EVD:
			kind, all = fmt.Sprintf("EVD[%d]", numbers[dapl.CounterEVDAll]), dapl.CounterEVDAll
		}
		numbers[all]++
		values, err := dapl.QueryCounters(object, all, false)
		if err != nil {
			return err
		}
		s.Printf("%s Cntrs: %s", kind, strings.Trim(fmt.Sprint(values), "[]"))
	}
	return nil
}

var queryJob = worker.Define("open-query", func(_ context.Context, rank *worker.Rank, _ struct{}) ([]string, error) {
	if err := diagnose.OwnSettings(rank.Provider).Err(); err != nil {
		return nil, err
	}
	attributes, err := dapl.OpenQuery(rank.Provider.Name)
	if err != nil {
		return nil, diagnose.Open(rank.Provider, err)
	}
	lines := []string{
		report.ProviderLine(rank.Describe()),
		addressLine(attributes),
		fmt.Sprintf(" Open_Query: %s num_attrs = %d", rank.Provider.Name, len(attributes.Provider.Specific)),
	}
	for _, line := range attributeLines(attributes) {
		lines = append(lines, " Open_Query: "+line)
	}
	return lines, nil
})
