package workflow

import (
	"cmp"
	"context"
	"slices"

	"tfbot/internal/consent"
	"tfbot/internal/run"
)

// replaceItems makes goals a change's items. An item keeps its run if it asks for the same as before; otherwise it is due a plan.
func (p *pass) replaceItems(ctx context.Context, c *run.Change, found goals, cause run.Cause) error {
	old := make(map[string]run.Item, len(c.Items))
	for _, item := range c.Items {
		old[item.Target.State] = item
	}
	underway := p.underway(c)
	c.Problems, c.Items = found.problems, make([]run.Item, len(found.list))
	for i, g := range found.list {
		item, state := g.item, g.item.Target.State
		was, had := old[state]
		delete(old, state)
		item.Run, item.Replaced, item.Announce, item.Broken, item.Named = was.Run, was.Replaced, was.Announce, was.Broken, was.Named
		if item.Terms.Due = was.Terms.Due; !had || !was.Target.Same(item.Target) || was.Forget != item.Forget {
			item.Terms.Due = cause
		}
		c.Items[i] = item
	}
	for state, gone := range old {
		if underway[state] == nil {
			if err := p.withdraw(ctx, gone.Run, "the workspace is no longer affected"); err != nil {
				return err
			}
		}
	}
	return nil
}

// stopPlans cancels the plans of a change's items: of all, or of those whose state is in only.
func (p *pass) stopPlans(ctx context.Context, c *run.Change, only map[string]bool, why string) error {
	for _, item := range c.Items {
		if only == nil || only[item.Target.State] {
			if err := p.withdraw(ctx, item.Run, why); err != nil {
				return err
			}
		}
	}
	return nil
}

// advanceChange takes the steps that are due for one change, apart from its orders.
func (p *pass) advanceChange(ctx context.Context, c *run.Change) error {
	if err := p.answerUnlocks(ctx, c); err != nil {
		return err
	}
	if p.repo.Removed {
		return p.present(ctx, c)
	}
	branch, followed := p.repo.Branches[c.Branch]
	var err error
	switch idle := len(p.ordersOf(c)) == 0; {
	case c.Phase == run.Open && idle && (followed && c.Tip != branch.Tip.Commit || c.Rules != p.rulesStamp()) && !p.mergeRunning():
		if !followed {
			branch = run.Branch{Tip: run.Position{Commit: c.Tip}, Valid: c.Before}
		}
		err = p.survey(ctx, c, branch, run.ByBranch)
	case c.Phase == run.Closed && idle && c.Tip == "":
		err = p.findWayBack(ctx, c)
	}
	if err != nil {
		return err
	}
	if err := p.settleAll(ctx, c); err != nil {
		return err
	}
	if err := p.serveAll(ctx, c); err != nil {
		return err
	}
	if err := p.present(ctx, c); err != nil {
		return err
	}
	p.announce(ctx, c)
	return nil
}

// mergeRunning reports whether the repository's branches are still settling. A plan made now would soon be out of date.
func (p *pass) mergeRunning() bool {
	return slices.ContainsFunc(p.open, func(o *run.Order) bool {
		return o.Subject.Repo == p.id && o.Via == run.ViaMerge && o.Status != run.OrderEnded && len(p.locks.Blocking(o)) == 0 && p.locks.WaitOf(o, p.open).Merge == nil
	})
}

// findWayBack gives a pull request that was closed unmerged the items that undo what it applied.
func (p *pass) findWayBack(ctx context.Context, c *run.Change) error {
	c.Items, c.Tip, c.Branch = nil, c.Head, cmp.Or(c.AppliedOn, c.Branch)
	branch := p.repo.Branches[c.Branch]
	if len(c.Applied) == 0 || branch.Valid == "" {
		return nil
	}
	found, err := p.goalsBetween(ctx, c, branch.Valid, run.Revision{Commit: branch.Valid})
	if err != nil {
		return err
	}
	if len(found.problems) > 0 {
		p.notify(ctx, c.Subject, run.Notice{
			Kind: run.NoticeInfo, Title: "Live infrastructure is ahead of " + run.Code(c.Branch),
			Lines: []run.Text{"The way back cannot be planned: " + run.Code(found.problems[0].String())}, Next: "Reopen this pull request, and undo its changes there.",
		})
	}
	c.Before, c.Tip = branch.Valid, branch.Tip.Commit
	if err := p.replaceItems(ctx, c, found, run.ByPush); err != nil {
		return err
	}
	for i := range c.Items {
		c.Items[i].Announce = true
	}
	return nil
}

