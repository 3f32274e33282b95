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
	return printArtifacts(ctx, s, runID, "unsaved state", w, run.ErroredState)
}

// Migrated writes the copy that a run kept of a state before it moved it. It too outlasts every retention.
func Migrated(ctx context.Context, s *store.Store, runID string, w io.Writer) error {
	return printArtifacts(ctx, s, runID, "copy of a migrated state", w, run.MigratedState)
}

// Logs writes what a run's plan tasks printed, and then what its apply tasks did.
func Logs(ctx context.Context, s *store.Store, runID string, w io.Writer) error {
	return printArtifacts(ctx, s, runID, "log", w, run.PlanLog, run.ApplyLog)
}

// PlanText writes a run's whole plan, as people read it.
func PlanText(ctx context.Context, s *store.Store, runID string, w io.Writer) error {
	return printArtifacts(ctx, s, runID, "plan", w, run.PlanText)
}

// printArtifacts writes those of the artifacts that the run has. If it has none, it says why.
func printArtifacts(ctx context.Context, s *store.Store, runID, what string, w io.Writer, artifacts ...run.Artifact) error {
	runID = strings.TrimSpace(runID)
	printed := false
	for _, artifact := range artifacts {
		if err := copyBlob(ctx, s, artifact.Blob(runID), w); err == nil {
			printed = true
		} else if !errors.Is(err, run.ErrNotFound) {
			return err
		}
	}
	if printed {
		return nil
	}
	r, err := s.Run(ctx, runID)
	switch {
	case errors.Is(err, run.ErrNotFound):
		return fmt.Errorf("run %q: %w: the ID is wrong, or the run is past its retention", runID, run.ErrNotFound)
	case err != nil:
		return err
	case r.Pruned && artifacts[0] != run.ErroredState && artifacts[0] != run.MigratedState:
		return fmt.Errorf("the %s of run %s: %w: it is past its retention", what, runID, run.ErrNotFound)
	}
	return fmt.Errorf("the %s of run %s: %w: the run has stored none, and its status is %s", what, runID, run.ErrNotFound, r.Status)
}
