// Package rendezvous brings together the ranks that Slurm or an MPI launcher started: each finds
// its place in the environment, and calls rank 0.
package rendezvous

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Place is a process's place in a job.
type Place struct {
	// Launcher names what started the job.
	Launcher   string
	Rank, Size int
	// Job tells this job from others on the same hosts.
	Job string
	// Root is the host of rank 0, or empty if the launcher does not say.
	Root string
	// Port is where rank 0 listens, or 0 for one that follows from Job.
	Port int
}

// Loopback is the Root of a job on one host.
const Loopback = "127.0.0.1"

// launcher names the variables that one kind of launcher sets.
type launcher struct {
	name, rank, size string
	job              []string
	// oneHost reports whether all ranks share a host.
	oneHost func(getenv func(string) string) bool
}

// An MPI launcher inside a Slurm allocation leaves Slurm's variables in place, so it comes first.
var launchers = []launcher{
	{
		"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
		[]string{"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
		func(getenv func(string) string) bool {
			return getenv("OMPI_COMM_WORLD_LOCAL_SIZE") == getenv("OMPI_COMM_WORLD_SIZE")
		},
	},
	{
		"mpiexec", "PMI_RANK", "PMI_SIZE", nil,
		func(getenv func(string) string) bool { return getenv("MPI_LOCALNRANKS") == getenv("PMI_SIZE") },
	},
	{
		"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", nil,
		func(getenv func(string) string) bool { return getenv("SLURM_STEP_NUM_NODES") == "1" },
	},
}

// firstSpecialStep and above are the ids of a batch script or an interactive shell, not of a step of ranks.
const firstSpecialStep = 0xfffffff0

// Detect returns this process's place, or nil if no launcher started it.
func Detect(getenv func(string) string) (*Place, error) {
	for _, l := range launchers {
		step, _ := strconv.ParseUint(getenv("SLURM_STEP_ID"), 10, 64)
		if getenv(l.rank) == "" || getenv(l.size) == "" || l.name == "srun" && step >= firstSpecialStep {
			continue
		}
		if l.name == "mpiexec" && getenv("MPI_LOCALNRANKS") == "" && getenv("SLURM_PROCID") != "" {
			continue // srun --mpi=pmi2 sets PMI_RANK too.
		}
		place := &Place{Launcher: l.name}
		var badRank, badSize error
		place.Rank, badRank = strconv.Atoi(getenv(l.rank))
		place.Size, badSize = strconv.Atoi(getenv(l.size))
		if badRank != nil || badSize != nil || place.Rank < 0 || place.Rank >= place.Size {
			return nil, fmt.Errorf("%s=%q and %s=%q are no rank and size", l.rank, getenv(l.rank), l.size, getenv(l.size))
		}
		for _, name := range append([]string{"SLURM_JOB_ID", "SLURM_STEP_ID"}, l.job...) {
			// MPI launchers start their remote ranks in a Slurm step, but not their local ones.
			if name != "SLURM_STEP_ID" || l.name == "srun" {
				place.Job += getenv(name)
			}
			place.Job += "/"
		}
		if strings.Trim(place.Job, "/") == "" {
			place.Job = ""
		}
		switch {
		case l.oneHost(getenv):
			place.Root = Loopback
		case l.name == "srun":
			place.Root = firstHost(getenv("SLURM_STEP_NODELIST"))
		default:
			place.Root = firstHost(cmp.Or(getenv("SLURM_JOB_NODELIST"), getenv("SLURM_NODELIST")))
		}
		return place, nil
	}
	return nil, nil
}

// firstHost returns the first name of a Slurm host list, such as "rack[1-2]n[07-09,12],login".
func firstHost(list string) string {
	first, _, _ := strings.Cut(regexp.MustCompile(`\[([^\],-]*)[^\]]*\]`).ReplaceAllString(list, "$1"), ",")
	return first
}
