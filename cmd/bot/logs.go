package main

import (
	"context"
	"io"

	"tfbot/internal/state"
	"tfbot/internal/store"
)

type logsCmd struct {
	storageFlags
	ID   string `arg:"" name:"run" help:"The run's ID, from the pull request's comment."`
	Plan bool   `help:"Print the whole plan instead of the tasks' output."`
}

// Run prints the run's logs or its plan.
func (c *logsCmd) Run(ctx context.Context, out io.Writer) error {
	show := state.Logs
	if c.Plan {
		show = state.PlanText
	}
	return c.withExisting(ctx, func(s *store.Store) error { return show(ctx, s, c.ID, out) })
}
