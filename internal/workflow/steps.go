package workflow

import (
	"context"
	"errors"
	"path"

	"tfbot/internal/consent"
	"tfbot/internal/run"
)

// maxRechecks bounds how often one consent is carried over to yet another plan.
const maxRechecks = 4

func (p *pass) advanceSteps(ctx context.Context, c *run.Change, order *run.Order) error {
	for i := range order.Steps {
		step := &order.Steps[i]
		if step.Status != run.StepPending && step.Status != run.StepChecking {
			continue
		}
		if r, err := p.run(ctx, step.Run); err != nil {
			return err
		} else if r != nil && r.Status.Active() {
			continue
		}
		// Nothing is applied on old news: the pull request and its branch are read in the same pass that queues the apply.
		if err := p.refresh(ctx, c); err != nil {
			return err
		}
		if step.Unfinished() {
			if err := p.advanceStep(ctx, c, order, step); err != nil {
				return err
			}
		}
	}
	return nil
}

// attempt is one look at whether a step can apply.
type attempt struct {
	*pass
	c      *run.Change
	order  *run.Order
	step   *run.Step
	item   *run.Item
	ledger *run.Ledger
	shown  *run.Run
	now    aim
}

func (p *pass) advanceStep(ctx context.Context, c *run.Change, order *run.Order, step *run.Step) (err error) {
	a := attempt{pass: p, c: c, order: order, step: step, item: c.Item(step.State)}
	if a.item == nil {
		return a.drop("the workspace is no longer affected")
	}
	if a.ledger, err = p.ledger(ctx, step.State); err != nil {
		return err
	}
	if a.shown, err = p.run(ctx, step.Shown); err != nil {
		return err
	}
	if a.now, err = a.aim(ctx); err != nil {
		return err
	}
	blocked := consent.Clear(a.shown, order.Via, a.ledger)
	switch {
	case a.now.refusal != "":
		return a.drop(a.now.refusal)
	case len(a.now.problems) > 0:
		return a.drop("it cannot be planned now: " + run.Code(a.now.problems[0].String()))
	case p.PlanOnly(p.repo.Repo):
		return a.drop(onTrial)
	case p.repo.Branches[p.repo.Repo.DefaultBranch].Valid == "":
		return a.drop(unruled(p.repo.Repo.DefaultBranch))
	case a.needless():
		step.Status = run.StepNeedless
		return nil
	case order.Via == run.ViaMerge && !a.now.terms.OnMerge:
		return a.drop("`apply.on` no longer includes `merge`")
	case !blocked.Allowed() && (step.Run == "" || a.ledger.Interrupted || a.ledger.Unsaved != ""):
		return a.drop(blocked.Reasons[0])
	}
	unmet, err := p.unmetGates(ctx, c, a.item, a.now.terms, order)
	switch {
	case err != nil:
		return err
	case len(unmet) > 0:
		return a.drop(clauses(unmet))
	case step.Run == "" && consent.Fresh(a.shown, a.now.target, a.ledger):
		return a.launch(ctx, a.shown)
	}
	return a.goOnWithSecondPlan(ctx)
}

func (a attempt) drop(why run.Text) error {
	a.step.Status, a.step.Reason = run.StepDropped, why
	return nil
}

// aim finds what the step would apply now.
func (a attempt) aim(ctx context.Context) (aim, error) {
	branch := a.repo.Branches[a.c.Branch]
	if a.c.Phase == run.Open {
		return a.aimOpen(ctx, branch)
	}
	at := branch.Tip
	if a.order.Via == run.ViaMerge {
		// Its own merge commit, or the first later one that holds everything already applied.
		if at = a.c.Landed; a.ledger.Floor.Seq > at.Seq {
			at = a.ledger.Floor
		}
	}
	if at == a.c.Landed && !a.item.Target.Destroy && a.item.Holds == at {
		return a.aimAtLanding(ctx)
	}
	now, err := a.aimAt(ctx, a.c, a.item, at)
	if now.target.Destroy && a.order.Via == run.ViaMerge {
		now.holds = at
	}
	return now, err
}

// aimAtLanding aims at the commit at which the change landed, under today's rules.
func (a attempt) aimAtLanding(ctx context.Context) (aim, error) {
	rules, err := a.rulebook(ctx)
	if err != nil {
		return aim{}, err
	}
	mirror, err := a.git(ctx)
	if err != nil {
		return aim{}, err
	}
	ws, err := mirror.Workspace(ctx, a.item.Target)
	if err != nil {
		return aim{}, err
	}
	today := rules.bind(goal{before: ws, after: ws}, a.c).item
	return aim{target: a.item.Target, holds: a.c.Landed, before: a.c.Before, terms: today.Terms, problems: a.item.Problems, refusal: today.PlanOnly}, nil
}

func (a attempt) aimOpen(ctx context.Context, branch run.Branch) (aim, error) {
	key := goalsKey{a.c.Subject, a.c.Head, branch.Tip.Commit}
	found, known := a.goals[key]
	if !known {
		var err error
		if found, err = a.openGoals(ctx, a.c, branch); err != nil {
			return aim{}, err
		}
		a.goals[key] = found
	}
	switch g := found.of(a.step.State); {
	case len(found.problems) > 0:
		return aim{problems: found.problems}, nil
	case g == nil || g.item.Forget:
		return aim{refusal: "the workspace is no longer affected"}, nil
	case g.item.PlanOnly != "":
		return aim{refusal: g.item.PlanOnly}, nil
	case !g.item.Terms.OnComment:
		return aim{refusal: "`apply.on` no longer includes `comment`"}, nil
	default:
		return aim{target: g.item.Target, holds: branch.Tip, before: found.before, terms: g.item.Terms, problems: g.item.Problems}, nil
	}
}

