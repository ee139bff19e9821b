package setting

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/solib"
)

func TestTheTableHasWhatTheInstalledLibrariesRead(t *testing.T) {
	variables := regexp.MustCompile(`(?m)(^|[^ -~])(DAPL_[A-Z_]+|DAT_DBG_[A-Z]+|DAT_OVERRIDE)$`)
	libraries := map[harness.Kind]string{libdat2: solib.DAT}
	for _, kind := range stock {
		libraries[kind] = datconf.LibraryOf(kind)
	}
	for reader, library := range libraries {
		path, found := solib.Find(library)
		require.True(t, found, library)
		text := strings.Join(solib.Strings(path), "\n") + "\n"
		for _, match := range variables.FindAllStringSubmatch(text, -1) {
			_, listed := Find(match[2])
			assert.True(t, listed, "%s reads %s", library, match[2])
		}
		for _, variable := range Table {
			if variable.Affects(reader) {
				assert.True(t, strings.Contains(text, variable.Name+"\n"), "%s does not read %s", library, variable.Name)
			}
		}
	}
}

func TestTheManualHasTheTable(t *testing.T) {
	var table strings.Builder
	for _, v := range Table {
		byDefault := ""
		if v.Numeric() {
			assert.True(t, v.Range.Holds(v.Default), v.Name)
		}
		if v.Numeric() && v.Default != math.MaxInt32 {
			byDefault = fmt.Sprint(v.Default)
		}
		readers := strings.ReplaceAll(strings.Trim(fmt.Sprint(v.Readers), "[]"), " ", ", ")
		fmt.Fprintf(&table, "| `%s` | %s | %v | %s | %s | %s |\n", v.Name, readers, v.Range, byDefault, v.Role, v.Meaning)
	}
	manual, err := os.ReadFile("../../../docs/settings.md")
	require.NoError(t, err)
	if !strings.HasSuffix(string(manual), "---|\n"+table.String()) {
		t.Errorf("docs/settings.md must end with these rows:\n%s", &table)
	}
}

func TestWhatACaseKeeps(t *testing.T) {
	soft, hardware := harness.Provider{Software: true}, harness.Provider{}
	for assignment, want := range map[string][3]bool{ // harmless, none, and none on hardware
		"DAPL_UCM_CQ_SIZE=8192": {true, false, false},
		"DAPL_UCM_CQ_SIZE=16":   {false, false, false},
		"DAPL_UCM_QP_SIZE=8192": {false, false, false},
		"DAPL_WR_MAX=64":        {false, false, false},
		"DAPL_ACK_TIMER=22":     {true, false, false},
		"DAPL_IB_SL=2":          {false, false, true},
		"DAPL_DBG_TYPE=1":       {true, true, true},
		"DAPL_VENDORS_OWN=1":    {true, true, true},
	} {
		values, name := Of([]string{assignment}), strings.Split(assignment, "=")[0]
		assert.True(t, KeepAll.Keeps(values, name, soft), assignment)
		assert.Equal(t, want, [3]bool{KeepHarmless.Keeps(values, name, soft), KeepNone.Keeps(values, name, soft),
			KeepNone.Keeps(values, name, hardware)}, assignment)
	}
}

func TestOnlyWhatMadeADifferenceCountsAsOverridden(t *testing.T) {
	callers := Values{CQSize: "8192", Resend: "100", "DAPL_ACK_RETRY": "7", "DAPL_CM_TOS": "8", "DAPL_IB_SL": "0x2"}
	inForce := Values{Resend: "4000", "DAPL_IB_SL": "2"}
	assert.Equal(t, Values{CQSize: "8192", Resend: "100"}, Overridden(callers, inForce, harness.UCM))
	assert.Nil(t, Overridden(callers, inForce, harness.SCM))
}
