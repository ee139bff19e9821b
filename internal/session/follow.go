package session

import (
	"fmt"
	"io"
	"os"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/ucm"
)

// remark is what a session says to the user. One of its texts is set.
type remark struct {
	PID     int    `json:"pid"`
	Line    string `json:"line,omitempty"`
	Warning string `json:"warning,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

func (s *Session) say(wanted bool, r remark) {
	if r.PID = os.Getpid(); wanted {
		worker.Emit(s.rank, r)
	}
}

// Printf gives the user a result line.
func (s *Session) Printf(format string, args ...any) {
	s.say(!s.Muted, remark{Line: fmt.Sprintf(format, args...)})
}

// Warnf gives the user a warning.
func (s *Session) Warnf(format string, args ...any) {
	s.say(!s.Muted, remark{Warning: fmt.Sprintf(format, args...)})
}

// Detailf gives the user a line if Verbose is set.
func (s *Session) Detailf(format string, args ...any) {
	s.say(s.Verbose, remark{Detail: fmt.Sprintf(format, args...)})
}

// Role is the role of one of this launch's ranks.
func (p Params) Role(rank int) ucm.Role {
	if p.Meeting != nil {
		return p.Meeting.Role
	}
	return ucm.Role(rank)
}

// Names has a name for each rank of a launch with both sides of a test, and none for one side alone.
func (p Params) Names() []string {
	if p.Meeting != nil {
		return nil
	}
	return []string{ucm.Server.String(), ucm.Client.String()}
}

// Follow makes spec launch one side or both, and shows on out what they say as they say it. It lists
// their providers in env, and passes every note on to more.
func (p Params) Follow(spec *launch.Spec, out io.Writer, env *result.Environment, more func(worker.Note)) {
	spec.Ranks, spec.Verbose = max(len(p.Names()), 1), p.Verbose
	warned := map[string]bool{}
	spec.OnNote = func(rank int, note worker.Note) {
		said, _ := worker.EventOf[remark](note)
		log := logrus.WithFields(logrus.Fields{"pid": said.PID, "role": p.Role(rank).String()})
		switch {
		case note.Provider != nil && env.AddProvider(*note.Provider):
			fmt.Fprintln(out, report.ProviderLine(*note.Provider))
		case said.Line != "" && p.Meeting == nil:
			fmt.Fprintf(out, "%v: %s\n", p.Role(rank), report.Line(said.Line))
		case said.Line != "":
			fmt.Fprintln(out, report.Line(said.Line))
		case said.Warning != "" && !warned[said.Warning]:
			warned[said.Warning] = true
			log.Warn(report.Text(said.Warning))
		case said.Detail != "":
			log.Info(report.Line(said.Detail))
		}
		more(note)
	}
}
