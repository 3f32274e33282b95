package execute

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tfbot/internal/run"
	"tfbot/internal/runner"
)

// keep stores those of the artifacts that the runner left.
func (w *work) keep(ctx context.Context, artifacts ...run.Artifact) error {
	for _, artifact := range artifacts {
		err := w.keepFile(ctx, artifact, runner.ArtifactPath(w.dir(w.run.ID), artifact))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (w *work) keepFile(ctx context.Context, artifact run.Artifact, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	if err := errors.Join(w.Store.PutBlob(ctx, artifact.Blob(w.run.ID), file), file.Close()); err != nil {
		return fmt.Errorf("store %s: %w", artifact, err)
	}
	return nil
}

// keepErroredState stores the state that Terraform could not save, and reports whether there is any.
// If no runner has looked for the file, or it could not be moved, it is still in the checkout.
func (w *work) keepErroredState(ctx context.Context, aftermath *run.Aftermath, looked bool) (bool, error) {
	dir := w.dir(w.run.ID)
	path := runner.ArtifactPath(dir, run.ErroredState)
	if _, err := os.Stat(path); err != nil {
		if looked && !aftermath.StateUnsaved {
			return false, nil
		}
		if path = newestFile(dir, string(run.ErroredState)); path == "" {
			return aftermath.StateUnsaved, nil
		}
	}
	return !aftermath.StateRescued, w.keepFile(ctx, run.ErroredState, path)
}

// newestFile finds a file by its name. Older ones of that name came with the commit.
func newestFile(dir, name string) (found string) {
	var newest time.Time
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == name && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil && info.ModTime().After(newest) {
				found, newest = path, info.ModTime()
			}
		}
		return nil
	})
	return found
}

// holdsOnlyState reports whether a run's directory is to be left for an operator, as it may hold the only whole state.
func holdsOnlyState(r *run.Run) bool {
	return r.Aftermath != nil && r.Aftermath.StateUnsaved
}

func (w *work) restorePlan(ctx context.Context) error {
	for _, artifact := range []run.Artifact{run.PlanFile, run.PlanJSON, run.TaskFiles} {
		if err := w.restore(ctx, w.run.ID, artifact); err != nil {
			return fmt.Errorf("restore %s: %w", artifact, err)
		}
	}
	return nil
}

func (w *work) pinProviders(ctx context.Context) error {
	if err := os.RemoveAll(runner.ArtifactPath(w.dir(w.run.ID), run.LockFile)); err != nil || w.run.PinTo == "" {
		return err
	}
	if err := w.restore(ctx, w.run.PinTo, run.LockFile); err != nil && !errors.Is(err, run.ErrNotFound) {
		return fmt.Errorf("restore the provider versions: %w", err)
	}
	return nil
}

// restore puts an artifact of the run `from` where this run's runner reads it.
func (w *work) restore(ctx context.Context, from string, artifact run.Artifact) (err error) {
	blob, err := w.Store.OpenBlob(ctx, artifact.Blob(from))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, blob.Close()) }()
	path := runner.ArtifactPath(w.dir(w.run.ID), artifact)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, blob)
	return errors.Join(err, file.Close())
}

// removeTree removes a directory even if a script made parts of it read-only, as Go's module cache is.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
