package known

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/result/offer"
)

const offerHead = "version = 2\n[[offer]]\n"

func TestOffersOutliveOffAndASiteCanSayOtherwise(t *testing.T) {
	builtIn := loaded(t)
	assert.True(t, builtIn.Offers(ucm).Has[offer.CMFree])
	assert.False(t, builtIn.Offers(scm).Has[offer.CMFree])
	assert.True(t, builtIn.Offers(cma).Lacks(offer.UD))
	assert.Equal(t, offer.AsTheDevice, builtIn.Offers(vendor).AtLeast[offer.Segments])
	assert.NotContains(t, builtIn.Offers(vendor).Has, offer.SoftwareWithDTO)

	site := loaded(t, saved(t, offerHead+"providers = ['ucm', 'libvendor.so']\nhas = 'dat_cr_handoff'\n"+
		"lacks = 'DAT_IB_UD'\nat_least = { max_iov_segments_per_dto = 2 }"))
	for _, terms := range []offer.Terms{site.Offers(ucm), site.Offers(vendor)} {
		assert.True(t, terms.Lacks(offer.UD) && terms.Has[offer.Handoff] && terms.Has[offer.Immediate])
		assert.Equal(t, 2, terms.AtLeast[offer.Segments])
	}
	assert.Equal(t, builtIn.Offers(scm), site.Offers(scm))
}

func TestBadOffersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"version = 1\n[[offer]]":                              "needs version = 2",
		offerHead + "has = 'DAT_IB_UDP'":                      `offer number 1: "DAT_IB_UDP" is no feature`,
		offerHead + "has = 'DAT_IB_UD'\nlacks = 'DAT_IB_UD'":  "both has and lacks",
		offerHead + "as_the_device = 'max_private_data_size'": "no limit of the device",
		offerHead + "at_least = { max_ep = 1 }":               `"max_ep" is no limit`,
		offerHead + "at_least = { max_eps = -1 }":             "not an amount",
		offerHead + "providers = 'soft-ucm'":                  `provider "soft-ucm"`,
		offerHead + "have = 'DAT_IB_UD'":                      "an [[offer]] has",
	} {
		_, err := Load(Off, saved(t, text))
		assert.ErrorContains(t, err, want, text)
	}
}
