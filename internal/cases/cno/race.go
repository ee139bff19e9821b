package cno

import (
	"errors"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(suite.Case{
		Name: "cno/timeout-keeps-notification", Basis: suite.Manual("dat_cno_wait"), Run: timeoutKeepsNotification,
		Rule: "A notification that comes as a wait times out ends that wait or the next.",
	})
}

func timeoutKeepsNotification(t *suite.T) {
	const rounds, glance = 20, 20 * time.Microsecond
	_, cno, q := attached(t)
	for range rounds {
		post := fixture.Start(t, func() error { return q.PostSoftware(1) })
		for {
			posted := post.Returned()
			_, err := cno.WaitRaw(glance)
			if err == nil {
				break
			}
			if errors.Is(err, dapl.ErrQueueEmpty) {
				suite.Require(t, "the notification is lost", false, posted)
			} else if !errors.Is(err, dapl.ErrInterruptedCall) {
				t.Must(err)
			}
		}
		t.Must(post.Result("dat_evd_post_se"))
		q.Expect(dapl.EventSoftware)
	}
}
