// Package offers holds the cases that compare a provider's attributes with what its kind is known to offer.
package offers

import (
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	const exactly = " that its kind and the device have, and none that either lacks."
	query := suite.Manual("dat_ia_query")
	suite.Register(
		suite.Case{Name: "offers/named-attributes", Basis: suite.Header("dat_ib_extensions.h"),
			Run: features(offer.NamedAttributes), Rule: "The provider announces each named attribute" + exactly},
		suite.Case{Name: "offers/named-attributes-without-atomics", Basis: suite.Header("dat_ib_extensions.h"),
			Run: features(offer.NamedAttributes), Profile: "no-atomics",
			Rule: "A device without atomics costs the provider those attributes, and no other."},
		suite.Case{Name: "offers/provider-attributes", Basis: query, Run: features(offer.ProviderAttributes),
			Rule: "The provider announces each extension, memory type, quality of service and guarantee" + exactly},
		suite.Case{Name: "offers/stream-merging", Basis: query, Run: features(offer.StreamMerging),
			Rule: "The provider announces each merger of two event streams" + exactly},
		suite.Case{Name: "offers/limits", Basis: query, Run: limits,
			Rule: "No limit is below what the provider's kind offers on this device, or above the device's own."},
		suite.Case{Name: "offers/limits-of-a-small-device", Basis: query, Run: limits, Profile: "small",
			Rule: "The limits follow those of a small device."},
	)
}

func features(group offer.Group) func(*suite.T) {
	return func(t *suite.T) {
		a := fixture.Open(t)
		for _, feature := range offer.Features(group) {
			a.Offers(feature)
			if offered := a.Offered(); offered.Boasts(feature) {
				t.Errorf(string(feature)+" is claimed", "%s; if it has gained that, say so in an [[offer]] of a --known file",
					offered.Excuse(feature))
			}
		}
	}
}

func limits(t *suite.T) {
	a := fixture.Open(t)
	for _, limit := range offer.Limits() {
		a.CheckLimit(limit)
	}
}
