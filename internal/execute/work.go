package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tfbot/internal/run"
	"tfbot/internal/runner"
	"tfbot/internal/store"
)

// work is one worker's turn with a run.
type work struct {
	*Executor
	run        *run.Run
	job        described
	state      served // nil if Terraform reaches the state by itself
	unprepared error  // why there is no job
	abandoned  bool   // the run was applying when its last worker died
}

// outcome is what is recorded when a turn ends.
type outcome struct {
	status run.Status
	runner.Result
}

func failed(status run.Status, err error) outcome {
	return outcome{status, runner.Result{Failure: &run.Failure{Message: err.Error()}}}
}

func (w *work) claim(ctx context.Context, seen *run.Run) error {
	return w.Store.Update(ctx, func(tx *store.Tx) (err error) {
		w.run, err = tx.UpdateRun(ctx, seen.ID, func(r *run.Run) (err error) {
			w.abandoned, err = r.Claim(w.Now())
			return err
		})
		return err
	})
}

func (w *work) do(ctx context.Context) error {
	log := w.Log.With("run", w.run.ID, "subject", w.run.Subject.Key(), "workspace", w.run.Target.Name)
	log.InfoContext(ctx, "run started", "status", w.run.Status, "abandoned", w.abandoned)

	if w.unprepared == nil {
		w.state, w.unprepared = w.served(w.job.repo, w.job.ws, w.run.Target)
	}
	var end outcome
	var err error
	switch {
	case w.abandoned:
		end, err = w.recoverApply(ctx, "the server stopped during the apply")
	case w.run.Status == run.Applying:
		end, err = w.apply(ctx)
	default:
		end, err = w.plan(ctx)
	}
	if err != nil {
		return err
	}
	// The directory goes before the record is made, as a saved plan may be applied in it from then on.
	// An apply's goes after, as it is what recovery would start from.
	if w.run.Status == run.Planning {
		w.clean(ctx)
	}
	if err := persist(ctx, func() error { return w.record(ctx, end) }); err != nil {
		return fmt.Errorf("record the end of run %s: %w", w.run.ID, err)
	}
	if end.status != run.Planned && !holdsOnlyState(w.run) {
		w.clean(ctx)
	}
	log.InfoContext(ctx, "run ended", "status", end.status, "seconds", w.Now().Sub(w.run.StartedAt).Seconds())
	return nil
}

func (w *work) clean(ctx context.Context) {
	if err := removeTree(w.dir(w.run.ID)); err != nil {
		w.Log.WarnContext(ctx, "could not remove a run's directory", "run", w.run.ID, "error", err)
	}
}

func (w *work) plan(ctx context.Context) (outcome, error) {
	tasks, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(w.draining, stop)()

	end := w.planOrUnlock(ctx, tasks)
	if w.superseded(ctx) {
		return outcome{}, run.ErrLeaseLost
	}
	if end.status != run.PlanFailed {
		return end, nil
	}
	if current, err := w.Store.Run(ctx, w.run.ID); err == nil && current.Cancel != "" {
		return outcome{status: run.Cancelled}, nil
	}
	if tasks.Err() != nil {
		return outcome{}, store.ErrLater
	}
	return end, nil
}

// superseded reports whether another worker has taken the run, and with it the run's directory and artifacts.
func (w *work) superseded(ctx context.Context) bool {
	current, err := w.Store.Run(ctx, w.run.ID)
	return err == nil && current.Lease != w.run.Lease
}

func (w *work) planOrUnlock(ctx, tasks context.Context) outcome {
	switch {
	case w.unprepared != nil:
		return failed(run.PlanFailed, w.unprepared)
	case w.run.Cancel != "":
		return outcome{status: run.Cancelled}
	case w.run.Unlock != "" && w.state != nil:
		if err := w.state.ForceUnlock(ctx, w.run.Unlock); errors.Is(err, run.ErrNotFound) {
			return failed(run.PlanFailed, errors.New("the state has no lock with that ID"))
		} else if err != nil {
			return failed(run.PlanFailed, err)
		}
		return outcome{status: run.Unlocked}
	}
	op, done := runner.OpPlan, run.Planned
	if w.run.Unlock != "" {
		op, done = runner.OpUnlock, run.Unlocked
	}
	if err := w.pinProviders(ctx); err != nil {
		return failed(run.PlanFailed, err)
	}
	result, err := w.runTasks(tasks, op, run.PlanLog)
	switch {
	case err != nil:
		return failed(run.PlanFailed, err)
	case result.Failure != nil:
		return outcome{run.PlanFailed, runner.Result{Failure: result.Failure}}
	case w.superseded(ctx):
		return failed(run.PlanFailed, run.ErrLeaseLost)
	}
	if err := w.keep(ctx, run.PlanFile, run.PlanText, run.PlanJSON, run.LockFile, run.TaskFiles); err != nil {
		return failed(run.PlanFailed, err)
	}
	return outcome{done, result}
}

