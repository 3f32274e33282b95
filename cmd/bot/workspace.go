package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"tfbot/internal/run"
	"tfbot/internal/state"
	"tfbot/internal/store"
)

type workspaceCmd struct {
	List workspaceListCmd `cmd:"" help:"List workspaces with their Ready condition."`
	Show workspaceShowCmd `cmd:"" help:"Print a workspace's Ready condition, what it needs, and its outputs but for sensitive values."`
}

type workspaceListCmd struct {
	storageFlags
	formatFlag
	repoArg
}

// Run lists the workspaces.
func (c *workspaceListCmd) Run(ctx context.Context, out io.Writer) error {
	return c.withExisting(ctx, func(s *store.Store) error {
		list, err := state.Statuses(ctx, s, c.Repo)
		if err != nil {
			return err
		}
		return printList(out, c.formatFlag, list, "REPOSITORY WORKSPACE READY REASON SEVERITY COMMIT SINCE MESSAGE", func(w state.Status) []string {
			return []string{w.Repo, w.Workspace, fmt.Sprint(w.Ready), string(w.Reason), string(w.Severity), run.Short(w.Commit), stamp(w.Since), string(w.Message)}
		})
	})
}

type workspaceShowCmd struct {
	storageFlags
	formatFlag
	workspaceArgs
}

// Run describes the workspace.
func (c *workspaceShowCmd) Run(ctx context.Context, out io.Writer) error {
	return c.withExisting(ctx, func(s *store.Store) error {
		w, err := c.named().Show(ctx, s)
		if err != nil {
			return err
		}
		if c.JSON {
			return printJSON(out, w)
		}
		rows := [][]string{
			{"Workspace", w.Workspace + " in " + w.Repo}, {"Ready", fmt.Sprint(w.Ready)}, {"Reason", string(w.Reason)},
			{"Severity", string(w.Severity)}, {"Commit", w.Commit}, {"Since", stamp(w.Since)}, {"Message", string(w.Message)},
		}
		for _, needed := range w.Needs {
			rows = append(rows, []string{"Needs", describeNeeded(needed)})
		}
		for _, output := range w.Outputs {
			rows = append(rows, []string{"Output", output.Name + " = " + describeValue(output)})
		}
		return printTable(out, rows)
	})
}

func describeNeeded(needed state.Needed) string {
	text := needed.Workspace
	if len(needed.Outputs) > 0 {
		text += ", for " + strings.Join(needed.Outputs, ", ")
	}
	if len(needed.Changed) > 0 {
		text += " (may have changed since: " + strings.Join(needed.Changed, ", ") + ")"
	}
	return text
}

func describeValue(output state.Output) string {
	switch {
	case output.Sensitive:
		return "(sensitive)"
	case output.Unknown:
		return "(not known until it is planned again)"
	}
	var line bytes.Buffer
	_ = json.Compact(&line, output.Value) // it was decoded as JSON
	return line.String()
}
