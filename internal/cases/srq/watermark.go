package srq

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(suite.Case{Name: "srq/resize-to-the-watermark", Basis: suite.Manual("dat_srq_resize"),
		Run:  resizeToTheWatermark,
		Rule: "A queue keeps the low watermark that it was made with, and cannot be made shorter than that."})
}

func resizeToTheWatermark(t *suite.T) {
	a := fixture.Open(t)
	a.NeedSRQ()
	srq, err := a.IA.CreateSRQ(a.PZ, dapl.SRQAttr{MaxRecvDTOs: 8, MaxRecvIOV: 1, LowWatermark: 3})
	if err != nil {
		t.ErrorIs("a provider without watermarks", err, dapl.ErrModelNotSupported)
		return
	}
	a.Own(srq)
	suite.Equal(t, "low_watermark", 3, fixture.Get(srq.Query())(t).Attr.LowWatermark)
	t.ErrorIs("resize", srq.Resize(2), dapl.ErrInvalidState)
}