func (w *work) apply(ctx context.Context) (outcome, error) {
	if err := w.prepareApply(ctx); err != nil {
		return failed(run.ApplyFailed, err), nil
	}
	result, err := w.runTasks(ctx, runner.OpApply, run.ApplyLog)
	var early *notStarted
	switch {
	case ctx.Err() != nil:
		return outcome{}, ctx.Err()
	case errors.As(err, &early):
		return failed(run.ApplyFailed, err), nil
	case err != nil:
		return w.recoverApply(ctx, "the runner died during the apply: "+err.Error())
	case result.Stale:
		return outcome{status: run.Stale}, nil
	case result.Failure != nil:
		return w.wrapUp(ctx, outcome{run.ApplyFailed, result})
	}
	return w.wrapUp(ctx, outcome{run.Applied, result})
}

func (w *work) prepareApply(ctx context.Context) error {
	if w.unprepared != nil {
		return w.unprepared
	}
	if err := removeTree(w.dir(w.run.ID)); err != nil {
		return err
	}
	return w.restorePlan(ctx)
}

// recoverApply settles an apply whose outcome is unknown. It never applies.
func (w *work) recoverApply(ctx context.Context, why string) (outcome, error) {
	end := failed(run.Interrupted, errors.New(why))
	err := w.unprepared
	if err == nil {
		err = w.restorePlan(ctx)
	}
	if err == nil {
		var result runner.Result
		result, err = w.rescue(ctx)
		if end.Aftermath = result.Aftermath; result.Failure != nil {
			err = errors.New(result.Failure.Message)
		}
	}
	if ctx.Err() != nil {
		return outcome{}, ctx.Err()
	}
	if err != nil {
		end.Failure.Message += "; looking for a state lock failed: " + err.Error()
	}
	return w.wrapUp(ctx, end)
}

// rescue has a runner save what it can. A Terraform that gave up saving to a dead server has left its lock there
// too. The file that it wrote instead shows that it has ended, so that lock alone is freed without asking.
func (w *work) rescue(ctx context.Context) (runner.Result, error) {
	result, err := w.runTasks(ctx, runner.OpRecover, "")
	if err != nil || w.state == nil || result.Aftermath == nil || !result.Aftermath.StateUnsaved {
		return result, err
	}
	lock, err := w.state.LockOf(ctx, w.run.ID)
	if err != nil || lock == "" {
		return result, err
	}
	if err := w.state.ForceUnlock(ctx, lock); err != nil {
		return result, err
	}
	return w.runTasks(ctx, runner.OpRecover, "")
}

// wrapUp secures what an apply left behind.
func (w *work) wrapUp(ctx context.Context, end outcome) (outcome, error) {
	looked := end.Aftermath != nil || end.status != run.Interrupted
	if end.Aftermath == nil {
		end.Aftermath = &run.Aftermath{}
	}
	if end.status == run.Applied {
		return end, nil
	}
	return end, persist(ctx, func() (err error) {
		if end.Aftermath.StateUnsaved, err = w.keepErroredState(ctx, end.Aftermath, looked); err != nil || w.state == nil {
			return err
		}
		end.Aftermath.StateLock, err = w.state.LockID(ctx)
		return err
	})
}

func (w *work) record(ctx context.Context, end outcome) error {
	return w.Store.Update(ctx, func(tx *store.Tx) error {
		ended, err := tx.UpdateRun(ctx, w.run.ID, func(r *run.Run) error {
			if r.Lease != w.run.Lease {
				return run.ErrLeaseLost
			}
			if end.status == run.Planned && r.Cancel != "" {
				return r.End(run.Cancelled, w.Now())
			}
			if end.status == run.Planned {
				r.Plan = end.Plan
			}
			if r.Failure, r.Aftermath = end.Failure, end.Aftermath; end.status == run.Interrupted {
				r.Failure.Task = r.Task
			}
			return r.End(end.status, w.Now())
		})
		if err != nil {
			return err
		}
		w.run.Aftermath = ended.Aftermath
		return tx.Enqueue(ctx, run.DecideJob(w.run.Subject.Repo))
	})
}

const cancelPoll = 200 * time.Millisecond

// watch calls stop once the run is to be cancelled, or has gone to another worker.
func (w *work) watch(ctx context.Context, stop func()) {
	tick := time.NewTicker(cancelPoll)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			if r, err := w.Store.Run(ctx, w.run.ID); err == nil && (r.Cancel != "" || r.Lease != w.run.Lease) {
				stop()
				return
			}
		}
	}
}