// needless reports whether the step's work was done by others in the meantime.
func (a attempt) needless() bool {
	if a.order.Via == run.ViaMerge && alreadyLive(a.c, a.ledger, a.now.target, a.shown) {
		include(a.ledger, a.now.holds)
		return true
	}
	return a.c.Phase != run.Open && covered(a.c, a.ledger) && (a.order.Via == run.ViaMerge || a.shown.Generation != a.ledger.Generation && a.step.Run == "")
}

// goOnWithSecondPlan plans again, and applies that plan only if it is the shown one over again.
func (a attempt) goOnWithSecondPlan(ctx context.Context) error {
	second, err := a.run(ctx, a.step.Run)
	if err != nil {
		return err
	}
	switch {
	case second != nil && second.Status == run.PlanFailed && second.PinTo != "" && !second.Target.Same(a.shown.Target):
		return a.planAgain(ctx, false) // the new inputs may ask for other provider versions
	case second != nil && (second.Status == run.PlanFailed || second.Status == run.Cancelled):
		a.adopt(second)
		a.step.Status, a.step.Reason = run.StepChanged, "it had to be planned again, and that did not succeed"
		return nil
	case second == nil || !consent.Fresh(second, a.now.target, a.ledger):
		return a.planAgain(ctx, true)
	case !second.Plan.HasChanges:
		a.adopt(second)
		a.step.Status = run.StepNeedless
		return nil
	}
	verdict, err := a.judge(ctx, second)
	if err != nil {
		return err
	}
	if verdict.Allowed() {
		return a.launch(ctx, second)
	}
	a.adopt(second)
	a.step.Status, a.step.Reason = run.StepChanged, clauses(verdict.Reasons)
	return nil
}

func (a attempt) planAgain(ctx context.Context, pin bool) error {
	if a.step.Rechecks++; a.step.Rechecks > maxRechecks {
		return a.drop("its inputs or its state kept changing while it was planned again")
	}
	second := run.Run{Target: a.now.target, Before: a.now.before, Cause: run.ByRecheck, Options: a.shown.Options}
	versions, err := a.versions(ctx)
	if err != nil {
		return err
	}
	if lockFile := path.Join(a.now.target.Dir, ".terraform.lock.hcl"); pin && versions.Shown[lockFile] == versions.Now[lockFile] {
		second.PinTo = a.shown.ID
	}
	a.step.Status = run.StepChecking
	a.step.Run, err = a.startRun(ctx, a.c, second)
	return err
}

func (a attempt) judge(ctx context.Context, second *run.Run) (run.Verdict, error) {
	if second.Target.Destroy != a.shown.Target.Destroy {
		return run.Refuse("a later commit has added or removed the workspace"), nil
	}
	versions, err := a.versions(ctx)
	if err != nil {
		return run.Verdict{}, err
	}
	same, err := a.sameChanges(ctx, a.shown, second)
	return run.Verdict{Reasons: append(same.Reasons, consent.Gained(versions).Reasons...)}, err
}

func (a attempt) versions(ctx context.Context) (v consent.Versions, err error) {
	read := func(into *consent.Inputs, target run.Target) {
		if err != nil || target.Revision.Commit == "" {
			return
		}
		set, readErr := a.workspacesAt(ctx, target.Revision)
		if err = readErr; err == nil && set.Named(target.Name) != nil {
			*into = set.Named(target.Name).Inputs
		}
	}
	read(&v.Shown, a.shown.Target)
	read(&v.Now, a.now.target)
	if !a.ledger.Seen.Destroy {
		read(&v.Live, a.ledger.Seen)
	}
	if a.now.before != "" && a.shown.Cause != run.ByRecheck {
		read(&v.ShownBase, run.Target{Name: a.shown.Target.Name, Revision: run.Revision{Commit: a.shown.Before}})
		read(&v.NowBase, run.Target{Name: a.now.target.Name, Revision: run.Revision{Commit: a.now.before}})
	}
	return v, err
}

// adopt makes a run the one that its item shows.
func (a attempt) adopt(r *run.Run) {
	a.item.Target, a.item.Holds, a.item.Run = r.Target, a.now.holds, r.ID
	a.item.Replaced, a.item.Announce, a.item.Terms.Due, a.item.Terms.Why = "", false, "", ""
}

// launch spends the consent: it hands a saved plan to the workers.
func (a attempt) launch(ctx context.Context, r *run.Run) error {
	if a.item.Run != r.ID {
		if err := a.dropRun(ctx, a.item); err != nil {
			return err
		}
	}
	a.adopt(r)
	if denial, err := a.denial(ctx, r); err != nil || denial != "" {
		return errors.Join(err, a.drop(denial))
	}
	if err := a.editRun(ctx, r.ID, func(r *run.Run) error { return r.QueueApply(a.order.By) }); err != nil {
		return err
	}
	a.enqueue(ctx, run.ExecuteJob(r))
	a.step.Status, a.step.Run, a.step.Holds, a.step.Reason = run.StepApplying, r.ID, a.now.holds, ""
	a.ledger.Busy = true
	spend(a.c, a.ledger)
	a.locks.Keep(a.step.State, a.c.Phase == run.Open)
	return nil
}

// spend uses up every plan of a state that the change has made so far, and puts everyone else's out of date.
func spend(c *run.Change, ledger *run.Ledger) {
	if c.Spent == nil {
		c.Spent = map[string]int64{}
	}
	ledger.Generation++
	c.Spent[ledger.State] = ledger.Generation
}
