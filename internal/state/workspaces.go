package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"tfbot/internal/run"
	"tfbot/internal/store"
)

// Status is what the bot knows of a workspace, whichever backend it has.
type Status struct {
	Repo      string       `json:"repo"`
	Workspace string       `json:"workspace"`
	Ready     bool         `json:"ready"`
	Reason    run.Reason   `json:"reason"`
	Severity  run.Severity `json:"severity,omitempty"`
	Commit    string       `json:"commit"`
	Since     time.Time    `json:"since"`
	Message   run.Text     `json:"message,omitempty"`
	Needs     []Needed     `json:"needs"`
	Outputs   []Output     `json:"outputs,omitzero"` // only from Show

	ledger *run.Ledger
}

// Needed is a workspace that another was applied on.
type Needed struct {
	Workspace string   `json:"workspace"`
	Outputs   []string `json:"outputs,omitempty"` // those that were taken
	Changed   []string `json:"changed,omitempty"` // those of them that have changed since, or may have
}

// Output is a stored output. It has no value if it is sensitive, or may have changed since it was stored.
type Output struct {
	Name      string          `json:"name"`
	Value     json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
	Unknown   bool            `json:"unknown,omitempty"`
}

// Statuses describes the workspaces that have a Ready condition, in a repository or with no name in all.
func Statuses(ctx context.Context, s *store.Store, fullName string) ([]Status, error) {
	repos, err := findRepos(ctx, s, fullName)
	if err != nil {
		return nil, err
	}
	list := []Status{}
	for _, repo := range repos {
		ledgers, err := s.Ledgers(ctx, repo.ID)
		if err != nil {
			return nil, err
		}
		list = append(list, statusesOf(repo, ledgers)...)
	}
	return list, nil
}

func statusesOf(repo run.Repo, ledgers []*run.Ledger) []Status {
	byState := map[string]*run.Ledger{}
	for _, ledger := range ledgers {
		byState[ledger.State] = ledger
	}
	var list []Status
	for _, ledger := range ledgers {
		c := ledger.Condition
		if c.Reason == "" {
			continue
		}
		status := Status{
			Repo: repo.FullName(), Workspace: c.Name, Ready: c.Ready(), Reason: c.Reason, Severity: c.Reason.Severity(),
			Commit: c.Commit, Since: c.Since.UTC(), Message: c.Message, Needs: []Needed{}, ledger: ledger,
		}
		for _, use := range ledger.Uses {
			status.Needs = append(status.Needs, neededOf(use, cmp.Or(byState[use.State], &run.Ledger{})))
		}
		list = append(list, status)
	}
	slices.SortStableFunc(list, func(a, b Status) int { return cmp.Or(cmp.Compare(a.Workspace, b.Workspace), b.Since.Compare(a.Since)) })
	return list
}

func neededOf(use run.Use, used *run.Ledger) Needed {
	needed := Needed{Workspace: cmp.Or(used.Condition.Name, use.Name), Outputs: slices.Sorted(maps.Keys(use.Outputs))}
	for _, name := range needed.Outputs {
		if now, known := used.Outputs[name]; (known || used.OutputsRun != "") && now != use.Outputs[name] && !use.Supersedes(used) {
			needed.Changed = append(needed.Changed, name)
		}
	}
	return needed
}

// Show describes the workspace, with its outputs. If two states go by its name, it is the one whose condition is newer.
func (ws Workspace) Show(ctx context.Context, s *store.Store) (Status, error) {
	repo, err := findRepo(ctx, s, ws.Repo)
	if err != nil {
		return Status{}, err
	}
	ledgers, err := s.Ledgers(ctx, repo.ID)
	if err != nil {
		return Status{}, err
	}
	list := statusesOf(repo, ledgers)
	names := make([]string, len(list))
	for i, status := range list {
		names[i] = status.Workspace
	}
	i := indexOfName(names, ws.Name)
	if i < 0 {
		return Status{}, fmt.Errorf("workspace %q of %s: %w; %s", ws.Name, repo.FullName(), run.ErrNotFound,
			listing("tfbot has a condition for", names, "nothing has been applied or merged in this repository yet"))
	}
	stored, err := storedOutputs(ctx, s, list[i].ledger.OutputsRun)
	list[i].Outputs = showable(stored, list[i].ledger.Outputs)
	return list[i], err
}

// storedOutputs reads those after a run's apply or, if it needed none, those of its plan.
func storedOutputs(ctx context.Context, s *store.Store, runID string) (outputs run.Outputs, err error) {
	for _, artifact := range []run.Artifact{run.AppliedOutputs, run.PlannedOutputs} {
		var data bytes.Buffer
		switch err := copyBlob(ctx, s, artifact.Blob(runID), &data); {
		case errors.Is(err, run.ErrNotFound):
		case err != nil:
			return nil, err
		case json.Unmarshal(data.Bytes(), &outputs) != nil:
			return nil, fmt.Errorf("the outputs of run %s cannot be read", runID) // the parser's error could quote a secret
		default:
			return outputs, nil
		}
	}
	return nil, nil
}

func showable(stored run.Outputs, hashes run.Hashes) []Output {
	names := slices.AppendSeq(slices.Collect(maps.Keys(stored)), maps.Keys(hashes))
	slices.Sort(names)
	list := []Output{}
	for _, name := range slices.Compact(names) {
		value, has := stored[name]
		output := Output{Name: name, Sensitive: value.Sensitive, Unknown: !has || hashes[name] == run.Unknown}
		if !output.Sensitive && !output.Unknown {
			output.Value = value.Value
		}
		list = append(list, output)
	}
	return list
}
