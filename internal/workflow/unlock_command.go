package workflow

import (
	"context"
	"maps"
	"slices"

	"tfbot/internal/run"
)

func (r request) unlock(ctx context.Context) error {
	var held []run.Lock
	for _, state := range slices.Sorted(maps.Keys(r.locks)) {
		if lock := r.locks[state]; lock.Holder == r.c.Subject {
			held = append(held, lock)
		}
	}
	states := r.selectItems(ctx, held...)
	switch {
	case states == nil:
		return nil
	case r.StateLock != "":
		return r.unlockState(ctx, states)
	case r.Recovered:
		return r.markRecovered(ctx, states)
	}
	var lines []run.Text
	taken := map[run.Subject][]string{}
	for _, state := range slices.Sorted(maps.Keys(states)) {
		lock, locked := r.locks[state]
		switch {
		case !locked || !r.knewOf(lock.Since) || lock.Holder != r.c.Subject && !r.Selects():
			continue
		case lock.Holder.Repo != r.id:
			lines = append(lines, about(lock.Name, "its lock is held in another repository, and must be freed there"))
			continue
		case r.locks.Release(state):
			lines = append(lines, about(lock.Name, "unlocked"))
		default:
			lines = append(lines, about(lock.Name, "it is being applied, and is unlocked when that ends"))
		}
		if lock.Holder != r.c.Subject {
			taken[lock.Holder] = append(taken[lock.Holder], lock.Name)
		}
	}
	for holder, names := range taken {
		r.notify(ctx, holder, run.Notice{
			Kind: run.NoticeInfo, Title: "This no longer holds all its locks",
			Lines: []run.Text{run.Code(r.actor) + " unlocked " + run.Codes(names) + " from " + r.c.Subject.Link() + "."},
			Next:  "An apply there may undo what was applied here. Check with `/plan` before you merge.",
		})
	}
	notice := run.Notice{Kind: run.NoticeInfo, Title: "Unlocked", Lines: lines, Next: "What was applied stays live, and another pull request's apply may undo it."}
	if len(lines) == 0 {
		notice.Title, notice.Next = "There is no lock to free", "`/unlock NAME` frees a lock that another pull request holds."
	}
	r.notify(ctx, r.c.Subject, notice)
	return nil
}

// unlockState starts a run that frees Terraform's own lock on one state.
func (r request) unlockState(ctx context.Context, states map[string]bool) error {
	var candidates []run.Item
	for _, item := range r.c.Items {
		broken, err := r.run(ctx, item.Broken)
		if err != nil {
			return err
		}
		if !states[item.Target.State] || len(item.Problems) > 0 || item.PlanOnly != "" {
			continue
		}
		if broken != nil && broken.Aftermath != nil && broken.Aftermath.StateLock == r.StateLock {
			candidates = []run.Item{item}
			break
		}
		candidates = append(candidates, item)
	}
	if len(candidates) != 1 {
		r.refuse(ctx, r.c.Subject, "The state was not unlocked", "Comment "+run.Code("/unlock NAME --state "+r.StateLock)+".",
			"That does not name one workspace that can be applied from here.")
		return nil
	}
	target := candidates[0].Target
	if lock := r.locks[target.State]; lock.Order != "" {
		r.refuse(ctx, r.c.Subject, "The state was not unlocked", "Wait for it to end.", about(target.Name, "it is being applied by "+r.link(lock.Holder)))
		return nil
	}
	id, err := r.startRun(ctx, r.c, run.Run{Target: target, Cause: run.ByCommand, Unlock: r.StateLock})
	r.c.Unlocking = append(r.c.Unlocking, id)
	return err
}

// answerUnlocks says what came of each /unlock --state whose run has ended.
func (p *pass) answerUnlocks(ctx context.Context, c *run.Change) error {
	var pending []string
	for _, id := range c.Unlocking {
		r, err := p.run(ctx, id)
		switch {
		case err != nil:
			return err
		case r.Status.Active():
			pending = append(pending, id)
		case r.Status == run.Unlocked:
			p.notify(ctx, c.Subject, run.Notice{
				Kind: run.NoticeInfo, Title: "The state is unlocked", Next: "Read the plan of what remains, then comment `/apply`.",
				Lines: []run.Text{about(r.Target.Name, "lock "+run.Code(r.Unlock)+" is freed")},
			})
			if item := c.Item(r.Target.State); item != nil {
				if err := p.editRun(ctx, item.Broken, forgetStateLock); err != nil {
					return err
				}
			}
		default:
			why := run.Text("the run was cancelled")
			if r.Failure != nil {
				why = run.Code(r.Failure.Message)
			}
			p.refuse(ctx, c.Subject, "The state was not unlocked", "Check the lock's ID.", about(r.Target.Name, why))
		}
	}
	c.Unlocking = pending
	return nil
}

func forgetStateLock(r *run.Run) error {
	if r.Aftermath != nil {
		r.Aftermath.StateLock = ""
	}
	return nil
}

// markRecovered lifts the block on workspaces whose unsaved state a person has dealt with.
func (r request) markRecovered(ctx context.Context, states map[string]bool) error {
	var names []string
	for i := range r.c.Items {
		item := &r.c.Items[i]
		ledger, err := r.ledger(ctx, item.Target.State)
		if err != nil {
			return err
		}
		if states[item.Target.State] && ledger.Unsaved != "" {
			// Every plan so far was made from the incomplete state.
			ledger.Unsaved, item.Terms.Due, item.Terms.Over = "", run.ByRest, false
			spend(r.c, ledger)
			names = append(names, item.Target.Name)
		}
	}
	notice := run.Notice{Kind: run.NoticeInfo, Title: "No workspace here is blocked by an unsaved state"}
	if len(names) > 0 {
		notice.Title, notice.Next = "Unblocked "+run.Codes(names), "It is being planned from the recovered state. Read that plan, then comment `/apply`."
	}
	r.notify(ctx, r.c.Subject, notice)
	return nil
}
