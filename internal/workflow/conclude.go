package workflow

import (
	"context"

	"tfbot/internal/run"
)

// concludeApplies enters in the ledgers what became of an order's applies.
func (p *pass) concludeApplies(ctx context.Context, c *run.Change, order *run.Order) error {
	for i := range order.Steps {
		step := &order.Steps[i]
		if step.Status != run.StepApplying {
			continue
		}
		r, err := p.run(ctx, step.Run)
		if err != nil {
			return err
		}
		if r.Status.Active() {
			continue
		}
		ledger, err := p.ledger(ctx, step.State)
		if err != nil {
			return err
		}
		ledger.Busy = false
		spend(c, ledger)
		if r.Status == run.Planned || r.Status == run.Stale {
			p.notApplied(c, step)
		} else {
			enter(c, order, step, r, ledger)
		}
	}
	return nil
}

// notApplied handles a plan that was withdrawn before a worker took it, or that no longer fitted the state.
// Unless there was a reason to drop it, its consent still stands, and it is decided again.
func (p *pass) notApplied(c *run.Change, step *run.Step) {
	if step.Status = run.StepDropped; step.Reason == "" {
		step.Status = run.StepPending
	}
	if _, applied := c.Applied[step.State]; !applied {
		p.locks.Keep(step.State, false)
	}
}

func enter(c *run.Change, order *run.Order, step *run.Step, r *run.Run, ledger *run.Ledger) {
	if c.Applied == nil {
		c.Applied = map[string]run.Target{}
	}
	c.Applied[step.State], c.AppliedOn, ledger.By = r.Target, order.Branch, c.Subject
	ledger.Dirty, ledger.Interrupted = r.Status != run.Applied || r.Options.Partial(), r.Status == run.Interrupted
	ledger.RaiseFloor(step.Holds)
	if c.Phase == run.Merged {
		ledger.RaiseFloor(c.Landed)
	}
	if !ledger.Dirty {
		ledger.Live, ledger.Seen, ledger.LastApply, ledger.Forgotten = r.Target, r.Target, r.ID, false
		include(ledger, step.Holds)
	}
	if r.Aftermath != nil && r.Aftermath.StateUnsaved {
		ledger.Unsaved = r.ID
	}
	if step.Status, step.Reason = run.StepApplied, ""; r.Status != run.Applied {
		step.Status = run.StepFailed
	}
	if item := c.Item(step.State); item != nil && step.Status == run.StepFailed {
		item.Broken = r.ID
	} else if item != nil && !ledger.Dirty {
		item.Broken = ""
	}
}
