package handle

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{Name: "handle/strerror-types", Basis: suite.Header("dat_error.h"), Run: strerrorTypes,
			Rule: "dat_strerror names every type of error that the header defines, with or without the error class bit."},
		suite.Case{Name: "handle/strerror-subtypes", Basis: suite.Header("dat_error.h"), Run: strerrorSubtypes,
			Rule: "dat_strerror names every subtype that the header defines."},
		suite.Case{Name: "handle/strerror-unknown", Basis: suite.Manual("dat_strerror"), Run: strerrorUnknown,
			Rule: "dat_strerror refuses a type or a subtype that is not defined."},
		suite.Case{Name: "handle/error-subtypes", Basis: suite.Header("dat_error.h"), Run: errorSubtypes,
			Rule: "An object that is in use, and a handle of the wrong type, are refused with the subtype that says which."},
	)
}

func strerrorTypes(t *suite.T) {
	fixture.Open(t)
	const step = dapl.ErrAbort
	for kind := dapl.ErrAbort; kind <= dapl.ErrCommNotSupported; kind += step {
		namesType(t, kind)
	}
	namesType(t, dapl.ErrNotImplemented)
}

func strerrorSubtypes(t *suite.T) {
	fixture.Open(t)
	for subtype := dapl.SubInterrupted; subtype <= dapl.SubThreadSafetyNotFound; subtype++ {
		_, minor, err := dapl.Strerror(dapl.ClassError | dapl.Return(dapl.ErrInvalidState) | dapl.Return(subtype))
		if t.NoError(subtype.Error(), err) {
			suite.Equal(t, subtype.Error(), subtype.Error(), minor)
		}
	}
}

func strerrorUnknown(t *suite.T) {
	fixture.Open(t)
	for what, code := range map[string]dapl.Return{"type": 0x0eee0000,
		"subtype": dapl.Return(dapl.ErrInvalidState) | 0xeeee} {
		_, _, err := dapl.Strerror(code)
		t.ErrorIs(what, err, dapl.ErrInvalidParameter)
	}
}

func errorSubtypes(t *suite.T) {
	a := fixture.Open(t)
	cno := a.CNO()
	e := a.Endpoint(fixture.WithQueues(a.QueueOn(cno, fixture.Depth, dapl.StreamDTO), nil, nil))
	t.ErrorIs("free of a zone", a.PZ.Close(), dapl.SubInvalidStatePZInUse)
	t.ErrorIs("free of a dispatcher", e.Recv.Close(), dapl.SubInvalidStateEVDInUse)
	t.ErrorIs("free of a CNO", cno.Close(), dapl.SubInvalidStateCNOInUse)
	t.ErrorIs("graceful close", a.IA.CloseWith(dapl.Graceful), dapl.SubInvalidStateIAInUse)
	t.ErrorIs("no zone", dapl.As[dapl.PZ](cno.Handle()).Close(), dapl.SubInvalidHandlePZ, dapl.SubInvalidHandle1)
	t.ErrorIs("no region", dapl.As[dapl.LMR](cno.Handle()).Close(), dapl.SubInvalidHandleLMR, dapl.SubInvalidHandle1)
}

func namesType(t *suite.T, kind dapl.ErrorType) {
	for _, class := range []dapl.Return{0, dapl.ClassError} {
		if major, _, err := dapl.Strerror(class | dapl.Return(kind)); t.NoError(kind.Error(), err) {
			suite.Equal(t, kind.Error(), kind.Error(), major)
		}
	}
}
