package workflow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"tfbot/internal/config"
	"tfbot/internal/gate"
	"tfbot/internal/run"
	"tfbot/internal/workspace"
)

// rulebook is the default branch's last valid configuration. A pull request can tighten its rules, never loosen them.
type rulebook struct {
	set           *workspace.Set
	defaultBranch string
	followed      map[string]run.Branch
	trial         bool
}

func (p *pass) rulebook(ctx context.Context) (rulebook, error) {
	name := p.repo.Repo.DefaultBranch
	set, err := p.workspaces(ctx, p.repo.Branches[name].Valid)
	return rulebook{set: set, defaultBranch: name, followed: p.repo.Branches, trial: p.PlanOnly(p.repo.Repo)}, err
}

// lookup finds the rules for a workspace that is known by any of these versions: by its state, then by its name.
func (r rulebook) lookup(versions ...*workspace.Workspace) (rules config.Rules, listed bool) {
	versions = slices.DeleteFunc(versions, func(ws *workspace.Workspace) bool { return ws == nil })
	for _, ws := range versions {
		if match := r.set.WithState(ws.State.Key); match != nil {
			return match.Rules, true
		}
	}
	for _, ws := range versions {
		if match := r.set.Named(ws.Name); match != nil {
			return match.Rules, true
		}
	}
	return r.set.Config.Defaults.Rules, false
}

func (r rulebook) ignoresDelete(ws *workspace.Workspace) bool {
	rules, _ := r.lookup(ws)
	return rules.IgnoreDelete || ws.Rules.IgnoreDelete || ws.Rules.Branch != "" && forgets(r.set, ws.Name, ws.Dir)
}

// bind sets how, and whether, a goal can be applied.
func (r rulebook) bind(g goal, c *run.Change) goal {
	rules, listed := r.lookup(g.before, g.after)
	own := cmp.Or(g.after, g.before).Rules
	g.item.Terms.OnComment, g.item.Terms.OnMerge = rules.OnComment, rules.OnMerge && own.OnMerge

	branch := cmp.Or(rules.Branch, r.defaultBranch)
	_, followed := r.followed[c.Branch]
	// A removal reaches the default branch first, so by the time it is promoted, only its own branch still has the entry.
	if promoted := g.after == nil && followed; !listed && own.Branch != "" && (branch == c.Branch || promoted) {
		branch = own.Branch
	}
	g.item.Terms.Gates, g.item.Terms.Names = r.gates(g)
	switch g.foreign = branch != c.Branch; {
	case g.foreign:
		g.item.PlanOnly = "it is applied from " + run.Code(branch) + ", not from " + run.Code(c.Branch)
	case r.trial:
		g.item.PlanOnly = onTrial
	case c.Draft && c.Phase == run.Open:
		g.item.PlanOnly = "a draft is never applied"
	}
	return g
}

// gates are those of every workspace that a goal's could be mistaken for, by its state or by its name, and their names.
func (r rulebook) gates(g goal) (gates run.Gates, names []string) {
	for _, ws := range []*workspace.Workspace{g.before, g.after} {
		if ws == nil {
			continue
		}
		for _, match := range append(r.set.MaybeSharing(ws), r.set.Named(ws.Name)) {
			if match != nil && !slices.Contains(names, match.Name) {
				gates, names = gate.Both(gates, gatesIn(match.Rules)), append(names, match.Name)
			}
		}
	}
	if _, listed := r.lookup(g.before, g.after); !listed {
		gates = gate.Both(gates, gatesIn(r.set.Config.Defaults.Rules))
		if g.before != nil {
			gates = gate.Both(gates, gatesIn(g.before.Rules))
		}
	}
	return gates, names
}

func gatesIn(rules config.Rules) run.Gates {
	gates := run.Gates{Approvals: rules.Approvals}
	if len(rules.By) > 0 {
		gates.By = [][]string{rules.By}
	}
	return gates
}

// rulesStamp differs whenever the rules may.
func (p *pass) rulesStamp() string {
	return fmt.Sprint(p.repo.Branches[p.repo.Repo.DefaultBranch].Valid, " ", p.PlanOnly(p.repo.Repo))
}

const onTrial run.Text = "the server only plans for this repository (`TFBOT_PLAN_ONLY`)"

// branches lists the branches that workspaces are applied from.
func (r rulebook) branches() []string {
	names := map[string]bool{r.defaultBranch: true, r.set.Config.Defaults.Rules.Branch: true}
	for _, ws := range r.set.Workspaces {
		names[ws.Rules.Branch] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}
