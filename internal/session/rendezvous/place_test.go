package rendezvous

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func environment(assignments string) func(string) string {
	return func(name string) string {
		_, rest, _ := strings.Cut(" "+assignments, " "+name+"=")
		value, _, _ := strings.Cut(rest, " ")
		return value
	}
}

func TestDetect(t *testing.T) {
	const step = "SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8 " +
		"SLURM_STEP_NODELIST=n[04-05] SLURM_JOB_NODELIST=n[01-05]"
	for assignments, want := range map[string]*Place{
		"": nil,
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8":                   nil,
		"SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1": nil,
		step:                             {Launcher: "srun", Rank: 3, Size: 8, Job: "7/2/", Root: "n04"},
		step + " PMI_RANK=3 PMI_SIZE=8":  {Launcher: "srun", Rank: 3, Size: 8, Job: "7/2/", Root: "n04"},
		step + " SLURM_STEP_NUM_NODES=1": {Launcher: "srun", Rank: 3, Size: 8, Job: "7/2/", Root: Loopback},
		step + " OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=x": {Launcher: "mpirun", Rank: 1, Size: 2,
			Job: "7//x//", Root: "n01"},
		"PMI_RANK=1 PMI_SIZE=4 MPI_LOCALNRANKS=2": {Launcher: "mpiexec", Rank: 1, Size: 4},
	} {
		place, err := Detect(environment(assignments))
		require.NoError(t, err)
		assert.Equal(t, want, place, assignments)
	}
	_, err := Detect(environment("PMI_RANK=4 PMI_SIZE=4"))
	assert.ErrorContains(t, err, "no rank and size")
}

func TestFirstHost(t *testing.T) {
	for list, want := range map[string]string{"a,b": "a", "r[1-2]n[07,9-12],x": "r1n07", "login,n[1-2]": "login", "": ""} {
		assert.Equal(t, want, firstHost(list))
	}
}

func TestAbsentRanks(t *testing.T) {
	assert.Equal(t, "rank 2", absentRanks([]bool{false, true, false}))
	assert.Equal(t, "ranks 1, 3-5", absentRanks([]bool{false, false, true, false, false, false}))
}
