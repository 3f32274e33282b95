package execute

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tfbot/internal/run"
	"tfbot/internal/runner"
	"tfbot/internal/store"
)

const (
	spareDir = "spare" // in WorkDir, beside those of the runs
	// makerFile, in an apply's directory, tells replicas on one machine apart.
	makerFile = "maker"
	// otherPatience is how long recovery waits for the runner of another replica, which may be paused.
	otherPatience = 5 * time.Second
)

// dirOf is where a claimed run works. A plan that starts over leaves its last worker's directory alone, and an apply
// has the directory of its plan.
func (e *Executor) dirOf(r *run.Run) string {
	switch {
	case r.Plan != nil && r.Plan.Dir != "":
		return filepath.Join(e.WorkDir, filepath.Base(r.Plan.Dir))
	case r.Plan == nil && r.Lease > 1:
		return e.leaseDir(r)
	}
	return filepath.Join(e.WorkDir, r.ID)
}

func (e *Executor) leaseDir(r *run.Run) string {
	return filepath.Join(e.WorkDir, fmt.Sprint(r.ID, ".", r.Lease))
}

func (w *work) markDir() error {
	return os.WriteFile(filepath.Join(w.job.Dir, makerFile), []byte(w.CacheDir), 0o600)
}

// stepAside moves a recovery out of a directory that another replica's runner is still at work in.
func (w *work) stepAside(ctx context.Context) {
	if maker, err := os.ReadFile(filepath.Join(w.job.Dir, makerFile)); err != nil || string(maker) == w.CacheDir {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, otherPatience)
	defer cancel()
	if !runner.Vacated(ctx, w.job.Dir) {
		w.job.Dir = w.leaseDir(w.run)
	}
}

// Sweep removes the directories that ended runs left behind in a crash, and what has long been unused in the cache.
func (e *Executor) Sweep(ctx context.Context) error {
	entries, err := os.ReadDir(e.WorkDir)
	if err == nil && e.CacheDir != "" {
		err = runner.Prune(e.CacheDir, filepath.Join(e.WorkDir, spareDir), time.Now())
	}
	if e.Engines != nil {
		err = errors.Join(err, e.Engines.Prune(time.Now()))
	}
	for _, entry := range entries {
		if entry.Name() != spareDir {
			err = errors.Join(err, e.sweepDir(ctx, filepath.Join(e.WorkDir, entry.Name())))
		}
	}
	return err
}

func (e *Executor) sweepDir(ctx context.Context, dir string) error {
	id, _, _ := strings.Cut(filepath.Base(dir), ".")
	r, err := e.Store.Run(ctx, id)
	switch {
	case errors.Is(err, run.ErrNotFound):
	case err != nil:
		return err
	// A saved plan's directory is made afresh by its apply, which may begin at any moment.
	case r.Status.Active(), r.Status == run.Planned && !r.Pruned && dir == e.dirOf(r), holdsOnlyState(r):
		return nil
	case r.Status == run.Interrupted:
		soon, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if !runner.Vacated(soon, dir) {
			return nil
		}
		if err := e.keepLateState(store.Unfenced(ctx), r, dir); err != nil {
			return err
		}
	}
	return removeTree(dir)
}

// keepLateState stores a state that an apply could not save, and that the replica which settled the run had no way to find.
func (e *Executor) keepLateState(ctx context.Context, r *run.Run, dir string) error {
	path := newestFile(dir, string(run.ErroredState))
	if path == "" || runner.PredatesApply(dir, path) {
		return nil
	}
	if err := e.keepFiles(ctx, r.ID, map[run.Artifact]string{run.ErroredState: path}); err != nil {
		return err
	}
	notice := run.LateState(r, e.Now(), "An operator gets it with "+run.Code("tfbot state rescued "+r.ID)+", and pushes it if nothing has been applied since.")
	return e.Store.Update(ctx, func(tx *store.Tx) error { return tx.Notify(ctx, notice) })
}
