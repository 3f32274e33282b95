package workflow

import (
	"context"
	"fmt"
	"slices"

	"tfbot/internal/run"
	"tfbot/internal/workspace"
)

// relocation refuses a plan by which an output would point a live workspace's backend at another place:
// the plan that changes the output, and the one that takes it.
func (p *pass) relocation(ctx context.Context, c *run.Change, r *run.Run) ([]run.Problem, error) {
	_, ledger, err := p.whereabouts(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	var problems []run.Problem
	refuse := func(user string, use run.Use, output string) {
		problems = append(problems, run.Problem{Message: fmt.Sprintf("the state of %q is found by %s.%s, which changes, so its resources would be orphaned; "+
			"keep that output as it is, point the backend at a new one, and set migrate: true", user, use.Name, output)})
	}
	for _, source := range r.Sources {
		for _, use := range ledger.Uses {
			for _, output := range use.Locating {
				if r.From.State == "" && use.Name == source.Target.Name && slices.Contains(source.Locating, output) && use.Outputs[output] != r.Plan.Used[source.Target.State][output] {
					refuse(r.Target.Name, use, output)
				}
			}
		}
	}
	if r.Target.Destroy || len(r.Plan.Changed) == 0 {
		return problems, nil
	}
	for _, state := range ledger.Users {
		if own := c.Item(state); own != nil && (own.Forget || own.Target.Destroy && slices.Contains(c.Item(r.Target.State).After, state)) {
			continue
		}
		user, err := p.ledger(ctx, state)
		if err != nil {
			return nil, err
		}
		for _, use := range user.Uses {
			for _, output := range use.Locating {
				if use.State == ledger.State && slices.Contains(r.Plan.Changed, output) && use.Outputs[output] != r.Plan.Outputs[output] {
					refuse(nameOf(user), use, output)
				}
			}
		}
	}
	return problems, nil
}

// located lists the workspaces whose state, by the base branch, is found by an output that a plan changes.
// The ledgers do not know of those that the bot has never applied.
func (p *pass) located(ctx context.Context, item *run.Item, r *run.Run) (names []string, err error) {
	if len(item.Terms.Takers) == 0 || len(r.Plan.Changed) == 0 {
		return nil, nil
	}
	base, err := p.workspaces(ctx, r.Before)
	if err != nil {
		return nil, err
	}
	ws := baseOf(base, item, r)
	if ws == nil {
		return nil, nil
	}
	for _, other := range ws.NeededBy {
		finds := func(need workspace.Need) bool { return need.On == ws && shares(need.Locating, r.Plan.Changed) }
		if item.Terms.Takers[other.Name] != nil && slices.ContainsFunc(other.Needs, finds) {
			names = append(names, other.Name)
		}
	}
	return names, nil
}
