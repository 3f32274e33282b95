package execute

import (
	"context"
	"fmt"
	"io"
	"sync"

	"tfbot/internal/run"
	"tfbot/internal/runner"
	"tfbot/internal/store"
	"tfbot/internal/workspace"
)

// described is a job, but for what depends on the operation and the lease.
type described struct {
	runner.Job
	repo run.Repo
	ws   *workspace.Workspace
}

func (e *Executor) describe(ctx context.Context, r *run.Run) (described, error) {
	tracked, err := e.Store.Repo(ctx, r.Subject.Repo)
	if err != nil {
		return described{}, err
	}
	repo, err := e.Commits.Open(ctx, tracked.Repo)
	if err != nil {
		return described{}, err
	}
	ws, err := repo.Workspace(ctx, r.Target)
	if err != nil {
		return described{}, err
	}
	// Recovery must not wait for GitHub: it can do without a token unless the checkout is gone and has submodules.
	token, err := e.GitHub.RunToken(ctx, tracked.Repo, e.Operator.Modules(tracked.Repo, ws.Name))
	if err != nil && r.Status != run.Applying {
		return described{}, fmt.Errorf("get a token to fetch with: %w", err)
	}
	return described{repo: tracked.Repo, ws: ws, Job: runner.Job{
		Dir: e.dir(r.ID), Repo: tracked.Repo.FullName(), Pull: r.Subject.Pull(),
		Mirror: repo.Dir(), Commit: r.Target.Revision.Commit, Head: r.Head,
		Workspace: ws.Workspace, Destroy: r.Target.Destroy, Options: r.Options, LockID: r.Unlock,
		Env: e.Env.Vars, Secrets: e.Env.Secrets, GitHubURL: e.GitHub.URL(), GitHubToken: token,
	}}, nil
}

// notStarted is an error from before the runner was started, so that no task can have run.
type notStarted struct{ error }

// runTasks runs one operation, and streams its output to the artifact log, if one is named.
func (w *work) runTasks(ctx context.Context, op runner.Op, log run.Artifact) (runner.Result, error) {
	job := w.job.Job
	job.Op, job.Plan = op, w.run.Plan
	if err := w.equip(ctx, &job); err != nil {
		return runner.Result{}, &notStarted{err}
	}
	if w.state != nil {
		var err error
		if job.State, err = w.state.Grant(ctx, w.run, op == runner.OpApply || op == runner.OpRecover); err != nil {
			return runner.Result{}, &notStarted{fmt.Errorf("open the state to the run: %w", err)}
		}
	}
	if log == "" {
		return w.Runner.Run(ctx, job, func(run.Event) {})
	}

	// The log is still written while cancelled tasks wind down.
	storing := context.WithoutCancel(ctx)
	output, err := w.Store.AppendBlob(storing, log.Blob(w.run.ID))
	if err != nil {
		return runner.Result{}, &notStarted{fmt.Errorf("store the run's output: %w", err)}
	}
	tasks, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { w.watch(tasks, stop) })
	sink := &sink{work: w, output: output}
	result, err := w.Runner.Run(tasks, job, func(event run.Event) { sink.take(storing, event) })
	stop()
	watcher.Wait()
	if closeErr := output.Close(); sink.err == nil {
		sink.err = closeErr
	}
	if sink.err != nil {
		// Losing output is no reason to interrupt an apply, or to call it failed.
		w.Log.ErrorContext(ctx, "could not store a run's progress", "run", w.run.ID, "error", sink.err)
	}
	return result, err
}

// maxLog bounds what one run can add to the database. A failure's last lines are kept apart from it.
const maxLog = 64 << 20

// sink stores a runner's events.
type sink struct {
	*work
	output  io.Writer
	written int
	err     error
}

func (s *sink) take(ctx context.Context, event run.Event) {
	if event.Task != "" && len(event.Output) == 0 {
		s.write([]byte("==> " + event.Task + "\n"))
		s.note(s.Store.Update(ctx, func(tx *store.Tx) error {
			_, err := tx.UpdateRun(ctx, s.run.ID, func(r *run.Run) error {
				if r.Lease != s.run.Lease {
					return run.ErrLeaseLost
				}
				r.Task = event.Task
				return nil
			})
			return err
		}))
	}
	s.write(event.Output)
}

func (s *sink) write(text []byte) {
	if len(text) == 0 || s.written > maxLog {
		return
	}
	if s.written += len(text); s.written > maxLog {
		text = fmt.Appendf(nil, "\n==> The output passed %d MB; the rest is not kept.\n", maxLog>>20)
	}
	_, err := s.output.Write(text)
	s.note(err)
}

func (s *sink) note(err error) {
	if s.err == nil {
		s.err = err
	}
}
