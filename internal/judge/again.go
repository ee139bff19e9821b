package judge

import (
	"errors"

	"github.com/sirupsen/logrus"
)

// ErrSuspended means that a job went wrong after time had passed without it. The provider's timers ran on meanwhile,
// and so did any process that was not stopped.
var ErrSuspended = errors.New("the run was suspended, or kept from the processors, so there is no verdict\n" +
	"  fix: run it again, and let it run through")

// attempts bounds Again, on a host that suspends every one.
const attempts = 5

// Again makes an attempt, and another for as long as a suspension leaves it without a verdict.
func Again(what string, attempt func() error) error {
	for made := 1; ; made++ {
		if err := attempt(); made == attempts || !errors.Is(err, ErrSuspended) {
			return err
		}
		logrus.Warnf("%s was suspended, which leaves no verdict; running it again", what)
	}
}
