package balance

import (
	"fmt"

	"github.com/daplharness/dtestx/internal/preload/ledger"
)

func heapMisuse(incident ledger.Incident) Finding {
	finding := Finding{
		Kind: Kind(incident.Type), Resource: incident.Resource, Count: incident.Count,
		Made: incident.Made, Freed: incident.Freed,
	}
	if incident.At != (ledger.Site{}) {
		finding.At = &incident.At
	}
	fate, last := fmt.Sprintf("freed in %s, then used in %s", during(finding.Freed), during(finding.At)), "used"
	switch {
	case incident.Type == ledger.Overrun:
		fate = "written past its end"
	case incident.Type == ledger.DoubleFree:
		fate, last = fmt.Sprintf("freed twice: in %s, then in %s", during(finding.Freed), during(finding.At)), "freed again"
	case finding.At == nil:
		fate = fmt.Sprintf("freed in %s, then written to", during(finding.Freed))
	}
	finding.Signature = fmt.Sprintf("heap block made in %s and %s", during(finding.Made), fate)
	finding.Text = finding.Signature + placeLine(fmt.Sprintf("%d bytes, made", incident.Size), finding.Made) +
		placeLine("freed", finding.Freed) + placeLine(last, finding.At)
	return finding
}

func during(site *ledger.Site) string {
	if site == nil {
		return "an unknown place"
	}
	return site.During
}

// placeLine is a further line of a finding's text, or nothing if the place is unknown.
func placeLine(what string, site *ledger.Site) string {
	if site == nil {
		return ""
	}
	return "\n" + what + " " + site.String()
}
