package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/result/report"
)

// logLine formats the command's own log as "dtestx: warning: text key=value".
type logLine struct{}

func (logLine) Format(entry *logrus.Entry) ([]byte, error) {
	line := fmt.Sprintf("%s: %s: %s", programName(), entry.Level, entry.Message)
	for _, key := range slices.Sorted(maps.Keys(entry.Data)) {
		line += fmt.Sprintf(" %s=%v", key, entry.Data[key])
	}
	return []byte(report.Text(line) + "\n"), nil
}
