package cli

import (
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result/known"
)

// hunt reads --finding. It is nil without that flag, or after a mistake.
func (c *call) hunt(set *known.Set) *check.Hunt {
	if !c.IsSet("finding") || c.err != nil {
		return nil
	}
	c.refuseFlags(true, "does not go with --finding, which chooses the cases and judges one finding",
		"run", "skip", "strict")
	finding, err := set.Restore(c.String("finding"))
	if c.refuse(err != nil, "--finding: %w", err); c.err != nil {
		return nil
	}
	hunt := &check.Hunt{Finding: finding}
	if c.IsSet("repeat") {
		hunt.Repeat = c.Int("repeat")
	}
	return hunt
}

// huntedProviders narrows the soft providers to those that have the finding, unless the user has named some.
func (c *call) huntedProviders(hunt *check.Hunt, names []string) []string {
	if hunt == nil || c.IsSet("provider") {
		return names
	}
	having := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(hunt.Finding.Providers(), func(kind string) bool { return name == "soft-"+kind })
	})
	c.refuse(len(having) == 0, "--finding %s is known on %s, which is not among %v", hunt.Finding.ID,
		hunt.Finding.Where(), names)
	return having
}

// anyBuild stands for the providers in a list of cases, for which none is looked at.
func anyBuild() (providers []harness.Provider) {
	for _, entry := range launch.SoftEntries() {
		provider := entry.Provider()
		provider.Traits = ^harness.Traits(0)
		providers = append(providers, provider)
	}
	return providers
}
