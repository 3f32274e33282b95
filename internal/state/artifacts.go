package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"tfbot/internal/run"
	"tfbot/internal/store"
)

// Rescued writes the state that a run's Terraform could not save. It outlasts every retention.
func Rescued(ctx context.Context, s *store.Store, runID string, w io.Writer) error {
	return printState(ctx, s, runID, "unsaved state", w, run.ErroredState)
}

// Migrated writes the copy that a run kept of a state before it moved it. It too outlasts every retention.
func Migrated(ctx context.Context, s *store.Store, runID string, w io.Writer) error {
	return printState(ctx, s, runID, "copy of a migrated state", w, run.MigratedState)
}

func printState(ctx context.Context, s *store.Store, runID, what string, w io.Writer, artifact run.Artifact) error {
	r, err := s.Run(ctx, strings.TrimSpace(runID))
	if errors.Is(err, run.ErrNotFound) {
		return fmt.Errorf("run %q: %w: the ID is wrong, or the run is past its retention", runID, run.ErrNotFound)
	} else if err != nil {
		return err
	}
	blob, err := s.OpenBlob(ctx, artifact.Blob(r.ID))
	if errors.Is(err, run.ErrNotFound) {
		return fmt.Errorf("the %s of run %s: %w: the run has stored none, and its status is %s", what, r.ID, run.ErrNotFound, r.Status)
	} else if err != nil {
		return err
	}
	if err = s.Audit(ctx, run.Deed{Repo: r.Subject.Repo, Act: run.ActReadState, Workspaces: []string{r.Target.Name}, Run: r.ID, Detail: what}); err == nil {
		_, err = io.Copy(w, blob)
	}
	return errors.Join(err, blob.Close())
}
