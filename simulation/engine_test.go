package simulation

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfbot/internal/run"
	"tfbot/internal/runner"
)

// infrastructure maps a workspace's resources to their values.
type infrastructure map[string]string

var resourcePattern = regexp.MustCompile(`"terraform_data" "(\w+)" \{ input = "(\w+)"`)

// plan is a plan as the engine made it.
type plan struct {
	number    int
	job       runner.Job
	workspace string
	changes   string
	hook      string
	from, to  infrastructure
}

// parked is a run that has reached the engine, and waits there until the history lets it go on.
type parked struct {
	job    runner.Job
	resume chan struct{}
	ended  chan error
}

// engine stands in for the runner and Terraform.
type engine struct {
	*history
	cloud   map[string]infrastructure
	plans   []*plan
	arrived chan *parked
}

func (e *engine) Run(ctx context.Context, job runner.Job, _ func(run.Event)) (runner.Result, error) {
	if job.Op == runner.OpRecover {
		return runner.Result{Aftermath: &run.Aftermath{}}, nil
	}
	workspace := job.Workspace.Name
	if job.Op == runner.OpOutputs {
		e.leaveOutput(job, run.AppliedOutputs, e.cloud[workspace][output])
		return runner.Result{}, nil
	}
	var saved *plan
	if job.Op == runner.OpApply {
		if job.Plan.StateHash != fmt.Sprint(e.cloud[workspace]) {
			return runner.Result{Stale: true}, nil
		}
		file, err := os.ReadFile(runner.ArtifactPath(job.Dir, run.PlanFile))
		if err != nil {
			return runner.Result{}, err
		}
		saved = e.plans[plansIn(string(file))[0]]
		e.judge.applyBegins(saved)
		defer e.judge.applyEnds(saved)
	}
	// A plan reads the state as it starts, and an apply may change some of it at once.
	state := maps.Clone(e.cloud[workspace])
	if saved != nil {
		e.change(saved, e.dice.IntN(2))
	}
	p := &parked{job: job, resume: make(chan struct{})}
	e.arrived <- p
	<-p.resume

	stored, err := e.store.Run(context.WithoutCancel(ctx), runOf(job))
	if err != nil || e.dead {
		return runner.Result{}, errKilled
	}
	if stored.Cancel != "" || !e.calm && e.dice.IntN(14) == 0 {
		if saved != nil && stored.Cancel != "" {
			e.judge.applyInterrupted(saved)
		}
		return runner.Result{Failure: &run.Failure{Message: "it failed"}}, nil
	}
	if saved != nil {
		e.change(saved, len(saved.from)+len(saved.to))
		e.judge.blessed[saved.workspace+saved.hook] = true
		e.leaveOutput(job, run.AppliedOutputs, e.cloud[workspace][output])
		return runner.Result{}, nil
	}
	return e.plan(job, state), nil
}

func runOf(job runner.Job) string {
	id, _, _ := strings.Cut(filepath.Base(job.Dir), ".")
	return id
}

// change makes the first so many of a plan's changes.
func (e *engine) change(p *plan, count int) {
	live := e.cloud[p.workspace]
	for _, name := range changedNames(live, p.to) {
		if count--; count < 0 {
			return
		}
		if live[name] = p.to[name]; live[name] == "" {
			delete(live, name)
		}
	}
}

func changedNames(from, to infrastructure) []string {
	names := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(from)), slices.Collect(maps.Keys(to)))))
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return from[name] == to[name] })
}

func (e *engine) plan(job runner.Job, state infrastructure) runner.Result {
	workspace := job.Workspace.Name
	content := e.origin.read(job.Commit, workspace)
	if content[workspace+"/main.tf"] == "" {
		// A merge left files without their backend. That is another state, and the model has one for each name.
		return runner.Result{Failure: &run.Failure{Message: "no backend"}}
	}
	if job.Missing != "" && len(state) > 0 {
		return runner.Result{Failure: &run.Failure{Message: "no value", Missing: job.Missing}}
	}
	p := &plan{number: len(e.plans), job: job, workspace: workspace, hook: content[workspace+"/hook.txt"], from: state, to: infrastructure{}}
	if !job.Destroy {
		p.to = e.declared(content, workspace, e.takenBy(job))
	}
	result := &run.Plan{Engine: "model", Version: "1", StateHash: fmt.Sprint(state), StateEmpty: len(state) == 0}
	var asJSON []string
	for _, name := range changedNames(p.from, p.to) {
		address, action := "terraform_data."+name, "update"
		switch {
		case p.from[name] == "":
			action, result.Created = "create", append(result.Created, address)
			result.Counts.Add++
		case p.to[name] == "":
			action, result.Destroyed = "delete", append(result.Destroyed, address)
		}
		result.HasChanges, result.Counts.Change = true, result.Counts.Change+1
		p.changes += fmt.Sprintf("%s:%s>%s ", name, p.from[name], p.to[name])
		asJSON = append(asJSON, fmt.Sprintf(`{"address":%q,"change":{"actions":[%q],"before":%q,"after":%q}}`, address, action, p.from[name], p.to[name]))
	}
	e.plans = append(e.plans, p)
	e.planOutput(p, result)
	if !result.HasChanges && job.Pull != 0 {
		e.judge.blessed[workspace+p.hook] = true
	}
	e.note(fmt.Sprintf("  plan-%d: run %s, #%d at %.7s, %s: %s hook %s", p.number, filepath.Base(job.Dir), job.Pull, job.Commit, workspace, p.changes, p.hook))

	label := fmt.Sprintf("plan-%d", p.number)
	for artifact, text := range map[run.Artifact]string{
		run.PlanFile: label, run.PlanText: label + "\n", run.TaskFiles: "",
		run.PlanJSON: `{"format_version":"1.2","resource_changes":[` + strings.Join(asJSON, ",") + `]}`,
	} {
		e.leave(job, artifact, text)
	}
	return runner.Result{Plan: result}
}