// serveAll starts the plans that a change's items are due.
func (p *pass) serveAll(ctx context.Context, c *run.Change) error {
	underway := p.underway(c)
	for i := range c.Items {
		item := &c.Items[i]
		if order := underway[item.Target.State]; item.Terms.Over || order != nil && (order.Epoch == c.Epoch || c.Phase != run.Open) {
			continue
		}
		if err := p.serve(ctx, c, item); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) serve(ctx context.Context, c *run.Change, item *run.Item) error {
	ledger, r, err := p.standing(ctx, item)
	if err != nil {
		return err
	}
	if item.Terms.Due == "" && r != nil && usedUp(r, c, item, ledger) {
		item.Terms.Due = run.ByRest
	}
	if item.Terms.Due == "" {
		return nil
	}
	if c.Phase != run.Open {
		if p.mergeBefore(item.Target.State, nil) != nil || ledger.Busy {
			return nil
		}
		if planned, err := p.aimAtTip(ctx, c, item); err != nil || !planned {
			return err
		}
	}
	cause := item.Terms.Due
	item.Terms.Due = ""
	switch {
	case item.Forget || len(item.Problems) > 0:
		return p.dropRun(ctx, item)
	case r != nil && r.Target.Same(item.Target) && stillGood(r, c, ledger):
		return nil
	case c.Phase == run.Open && ledger.By == c.Subject && ledger.Settled(item.Target):
		// It applied these very inputs at an earlier head.
		if last, err := p.run(ctx, ledger.LastApply); err != nil || last != nil && last.Subject == c.Subject && last.Target.Same(item.Target) {
			err = p.dropRun(ctx, item)
			item.Run = ledger.LastApply
			return err
		}
	}
	return p.plan(ctx, c, item, cause, run.PlanOptions{})
}

// usedUp reports whether an item's run has nothing more to say about what is left to apply.
func usedUp(r *run.Run, c *run.Change, item *run.Item, ledger *run.Ledger) bool {
	switch r.Status {
	case run.Planned:
		// After an interruption, only a plan of what it left can be consented to.
		return !ledger.Busy && (consent.Spent(r, c) || ledger.Interrupted && r.Generation != ledger.Generation)
	case run.Applied:
		return !ledger.Busy && !ledger.Settled(item.Target)
	case run.ApplyFailed, run.Interrupted, run.Stale:
		return true
	default:
		return false
	}
}

// stillGood reports whether a run can stand for an item that is due a plan of the same target.
func stillGood(r *run.Run, c *run.Change, ledger *run.Ledger) bool {
	if r.Status == run.Applied {
		return ledger.Settled(r.Target)
	}
	usable := r.Status == run.Planned || (r.Status == run.Queued || r.Status == run.Planning) && r.Cancel == ""
	return usable && !r.Options.Partial() && !consent.Spent(r, c) && r.Generation == ledger.Generation
}

// plan gives an item a new run.
func (p *pass) plan(ctx context.Context, c *run.Change, item *run.Item, cause run.Cause, options run.PlanOptions) error {
	previous, err := p.run(ctx, item.Run)
	if err != nil {
		return err
	}
	if cause != run.ByBranch {
		item.Replaced = ""
	} else if item.Announce = true; previous != nil && previous.Status == run.Planned {
		item.Replaced = previous.ID
	}
	if err := p.dropRun(ctx, item); err != nil {
		return err
	}
	item.Terms.Due, item.Terms.Over = "", false
	item.Run, err = p.startRun(ctx, c, run.Run{Target: item.Target, Cause: cause, Options: options})
	return err
}

func (p *pass) dropRun(ctx context.Context, item *run.Item) error {
	id := item.Run
	item.Run = ""
	return p.withdraw(ctx, id, "a newer plan took its place")
}
