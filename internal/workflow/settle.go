package workflow

import (
	"context"
	"slices"

	"tfbot/internal/run"
)

// settleAll ends those items of a change that is no longer open which need no apply.
func (p *pass) settleAll(ctx context.Context, c *run.Change) error {
	if c.Phase == run.Open || c.Tip == "" {
		return nil
	}
	underway := p.underway(c)
	for i := range c.Items {
		item := &c.Items[i]
		if item.Terms.Over || underway[item.Target.State] != nil {
			continue
		}
		if err := p.settle(ctx, c, item); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) settle(ctx context.Context, c *run.Change, item *run.Item) error {
	ledger, err := p.ledger(ctx, item.Target.State)
	if err != nil {
		return err
	}
	r, err := p.run(ctx, item.Run)
	if err != nil {
		return err
	}
	current := r != nil && r.Target.Same(item.Target) && r.Generation == ledger.Generation
	asked := current && r.Cause == run.ByCommand && item.Terms.Due == ""
	switch {
	case asked && (r.Status.Active() || r.Status == run.Planned && r.Plan.HasChanges):
		return nil // a person wants to see this plan, needed or not
	case item.Forget || item.PlanOnly != "":
	case ledger.Busy || p.mergeBefore(item.Target.State, c) != nil:
		return nil
	case covered(c, ledger):
		if ledger.By != c.Subject {
			item.Broken = ""
		}
	case len(item.Problems) > 0 || item.Holds.Seq < ledger.Floor.Seq && c.Phase != run.Closed:
		return nil
	case ledger.Settled(item.Target):
		include(ledger, item.Holds)
	case current && r.Status == run.Planned && !r.Plan.HasChanges && !r.Options.Partial() && ledger.Unsaved == "":
		ledger.Live, ledger.Dirty = item.Target, false
		include(ledger, item.Holds)
	default:
		return nil
	}
	item.Terms.Over, item.Terms.Due, item.Announce = true, "", false
	if r == nil || r.Status == run.Applied || r.Status == run.Planned && r.Target.Same(item.Target) && (item.PlanOnly != "" || !r.Plan.HasChanges) {
		return nil
	}
	if asked && r.Status == run.PlanFailed {
		return nil
	}
	return p.dropRun(ctx, item)
}

// covered reports whether a later apply has done all that a change which is no longer open asks of a state.
func covered(c *run.Change, ledger *run.Ledger) bool {
	if c.Phase == run.Closed {
		return !ledger.Busy && ledger.By != c.Subject
	}
	return !ledger.Busy && !ledger.Dirty && ledger.Holds.Seq >= c.Landed.Seq
}

// include records that a state's live infrastructure holds the branch up to a position.
func include(ledger *run.Ledger, at run.Position) {
	if at.Seq > ledger.Holds.Seq {
		ledger.Holds = at
	}
	ledger.RaiseFloor(at)
}

// mergeBefore finds a merge that may still apply to a state: one that landed before c, or any if c is nil or has not landed.
func (p *pass) mergeBefore(state string, c *run.Change) *run.Order {
	for _, order := range p.open {
		if order.Via == run.ViaMerge && order.Subject.Repo == p.id && (c == nil || c.Landed.Seq == 0 || order.Seq < c.Landed.Seq) &&
			slices.ContainsFunc(order.Steps, func(s run.Step) bool { return s.State == state && s.Unfinished() }) {
			return order
		}
	}
	return nil
}

// aim is what applying an item would mean now.
type aim struct {
	target   run.Target
	holds    run.Position // how much of the branch the target includes
	before   string       // the branch without the change's work, if the target is just those two together
	problems []run.Problem
	refusal  run.Text // if set, there is no target
	gone     bool     // a later commit removed the workspace, and answers for it
}

// aimAt finds an item's workspace at a later position of its branch.
func (p *pass) aimAt(ctx context.Context, c *run.Change, item *run.Item, at run.Position) (aim, error) {
	branch := p.repo.Branches[c.Branch]
	if branch.Valid != branch.Tip.Commit || branch.Valid == "" {
		return aim{refusal: "the configuration at the tip of " + run.Code(c.Branch) + " has errors"}, nil
	}
	if err := p.loadNames(ctx); err != nil {
		return aim{}, err
	}
	set, err := p.workspaces(ctx, branch.Tip.Commit)
	if err != nil {
		return aim{}, err
	}
	ws := p.withState(set, item.Target.State, item.Target.Name)
	switch {
	case ws == nil && item.Target.Destroy:
		return aim{target: item.Target, holds: branch.Tip, problems: item.Problems}, nil
	case ws == nil:
		return aim{gone: true, refusal: "a later commit removed the workspace"}, nil
	}
	// Names point at states as the tip has them, so an earlier commit serves only if it uses the same name.
	if at != branch.Tip && ws.Name == item.Target.Name && !item.Target.Destroy {
		earlier, err := p.workspaces(ctx, at.Commit)
		if err != nil {
			return aim{}, err
		}
		if then := earlier.WithState(ws.State.Key); then != nil && len(earlier.Problems) == 0 {
			return aim{target: targetOf(then, item.Target.State, run.Revision{Commit: at.Commit}), holds: at, problems: then.Problems}, nil
		}
	}
	return aim{target: targetOf(ws, item.Target.State, run.Revision{Commit: branch.Tip.Commit}), holds: branch.Tip, problems: ws.Problems}, nil
}

// aimAtTip points an item at the tip of its branch, and reports whether there is anything to plan there.
func (p *pass) aimAtTip(ctx context.Context, c *run.Change, item *run.Item) (bool, error) {
	now, err := p.aimAt(ctx, c, item, p.repo.Branches[c.Branch].Tip)
	switch {
	case err != nil:
		return false, err
	case now.gone:
		item.Terms.Over, item.Terms.Due, item.Announce, item.Broken = true, "", false, ""
		item.Terms.Notes = []run.Text{"A later commit removed this workspace."}
		return false, p.dropRun(ctx, item)
	case now.refusal != "":
		item.Terms.Due = ""
		item.Problems = []run.Problem{{Message: "the configuration at the tip of " + c.Branch + " has errors; the commit that fixes them plans this workspace"}}
		return false, p.dropRun(ctx, item)
	}
	item.Target, item.Holds, item.Problems = now.target, now.holds, now.problems
	if item.Terms.Due == run.ByCommand {
		return true, nil
	}
	due := item.Terms.Due
	if err := p.settle(ctx, c, item); err != nil || item.Terms.Over {
		return false, err
	}
	item.Terms.Due = due
	return true, nil
}
