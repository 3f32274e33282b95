package execute

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"tfbot/internal/engine"
	"tfbot/internal/runner"
	"tfbot/internal/workspace"
)

// chooseEngine puts the right version first on a job's PATH. A plan gets the one that made it. If that is not to be
// had, the runner finds another in its place, and calls the plan stale.
func (e *Executor) chooseEngine(ctx context.Context, job *runner.Job, ws *workspace.Workspace) error {
	if e.Engines == nil {
		return nil
	}
	name := engineOf(ws, job.Env)
	if plan := job.Plan; plan != nil && plan.Engine != "" && e.useEngine(ctx, job, plan.Engine, plan.Version) == nil {
		return nil
	}
	if name == "" {
		return nil // the runner says that none is installed
	}
	return e.useEngine(ctx, job, name, ws.VersionOf(name))
}

func engineOf(ws *workspace.Workspace, env engine.Env) string {
	installed, err := engine.Find("", env)
	switch {
	case ws.Engine != "":
		return ws.Engine
	case ws.Pins(engine.Tofu) && !ws.Pins(engine.Terraform):
		return engine.Tofu
	case err == nil:
		return installed.Name
	case ws.VersionOf(engine.Terraform) != "":
		return engine.Terraform
	}
	return ""
}

func (e *Executor) useEngine(ctx context.Context, job *runner.Job, name, constraint string) error {
	dir, err := e.Engines.Get(ctx, job.Env, name, constraint)
	if err != nil {
		return err
	}
	if job.Workspace.Engine = name; dir == "" {
		return nil
	}
	program, err := filepath.EvalSymlinks(filepath.Join(dir, name))
	job.Env, job.Readable = maps.Clone(job.Env), slices.Concat(job.Readable, []string{dir, program})
	job.Env["PATH"] = dir + string(filepath.ListSeparator) + job.Env["PATH"]
	return err
}
